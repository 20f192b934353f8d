#include "net/verbs/link/work.h"

#include <endian.h>
#include <string.h>

#include "base/assert.h"
#include "base/system.h"

#define MOST_BUFFERS_PER_LINK 64

struct larm_verbs_work *larm_verbs_make_work(struct larm_verbs_endpoint *endpoint,
                                             enum larm_verbs_work_type type)
{
    struct larm_verbs_work *work = endpoint->spare_work;

    if (work)
        endpoint->spare_work = work->next;
    else
        work = larm_malloc(sizeof *work);
    *work = (struct larm_verbs_work){.type = type};
    return work;
}

struct larm_verbs_work *larm_verbs_queue_work(struct larm_verbs_link *link,
                                              enum larm_verbs_work_type type)
{
    struct larm_verbs_work *const work = larm_verbs_make_work(link->endpoint, type);

    larm_verbs_push_work(&link->out.queued, work);
    return work;
}

void larm_verbs_queue_message(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer,
                              enum larm_verbs_kind kind, size_t bytes)
{
    struct larm_verbs_work *const work = larm_verbs_queue_work(
        link, kind == LARM_VERBS_DATA ? LARM_VERBS_WORK_MESSAGE : LARM_VERBS_WORK_CONTROL);
    struct larm_verbs_header *const header = (void *)buffer->data;

    header->kind = htole16((uint16_t)kind);
    work->bytes = (uint32_t)(sizeof *header + bytes);
    work->buffers[work->buffer_count++] = buffer;
}

/*
 * A peer that takes nothing keeps its link's buffers for as long as it likes. So no link gets more
 * than a quarter of the pool, and the last half goes one to a link.
 */
struct larm_verbs_buffer *larm_verbs_take_buffer(struct larm_verbs_link *link)
{
    struct larm_verbs_pool *const pool = &link->endpoint->send_pool;
    const uint32_t held = link->out.buffers;

    if (held > 0 &&
        (held >= larm_min(pool->cap / 4, MOST_BUFFERS_PER_LINK) || pool->taken >= pool->cap / 2))
        return NULL;

    struct larm_verbs_buffer *const buffer = larm_verbs_pool_take(pool);

    link->out.buffers += buffer != NULL;
    return buffer;
}

void larm_verbs_give_buffer(struct larm_verbs_link *link, struct larm_verbs_buffer *buffer)
{
    LARM_ASSERT(link->out.buffers > 0);
    larm_verbs_pool_give(&link->endpoint->send_pool, buffer);
    link->out.buffers--;
}

void larm_verbs_release_buffers(struct larm_verbs_link *link, struct larm_verbs_work *work)
{
    while (work->buffer_count > 0)
        larm_verbs_give_buffer(link, work->buffers[--work->buffer_count]);
}

static void release(struct larm_verbs_link *link, struct larm_verbs_work *work)
{
    larm_verbs_release_buffers(link, work);
    work->next = link->endpoint->spare_work;
    link->endpoint->spare_work = work;
}

static void copy_out(const struct larm_verbs_work *work)
{
    if (work->landing) {
        memcpy(work->local, work->landing, work->bytes);
        return;
    }
    for (uint32_t i = 0; i < work->buffer_count; i++)
        memcpy((char *)work->local + i * LARM_VERBS_MAX_MESSAGE, work->buffers[i]->data,
               larm_verbs_piece_bytes(work, i));
}

void larm_verbs_retire(struct larm_verbs_link *link, uint64_t id)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct larm_verbs_work_queue *const posted = &link->out.posted;

    while (posted->count > 0 && posted->first->id <= id) {
        struct larm_verbs_work *const work = larm_verbs_pop_work(posted);
        const bool raises_event = work->raises_event;
        void *const cookie = work->cookie;

        if (work->type == LARM_VERBS_WORK_READ)
            copy_out(work);
        endpoint->posted--;
        release(link, work);
        if (raises_event)
            endpoint->events.transferred(link->context, cookie);
    }
}

void larm_verbs_discard_work(struct larm_verbs_link *link)
{
    struct larm_verbs_outbound *const out = &link->out;

    link->endpoint->posted -= out->posted.count;
    while (out->posted.count > 0)
        release(link, larm_verbs_pop_work(&out->posted));
    while (out->queued.count > 0)
        release(link, larm_verbs_pop_work(&out->queued));
    if (out->open)
        larm_verbs_give_buffer(link, out->open);
    LARM_ASSERT(out->buffers == 0);
}
