/* The server's record of one origin, and the replies that it owes. Guarded by the server's lock. */
#ifndef LARM_REMOTE_SERVER_CLIENT_H
#define LARM_REMOTE_SERVER_CLIENT_H

#include "base/list.h"
#include "net/net.h"
#include "remote/wire.h"

enum larm_client_state { LARM_CLIENT_ACTIVE, LARM_CLIENT_ASKED_TO_LEAVE, LARM_CLIENT_LEAVING };

struct larm_client {
    enum larm_client_state state;
    int rank;
    bool has_spoken; /* until then the origin may still give up the link and make another */
    struct larm_net_link *link;
    struct larm_list replies;      /* owed, in order */
    struct larm_list recency_link; /* among all clients, least recently heard first */
    struct larm_list owed_link;    /* among those that are owed replies */
};

/*
 * Each queues a reply. A get's data is read only as the link has room for it, so that a slow client
 * costs the server no more than the request's size.
 */
void larm_reply_with_value(struct larm_client *client, const void *value, size_t bytes);
void larm_reply_with_data(struct larm_client *client, const struct larm_decoded_request *get);
void larm_reply_with_word(struct larm_client *client, enum larm_reply_kind kind, uint8_t verdict,
                          uint64_t cookie);

/* Each sends about one message to a client, so that none holds up the rest. True if any went. */
bool larm_replies_send(struct larm_client *client);
bool larm_replies_send_all(void);
bool larm_replies_are_owed(void);
void larm_replies_drop(struct larm_client *client);

#endif
