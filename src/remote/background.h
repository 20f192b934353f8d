/* The one thread that each rank of a multi-node job has besides the program's. Asleep when idle. */
#ifndef LARM_REMOTE_BACKGROUND_H
#define LARM_REMOTE_BACKGROUND_H

#include "net/net.h"

/* server is NULL in a rank that is none. */
void larm_background_start(struct larm_net_endpoint *origin, struct larm_net_endpoint *server);
void larm_background_stop(void);

/* The caller of these holds the lock of that role's endpoint. */

/* Whether the thread wakes for the endpoint. At first it does for the server's only. */
void larm_background_watch(enum larm_net_role role, bool watched);
/* Has it attend to the endpoint from that larm_now() on, until told another time or LARM_NEVER. */
void larm_background_set_alarm(enum larm_net_role role, uint64_t time);

#endif
