/*
 * The server: accepts origins up to a cap, and carries out their requests on its ranks' memory. It
 * never waits and has no thread. Its caller holds the endpoint's lock, unless told otherwise.
 */
#ifndef LARM_REMOTE_SERVER_SERVER_H
#define LARM_REMOTE_SERVER_SERVER_H

#include "node/rkey.h"
#include "remote/server/client.h"

/* These two need no lock. NULL, with why, if the transport cannot open an endpoint. */
struct larm_server *larm_server_open(const struct larm_surroundings *around, size_t most_links,
                                     struct larm_net_address *address, char *why, size_t capacity);
void larm_server_close(struct larm_server *server);

/* Does a bounded amount of work. True if there was any. */
bool larm_server_poll(struct larm_server *server);
/* Takes up what ranks of the node have left: mutexes, and room in their inboxes. */
void larm_server_attend_neighbours(struct larm_server *server);

/* While it keeps this much for later, all its links must wait, once its own reads have ended. */
#define LARM_MOST_DEFERRED_BYTES (32 * LARM_MIB)

static inline bool larm_server_takes_more(const struct larm_server *server)
{
    return server->deferred_bytes < LARM_MOST_DEFERRED_BYTES || server->reads > 0;
}

static inline bool larm_server_owes_replies(const struct larm_server *server)
{
    return !larm_list_empty(&server->owed);
}

/* Opens memory to RDMA, if it can, and closes it. For one thread alone, without the lock. */
struct larm_rkey larm_server_register(struct larm_server *server, struct larm_span span);
void larm_server_deregister(struct larm_server *server, uintptr_t start);

/* Safe under any lock, or none. */
void larm_server_announce_abort(struct larm_server *server, int status);
void larm_server_dump(const struct larm_server *server, enum larm_log_level level);

#endif
