#include "remote/server/server.h"

#include <stdlib.h>

#include "base/counters.h"
#include "base/map.h"
#include "node/segment.h"
#include "remote/background.h"
#include "remote/network.h"
#include "remote/rkeys.h"
#include "remote/server/backlog.h"
#include "remote/server/client.h"
#include "remote/server/execute.h"
#include "remote/server/mutex_queue.h"

/* For so long after a request, another is likely. */
#define BUSY_TIME LARM_MILLISECOND

static struct {
    struct larm_endpoint_lock lock;
    struct larm_net_endpoint *endpoint;
    struct larm_list clients;
    size_t client_count;
    size_t leaving_count; /* of those, the ones that are no longer active */
    size_t cap;
    int *refused; /* ranks in the order in which they will be admitted */
    size_t refused_count;
    atomic_size_t assistants;   /* changed under the lock */
    _Atomic uint64_t last_work; /* relaxed: outside the lock it is only a hint */
    atomic_bool has_called;
    struct larm_map regions; /* by chunk; for the background thread alone */
} server = {.lock = LARM_ENDPOINT_LOCK_INITIALIZER};

static struct larm_client *client_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_client, recency_link);
}

/* A refused rank keeps its place, or one that has just left could take its slot every time. */
static size_t place_in_line(int rank)
{
    for (size_t place = 0; place < server.refused_count; place++)
        if (server.refused[place] == rank)
            return place;
    server.refused = larm_realloc(server.refused, server.refused_count + 1, sizeof(int));
    server.refused[server.refused_count] = rank;
    return server.refused_count++;
}

/* Asks the least recently heard to leave until so many are on their way. */
static void make_room(size_t wanted)
{
    LARM_LIST_FOREACH(item, &server.clients) {
        struct larm_client *client = client_at(item);

        if (server.leaving_count >= wanted)
            break;
        if (client->state == LARM_CLIENT_ACTIVE) {
            client->state = LARM_CLIENT_ASKED_TO_LEAVE;
            larm_reply_with_word(client, LARM_REPLY_LEAVE, 0, 0);
            server.leaving_count++;
        }
    }
}

static void *admit(void *owner, struct larm_net_link *link, int rank)
{
    (void)owner;
    const size_t place = place_in_line(rank);

    if (server.client_count + place >= server.cap) {
        make_room(server.client_count + place + 1 - server.cap);
        return NULL;
    }
    server.refused_count--;
    memmove(&server.refused[place], &server.refused[place + 1],
            (server.refused_count - place) * sizeof(int));

    struct larm_client *client = larm_calloc(1, sizeof *client);

    client->rank = rank;
    client->link = link;
    larm_list_init(&client->replies);
    larm_list_init(&client->owed_link);
    larm_list_append(&server.clients, &client->recency_link);
    server.client_count++;
    larm_count(LARM_COUNTER_CLIENTS, 1);
    return client;
}

static void received(void *context, const void *message, size_t bytes)
{
    struct larm_client *client = context;
    const bool was_active = client->state == LARM_CLIENT_ACTIVE;

    client->has_spoken = true;
    larm_execute_message(client, message, bytes);
    server.leaving_count += was_active && client->state != LARM_CLIENT_ACTIVE;
    larm_replies_send(client);
    larm_list_remove(&client->recency_link);
    larm_list_append(&server.clients, &client->recency_link);
}

static void forget(struct larm_client *client)
{
    larm_mutex_queue_withdraw(client);
    larm_replies_drop(client);
    larm_list_remove(&client->recency_link);
    server.client_count--;
    server.leaving_count -= client->state != LARM_CLIENT_ACTIVE;
    larm_count(LARM_COUNTER_CLIENTS, -1);
    free(client);
}

static void closed(void *context, const char *failure)
{
    struct larm_client *client = context;

    client->link = NULL;
    if (client->has_spoken && client->state != LARM_CLIENT_LEAVING)
        larm_net_link_lost(client->rank, failure);
    forget(client);
}

const struct larm_net_events larm_server_events = {
    .admit = admit, .received = received, .closed = closed};

void larm_server_start(struct larm_net_endpoint *endpoint, size_t cap)
{
    server.endpoint = endpoint;
    server.cap = cap;
    larm_list_init(&server.clients);
    larm_backlog_start();
}

void larm_server_stop(void)
{
    LARM_LIST_FOREACH(item, &server.clients)
        forget(client_at(item));
    for (size_t i = 0; i < server.regions.capacity; i++)
        if (server.regions.entries[i].key != 0)
            larm_net.ops->deregister_memory(server.regions.entries[i].pointer);
    larm_map_clear(&server.regions);
    free(server.refused);
    server.refused = NULL;
    server.refused_count = 0;
    larm_backlog_stop();
}

static bool progress(void)
{
    const bool received_any = larm_net.ops->progress(server.endpoint);
    const bool worked = larm_replies_send_all() || received_any;

    if (worked)
        atomic_store_explicit(&server.last_work, larm_now(), memory_order_relaxed);
    return worked;
}

static bool has_worked_within(uint64_t span, uint64_t now)
{
    return now < atomic_load_explicit(&server.last_work, memory_order_relaxed) + span;
}

bool larm_server_is_busy(uint64_t now)
{
    return has_worked_within(BUSY_TIME, now);
}

/* A rank that sleeps in a wait has a core to spare, and serves quicker than a thread that naps. */
static void call_for_assistance(void)
{
    if (larm_host_is_crowded())
        return;
    /* Sequentially consistent for the eventcount. A missed call is made again at the next request.
     */
    atomic_store(&server.has_called, true);
    larm_eventcount_signal(&larm_neighbour(larm_topology.rank)->inbox.event);
}

bool larm_server_take_call(void)
{
    return atomic_exchange(&server.has_called, false);
}

static bool attend_locked(uint64_t linger)
{
    if (server.assistants > 0)
        return false;
    if (progress()) {
        if (linger == 0)
            call_for_assistance();
        return true;
    }
    if (linger > 0 && has_worked_within(linger, larm_now()))
        return true;
    const uint64_t due = larm_net.ops->arm(server.endpoint);

    if (due != 0)
        larm_background_set_alarm(LARM_NET_SERVER, due);
    return due == 0;
}

bool larm_server_attend(uint64_t linger)
{
    /*
     * An assistant takes the lock again and again, and would have to wake us each time. Relaxed:
     * the last to leave has us called for whatever remains.
     */
    if (atomic_load_explicit(&server.assistants, memory_order_relaxed) > 0)
        return false;
    larm_endpoint_lock(&server.lock);
    const bool again = attend_locked(linger);

    larm_endpoint_unlock(&server.lock);
    return again;
}

static uint64_t register_chunk(char *address, size_t bytes)
{
    uint64_t key = 0;
    struct larm_net_region *region =
        larm_net.ops->register_memory(server.endpoint, address, bytes, false, &key);

    /* Registering is slow, and every rank of the slice may be asking. */
    larm_server_attend(0);
    if (!region)
        return LARM_NO_RKEY;
    larm_map_insert(&server.regions, (uintptr_t)address)->pointer = region;
    return larm_rkey_from_device((uint32_t)key);
}

static void deregister_chunk(char *address)
{
    struct larm_map_entry *entry = larm_map_find(&server.regions, (uintptr_t)address);

    larm_net.ops->deregister_memory(entry->pointer);
    larm_map_remove(&server.regions, entry);
}

void larm_server_attend_neighbours(void)
{
    static const struct larm_rkey_service service = {register_chunk, deregister_chunk};

    larm_endpoint_lock(&server.lock);
    larm_backlog_retry();
    larm_mutex_queue_collect();
    larm_endpoint_unlock(&server.lock);
    larm_rkeys_serve(&service);
}

void larm_server_begin_assist(void)
{
    larm_endpoint_lock(&server.lock);
    if (server.assistants++ == 0) {
        larm_background_watch(LARM_NET_SERVER, false);
        larm_background_set_alarm(LARM_NET_SERVER, LARM_NEVER);
    }
    larm_endpoint_unlock(&server.lock);
}

bool larm_server_assist(void)
{
    if (!larm_endpoint_trylock(&server.lock))
        return false;
    const bool worked = progress();

    larm_endpoint_unlock(&server.lock);
    return worked;
}

void larm_server_end_assist(void)
{
    larm_endpoint_lock(&server.lock);
    if (--server.assistants == 0) {
        larm_background_set_alarm(LARM_NET_SERVER,
                                  larm_replies_are_owed() ? 0 : larm_net.ops->arm(server.endpoint));
        larm_background_watch(LARM_NET_SERVER, true);
    }
    larm_endpoint_unlock(&server.lock);
}

void larm_server_announce_abort(int status)
{
    const struct larm_reply_head notice = {
        .bytes = sizeof notice, .kind = LARM_REPLY_ABORT, .cookie = (uint32_t)status};

    if (!larm_endpoint_seize(&server.lock))
        return;
    LARM_LIST_FOREACH(item, &server.clients)
        if (client_at(item)->link && client_at(item)->state != LARM_CLIENT_LEAVING)
            larm_net_send_last(client_at(item)->link, &notice, sizeof notice);
}

void larm_server_dump(enum larm_log_level level)
{
    larm_endpoint_lock(&server.lock);
    larm_log(level, "server: %zu of at most %zu links, %zu ranks refused for now",
             server.client_count, server.cap, server.refused_count);
    LARM_LIST_FOREACH(item, &server.clients)
        if (!larm_list_empty(&client_at(item)->replies))
            larm_log(level, "server: has no room to answer rank %d", client_at(item)->rank);
    larm_net.ops->dump(server.endpoint, level);
    larm_endpoint_unlock(&server.lock);
}
