#include "remote/origin/connection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/counters.h"
#include "base/system.h"
#include "remote/network.h"

struct larm_connections larm_connections;
atomic_size_t larm_dirty_connections;

static struct larm_connections *const all = &larm_connections;

static struct larm_connection *in_slot_list(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_connection, slot_link);
}

void larm_connections_start(struct larm_net_endpoint *endpoint, size_t cap)
{
    *all = (struct larm_connections){.endpoint = endpoint, .cap = cap};
    all->by_server = larm_calloc((size_t)larm_topology.servers, sizeof(void *));
    larm_list_init(&all->open);
    larm_list_init(&all->awaiting_slot);
    larm_list_init(&all->blocked);
    larm_list_init(&all->held);
    larm_list_init(&all->dirty);
}

static void free_requests(struct larm_list *list)
{
    while (!larm_list_empty(list))
        free(LARM_CONTAINER_OF(larm_list_pop(list), struct larm_request, link));
}

void larm_connections_stop(void)
{
    for (int server = 0; server < larm_topology.servers; server++) {
        struct larm_connection *connection = all->by_server[server];

        if (!connection)
            continue;
        /* After the last fence only a goodbye, or a packet that nobody awaits, can be left. */
        free_requests(&connection->queue);
        free_requests(&connection->in_flight);
        free(connection);
    }
    free(all->by_server);
    *all = (struct larm_connections){0};
    atomic_store(&larm_dirty_connections, 0);
}

struct larm_connection *larm_connection_to(int target)
{
    struct larm_connection **slot = &all->by_server[larm_server_number(target)];

    if (LARM_LIKELY(*slot))
        return *slot;
    struct larm_connection *c = *slot = larm_calloc(1, sizeof *c);
    struct larm_list *const lists[] = {&c->queue,     &c->in_flight, &c->awaiting,
                                       &c->locks,     &c->slot_link, &c->blocked_link,
                                       &c->held_link, &c->dirty_link};

    for (size_t i = 0; i < LARM_COUNT_OF(lists); i++)
        larm_list_init(lists[i]);
    c->server_rank = larm_server_rank(target);
    return c;
}

/*
 * Gives free slots to those that wait, and frees as many more as are needed. A connection issues
 * what it can as soon as it opens, before it can be chosen, so every link makes some progress.
 */
static void share_slots(void)
{
    while (all->linked < all->cap && !larm_list_empty(&all->awaiting_slot)) {
        struct larm_connection *connection = in_slot_list(larm_list_pop(&all->awaiting_slot));
        const int rank = connection->server_rank;

        all->linked++;
        all->changing++;
        connection->state = LARM_CONNECTING;
        connection->link = larm_net.ops->connect(
            all->endpoint, &larm_net.addresses[larm_server_number(rank)], rank, connection);
    }
    size_t waiting = 0;

    LARM_LIST_FOREACH(item, &all->awaiting_slot)
        if (++waiting > all->changing && !larm_list_empty(&all->open))
            larm_connection_leave(in_slot_list(all->open.next));
}

void larm_connection_use(struct larm_connection *connection)
{
    if (LARM_LIKELY(connection->state == LARM_OPEN)) {
        larm_list_remove(&connection->slot_link);
        larm_list_append(&all->open, &connection->slot_link);
    } else if (connection->state == LARM_UNLINKED) {
        connection->state = LARM_AWAITING_SLOT;
        larm_list_append(&all->awaiting_slot, &connection->slot_link);
        share_slots();
    }
}

void larm_connection_leave(struct larm_connection *connection)
{
    if (connection->state != LARM_OPEN)
        return;
    struct larm_request *goodbye =
        larm_request_create(LARM_REQUEST_BYE, connection->server_rank, 0, 0);

    larm_count(LARM_COUNTER_EVICTIONS, 1);
    larm_list_remove(&connection->slot_link);
    all->changing++;
    all->requests++;
    connection->state = LARM_LEAVING;
    goodbye->urgent = true;
    larm_list_prepend(&connection->queue, &goodbye->link);
    larm_connection_pump(connection);
}

static bool is_clean(const struct larm_connection *connection)
{
    return larm_list_empty(&connection->queue) && larm_list_empty(&connection->in_flight) &&
           connection->writes_done == connection->writes_issued;
}

void larm_connection_review(struct larm_connection *connection)
{
    if (!larm_list_empty(&connection->dirty_link) && is_clean(connection)) {
        larm_list_remove(&connection->dirty_link);
        /* Release: pairs with larm_remote_is_idle. */
        atomic_fetch_sub_explicit(&larm_dirty_connections, 1, memory_order_release);
    }
}

static void connected(void *context)
{
    struct larm_connection *connection = context;

    larm_count(LARM_COUNTER_CONNECTS, 1);
    larm_count(LARM_COUNTER_CONNECTIONS, 1);
    all->changing--;
    connection->state = LARM_OPEN;
    larm_list_append(&all->open, &connection->slot_link);
    larm_connection_pump(connection);
    larm_connection_flush(connection);
    share_slots();
}

static void closed(void *context, const char *failure)
{
    struct larm_connection *connection = context;

    connection->link = NULL;
    if (connection->state != LARM_CLOSING || failure) {
        connection->state = LARM_CLOSING;
        larm_list_remove(&connection->slot_link);
        larm_net_link_lost(connection->server_rank, failure);
        return;
    }
    larm_count(LARM_COUNTER_CONNECTIONS, -1);
    all->linked--;
    all->changing--;
    connection->state = LARM_UNLINKED;
    share_slots();
    if (!larm_list_empty(&connection->queue))
        larm_connection_use(connection);
}

const struct larm_net_events larm_origin_events = {.connected = connected,
                                                   .received = larm_connection_received,
                                                   .transferred = larm_connection_transferred,
                                                   .closed = closed};

void larm_connections_dump(enum larm_log_level level)
{
    static const char *const states[] = {"unlinked", "awaiting a slot", "connecting", "open",
                                         "leaving",  "draining",        "closing"};

    larm_log(level, "origin: %zu of at most %zu links, %zu requests", all->linked, all->cap,
             all->requests);
    for (int server = 0; server < larm_topology.servers; server++) {
        const struct larm_connection *c = all->by_server[server];

        if (c && !is_clean(c))
            larm_log(level,
                     "origin: connection to rank %d on %s is %s: %zu transfers, %zu reads, "
                     "%" PRIu64 " unacknowledged writes%s",
                     c->server_rank, larm_host_of(c->server_rank), states[c->state], c->unfinished,
                     c->reads, c->writes_issued - c->writes_done,
                     larm_list_empty(&c->queue) ? "" : ", and more queued");
    }
    larm_net.ops->dump(all->endpoint, level);
}
