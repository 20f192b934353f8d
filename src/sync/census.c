#include "sync/census.h"

#define ROOT 0
#define NO_LISTENER INT32_MAX
/* While a message is held up, as in an outage, one census follows another. */
#define LEAST_INTERVAL (100 * LARM_MILLISECOND)

static const struct larm_topology *topology_of(const struct larm_census *census)
{
    return census->port->access->node->topology;
}

static int leader_of(const struct larm_topology *t, int node)
{
    return t->by_node[t->node_entries[node].first];
}

/* Between nodes the tree is binomial, so that it has the links that a barrier has. */
static int parent_of(const struct larm_topology *t)
{
    return leader_of(t, t->local_rank > 0 ? t->node : t->node & (t->node - 1));
}

static void send(struct larm_census *census, int to, enum larm_packet_kind kind)
{
    larm_packet_send_control(census->port, to, (struct larm_envelope){.kind = (uint8_t)kind}, 0);
}

/* Returns their number. */
static int call_children(struct larm_census *census)
{
    const struct larm_topology *t = topology_of(census);
    int count = 0;

    if (t->local_rank > 0)
        return 0;
    for (int gap = 1; (t->node & gap) == 0 && t->node + gap < t->nodes; gap *= 2, count++)
        send(census, leader_of(t, t->node + gap), LARM_PACKET_CENSUS_CALL);
    for (int local = 1; local < t->local_size; local++, count++)
        send(census, larm_neighbour_rank(t, local), LARM_PACKET_CENSUS_CALL);
    return count;
}

static void add(struct larm_census_tally *sum, struct larm_census_tally part)
{
    sum->in_flight += part.in_flight;
    sum->is_steady &= part.is_steady;
    if (part.listener < sum->listener)
        sum->listener = part.listener;
}

bool larm_census_open(struct larm_census *census, const struct larm_envelope *envelope,
                      uint64_t word)
{
    switch (envelope->kind) {
    case LARM_PACKET_CENSUS_WANTED:
        census->is_wanted = true;
        return true;
    case LARM_PACKET_CENSUS_CALL:
        census->phase = LARM_CENSUS_CALLED;
        census->has_asked = false;
        return true;
    case LARM_PACKET_CENSUS_ANSWER:
        add(&census->tally,
            (struct larm_census_tally){(int64_t)word, envelope->tag, envelope->context != 0});
        return census->unanswered-- > 0 && envelope->tag >= 0 &&
               (envelope->tag < topology_of(census)->size || envelope->tag == NO_LISTENER);
    case LARM_PACKET_CENSUS_VERDICT:
        census->is_hopeless = true;
        return true;
    default:
        return false;
    }
}

static void pass_on_wish(struct larm_census *census, uint64_t now)
{
    const struct larm_topology *t = topology_of(census);

    if (t->rank != ROOT) {
        if (!census->has_asked)
            send(census, parent_of(t), LARM_PACKET_CENSUS_WANTED);
        census->has_asked = true;
        census->is_wanted = false;
    } else if (census->phase == LARM_CENSUS_NONE && now >= census->next_start) {
        census->phase = LARM_CENSUS_CALLED;
        census->next_start = now + LEAST_INTERVAL;
        census->is_wanted = false;
    }
}

bool larm_census_advance(struct larm_census *census, struct larm_census_entry entry, uint64_t now)
{
    if (census->is_wanted)
        pass_on_wish(census, now);
    if (census->phase == LARM_CENSUS_CALLED) {
        census->phase = LARM_CENSUS_JOINED;
        census->number++;
        census->tally = (struct larm_census_tally){0, NO_LISTENER, entry.wait == census->wait};
        census->wait = entry.wait;
        census->unanswered = call_children(census);
    }
    /* A rank that has gone on since it joined spoils the next census, and need prove nothing. */
    return census->phase == LARM_CENSUS_JOINED && census->unanswered == 0 &&
           (!entry.needs_clearance || entry.cleared_for == census->number ||
            entry.wait != census->wait);
}

static void conclude(struct larm_census *census)
{
    const struct larm_census_tally *tally = &census->tally;
    const bool was_empty = census->last_was_empty;

    census->last_was_empty = tally->in_flight == 0;
    if (tally->listener == NO_LISTENER)
        return;
    if (!was_empty || !tally->is_steady)
        census->is_wanted = true;
    else if (tally->listener == ROOT)
        census->is_hopeless = true;
    else
        send(census, tally->listener, LARM_PACKET_CENSUS_VERDICT);
}

void larm_census_answer(struct larm_census *census, struct larm_census_entry entry,
                        int64_t in_flight)
{
    const struct larm_topology *t = topology_of(census);
    struct larm_census_tally *tally = &census->tally;

    add(tally, (struct larm_census_tally){in_flight, entry.is_listener ? t->rank : NO_LISTENER,
                                          entry.wait == census->wait});
    census->phase = LARM_CENSUS_NONE;
    if (t->rank == ROOT)
        conclude(census);
    else
        larm_packet_send_control(census->port, parent_of(t),
                                 (struct larm_envelope){.kind = LARM_PACKET_CENSUS_ANSWER,
                                                        .context = tally->is_steady,
                                                        .tag = tally->listener},
                                 (uint64_t)tally->in_flight);
}
