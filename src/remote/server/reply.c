#include "remote/server/reply.h"

/* What one client is sent before the others have their turn. */
#define TURN_BYTES (64 * LARM_KIB)

struct reply {
    struct larm_list entry;
    struct larm_reply_head head;
    struct larm_layout patch; /* its row is also a segment's length */
    void *const *segments;
    size_t total;
    size_t sent;
    size_t kept_bytes;
    uint64_t kept[]; /* axes, addresses or a value */
};

static struct reply *add_reply(struct larm_client *client, enum larm_reply_kind kind,
                               const void *kept, size_t bytes)
{
    struct larm_server *server = larm_server_of(client);
    struct reply *reply = larm_pool_take(&server->endpoint.pool, sizeof *reply + bytes);

    *reply = (struct reply){.head.kind = (uint8_t)kind, .kept_bytes = bytes};
    if (bytes > 0)
        larm_move(reply->kept, kept, bytes);
    larm_list_append(&client->replies, &reply->entry);
    if (larm_list_empty(&client->in_owed))
        larm_list_append(&server->owed, &client->in_owed);
    return reply;
}

static void drop_first(struct larm_client *client)
{
    struct reply *reply = LARM_CONTAINER_OF(larm_list_pop(&client->replies), struct reply, entry);

    larm_pool_give(&client->channel.endpoint->pool, reply, sizeof *reply + reply->kept_bytes);
    if (larm_list_empty(&client->replies))
        larm_list_remove(&client->in_owed);
}

void larm_reply_with_value(struct larm_client *client, const void *value, size_t bytes)
{
    struct reply *reply = add_reply(client, LARM_REPLY_DATA, value, bytes);

    reply->patch = (struct larm_layout){.base = (char *)reply->kept, .row = bytes};
    reply->total = bytes;
}

void larm_reply_with_data(struct larm_client *client, const struct larm_decoded_request *get)
{
    const size_t count = get->head->count;
    struct reply *reply;

    if (get->segments) {
        reply = add_reply(client, LARM_REPLY_DATA, get->segments, count * sizeof(void *));
        reply->segments = (void *const *)reply->kept;
        reply->patch.row = get->head->row;
    } else {
        reply =
            add_reply(client, LARM_REPLY_DATA, get->patch.axes, count * sizeof(struct larm_axis));
        reply->patch = get->patch;
        reply->patch.axes = (const struct larm_axis *)reply->kept;
    }
    reply->total = get->total;
}

void larm_reply_with_word(struct larm_client *client, enum larm_reply_kind kind, uint8_t verdict,
                          uint32_t cookie)
{
    struct reply *reply = add_reply(client, kind, NULL, 0);

    reply->head.verdict = verdict;
    reply->head.cookie = cookie;
}

bool larm_replies_send(struct larm_client *client)
{
    size_t sent = 0;

    while (!larm_list_empty(&client->replies) && sent < TURN_BYTES) {
        struct reply *reply = LARM_CONTAINER_OF(client->replies.next, struct reply, entry);
        const struct larm_preamble preamble = larm_reply_preamble(&reply->head);
        struct larm_payload payload = {&reply->patch, reply->segments, reply->sent, reply->total,
                                       reply->segments ? reply->patch.row : LARM_WIRE_ALIGNMENT};
        const enum larm_record_fate fate =
            larm_channel_write(&client->channel, &preamble, &payload);

        if (fate == LARM_RECORD_NO_ROOM)
            break;
        /* It travels while the next is packed. */
        if (fate == LARM_RECORD_FULL)
            larm_channel_flush(&client->channel);
        sent += sizeof reply->head + payload.from - reply->sent;
        reply->sent = payload.from;
        if (reply->sent == reply->total)
            drop_first(client);
    }
    if (sent > 0)
        larm_channel_flush(&client->channel);
    return sent > 0;
}

bool larm_replies_send_all(struct larm_server *server)
{
    bool sent = false;

    LARM_LIST_FOREACH(item, &server->owed)
        sent |= larm_replies_send(LARM_CLIENT_OF(item, in_owed));
    return sent;
}

void larm_replies_drop(struct larm_client *client)
{
    while (!larm_list_empty(&client->replies))
        drop_first(client);
}
