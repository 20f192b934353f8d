/* The one thread that each rank of a multi-node job has besides the program's. Asleep when idle. */
#ifndef LARM_REMOTE_BACKGROUND_H
#define LARM_REMOTE_BACKGROUND_H

#include "net/net.h"

/* server is NULL in a rank that is none. */
void larm_background_start(struct larm_net_endpoint *origin, struct larm_net_endpoint *server);
void larm_background_stop(void);

/* Whether the thread wakes for an endpoint. At first it does for the server's only. */
void larm_background_watch(enum larm_net_role role, bool watched);
/* Has it attend to both endpoints at that larm_now() or sooner. LARM_NEVER asks for nothing. */
void larm_background_call_at(uint64_t time);

#endif
