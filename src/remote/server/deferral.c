#include "remote/server/deferral.h"

#include "remote/server/execute.h"
#include "remote/server/pull.h"

/* Shorter than the time for which a lock's users stand back for a claim. */
#define RETRY_PERIOD (60 * LARM_MICROSECOND)
/* A holder that has been away for long is asked less often. */
#define LONGEST_RETRY_PERIOD LARM_MILLISECOND

struct deferred {
    struct larm_list entry;
    size_t bytes;
    size_t done;
    uint64_t records[];
};

static uint32_t count_records(struct larm_client *client, const char *records, size_t bytes)
{
    struct larm_decoded_request request;
    uint32_t count = 0;

    for (size_t at = 0; at < bytes; count++)
        at += larm_execute_decode(client, records + at, bytes - at, &request);
    return count;
}

static void defer(struct larm_client *client, const char *records, size_t bytes)
{
    struct larm_server *server = larm_server_of(client);
    struct deferred *deferred = larm_pool_take(&server->endpoint.pool, sizeof *deferred + bytes);

    deferred->bytes = bytes;
    deferred->done = 0;
    memcpy(deferred->records, records, bytes);
    larm_list_append(&client->deferred, &deferred->entry);
    server->deferred_bytes += bytes;
    if (!larm_list_empty(&client->in_deferring) || larm_pull_will_wake(client))
        return;
    larm_list_append(&server->deferring, &client->in_deferring);
    server->last_advance = server->endpoint.clock->now();
    server->retry_at = larm_min(server->retry_at, server->last_advance + RETRY_PERIOD);
}

static struct deferred *first_of(const struct larm_client *client)
{
    return LARM_CONTAINER_OF(client->deferred.next, struct deferred, entry);
}

static void stop_retrying(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);

    larm_list_remove(&client->in_deferring);
    if (larm_list_empty(&server->deferring))
        server->retry_at = LARM_NEVER;
}

static void drop_first(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);
    struct deferred *deferred = first_of(client);

    larm_list_pop(&client->deferred);
    server->deferred_bytes -= deferred->bytes;
    larm_pool_give(&server->endpoint.pool, deferred, sizeof *deferred + deferred->bytes);
    if (larm_list_empty(&client->deferred))
        stop_retrying(client);
}

/* One message's worth, so that other clients have their turn. */
static bool retry(struct larm_client *client)
{
    struct deferred *deferred = first_of(client);
    const struct larm_executed executed = larm_execute(
        client, (const char *)deferred->records + deferred->done, deferred->bytes - deferred->done);

    deferred->done += executed.bytes;
    if (deferred->done == deferred->bytes)
        drop_first(client);
    else if (larm_pull_will_wake(client))
        stop_retrying(client);
    return executed.bytes > 0;
}

/*
 * Two old messages for each new one. A poll may bring many, so a client that keeps sending would
 * otherwise have all of them copied aside from then on. True if none is left.
 */
static bool catch_up(struct larm_client *client)
{
    const struct larm_server *server = larm_server_of(client);

    if (larm_list_empty(&client->in_deferring) || server->endpoint.clock->now() < server->retry_at)
        return false;
    for (int turn = 0; turn < 2 && retry(client); turn++)
        if (larm_list_empty(&client->deferred))
            return true;
    return false;
}

uint32_t larm_execute_or_defer(struct larm_channel *channel, const void *message, size_t bytes)
{
    struct larm_client *client = LARM_CLIENT_OF(channel, channel);
    struct larm_executed executed = {0};

    if (LARM_LIKELY(larm_list_empty(&client->deferred)) || catch_up(client))
        executed = larm_execute(client, message, bytes);
    if (LARM_LIKELY(executed.bytes == bytes))
        return executed.records;

    const char *rest = (const char *)message + executed.bytes;

    defer(client, rest, bytes - executed.bytes);
    return executed.records + count_records(client, rest, bytes - executed.bytes);
}

bool larm_deferred_retry(struct larm_server *server)
{
    bool advanced = false;

    if (LARM_LIKELY(larm_list_empty(&server->deferring)) ||
        server->endpoint.clock->now() < server->retry_at)
        return false;
    LARM_LIST_FOREACH(item, &server->deferring)
        advanced |= retry(LARM_CLIENT_OF(item, in_deferring));

    const uint64_t now = server->endpoint.clock->now();

    if (advanced)
        server->last_advance = now;
    else if (!larm_list_empty(&server->deferring))
        server->retry_at = now + larm_min(larm_max((now - server->last_advance) / 64, RETRY_PERIOD),
                                          LONGEST_RETRY_PERIOD);
    return advanced;
}

void larm_deferred_drop(struct larm_client *client)
{
    while (!larm_list_empty(&client->deferred))
        drop_first(client);
}
