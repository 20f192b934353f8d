/* Runs each link's handshake: feeds it events, and performs its actions. */
#ifndef LARM_NET_VERBS_LINK_MANAGER_H
#define LARM_NET_VERBS_LINK_MANAGER_H

#include "net/verbs/link/link.h"

struct larm_net_link *larm_verbs_connect(struct larm_net_endpoint *handle,
                                         const struct larm_net_address *address, int rank,
                                         void *context);
void larm_verbs_disconnect(struct larm_net_link *handle);
/* Tells the peer, as well as one datagram can, that the link is going with its endpoint. */
void larm_verbs_send_leave(struct larm_verbs_link *link);

/* The rest raise events, so they are for progress alone. */

void larm_verbs_take_datagram(struct larm_verbs_endpoint *endpoint,
                              const struct larm_verbs_datagram *datagram);
void larm_verbs_run_timers(struct larm_verbs_endpoint *endpoint);
/* For the events that need no explanation: traffic, and having drained. */
void larm_verbs_advance(struct larm_verbs_link *link, enum larm_handshake_event event);
void larm_verbs_fail(struct larm_verbs_link *link, const char *format, ...) LARM_PRINTF(2, 3);

#endif
