/* Only its server can register a rank's chunk, so the rank asks for that in the shared segment. */
#ifndef LARM_REMOTE_RKEYS_H
#define LARM_REMOTE_RKEYS_H

#include "remote/server/server.h"

/* Each waits for the server. The caller makes one request at a time. */
struct larm_rkey larm_rkeys_obtain(const struct larm_node *node, char *address, size_t bytes);
void larm_rkeys_revoke(const struct larm_node *node, char *address);

/*
 * In the background thread, without the server's lock. False if none of its ranks is asking, or if
 * another thread will answer them.
 */
bool larm_rkeys_answer_one(struct larm_server *server);
/* Waits for that thread to end, once the background thread has. */
void larm_rkeys_stop(void);

#endif
