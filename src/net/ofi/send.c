#include "net/ofi/send.h"

#include <string.h>

#include "base/clock.h"
#include "base/counters.h"
#include "net/ofi/link.h"

/* Within the time for which an idle server goes on polling. */
#define NUDGE_INTERVAL (80 * LARM_MICROSECOND)

static struct larm_ofi_work *begin_message(struct larm_ofi_link *link, size_t most)
{
    const unsigned window = link->endpoint->role == LARM_NET_ORIGIN ? LARM_OFI_WINDOW_TO_SERVER
                                                                    : LARM_OFI_WINDOW_TO_ORIGIN;

    if ((uint16_t)(link->sent - link->acknowledged) >= window)
        return NULL;

    struct larm_ofi_work *const work = larm_ofi_link_take(link, LARM_OFI_SEND, most);

    if (work) {
        work->bytes = sizeof(struct larm_ofi_header);
        link->sent++;
    }
    return work;
}

void larm_ofi_flush(struct larm_net_link *handle)
{
    struct larm_ofi_link *const link = larm_ofi_link_of(handle);
    struct larm_ofi_work *const work = link->open;

    if (!work)
        return;
    link->open = NULL;
    if (work->bytes == sizeof(struct larm_ofi_header)) {
        link->sent--;
        larm_ofi_work_release(work);
        return;
    }
    larm_count(LARM_COUNTER_OFI_OPERATIONS, 1);
    larm_ofi_work_shrink(work);
    larm_ofi_work_stamp(work, LARM_OFI_DATA);
    larm_ofi_work_start(work);
}

/* An origin may compute while answers come, and they must not tie up its server's buffers. */
static size_t capacity_for(const struct larm_ofi_endpoint *endpoint, size_t least)
{
    const size_t eager = endpoint->port.provider->eager_bytes;

    if (endpoint->role == LARM_NET_ORIGIN || eager == 0)
        return LARM_OFI_BUFFER_BYTES;
    return larm_max(eager, sizeof(struct larm_ofi_header) + larm_round_up(least, sizeof(uint64_t)));
}

void *larm_ofi_reserve(struct larm_net_link *handle, size_t least, size_t *room)
{
    struct larm_ofi_link *const link = larm_ofi_link_of(handle);

    if (link->open && link->capacity - link->open->bytes < least)
        larm_ofi_flush(handle);
    if (!link->open) {
        link->open = begin_message(link, LARM_OFI_BUFFER_BYTES);
        link->capacity = capacity_for(link->endpoint, least);
    }
    if (!link->open)
        return NULL;
    *room = link->capacity - link->open->bytes;
    return link->open->buffer + link->open->bytes;
}

void larm_ofi_commit(struct larm_net_link *handle, size_t bytes)
{
    larm_ofi_link_of(handle)->open->bytes += bytes;
}

void larm_ofi_nudge(struct larm_ofi_link *link, enum larm_ofi_task task)
{
    const struct larm_ofi_port *const port = &link->endpoint->port;

    if (task == LARM_OFI_READ ? port->adapter_serves_reads : port->adapter_serves_rma)
        return;
    const uint64_t now = larm_now();

    if (now - link->nudged_at < NUDGE_INTERVAL)
        return;

    struct larm_ofi_work *const work = begin_message(link, sizeof(struct larm_ofi_header));

    if (!work)
        return;
    link->nudged_at = now;
    larm_ofi_work_stamp(work, LARM_OFI_NUDGE);
    larm_ofi_work_start(work);
}

/* Returns work whose data is the place in the region, or else has room to stage that much. */
static struct larm_ofi_work *begin_transfer(struct larm_net_link *handle, enum larm_ofi_task task,
                                            const void *local, struct larm_net_region *region,
                                            size_t bytes)
{
    struct larm_ofi_link *const link = larm_ofi_link_of(handle);

    larm_ofi_flush(handle);

    struct larm_ofi_work *const work =
        larm_ofi_link_take(link, task, region ? 0 : larm_min(bytes, LARM_OFI_BUFFER_BYTES));

    if (work && region) {
        work->data = (void *)local;
        work->descriptor = ((const struct larm_ofi_region *)region)->descriptor;
        work->bytes = larm_min(bytes, link->endpoint->port.longest_transfer);
    }
    return work;
}

static size_t start_transfer(struct larm_ofi_work *work, uint64_t remote, uint64_t rkey,
                             void *cookie)
{
    struct larm_ofi_link *const link = work->link;
    const enum larm_ofi_task task = work->task;
    const size_t taken = work->bytes;

    work->remote = remote;
    work->rkey = rkey;
    work->cookie = cookie;
    link->transfers++;
    larm_count(LARM_COUNTER_OFI_OPERATIONS, 1);
    larm_ofi_work_start(work);
    larm_ofi_nudge(link, task);
    return taken;
}

size_t larm_ofi_write(struct larm_net_link *handle, const void *local,
                      struct larm_net_region *region, uint64_t remote, uint64_t rkey, size_t bytes,
                      void *cookie)
{
    struct larm_ofi_work *const work = begin_transfer(handle, LARM_OFI_WRITE, local, region, bytes);

    if (!work)
        return 0;
    if (!region)
        memcpy(work->data, local, work->bytes);
    work->destination = NULL;
    work->raises_event = region || cookie;
    return start_transfer(work, remote, rkey, cookie);
}

size_t larm_ofi_read(struct larm_net_link *handle, void *local, struct larm_net_region *region,
                     uint64_t remote, uint64_t rkey, size_t bytes, void *cookie)
{
    struct larm_ofi_work *const work = begin_transfer(handle, LARM_OFI_READ, local, region, bytes);

    if (!work)
        return 0;
    work->destination = region ? NULL : local;
    work->raises_event = true;
    return start_transfer(work, remote, rkey, cookie);
}
