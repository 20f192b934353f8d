#include "sync/collective.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"
#include "sync/meeting.h"

/* Longer data goes in rounds, which bounds the scratch space and pipelines the trees. */
#define ROUND_BYTES LARM_MIB
#define SHORT_DATA ((size_t)256)
/* From here it pays to have each rank reduce only its share. */
#define SMALLEST_SHARED_OUT (32 * LARM_KIB)

struct step {
    const struct larm_team *team;
    struct larm_label label;
    char *data;
    size_t bytes;
    char *scratch;                          /* as long as data */
    const struct larm_reduction *reduction; /* may be NULL if there is no data */
};

static bool is_shared_out(const struct step *step)
{
    return step->bytes >= SMALLEST_SHARED_OUT && step->reduction &&
           step->bytes > step->reduction->unit;
}

/* Takes up to `most` of the bytes that are left, and returns how many remain after that. */
static size_t begin_round(struct step *step, size_t left, size_t most)
{
    step->bytes = larm_min(most, left);
    step->label.purpose = (uint16_t)(larm_purpose_of_call(step->label.purpose) |
                                     (left > most ? LARM_MORE_ROUNDS : 0) |
                                     (is_shared_out(step) ? LARM_SHARED_OUT : 0));
    return left - step->bytes;
}

/* Where ranks share cores, each level of a tree costs a pass of the scheduler. */
static int radix_for(const struct step *step)
{
    if (step->bytes > SHORT_DATA)
        return 2;
    return larm_host_is_crowded(step->team->topology) ? 32 : 4;
}

/* Lower places are always the first operand, so that partners compute the same bits. */
static void combine(const struct step *step, size_t offset, size_t bytes, bool ours_is_first)
{
    char *ours = step->data + offset;

    if (bytes > 0)
        step->reduction->combine(step->reduction, ours, ours_is_first ? ours : step->scratch,
                                 ours_is_first ? step->scratch : ours, bytes);
}

static void absorb(const struct step *step, int from)
{
    larm_receive(step->team->messenger, &step->label, from, step->scratch, step->bytes);
    combine(step, 0, step->bytes, true);
}

/* Reduces to the circle's first rank, up a k-nomial tree. */
static void fan_in(const struct step *step, struct larm_circle circle)
{
    const int radix = radix_for(step);

    for (int gap = 1; gap < circle.size; gap *= radix) {
        const int offset = circle.place % (gap * radix);

        if (offset != 0) {
            larm_send(step->team->messenger, &step->label, circle.ranks[circle.place - offset],
                      step->data, step->bytes);
            return;
        }
        for (int i = 1; i < radix && circle.place + i * gap < circle.size; i++)
            absorb(step, circle.ranks[circle.place + i * gap]);
    }
}

/* Broadcasts down the same tree, turned so that root, at root_place, is its top. */
static void fan_out(const struct step *step, struct larm_circle circle, int radix, int root_place,
                    int root)
{
    const int place = (circle.place - root_place + circle.size) % circle.size;
    int gap = 1;

    while (gap < circle.size && place % (gap * radix) == 0)
        gap *= radix;
    if (place != 0) {
        const int parent = place - place % (gap * radix);

        larm_receive(step->team->messenger, &step->label,
                     parent == 0 ? root : circle.ranks[(parent + root_place) % circle.size],
                     step->data, step->bytes);
    }
    for (gap /= radix; gap > 0; gap /= radix)
        for (int i = 1; i < radix && place + i * gap < circle.size; i++)
            larm_send(step->team->messenger, &step->label,
                      circle.ranks[(place + i * gap + root_place) % circle.size], step->data,
                      step->bytes);
}

static void fan_out_in_node(const struct step *step, struct larm_circle node, int root_place)
{
    if (node.size > 1)
        fan_out(step, node, radix_for(step), root_place, node.ranks[root_place]);
}

static void reduce_by_doubling(const struct step *step, struct larm_circle circle)
{
    for (int gap = 1; gap < circle.size; gap *= 2) {
        larm_exchange(step->team->messenger, &step->label, circle.ranks[circle.place ^ gap],
                      step->data, step->bytes, step->scratch, step->bytes);
        combine(step, 0, step->bytes, (circle.place & gap) == 0);
    }
}

struct share {
    size_t offset;
    size_t bytes;
};

/* The part of the data that the `count` places around `place` reduce between them. */
static struct share share_of(const struct step *step, int size, int place, int count)
{
    const size_t unit = step->reduction->unit;
    const size_t units = step->bytes / unit;
    const size_t first = (size_t)(place - place % count);
    const size_t start = units * first / (size_t)size * unit;

    return (struct share){start, units * (first + (size_t)count) / (size_t)size * unit - start};
}

/* Halves the data at each step until each rank has one reduced share, then retraces the steps. */
static void reduce_by_shares(const struct step *step, struct larm_circle circle)
{
    for (int gap = circle.size / 2; gap > 0; gap /= 2) {
        const struct share ours = share_of(step, circle.size, circle.place, gap);
        const struct share theirs = share_of(step, circle.size, circle.place ^ gap, gap);

        larm_exchange(step->team->messenger, &step->label, circle.ranks[circle.place ^ gap],
                      step->data + theirs.offset, theirs.bytes, step->scratch, ours.bytes);
        combine(step, ours.offset, ours.bytes, (circle.place & gap) == 0);
    }
    for (int gap = 1; gap < circle.size; gap *= 2) {
        const struct share ours = share_of(step, circle.size, circle.place, gap);
        const struct share theirs = share_of(step, circle.size, circle.place ^ gap, gap);

        larm_exchange(step->team->messenger, &step->label, circle.ranks[circle.place ^ gap],
                      step->data + ours.offset, ours.bytes, step->data + theirs.offset,
                      theirs.bytes);
    }
}

/* Ranks beyond the largest power of two go through a partner within it. */
static void reduce_among(const struct step *step, struct larm_circle circle)
{
    const int core = larm_circle_core(circle);
    const bool has_guest = circle.place + core < circle.size;
    const struct larm_circle inner = {circle.ranks, core, circle.place};

    if (circle.place >= core) {
        larm_send(step->team->messenger, &step->label, circle.ranks[circle.place - core],
                  step->data, step->bytes);
        larm_receive(step->team->messenger, &step->label, circle.ranks[circle.place - core],
                     step->data, step->bytes);
        return;
    }
    if (has_guest)
        absorb(step, circle.ranks[circle.place + core]);
    if (is_shared_out(step))
        reduce_by_shares(step, inner);
    else
        reduce_by_doubling(step, inner);
    if (has_guest)
        larm_send(step->team->messenger, &step->label, circle.ranks[circle.place + core],
                  step->data, step->bytes);
}

static void reduce_among_leaders(const struct step *step)
{
    const struct larm_team *team = step->team;

    if (team->node.place != 0 || team->leaders.size == 1)
        return;
    /* The others' packets come as we send ours, and would each wake the background thread. */
    larm_remote_begin_series(&team->access->remote);
    reduce_among(step, team->leaders);
    larm_remote_end_series(&team->access->remote);
}

static void reduce_to_all(const struct step *step)
{
    const struct larm_team *team = step->team;

    if (team->leaders.size == 1 &&
        (team->node.size <= 2 || !larm_host_is_crowded(step->team->topology))) {
        reduce_among(step, team->node);
    } else {
        fan_in(step, team->node);
        reduce_among_leaders(step);
        fan_out_in_node(step, team->node, 0);
    }
}

static void reduce_in_rounds(const struct larm_collective *collective, char *data, size_t bytes,
                             const struct larm_reduction *reduction)
{
    const size_t round =
        bytes <= ROUND_BYTES ? bytes : larm_max(ROUND_BYTES / reduction->unit, 1) * reduction->unit;
    char short_scratch[SHORT_DATA];
    struct step step = {collective->team,
                        larm_collective_begin(collective, bytes),
                        data,
                        0,
                        round <= SHORT_DATA ? short_scratch : larm_malloc(round),
                        reduction};
    size_t left = bytes;

    do {
        left = begin_round(&step, left, round);
        reduce_to_all(&step);
        step.data += step.bytes;
    } while (left > 0);
    if (round > SHORT_DATA)
        free(step.scratch);
}

void larm_barrier(const struct larm_collective *collective)
{
    struct larm_team *team = collective->team;
    char nothing = 0;
    const struct step step = {team, larm_collective_begin(collective, 0), &nothing, 0, &nothing,
                              NULL};

    if (!team->gate.shared) {
        reduce_to_all(&step);
        return;
    }
    larm_meet(team, &step.label);
    if (team->leaders.size > 1 && team->node.place == 0) {
        reduce_among_leaders(&step);
        larm_end_meeting(team);
    }
}

void larm_allreduce(const struct larm_collective *collective, void *data, size_t bytes,
                    const struct larm_reduction *reduction)
{
    if (bytes == 0)
        larm_barrier(collective);
    else
        reduce_in_rounds(collective, data, bytes, reduction);
}

void larm_allgather(const struct larm_collective *collective, void *data, size_t bytes)
{
    const struct larm_reduction merge = larm_reduction_of(LARM_BIT_OR, LARM_INT32);

    larm_allreduce(collective, data, bytes, &merge);
}

void larm_share_from_leader(const struct larm_team *team, const struct larm_label *label,
                            void *data, size_t bytes)
{
    fan_out_in_node(&(struct step){.team = team, .label = *label, .data = data, .bytes = bytes},
                    team->node, 0);
}

/* The place in the circle of root, or of a rank on its node; 0 if there is none. */
static int find_place(const struct larm_team *team, struct larm_circle circle, int root,
                      bool by_node)
{
    const int *node_of = team->topology->node_of;

    for (int place = 0; place < circle.size; place++)
        if (by_node ? node_of[circle.ranks[place]] == node_of[root] : circle.ranks[place] == root)
            return place;
    return 0;
}

/* The root stands in for the leader of its own node. */
void larm_broadcast(const struct larm_collective *collective, void *data, size_t bytes, int root)
{
    const struct larm_team *team = collective->team;
    const int root_node = find_place(team, team->leaders, root, true);
    const int speaker = find_place(team, team->node, root, false);
    struct step step = {
        .team = collective->team, .label = larm_collective_begin(collective, bytes), .data = data};

    /* An empty one has a round too, or a member that expects data would not be told. */
    for (size_t left = bytes;; step.data += step.bytes) {
        left = begin_round(&step, left, ROUND_BYTES);
        if (team->node.place == speaker)
            fan_out(&step, team->leaders, 2, root_node, root);
        fan_out_in_node(&step, team->node, speaker);
        if (left == 0)
            return;
    }
}

/* The same team for every order of the same ranks. */
static struct larm_team *form_in_order_of_rank(const struct larm_team *parent,
                                               const struct larm_members *members)
{
    int *ranks = larm_calloc((size_t)members->size, sizeof *ranks);

    for (int i = 0; i < members->size; i++)
        ranks[i] = members->ranks[members->sorted[i]];
    struct larm_members *sorted = larm_members_create(ranks, members->size);
    struct larm_team *team = larm_team_form(parent->messenger, sorted,
                                            larm_mix(larm_members_hash(sorted), parent->context));

    larm_members_release(sorted);
    free(ranks);
    return team;
}

/* Returns the number of a gate for the members on the caller's node, or LARM_NO_GATE. */
static int agree_on_gate(const struct larm_collective *collective)
{
    const struct larm_team *team = collective->team;
    int number = team->node.place == 0 && team->node.size > 1
                     ? larm_gate_reserve(team->access->node, team->node.size)
                     : LARM_NO_GATE;
    const struct larm_label label = larm_collective_begin(collective, sizeof number);

    larm_share_from_leader(team, &label, &number, sizeof number);
    return number;
}

struct larm_team *larm_team_create(const char *call, const struct larm_team *parent,
                                   struct larm_members *members)
{
    enum { NUMBER, ORDER, INVERSE_ORDER, COUNT };
    /* Relaxed: each value need only be handed out once. */
    static _Atomic int64_t last_number;
    const struct larm_reduction highest = larm_reduction_of(LARM_MAX, LARM_INT64);
    const uint64_t order = larm_members_hash(members);
    struct larm_team *founders = form_in_order_of_rank(parent, members);
    const struct larm_collective founding = {call, founders, LARM_FOR_GROUP};
    int64_t words[COUNT] = {atomic_fetch_add_explicit(&last_number, 1, memory_order_relaxed) + 1,
                            (int64_t)order, ~(int64_t)order};

    /* Each member's number has risen since this parent's last such child, so the highest has. */
    larm_allreduce(&founding, words, sizeof words, &highest);
    if (words[ORDER] != ~words[INVERSE_ORDER])
        larm_fatal(call, "mismatched calls: the members list the group's ranks in different "
                         "orders; all must give the same list");

    struct larm_team *team =
        larm_team_form(parent->messenger, members,
                       larm_mix(larm_mix(order, parent->context), (uint64_t)words[NUMBER]));

    larm_team_use_gate(team, agree_on_gate(&founding));
    larm_team_destroy(founders);
    return team;
}
