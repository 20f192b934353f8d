/*
 * Who has a ring. Without a shared receive queue every link owns one. With it, a server lends the
 * few it has to its busiest peers. It may recall one, and gets it returned.
 */
#ifndef LARM_NET_VERBS_LINK_RINGS_H
#define LARM_NET_VERBS_LINK_RINGS_H

#include "net/verbs/link/link.h"

/* False, with errno, if none is to be had. */
bool larm_verbs_ring_attach(struct larm_verbs_link *link);
/* Harmless on a link that has none. */
void larm_verbs_ring_detach(struct larm_verbs_link *link);
struct larm_verbs_ring larm_verbs_ring_of(const struct larm_verbs_link *link);

/* Counts a message from the link's peer, which may earn it a ring. */
void larm_verbs_count_message(struct larm_verbs_link *link);

/* Queues the control message that the link owes. False if there is no buffer for it. */
bool larm_verbs_queue_control(struct larm_verbs_link *link);
/* Acts on the peer's control message. False if it makes no sense. */
bool larm_verbs_take_control(struct larm_verbs_link *link, unsigned kind, const void *body,
                             size_t bytes);

#endif
