/* A link's queues of work: posting it as credits allow, and retiring it as it completes. */
#ifndef LARM_NET_VERBS_LINK_WORK_H
#define LARM_NET_VERBS_LINK_WORK_H

#include "net/verbs/link/link.h"

/* Appends work, with nothing but its type set, to what the link has queued. */
struct larm_verbs_work *larm_verbs_queue_work(struct larm_verbs_link *link,
                                              enum larm_verbs_work_type type);
/* The same for a message in a buffer that the link holds. bytes excludes the header. */
void larm_verbs_queue_message(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer,
                              enum larm_verbs_kind kind, size_t bytes);

/* A send buffer, or NULL if the pool is spent or the link has its fair share. */
struct larm_verbs_buffer *larm_verbs_take_buffer(struct larm_verbs_link *link);
void larm_verbs_give_buffer(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer);

/* Posts what it can: anything owed to the peer, then the queue in order. Raises no event. */
void larm_verbs_post(struct larm_verbs_link *link);
/* Retires the work up to and including id, and raises its events. */
void larm_verbs_retire(struct larm_verbs_link *link, uint64_t id);

void larm_verbs_set_backlogged(struct larm_verbs_link *link, bool backlogged);
/* Releases all that the link holds, once the device can no longer touch it. */
void larm_verbs_discard_work(struct larm_verbs_link *link);

#endif
