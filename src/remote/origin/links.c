#include "remote/origin/links.h"

#include "base/counters.h"
#include "remote/origin/completion.h"
#include "remote/origin/demand.h"
#include "remote/origin/flush.h"
#include "remote/origin/issue.h"

static const struct larm_net_address *address_of(const struct larm_connection *connection)
{
    const struct larm_origin *origin = larm_origin_of(connection);

    return &origin->addresses[larm_server_number(origin->endpoint.topology,
                                                 connection->channel.peer)];
}

static void connect(struct larm_origin *origin, struct larm_connection *connection)
{
    const struct larm_transport *transport = &origin->endpoint.transport;

    origin->linked++;
    origin->changing++;
    connection->link_state = LARM_CONNECTING;
    connection->link = transport->ops->connect(transport->endpoint, address_of(connection),
                                               connection->channel.peer, connection);
}

static void disconnect(struct larm_connection *connection)
{
    connection->link_state = LARM_CLOSING;
    connection->channel.endpoint->transport.ops->disconnect(connection->link);
}

/* The least recently used that may be given up, or NULL. */
static struct larm_connection *next_to_leave(const struct larm_origin *origin)
{
    LARM_LIST_FOREACH(item, &origin->open)
        if (!LARM_CONNECTION_OF(item, in_slots)->is_watch)
            return LARM_CONNECTION_OF(item, in_slots);
    return NULL;
}

/*
 * Gives free slots to those that wait, and frees as many more as are needed. A connection issues
 * what it can as soon as it opens, before it can be chosen, so every link makes some progress.
 */
static void share_slots(struct larm_origin *origin)
{
    size_t waiting = 0;

    while (origin->linked < origin->cap && !larm_list_empty(&origin->awaiting_slot))
        connect(origin, LARM_CONNECTION_OF(larm_list_pop(&origin->awaiting_slot), in_slots));
    LARM_LIST_FOREACH(item, &origin->awaiting_slot) {
        struct larm_connection *leaver =
            ++waiting > origin->changing ? next_to_leave(origin) : NULL;

        if (leaver)
            larm_link_leave(leaver);
    }
}

static void await_slot(struct larm_origin *origin, struct larm_connection *connection)
{
    connection->link_state = LARM_AWAITING_SLOT;
    larm_list_append(&origin->awaiting_slot, &connection->in_slots);
    share_slots(origin);
}

static void open_on_lane(struct larm_connection *connection)
{
    struct larm_channel *channel = &connection->channel;

    if (!connection->lane)
        connection->lane = larm_lanes_open(
            channel->endpoint->lanes, &address_of(connection)->contact, channel->peer, connection);
    larm_channel_resume(channel, connection->lane, connection->lane_position);
    connection->flow = LARM_OPEN;
}

static void open_on_link(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    connection->lane_position = connection->channel.position;
    larm_channel_attach(&connection->channel, connection->link);
    connection->flow = LARM_OPEN;
    origin->changing--;
    larm_list_append(&origin->open, &connection->in_slots);
    larm_flush_note_new_link(connection);
    larm_issue_queue(connection);
    share_slots(origin);
}

/* Then it waits for that link, which has RDMA and can tell a stopped server from a lost one. */
static bool links_at_once(const struct larm_origin *origin,
                          const struct larm_connection *connection)
{
    return !origin->endpoint.lanes ||
           (connection->flow == LARM_DETACHED && origin->linked < origin->cap &&
            (origin->has_slot_for_all || connection->is_watch));
}

static void note_latest(struct larm_connection *connection)
{
    larm_list_remove(&connection->in_slots);
    larm_list_append(&larm_origin_of(connection)->open, &connection->in_slots);
}

void larm_link_note_appended(struct larm_connection *connection, size_t records)
{
    if (connection->channel.endpoint->lanes)
        larm_demand_note(connection, records, 0);
    note_latest(connection);
}

void larm_link_use(struct larm_connection *connection, size_t bytes)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (origin->endpoint.lanes)
        larm_demand_note(connection, 1, bytes);
    if (LARM_LIKELY(larm_connection_is_open_on_link(connection)))
        note_latest(connection);
    if (LARM_LIKELY(connection->link_state != LARM_UNLINKED))
        return;
    if (links_at_once(origin, connection)) {
        await_slot(origin, connection);
        return;
    }
    if (connection->flow == LARM_DETACHED)
        open_on_lane(connection);
    if (larm_demand_earns_link(connection, bytes, next_to_leave(origin)))
        await_slot(origin, connection);
}

/* It goes before all that is queued, but for RDMA that has begun, which a lane could not finish. */
static void say_goodbye(struct larm_connection *connection)
{
    struct larm_request *goodbye = larm_request_create(
        &connection->channel.endpoint->pool, LARM_REQUEST_BYE, connection->channel.peer, 0);
    struct larm_list *queue = &connection->queue;
    const bool is_in_rdma =
        !larm_list_empty(queue) && LARM_REQUEST_OF(queue->next, entry)->route == LARM_BY_RDMA;

    connection->flow = LARM_LEAVING;
    larm_request_begin(connection, goodbye);
    larm_list_prepend(is_in_rdma ? queue->next : queue, &goodbye->entry);
    larm_issue_queue(connection);
}

void larm_link_leave(struct larm_connection *connection)
{
    if (!larm_connection_is_open_on_link(connection))
        return;
    larm_count(LARM_COUNTER_EVICTIONS, 1);
    larm_list_remove(&connection->in_slots);
    larm_origin_of(connection)->changing++;
    say_goodbye(connection);
}

/* From its link, or from nothing, to its lane if there are lanes. */
static void do_without_link(struct larm_connection *connection)
{
    larm_channel_attach(&connection->channel, NULL);
    connection->flow = LARM_DETACHED;
    if (!connection->channel.endpoint->lanes)
        return;
    open_on_lane(connection);
    larm_flush_note_new_link(connection);
    larm_issue_queue(connection);
}

void larm_link_review(struct larm_connection *connection)
{
    if (connection->flow != LARM_DRAINING || !larm_list_empty(&connection->in_flight) ||
        connection->transfers > 0 || connection->link_state != LARM_LINKED)
        return;
    LARM_ASSERT(larm_order_is_settled(&connection->order) && larm_list_empty(&connection->locks));
    if (larm_channel_is_on_lane(&connection->channel)) {
        open_on_link(connection);
        return;
    }
    larm_count(LARM_COUNTER_CONNECTIONS, -1);
    disconnect(connection);
    do_without_link(connection);
}

void larm_link_connected(void *context)
{
    struct larm_connection *connection = context;

    LARM_ASSERT(connection->link_state == LARM_CONNECTING);
    larm_count(LARM_COUNTER_CONNECTS, 1);
    larm_count(LARM_COUNTER_CONNECTIONS, 1);
    connection->link_state = LARM_LINKED;
    if (connection->flow == LARM_DETACHED)
        open_on_link(connection);
    else
        say_goodbye(connection);
}

void larm_link_refused(void *context, bool by_own_device)
{
    struct larm_connection *connection = context;
    struct larm_origin *origin = larm_origin_of(connection);

    LARM_ASSERT(connection->link_state == LARM_CONNECTING);
    larm_count(LARM_COUNTER_REFUSALS, 1);
    larm_demand_note_refusal(connection);
    if (by_own_device)
        origin->cap = larm_min(origin->cap, origin->linked - 1);
    disconnect(connection);
    if (connection->flow != LARM_DETACHED)
        return;
    /* The link would have shown the loss of a node that ours waits for in a collective. */
    connection->is_watch = origin->endpoint.topology->local_rank == 0;
    do_without_link(connection);
}

void larm_link_closed(void *context, const char *failure)
{
    struct larm_connection *connection = context;
    struct larm_origin *origin = larm_origin_of(connection);

    /* The lane will show whether the server is lost, or only stopped. */
    const bool was_optional =
        connection->link_state == LARM_CONNECTING && connection->flow == LARM_OPEN;

    connection->link = NULL;
    if (was_optional) {
        larm_demand_note_refusal(connection);
    } else if (connection->link_state != LARM_CLOSING || failure) {
        connection->link_state = LARM_CLOSING;
        larm_list_remove(&connection->in_slots);
        if (!larm_channel_is_on_lane(&connection->channel)) {
            larm_channel_attach(&connection->channel, NULL);
            connection->flow = LARM_DETACHED;
        }
        larm_endpoint_lost_link(&origin->endpoint, connection->channel.peer, failure);
        return;
    }
    origin->linked--;
    origin->changing--;
    connection->link_state = LARM_UNLINKED;
    share_slots(origin);
    if (connection->flow == LARM_DETACHED && !larm_list_empty(&connection->queue))
        await_slot(origin, connection);
}
