/*
 * A server never waits for a lock that a neighbour holds, since that rank may not even be running.
 * It keeps the rest of that client's requests, in order, serves the others, and tries again soon.
 * It does the same while it pulls a request's data.
 */
#ifndef LARM_REMOTE_SERVER_DEFERRAL_H
#define LARM_REMOTE_SERVER_DEFERRAL_H

#include "remote/server/client.h"

/* A client's channel reads with this. Replies are queued, not sent. */
uint32_t larm_execute_or_defer(struct larm_channel *channel, const void *message, size_t bytes);
/* If it is time. True if any request got further. */
bool larm_deferred_retry(struct larm_server *server);
void larm_deferred_drop(struct larm_client *client);

#endif
