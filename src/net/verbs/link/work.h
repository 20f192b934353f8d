/* A link's queues of work: the buffers that it holds, and retiring it as it completes. */
#ifndef LARM_NET_VERBS_LINK_WORK_H
#define LARM_NET_VERBS_LINK_WORK_H

#include "net/verbs/link/link.h"

static inline void larm_verbs_push_work(struct larm_verbs_work_queue *queue,
                                        struct larm_verbs_work *work)
{
    work->next = NULL;
    if (queue->count++ == 0)
        queue->first = work;
    else
        queue->last->next = work;
    queue->last = work;
}

static inline struct larm_verbs_work *larm_verbs_pop_work(struct larm_verbs_work_queue *queue)
{
    struct larm_verbs_work *const work = queue->first;

    queue->first = work->next;
    queue->count--;
    return work;
}

/* Each buffer but the last is full. */
static inline uint32_t larm_verbs_piece_bytes(const struct larm_verbs_work *work, uint32_t piece)
{
    const uint32_t full = LARM_VERBS_MAX_MESSAGE;

    return piece + 1 < work->buffer_count ? full : work->bytes - piece * full;
}

/* Work with nothing but its type set, in no queue. */
struct larm_verbs_work *larm_verbs_make_work(struct larm_verbs_endpoint *endpoint,
                                             enum larm_verbs_work_type type);
/* The same, appended to what the link has queued. */
struct larm_verbs_work *larm_verbs_queue_work(struct larm_verbs_link *link,
                                              enum larm_verbs_work_type type);
/* The same for a message in a buffer that the link holds. bytes excludes the header. */
void larm_verbs_queue_message(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer,
                              enum larm_verbs_kind kind, size_t bytes);

/* A send buffer, or NULL if the pool is spent or the link has its fair share. */
struct larm_verbs_buffer *larm_verbs_take_buffer(struct larm_verbs_link *link);
void larm_verbs_give_buffer(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer);
void larm_verbs_release_buffers(struct larm_verbs_link *link, struct larm_verbs_work *work);

/* Retires the work up to and including id, and raises its events. */
void larm_verbs_retire(struct larm_verbs_link *link, uint64_t id);

/* Releases all that the link holds, once the device can no longer touch it. */
void larm_verbs_discard_work(struct larm_verbs_link *link);

#endif
