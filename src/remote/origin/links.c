#include "remote/origin/links.h"

#include "base/counters.h"
#include "remote/origin/completion.h"
#include "remote/origin/flush.h"
#include "remote/origin/issue.h"

static void connect(struct larm_origin *origin, struct larm_connection *connection)
{
    const struct larm_transport *transport = &origin->endpoint.transport;
    const int rank = connection->channel.peer;
    const int server = larm_server_number(origin->endpoint.topology, rank);

    origin->linked++;
    origin->changing++;
    connection->state = LARM_CONNECTING;
    larm_channel_attach(
        &connection->channel,
        transport->ops->connect(transport->endpoint, &origin->addresses[server], rank, connection));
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
    LARM_LIST_FOREACH(item, &origin->awaiting_slot)
        if (++waiting > origin->changing && !larm_list_empty(&origin->open))
            larm_link_leave(LARM_CONNECTION_OF(origin->open.next, in_slots));
}

void larm_link_use(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (LARM_LIKELY(connection->state == LARM_OPEN)) {
        larm_list_remove(&connection->in_slots);
        larm_list_append(&origin->open, &connection->in_slots);
    } else if (connection->state == LARM_UNLINKED) {
        connection->state = LARM_AWAITING_SLOT;
        larm_list_append(&origin->awaiting_slot, &connection->in_slots);
        share_slots(origin);
    }
}

void larm_link_leave(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (connection->state != LARM_OPEN)
        return;
    struct larm_request *goodbye =
        larm_request_create(&origin->endpoint.pool, LARM_REQUEST_BYE, connection->channel.peer, 0);

    larm_count(LARM_COUNTER_EVICTIONS, 1);
    larm_list_remove(&connection->in_slots);
    origin->changing++;
    connection->state = LARM_LEAVING;
    larm_request_begin(connection, goodbye);
    larm_list_prepend(&connection->queue, &goodbye->entry);
    larm_issue_queue(connection);
}

void larm_link_review(struct larm_connection *connection)
{
    if (connection->state != LARM_DRAINING || !larm_list_empty(&connection->in_flight) ||
        connection->transfers > 0)
        return;
    LARM_ASSERT(larm_order_is_settled(&connection->order) && larm_list_empty(&connection->locks));
    connection->state = LARM_CLOSING;
    connection->channel.endpoint->transport.ops->disconnect(connection->channel.link);
}

void larm_link_connected(void *context)
{
    struct larm_connection *connection = context;
    struct larm_origin *origin = larm_origin_of(connection);

    LARM_ASSERT(connection->state == LARM_CONNECTING);
    larm_count(LARM_COUNTER_CONNECTS, 1);
    larm_count(LARM_COUNTER_CONNECTIONS, 1);
    origin->changing--;
    connection->state = LARM_OPEN;
    larm_list_append(&origin->open, &connection->in_slots);
    larm_flush_note_new_link(connection);
    larm_issue_queue(connection);
    share_slots(origin);
}

void larm_link_closed(void *context, const char *failure)
{
    struct larm_connection *connection = context;
    struct larm_origin *origin = larm_origin_of(connection);

    larm_channel_attach(&connection->channel, NULL);
    if (connection->state != LARM_CLOSING || failure) {
        connection->state = LARM_CLOSING;
        larm_list_remove(&connection->in_slots);
        larm_endpoint_lost_link(&origin->endpoint, connection->channel.peer, failure);
        return;
    }
    larm_count(LARM_COUNTER_CONNECTIONS, -1);
    origin->linked--;
    origin->changing--;
    connection->state = LARM_UNLINKED;
    share_slots(origin);
    if (!larm_list_empty(&connection->queue))
        larm_link_use(connection);
}
