/* What arrives on connected queue pairs, and the receives that it uses up. */
#ifndef LARM_NET_VERBS_LINK_RECEIVE_H
#define LARM_NET_VERBS_LINK_RECEIVE_H

#include "net/verbs/link/link.h"

/* Grows the pool behind the shared receive queue and posts the new buffers. False with errno. */
bool larm_verbs_grow_shared_queue(struct larm_verbs_endpoint *endpoint);
/* Without a shared queue all data lands in rings, and a receive only takes the immediate. */
void larm_verbs_post_empty_receive(struct larm_verbs_link *link);

/* Delivers a successful receive. Returns NULL, or how the peer broke the protocol. */
const char *larm_verbs_deliver(struct larm_verbs_link *link, const struct ibv_wc *completion);
/* Replaces the receive that a completion used. link is NULL if it is closed. */
void larm_verbs_replenish(struct larm_verbs_endpoint *endpoint, struct larm_verbs_link *link,
                          const struct ibv_wc *completion);

#endif
