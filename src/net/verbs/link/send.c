#include "net/verbs/link/send.h"

#include <string.h>

#include "base/assert.h"
#include "net/verbs/device/memory.h"
#include "net/verbs/link/post.h"
#include "net/verbs/link/work.h"

static void close_message(struct larm_verbs_link *link)
{
    struct larm_verbs_outbound *const out = &link->out;

    if (!out->open)
        return;
    if (out->open_bytes > 0)
        larm_verbs_queue_message(link, out->open, LARM_VERBS_DATA, out->open_bytes);
    else
        larm_verbs_give_buffer(link, out->open);
    out->open = NULL;
    out->open_bytes = 0;
}

static void flush(struct larm_verbs_link *link)
{
    close_message(link);
    larm_list_remove(&link->in_unflushed);
    larm_verbs_post(link);
}

void larm_verbs_flush(struct larm_net_link *handle)
{
    flush(larm_verbs_link(handle));
}

static void mark_unflushed(struct larm_verbs_link *link)
{
    if (larm_list_empty(&link->in_unflushed))
        larm_list_append(&link->endpoint->unflushed, &link->in_unflushed);
}

/* The first buffer of new work. With NULL, a completion or the next progress will bring one. */
static struct larm_verbs_buffer *first_buffer(struct larm_verbs_link *link)
{
    struct larm_verbs_buffer *buffer = larm_verbs_take_buffer(link);

    if (LARM_LIKELY(buffer))
        return buffer;
    /* Whatever goes inline frees its buffer at once. */
    flush(link);
    buffer = larm_verbs_take_buffer(link);
    link->endpoint->out_of_buffers |= !buffer;
    return buffer;
}

static bool admits_work(struct larm_verbs_link *link)
{
    if (link->out.queued.count + link->out.posted.count < link->endpoint->plan.depth)
        return true;
    flush(link);
    return false;
}

void *larm_verbs_reserve(struct larm_net_link *handle, size_t least, size_t *room)
{
    struct larm_verbs_link *const link = larm_verbs_link(handle);
    struct larm_verbs_outbound *const out = &link->out;

    LARM_ASSERT(least <= LARM_VERBS_MAX_MESSAGE && !larm_verbs_is_closed(link));
    if (out->open && LARM_VERBS_MAX_MESSAGE - out->open_bytes < least)
        flush(link);
    if (!out->open) {
        out->open = admits_work(link) ? first_buffer(link) : NULL;
        if (!out->open)
            return NULL;
        mark_unflushed(link);
    }
    *room = LARM_VERBS_MAX_MESSAGE - out->open_bytes;
    return out->open->data + sizeof(struct larm_verbs_header) + out->open_bytes;
}

void larm_verbs_commit(struct larm_net_link *handle, size_t bytes)
{
    struct larm_verbs_outbound *const out = &larm_verbs_link(handle)->out;

    LARM_ASSERT(out->open && bytes <= LARM_VERBS_MAX_MESSAGE - out->open_bytes);
    out->open_bytes += (uint32_t)bytes;
}

/* Gives work as many more buffers as it needs and can have, and cuts it down to what they hold. */
static void stage(struct larm_verbs_link *link, struct larm_verbs_work *work)
{
    const struct larm_verbs_plan *const plan = &link->endpoint->plan;
    const uint32_t most = work->type == LARM_VERBS_WORK_READ ? plan->read_pieces : plan->pieces;

    while (work->buffer_count < most && work->buffer_count * LARM_VERBS_MAX_MESSAGE < work->bytes) {
        struct larm_verbs_buffer *const buffer = larm_verbs_take_buffer(link);

        if (!buffer)
            break;
        work->buffers[work->buffer_count++] = buffer;
    }
    work->bytes = (uint32_t)larm_min(work->bytes, work->buffer_count * LARM_VERBS_MAX_MESSAGE);
}

/*
 * Where a staged read can land behind the one that was queued last, or NULL. Sharing that buffer
 * lets a long run of short reads wait for one doorbell.
 */
static char *shared_landing(const struct larm_verbs_work_queue *queued, size_t bytes)
{
    const struct larm_verbs_work *const last = queued->last;

    if (queued->count == 0 || !last->landing)
        return NULL;
    const size_t used = larm_round_up(
        (size_t)(last->landing - last->buffers[0]->data) + last->bytes, LARM_CACHE_LINE);

    return used + bytes <= LARM_VERBS_MAX_MESSAGE ? last->buffers[0]->data + used : NULL;
}

/* Work is retired in order, so the last to use a buffer holds it for all. */
static struct larm_verbs_work *queue_shared_read(struct larm_verbs_link *link, char *landing,
                                                 size_t bytes)
{
    struct larm_verbs_work *const last = link->out.queued.last;
    struct larm_verbs_work *const work = larm_verbs_queue_work(link, LARM_VERBS_WORK_READ);

    work->buffers[work->buffer_count++] = last->buffers[--last->buffer_count];
    work->landing = landing;
    work->lkey = last->lkey;
    work->bytes = (uint32_t)larm_min(bytes, link->out.max_transfer);
    return work;
}

/* Queues a transfer with its local side settled, or returns NULL. */
static struct larm_verbs_work *begin_transfer(struct larm_verbs_link *link,
                                              enum larm_verbs_work_type type,
                                              const struct larm_net_region *region, size_t bytes)
{
    LARM_ASSERT(bytes > 0 && link->joined && !larm_verbs_is_closed(link));
    close_message(link);
    if (!admits_work(link))
        return NULL;

    const bool is_staged_read = type == LARM_VERBS_WORK_READ && !region;
    char *const landing = is_staged_read ? shared_landing(&link->out.queued, bytes) : NULL;

    if (landing)
        return queue_shared_read(link, landing, bytes);

    struct larm_verbs_buffer *const buffer = region ? NULL : first_buffer(link);

    if (!region && !buffer)
        return NULL;

    struct larm_verbs_work *const work = larm_verbs_queue_work(link, type);

    work->bytes = (uint32_t)larm_min(bytes, link->out.max_transfer);
    work->raises_event = region != NULL;
    if (region) {
        work->lkey = ((const struct larm_verbs_region *)region)->registration->lkey;
    } else {
        work->buffers[work->buffer_count++] = buffer;
        stage(link, work);
    }
    if (is_staged_read && work->buffer_count == 1) {
        work->landing = buffer->data;
        work->lkey = buffer->lkey;
    }
    return work;
}

/* Small transfers wait to share a doorbell. A large one starts now, to overlap the next copy. */
static size_t end_transfer(struct larm_verbs_link *link, struct larm_verbs_work *work,
                           const void *local, uint64_t remote, uint64_t rkey, void *cookie)
{
    const size_t bytes = work->bytes;

    LARM_ASSERT(rkey <= UINT32_MAX);
    work->local = (void *)local;
    work->remote = remote;
    work->rkey = (uint32_t)rkey;
    work->cookie = cookie;
    work->raises_event |= cookie != NULL || work->type == LARM_VERBS_WORK_READ;
    if (bytes >= LARM_VERBS_MAX_MESSAGE)
        flush(link);
    else
        mark_unflushed(link);
    return bytes;
}

size_t larm_verbs_write(struct larm_net_link *handle, const void *local,
                        struct larm_net_region *region, uint64_t remote, uint64_t rkey,
                        size_t bytes, void *cookie)
{
    struct larm_verbs_link *const link = larm_verbs_link(handle);
    struct larm_verbs_work *const work = begin_transfer(link, LARM_VERBS_WORK_WRITE, region, bytes);

    if (!work)
        return 0;
    for (uint32_t i = 0; i < work->buffer_count; i++) {
        const size_t offset = i * LARM_VERBS_MAX_MESSAGE;

        memcpy(work->buffers[i]->data, (const char *)local + offset,
               larm_min(work->bytes - offset, LARM_VERBS_MAX_MESSAGE));
    }
    return end_transfer(link, work, local, remote, rkey, cookie);
}

size_t larm_verbs_read(struct larm_net_link *handle, void *local, struct larm_net_region *region,
                       uint64_t remote, uint64_t rkey, size_t bytes, void *cookie)
{
    struct larm_verbs_link *const link = larm_verbs_link(handle);
    struct larm_verbs_work *const work = begin_transfer(link, LARM_VERBS_WORK_READ, region, bytes);

    return work ? end_transfer(link, work, local, remote, rkey, cookie) : 0;
}
