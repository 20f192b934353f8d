#include "remote/server/client.h"

#include <stdlib.h>

#include "remote/network.h"
#include "remote/record.h"

/* What one client is sent before the others have their turn. */
#define TURN_BYTES (64 * LARM_KIB)

struct reply {
    struct larm_list link;
    struct larm_reply_head head;
    struct larm_layout patch; /* its row is also a segment's length */
    void *const *segments;
    size_t total;
    size_t sent;
    uint64_t kept[]; /* axes, addresses or a value */
};

static struct larm_list owed = LARM_LIST_INITIALIZER(owed);

static struct reply *add_reply(struct larm_client *client, enum larm_reply_kind kind,
                               const void *kept, size_t bytes)
{
    struct reply *reply = larm_malloc(sizeof *reply + bytes);

    *reply = (struct reply){.head.kind = (uint8_t)kind};
    if (bytes > 0)
        memcpy(reply->kept, kept, bytes);
    larm_list_append(&client->replies, &reply->link);
    if (larm_list_empty(&client->owed_link))
        larm_list_append(&owed, &client->owed_link);
    return reply;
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
                          uint64_t cookie)
{
    struct reply *reply = add_reply(client, kind, NULL, 0);

    reply->head.verdict = verdict;
    reply->head.cookie = cookie;
}

/* Returns the length of the record that it added, or 0 if the link has no room. */
static size_t send_record(struct larm_client *client, struct reply *reply)
{
    const struct larm_preamble preamble = {.head = &reply->head, .head_bytes = sizeof reply->head};
    const size_t before = reply->sent;
    struct larm_cargo cargo = {&reply->patch, reply->segments, before, reply->total,
                               reply->segments ? reply->patch.row : LARM_WIRE_ALIGNMENT};

    if (larm_record_write(client->link, &preamble, &cargo) == LARM_RECORD_NO_ROOM)
        return 0;
    reply->sent = cargo.from;
    return sizeof reply->head + cargo.from - before;
}

bool larm_replies_send(struct larm_client *client)
{
    size_t sent = 0;

    while (!larm_list_empty(&client->replies) && sent < TURN_BYTES) {
        struct reply *reply = LARM_CONTAINER_OF(client->replies.next, struct reply, link);
        const size_t bytes = send_record(client, reply);

        if (bytes == 0)
            break;
        sent += bytes;
        if (reply->sent == reply->total) {
            larm_list_pop(&client->replies);
            free(reply);
        }
    }
    if (larm_list_empty(&client->replies))
        larm_list_remove(&client->owed_link);
    if (sent > 0)
        larm_net.ops->flush(client->link);
    return sent > 0;
}

bool larm_replies_send_all(void)
{
    bool sent = false;

    LARM_LIST_FOREACH(item, &owed)
        sent |= larm_replies_send(LARM_CONTAINER_OF(item, struct larm_client, owed_link));
    return sent;
}

bool larm_replies_are_owed(void)
{
    return !larm_list_empty(&owed);
}

void larm_replies_drop(struct larm_client *client)
{
    while (!larm_list_empty(&client->replies))
        free(LARM_CONTAINER_OF(larm_list_pop(&client->replies), struct reply, link));
    larm_list_remove(&client->owed_link);
}
