#include "remote/server/server.h"

#include <stdlib.h>

#include "base/counters.h"
#include "remote/server/backlog.h"
#include "remote/server/deferral.h"
#include "remote/server/mutex_queue.h"
#include "remote/server/pull.h"
#include "remote/server/reply.h"
#include "remote/server/witness.h"

/* A refused rank keeps its place, or one that has just left could take its slot every time. */
static size_t place_in_line(struct larm_server *server, int rank)
{
    for (size_t place = 0; place < server->refused_count; place++)
        if (server->refused[place] == rank)
            return place;
    server->refused = larm_realloc(server->refused, server->refused_count + 1, sizeof(int));
    server->refused[server->refused_count] = rank;
    return server->refused_count++;
}

/* Asks the least recently heard to leave until so many are on their way. */
static void make_room(struct larm_server *server, size_t wanted)
{
    LARM_LIST_FOREACH(item, &server->clients) {
        struct larm_client *client = LARM_CLIENT_OF(item, in_clients);

        if (server->leaving_count >= wanted)
            break;
        if (client->state == LARM_CLIENT_ACTIVE) {
            client->state = LARM_CLIENT_ASKED_TO_LEAVE;
            larm_reply_with_word(client, LARM_REPLY_LEAVE, 0, 0);
            server->leaving_count++;
        }
    }
}

static bool has_turn(struct larm_server *server, int rank)
{
    const size_t place = place_in_line(server, rank);

    if (server->link_count + place >= server->cap) {
        make_room(server, server->link_count + place + 1 - server->cap);
        return false;
    }
    server->refused_count--;
    memmove(&server->refused[place], &server->refused[place + 1],
            (server->refused_count - place) * sizeof(int));
    return true;
}

static struct larm_client *add_client(struct larm_server *server, int rank)
{
    struct larm_client *client = larm_calloc(1, sizeof *client);

    larm_channel_init(&client->channel, &server->endpoint, rank);
    larm_list_init(&client->replies);
    larm_list_init(&client->in_owed);
    larm_list_init(&client->deferred);
    larm_list_init(&client->in_deferring);
    larm_list_init(&client->pull.in_line);
    larm_list_append(&server->clients, &client->in_clients);
    return client;
}

/* A rank that can use a lane instead is given no place in line, and nobody leaves for it. */
static void *admit_link(void *owner, struct larm_net_link *link, int rank)
{
    struct larm_server *server = LARM_CONTAINER_OF(owner, struct larm_server, endpoint);

    if (server->endpoint.lanes ? server->link_count >= server->cap : !has_turn(server, rank))
        return NULL;
    struct larm_client *client = add_client(server, rank);

    larm_channel_attach(&client->channel, link);
    server->link_count++;
    larm_count(LARM_COUNTER_CLIENTS, 1);
    return client;
}

static void *admit_lane(void *owner, struct larm_net_link *lane, int rank)
{
    struct larm_client *client =
        add_client(LARM_CONTAINER_OF(owner, struct larm_server, endpoint), rank);

    larm_channel_resume(&client->channel, lane, (struct larm_channel_position){0});
    return client;
}

static bool finds_stalled(void *owner, int rank)
{
    return larm_witness_finds_stalled(LARM_CONTAINER_OF(owner, struct larm_server, endpoint), rank);
}

static void refused(void *context, bool by_own_device)
{
    struct larm_server *server = larm_server_of(context);

    if (by_own_device)
        server->cap = larm_min(server->cap, server->link_count - 1);
}

static void received(void *context, const void *message, size_t bytes)
{
    static const struct larm_reader reader = {
        "request", offsetof(struct larm_request_head, sequence), larm_execute_or_defer};
    struct larm_client *client = context;
    struct larm_server *server = larm_server_of(client);

    client->has_spoken = true;
    larm_channel_receive(&client->channel, &reader, message, bytes);
    larm_replies_send(client);
    larm_list_remove(&client->in_clients);
    larm_list_append(&server->clients, &client->in_clients);
}

/* An origin that has left its lane for a link comes back to it without notice. */
static void received_on_lane(void *context, const void *message, size_t bytes)
{
    struct larm_client *client = context;

    larm_server_of(client)->leaving_count -= client->state != LARM_CLIENT_ACTIVE;
    client->state = LARM_CLIENT_ACTIVE;
    received(client, message, bytes);
}

static void forget(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);
    const bool has_link = !larm_channel_is_on_lane(&client->channel);

    larm_mutex_queue_withdraw(client);
    larm_replies_drop(client);
    larm_pull_end(client);
    larm_deferred_drop(client);
    larm_channel_attach(&client->channel, NULL);
    larm_list_remove(&client->in_clients);
    LARM_ASSERT(client->state == LARM_CLIENT_ACTIVE || server->leaving_count > 0);
    server->link_count -= has_link;
    server->leaving_count -= client->state != LARM_CLIENT_ACTIVE;
    larm_count(LARM_COUNTER_CLIENTS, -(int64_t)has_link);
    free(client);
}

static void closed(void *context, const char *failure)
{
    struct larm_client *client = context;

    larm_channel_attach(&client->channel, NULL);
    if (client->has_spoken && client->state != LARM_CLIENT_LEAVING)
        larm_endpoint_lost_link(client->channel.endpoint, client->channel.peer, failure);
    forget(client);
}

struct larm_server *larm_server_open(const struct larm_surroundings *around, size_t most_links,
                                     struct larm_net_address *address, char *why, size_t capacity)
{
    static const struct larm_endpoint_events events = {
        .links = {.admit = admit_link,
                  .received = received,
                  .transferred = larm_pull_take_completion,
                  .closed = closed,
                  .refused = refused,
                  .datagram = larm_endpoint_take_datagram},
        .lanes = {
            .admit = admit_lane, .received = received_on_lane, .finds_stalled = finds_stalled}};
    struct larm_server *server = larm_calloc(1, sizeof *server);

    if (!larm_endpoint_open(&server->endpoint, around, LARM_NET_SERVER, &events, address, why,
                            capacity)) {
        free(server);
        return NULL;
    }
    server->cap = larm_endpoint_cap(&server->endpoint, most_links);
    larm_list_init(&server->clients);
    larm_list_init(&server->owed);
    larm_list_init(&server->deferring);
    server->retry_at = LARM_NEVER;
    larm_list_init(&server->pull_line);
    larm_list_init(&server->mutex_waiters);
    larm_backlogs_create(server);
    return server;
}

void larm_server_close(struct larm_server *server)
{
    larm_endpoint_close(&server->endpoint);
    LARM_LIST_FOREACH(item, &server->clients)
        forget(LARM_CLIENT_OF(item, in_clients));
    for (size_t i = 0; i < server->regions.capacity; i++)
        if (server->regions.entries[i].key != 0)
            larm_endpoint_deregister(&server->endpoint, server->regions.entries[i].pointer);
    larm_map_clear(&server->regions);
    larm_endpoint_lock(&server->endpoint);
    larm_staging_destroy(&server->staging, &server->endpoint.transport);
    larm_endpoint_unlock(&server->endpoint);
    free(server->refused);
    larm_backlogs_destroy(server);
    larm_endpoint_destroy(&server->endpoint);
    free(server);
}

bool larm_server_poll(struct larm_server *server)
{
    LARM_ASSERT(larm_endpoint_is_held(&server->endpoint));
    const bool received_any =
        larm_server_takes_more(server) && larm_endpoint_progress(&server->endpoint);
    const bool advanced = larm_deferred_retry(server);

    return larm_replies_send_all(server) || received_any || advanced;
}

void larm_server_attend_neighbours(struct larm_server *server)
{
    larm_witness_answer_knock(server);
    larm_backlogs_retry(server);
    larm_mutex_queue_collect(server);
}

struct larm_rkey larm_server_register(struct larm_server *server, struct larm_span span)
{
    uint64_t value = 0;
    struct larm_net_region *region = larm_endpoint_register(&server->endpoint, span, false, &value);

    if (!region)
        return (struct larm_rkey){0};
    larm_map_insert(&server->regions, span.start)->pointer = region;
    return (struct larm_rkey){value, span.start};
}

void larm_server_deregister(struct larm_server *server, uintptr_t start)
{
    struct larm_map_entry *entry = larm_map_find(&server->regions, start);

    larm_endpoint_deregister(&server->endpoint, entry->pointer);
    larm_map_remove(&server->regions, entry);
}

/* Until it speaks on a new link, an origin may still be reading its lane. */
static bool is_read_by_link(const struct larm_client *client)
{
    return client->state != LARM_CLIENT_LEAVING && !larm_channel_is_on_lane(&client->channel) &&
           (client->has_spoken || !client->channel.endpoint->lanes);
}

void larm_server_announce_abort(struct larm_server *server, int status)
{
    const struct larm_reply_head head = {.kind = LARM_REPLY_ABORT, .cookie = (uint32_t)status};
    const struct larm_preamble preamble = larm_reply_preamble(&head);

    if (!larm_endpoint_seize(&server->endpoint))
        return;
    LARM_LIST_FOREACH(item, &server->clients) {
        struct larm_client *client = LARM_CLIENT_OF(item, in_clients);

        if (is_read_by_link(client))
            larm_channel_send_last(&client->channel, &preamble);
    }
}

void larm_server_dump(const struct larm_server *server, enum larm_log_level level)
{
    larm_log(level, "server: %zu of at most %zu links, %zu ranks refused for now",
             server->link_count, server->cap, server->refused_count);
    LARM_LIST_FOREACH(item, &server->owed)
        larm_log(level, "server: has no room to answer rank %d",
                 LARM_CLIENT_OF(item, in_owed)->channel.peer);
    LARM_LIST_FOREACH(item, &server->deferring)
        larm_log(level,
                 LARM_CLIENT_OF(item, in_deferring)->pull.is_starved
                     ? "server: has no room to pull from rank %d"
                     : "server: a neighbour holds a lock that an accumulate of rank %d needs",
                 LARM_CLIENT_OF(item, in_deferring)->channel.peer);
    if (server->staging.taken != 0)
        larm_log(level, "server: is pulling the data of %d ranks, with %zu reads under way",
                 __builtin_popcount(server->staging.taken), server->reads);
    larm_endpoint_dump(&server->endpoint, level);
}
