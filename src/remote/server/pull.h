/*
 * Reads the data that a client has offered, piece by piece, into one of a few blocks. Later pieces
 * are on their way while an earlier one is used. Clients have a block in the order of asking.
 */
#ifndef LARM_REMOTE_SERVER_PULL_H
#define LARM_REMOTE_SERVER_PULL_H

#include "remote/server/client.h"

struct larm_pulled_piece {
    const char *data; /* NULL if it has yet to come */
    size_t offset;    /* in the source */
    size_t bytes;
};

/* The first piece that is not yet used, of a source that stays the same until the last is. */
struct larm_pulled_piece larm_pull_peek(struct larm_client *client,
                                        const struct larm_source *source);
/* That piece has been used. True if it was the last. */
bool larm_pull_advance(struct larm_client *client, const struct larm_source *source);
/* For the transport's transferred event. */
void larm_pull_take_completion(void *context, void *cookie);
/* Gives up its block, or its place in line. */
void larm_pull_end(struct larm_client *client);

/* Whether the client will be woken when it can go on, so that there is no use in trying sooner. */
static inline bool larm_pull_will_wake(const struct larm_client *client)
{
    return client->pull.reads > 0 || !larm_list_empty(&client->pull.in_line);
}

#endif
