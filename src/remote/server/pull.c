#include "remote/server/pull.h"

#include "base/counters.h"

static size_t piece_bytes(const struct larm_client *client)
{
    return client->channel.endpoint->transport.traits.costs.pull_block / LARM_PULL_PIECES;
}

static uint32_t *reads_at(struct larm_client *client, size_t offset)
{
    return &client->pull.piece_reads[offset / piece_bytes(client) % LARM_PULL_PIECES];
}

static char *place_of(const struct larm_client *client, size_t offset)
{
    return client->pull.block + offset % (LARM_PULL_PIECES * piece_bytes(client));
}

/* A block that is given up goes straight to the first in line, so nobody can pass it. */
static bool has_block(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);
    struct larm_pull *pull = &client->pull;

    if (!pull->block && larm_list_empty(&pull->in_line)) {
        pull->block = larm_staging_take(&server->staging, &server->endpoint.transport);
        if (!pull->block)
            larm_list_append(&server->pull_line, &pull->in_line);
    }
    return pull->block != NULL;
}

static void set_starved(struct larm_client *client, bool is_starved)
{
    larm_server_of(client)->reads += (size_t)(is_starved - client->pull.is_starved);
    client->pull.is_starved = is_starved;
}

static void read_ahead(struct larm_client *client, const struct larm_source *source)
{
    struct larm_server *server = larm_server_of(client);
    struct larm_pull *pull = &client->pull;
    const size_t piece = piece_bytes(client);
    const size_t end = larm_min(source->bytes, pull->used + LARM_PULL_PIECES * piece);
    const size_t before = pull->asked;

    while (pull->asked < end) {
        uint32_t *reads = reads_at(client, pull->asked);
        const size_t taken = client->channel.ops->read(
            client->channel.link, place_of(client, pull->asked), server->staging.region,
            source->address + pull->asked, source->rkey,
            larm_min(end - pull->asked, piece - pull->asked % piece), reads);

        if (taken == 0)
            break;
        ++*reads;
        pull->reads++;
        server->reads++;
        pull->asked += taken;
    }
    set_starved(client, pull->asked < end);
    if (pull->asked != before)
        larm_channel_flush(&client->channel);
}

struct larm_pulled_piece larm_pull_peek(struct larm_client *client,
                                        const struct larm_source *source)
{
    const struct larm_pull *pull = &client->pull;
    struct larm_pulled_piece piece = {NULL, pull->used,
                                      larm_min(piece_bytes(client), source->bytes - pull->used)};

    if (!has_block(client))
        return piece;
    read_ahead(client, source);
    if (pull->asked >= piece.offset + piece.bytes && *reads_at(client, piece.offset) == 0)
        piece.data = place_of(client, piece.offset);
    return piece;
}

bool larm_pull_advance(struct larm_client *client, const struct larm_source *source)
{
    client->pull.used += piece_bytes(client);
    if (client->pull.used < source->bytes)
        return false;
    larm_count(LARM_COUNTER_PULLED_BYTES, (int64_t)source->bytes);
    larm_pull_end(client);
    return true;
}

void larm_pull_take_completion(void *context, void *cookie)
{
    struct larm_client *client = context;

    --*(uint32_t *)cookie;
    client->pull.reads--;
    larm_server_of(client)->reads--;
    larm_client_wake(client);
}

void larm_pull_end(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);
    struct larm_pull *pull = &client->pull;

    larm_list_remove(&pull->in_line);
    if (pull->block && larm_list_empty(&server->pull_line)) {
        larm_staging_give(&server->staging, &server->endpoint.transport, pull->block);
    } else if (pull->block) {
        struct larm_client *next = LARM_CLIENT_OF(larm_list_pop(&server->pull_line), pull.in_line);

        next->pull.block = pull->block;
        larm_client_wake(next);
    }
    set_starved(client, false);
    server->reads -= pull->reads;
    pull->block = NULL;
    pull->asked = pull->used = pull->reads = 0;
}
