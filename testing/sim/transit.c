/*
 * An operation's way through the fabric. Each step takes its own random time, so anything overtakes
 * anything. Only at the far end is an operation held back, and only for those it must follow.
 */
#include "sim/fabric_state.h"

struct sim_fabric fabric;

static struct end *origin_end(struct end *end)
{
    return end->endpoint->role == LARM_NET_ORIGIN ? end : end->peer;
}

struct item *item_create(struct end *end, enum item_kind kind)
{
    struct item *item = sim_allocate(sizeof *item);

    item->kind = kind;
    item->end = end;
    item->binds_from = UINT64_MAX;
    larm_list_init(&item->entry);
    larm_list_init(&item->in_under_way);
    origin_end(end)->references++;
    return item;
}

/* Both ends are one allocation. */
void end_release(struct end *end)
{
    if (--origin_end(end)->references == 0)
        sim_free(origin_end(end));
}

static void release_region(struct item *item)
{
    if (item->region)
        item->region->users--;
    item->region = NULL;
}

void item_free(struct item *item)
{
    release_region(item);
    end_release(item->end);
    sim_free(item->data);
    sim_free(item);
}

uint64_t transit_random_delay(void)
{
    const uint64_t longest = fabric.liberties.longest_delay;

    return longest == 0 || sim_one_in(2) ? 0 : sim_below(longest >> sim_below(8));
}

static void then(struct item *item, void (*step)(struct sim_event *), uint64_t delay)
{
    item->event.action = step;
    sim_schedule(&item->event, sim_now() + delay + transit_random_delay());
}

static struct item *item_of(struct sim_event *event)
{
    return LARM_CONTAINER_OF(event, struct item, event);
}

uint64_t transit_occupy(uint64_t *busy_until, size_t bytes)
{
    *busy_until =
        larm_max(*busy_until, sim_now()) +
        larm_max(fabric.costs.message_gap, bytes * LARM_MICROSECOND / fabric.costs.bandwidth);
    return *busy_until - sim_now();
}

static struct adapter *adapter_of(const struct end *end)
{
    return end->endpoint->device.adapter;
}

void transit_announce_arrival(struct endpoint *endpoint)
{
    struct sim_traffic *traffic = &endpoint->device.adapter->traffic;

    traffic->deepest_queue =
        larm_max(traffic->deepest_queue, endpoint->arrival_count + endpoint->datagram_count);
    sim_process_stir(endpoint->device.process);
    /* As with a completion channel, one arming brings one wake-up. */
    if (!endpoint->is_armed)
        return;
    endpoint->is_armed = false;
    endpoint->is_readable = true;
    if (endpoint->ready)
        endpoint->ready(endpoint->listener);
}

static void enqueue(struct endpoint *endpoint, struct item *item)
{
    larm_list_append(&endpoint->arrivals, &item->entry);
    endpoint->arrival_count++;
    transit_announce_arrival(endpoint);
}

/* ---- Back at the sender ---- */

static void tell_sender(struct sim_event *event)
{
    struct item *item = item_of(event);
    struct end *end = item->end;

    if (end->endpoint->is_closed || (item->kind == CREDIT && !end->is_starved)) {
        item_free(item);
        return;
    }
    end->is_starved = false;
    enqueue(end->endpoint, item);
}

static void return_credit(struct sim_event *event)
{
    item_of(event)->end->credits_used--;
    tell_sender(event);
}

void transit_end_shortage(struct end *end)
{
    then(item_create(end, CREDIT), tell_sender, fabric.costs.latency);
}

/* The end of a transfer, as its sender sees it. */
static void complete(struct item *transfer, uint64_t delay)
{
    struct item *item = item_create(transfer->end, transfer->raises_event ? COMPLETION : CREDIT);

    item->cookie = transfer->cookie;
    item->number = transfer->number;
    then(item, return_credit, delay);
}

void transit_bind(struct end *end, uint64_t number)
{
    LARM_LIST_FOREACH(entry, &end->under_way) {
        struct item *item = LARM_CONTAINER_OF(entry, struct item, in_under_way);

        if (item->number == number)
            item->binds_from = end->last_number + 1;
    }
}

/* ---- At the far end ---- */

static bool must_follow(const struct item *later, const struct item *earlier)
{
    if (earlier->is_queued && later->kind != WRITE && later->kind != READ)
        return false;
    return later->kind > MESSAGE || earlier->kind > MESSAGE ||
           fabric.traits.follows[later->kind][earlier->kind] ||
           later->number >= earlier->binds_from;
}

static bool is_held_back(const struct item *item)
{
    for (struct larm_list *entry = item->end->under_way.next; entry != &item->in_under_way;
         entry = entry->next)
        if (must_follow(item, LARM_CONTAINER_OF(entry, struct item, in_under_way)))
            return true;
    return false;
}

static void arrive(struct sim_event *event);

static void unpark(struct end *end)
{
    LARM_LIST_FOREACH(entry, &end->under_way) {
        struct item *item = LARM_CONTAINER_OF(entry, struct item, in_under_way);

        if (item->is_parked && !is_held_back(item)) {
            item->is_parked = false;
            then(item, arrive, 0);
        }
    }
}

static void retire(struct item *item)
{
    larm_list_remove(&item->in_under_way);
    unpark(item->end);
}

void transit_finish(struct item *item)
{
    retire(item);
    if (item->kind != MESSAGE) {
        item_free(item);
        return;
    }
    sim_free(item->data);
    item->data = NULL;
    item->kind = CREDIT;
    then(item, return_credit, fabric.costs.latency);
}

static char *target_of(const struct item *item)
{
    const struct endpoint *server = item->end->peer->endpoint->registrar;

    LARM_LIST_FOREACH(entry, &server->regions) {
        const struct region *region = LARM_CONTAINER_OF(entry, struct region, entry);
        const uint64_t offset =
            item->remote -
            (fabric.traits.addressing == LARM_NET_OFFSETS ? 0 : (uintptr_t)region->start);

        if (region->rkey != item->rkey)
            continue;
        SIM_CHECK(offset < region->bytes && item->bytes <= region->bytes - offset,
                  "RDMA from rank %d lies outside its region", item->end->endpoint->device.rank);
        return region->start + offset;
    }
    sim_fail("RDMA from rank %d has an unknown rkey", item->end->endpoint->device.rank);
}

static void land_read(struct sim_event *event)
{
    struct item *item = item_of(event);

    if (!item->end->endpoint->is_closed)
        sim_copy(item->local, item->data, item->bytes);
    complete(item, 0);
    item_free(item);
}

static void receive_read(struct sim_event *event)
{
    struct item *item = item_of(event);

    then(item, land_read, transit_occupy(&adapter_of(item->end)->receives_until, item->bytes));
}

static void move_piece(struct sim_event *event)
{
    struct item *item = item_of(event);
    const size_t piece = (item->first_piece + item->pieces_moved++) % item->pieces;
    const size_t from = item->cuts[piece];
    const size_t bytes = item->cuts[piece + 1] - from;

    if (item->end->peer->endpoint->is_closed) {
        transit_finish(item);
        return;
    }
    if (item->kind == WRITE)
        sim_copy(target_of(item) + from, item->data + from, bytes);
    else
        sim_copy(item->data + from, target_of(item) + from, bytes);
    if (item->pieces_moved < item->pieces) {
        then(item, move_piece, 0);
    } else if (item->kind == READ) {
        retire(item);
        then(item, receive_read,
             fabric.costs.latency +
                 transit_occupy(&adapter_of(item->end->peer)->sends_until, item->bytes));
    } else {
        if (fabric.traits.completion == LARM_NET_DELIVERED)
            complete(item, fabric.costs.latency);
        transit_finish(item);
    }
}

static void cut_into_pieces(struct item *item)
{
    item->pieces = sim_one_in(fabric.liberties.split_odds) ? MOST_PIECES : 1;
    item->first_piece = sim_below(item->pieces);
    for (size_t i = 1; i < item->pieces; i++)
        item->cuts[i] = item->cuts[i - 1] + sim_below(item->bytes - item->cuts[i - 1] + 1);
    item->cuts[item->pieces] = item->bytes;
}

static void arrive(struct sim_event *event)
{
    struct item *item = item_of(event);
    struct endpoint *receiver = item->end->peer->endpoint;

    if (is_held_back(item)) {
        item->is_parked = true;
    } else if (item->kind == WRITE || item->kind == READ) {
        cut_into_pieces(item);
        move_piece(event);
    } else if (receiver->is_closed) {
        transit_finish(item);
    } else {
        item->is_queued = true;
        enqueue(receiver, item);
        unpark(item->end);
    }
}

static size_t bytes_outward(const struct item *item)
{
    return item->kind == READ ? 0 : item->bytes;
}

static void reach_adapter(struct sim_event *event)
{
    struct item *item = item_of(event);
    const uint64_t wait =
        transit_occupy(&adapter_of(item->end->peer)->receives_until, bytes_outward(item));

    if (item->kind == WRITE && fabric.traits.completion == LARM_NET_RECEIVED)
        complete(item, wait + fabric.costs.latency);
    then(item, arrive, wait);
}

/* A write that is not staged reads its source only now. */
static void leave_adapter(struct sim_event *event)
{
    struct item *item = item_of(event);

    if (item->kind == WRITE && item->region && !item->end->endpoint->is_closed)
        sim_copy(item->data, item->local, item->bytes);
    if (item->kind == WRITE)
        release_region(item);
    if (item->kind == WRITE && fabric.traits.completion == LARM_NET_SENT)
        complete(item, 0);
    then(item, reach_adapter, fabric.costs.latency);
}

void transit_resolve_address(struct end *end)
{
    enqueue(end->endpoint, item_create(end->peer, ACCEPT));
}

static void enter_adapter(struct sim_event *event)
{
    struct item *item = item_of(event);

    then(item, leave_adapter,
         transit_occupy(&adapter_of(item->end)->sends_until, bytes_outward(item)));
}

/* The adapter is not booked from here, since the caller's time may be ahead of other threads'. */
void transit_start(struct item *item, uint64_t delay)
{
    larm_list_append(&item->end->under_way, &item->in_under_way);
    item->event.action = enter_adapter;
    sim_schedule(&item->event, sim_now() + delay);
}
