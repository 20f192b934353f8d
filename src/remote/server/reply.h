/* The replies that a server owes its clients. */
#ifndef LARM_REMOTE_SERVER_REPLY_H
#define LARM_REMOTE_SERVER_REPLY_H

#include "remote/server/client.h"

/*
 * Each queues a reply. A get's data is read only as the link has room for it, so that a slow client
 * costs the server no more than the request's size.
 */
void larm_reply_with_value(struct larm_client *client, const void *value, size_t bytes);
void larm_reply_with_data(struct larm_client *client, const struct larm_decoded_request *get);
void larm_reply_with_word(struct larm_client *client, enum larm_reply_kind kind, uint8_t verdict,
                          uint32_t cookie);

/* Each sends about one message to a client, so that none holds up the rest. True if any went. */
bool larm_replies_send(struct larm_client *client);
bool larm_replies_send_all(struct larm_server *server);
void larm_replies_drop(struct larm_client *client);

static inline struct larm_preamble larm_reply_preamble(const struct larm_reply_head *head)
{
    return (struct larm_preamble){.head = head,
                                  .head_bytes = sizeof *head,
                                  .sequence_offset = offsetof(struct larm_reply_head, sequence)};
}

#endif
