#include "net/ofi/link.h"

#include <rdma/fi_rma.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"
#include "net/common/proof.h"

#define FAILURE_BYTES 512
#define PACKET_BYTES 1500

_Static_assert(sizeof(struct larm_ofi_greeting) <= LARM_OFI_SMALL_BYTES, "it needs no buffer");

struct larm_ofi_link *larm_ofi_link_create(struct larm_ofi_endpoint *endpoint, uint64_t token,
                                           int rank, const struct larm_ofi_name *name)
{
    struct larm_ofi_link *const link = larm_malloc(sizeof *link);

    *link = (struct larm_ofi_link){.endpoint = endpoint,
                                   .state = LARM_OFI_OPEN,
                                   .rank = rank,
                                   .token = token,
                                   .nonce = endpoint->address.nonce};
    larm_list_init(&link->queue);
    larm_list_init(&link->in_due);
    larm_list_init(&link->in_watch);
    larm_map_insert(&endpoint->links, token)->pointer = link;
    if (!name)
        return link;

    char why[FAILURE_BYTES];

    if (!larm_ofi_port_explain(&endpoint->port, "fi_av_insert",
                               larm_ofi_port_resolve(&endpoint->port, name, &link->peer), why,
                               sizeof why))
        larm_fatal("ofi", "cannot resolve the address of rank %d on %s: %s", rank,
                   endpoint->job->host_of(rank), why);
    return link;
}

void larm_ofi_link_fail(struct larm_ofi_link *link, const char *format, ...)
{
    struct larm_ofi_endpoint *const endpoint = link->endpoint;
    va_list arguments;

    if (link->state == LARM_OFI_FAILED)
        return;
    link->failure = larm_malloc(FAILURE_BYTES);
    va_start(arguments, format);
    vsnprintf(link->failure, FAILURE_BYTES, format, arguments);
    va_end(arguments);
    endpoint->connecting -= link->state == LARM_OFI_CONNECTING;
    link->state = LARM_OFI_FAILED;
    link->errands = 0;
    while (!larm_list_empty(&link->queue))
        larm_ofi_work_release(larm_ofi_work_at(larm_list_pop(&link->queue)));
    larm_list_remove(&link->in_due);
    larm_list_remove(&link->in_watch);
    larm_list_append(&endpoint->failed, &link->in_watch);
}

void larm_ofi_link_report(struct larm_ofi_link *link, enum larm_ofi_task task, int error,
                          const char *detail)
{
    static const char *const calls[] = {[LARM_OFI_SEND] = "fi_send",
                                        [LARM_OFI_WRITE] = "fi_writemsg",
                                        [LARM_OFI_READ] = "fi_read",
                                        [LARM_OFI_PROBE] = "fi_read"};
    const struct larm_ofi_port *const port = &link->endpoint->port;

    if (larm_ofi_is_exhaustion(error))
        larm_fatal(calls[task], "%s has run out: %s; %s", port->title, larm_ofi.strerror(error),
                   port->provider->if_exhausted);
    larm_ofi_link_fail(link,
                       "%s failed in %s: %s%s%.100s; see whether that rank was killed, and "
                       "otherwise check the network",
                       calls[task], port->title, larm_ofi.strerror(error), detail[0] ? ", " : "",
                       detail);
}

/* No link holds over a quarter, and the second half goes one to a link, so none can stall others.
 */
static bool may_have_more(size_t held, size_t idle, size_t all)
{
    return held == 0 ? idle > 0 : held < all / 4 && idle > all / 2;
}

static struct larm_ofi_work *take_work(struct larm_ofi_link *link, enum larm_ofi_task task,
                                       size_t bytes)
{
    struct larm_ofi_pool *const pool = &link->endpoint->pool;
    struct larm_ofi_work *const work = larm_ofi_work_at(larm_list_pop(&pool->idle_works));

    pool->idle_work_count--;
    link->works++;
    work->task = task;
    work->link = link;
    work->data = work->small;
    work->descriptor = pool->region.descriptor;
    work->bytes = bytes;
    return work;
}

struct larm_ofi_work *larm_ofi_link_take(struct larm_ofi_link *link, enum larm_ofi_task task,
                                         size_t bytes)
{
    struct larm_ofi_pool *const pool = &link->endpoint->pool;
    const bool needs_buffer = bytes > LARM_OFI_SMALL_BYTES;

    if (link->state != LARM_OFI_OPEN ||
        !may_have_more(link->works, pool->idle_work_count, pool->all.works) ||
        (needs_buffer && !may_have_more(link->buffers, pool->idle_buffer_count, pool->all.buffers)))
        return NULL;

    struct larm_ofi_work *const work = take_work(link, task, bytes);

    if (needs_buffer) {
        work->data = work->buffer = pool->idle_buffers[--pool->idle_buffer_count];
        link->buffers++;
    }
    return work;
}

static void give_buffer(struct larm_ofi_work *work)
{
    struct larm_ofi_pool *const pool = &work->link->endpoint->pool;

    pool->idle_buffers[pool->idle_buffer_count++] = work->buffer;
    work->link->buffers--;
    work->buffer = NULL;
}

void larm_ofi_work_release(struct larm_ofi_work *work)
{
    struct larm_ofi_pool *const pool = &work->link->endpoint->pool;

    if (work->buffer)
        give_buffer(work);
    work->link->works--;
    pool->idle_work_count++;
    /* At the front, where it is used again while it is still in the cache. */
    larm_list_prepend(&pool->idle_works, &work->entry);
}

void larm_ofi_work_shrink(struct larm_ofi_work *work)
{
    if (work->bytes > LARM_OFI_SMALL_BYTES)
        return;
    work->data = memcpy(work->small, work->buffer, work->bytes);
    give_buffer(work);
}

void larm_ofi_work_stamp(struct larm_ofi_work *work, enum larm_ofi_kind kind)
{
    struct larm_ofi_link *const link = work->link;

    *(struct larm_ofi_header *)work->data =
        (struct larm_ofi_header){link->token, link->consumed, (uint16_t)kind, LARM_WIRE_VERSION};
    link->reported = link->consumed;
    link->errands &= ~(unsigned)LARM_OFI_OWES_CREDIT;
}

static ssize_t post_write(const struct larm_ofi_endpoint *endpoint, struct larm_ofi_work *work)
{
    const struct iovec here = {work->data, work->bytes};
    const struct fi_rma_iov there = {work->remote, work->bytes, work->rkey};
    const struct fi_msg_rma message = {.msg_iov = &here,
                                       .desc = &work->descriptor,
                                       .iov_count = 1,
                                       .addr = work->link->peer,
                                       .rma_iov = &there,
                                       .rma_iov_count = 1,
                                       .context = &work->context};

    return fi_writemsg(endpoint->port.endpoint, &message, endpoint->write_flags);
}

/* Its last packet counts in full. */
static size_t load_of(const struct larm_ofi_work *work)
{
    return work->bytes + PACKET_BYTES;
}

/* False if the provider cannot take it yet. */
static bool post(struct larm_ofi_work *work)
{
    struct larm_ofi_link *const link = work->link;
    struct larm_ofi_endpoint *const endpoint = link->endpoint;
    const size_t window = endpoint->port.provider->window_bytes;
    ssize_t result;

    if (LARM_UNLIKELY(window != 0) && link->load + load_of(work) > window)
        return false;
    if (work->task == LARM_OFI_SEND)
        result = fi_send(endpoint->port.endpoint, work->data, work->bytes, work->descriptor,
                         link->peer, &work->context);
    else if (work->task == LARM_OFI_WRITE)
        result = post_write(endpoint, work);
    else
        result = fi_read(endpoint->port.endpoint, work->data, work->bytes, work->descriptor,
                         link->peer, work->remote, work->rkey, &work->context);
    if (result == -FI_EAGAIN)
        return false;
    if (LARM_UNLIKELY(result != 0)) {
        larm_ofi_link_report(link, work->task, (int)-result, "");
        return false;
    }
    larm_list_remove(&work->entry);
    endpoint->under_way += work->task != LARM_OFI_PROBE;
    link->load += load_of(work);
    return true;
}

void larm_ofi_work_retire(struct larm_ofi_work *work)
{
    work->link->endpoint->under_way -= work->task != LARM_OFI_PROBE;
    work->link->load -= load_of(work);
    larm_ofi_work_release(work);
}

static void make_due(struct larm_ofi_link *link)
{
    if (link->state != LARM_OFI_FAILED && larm_list_empty(&link->in_due))
        larm_list_append(&link->endpoint->due, &link->in_due);
}

void larm_ofi_work_start(struct larm_ofi_work *work)
{
    struct larm_ofi_link *const link = work->link;
    const bool is_first = larm_list_empty(&link->queue);

    if (LARM_UNLIKELY(link->state == LARM_OFI_FAILED)) {
        larm_ofi_work_release(work);
        return;
    }
    larm_list_append(&link->queue, &work->entry);
    if (!is_first || !post(work))
        make_due(link);
}

void larm_ofi_link_owe(struct larm_ofi_link *link, enum larm_ofi_errand errand)
{
    link->errands |= errand;
    make_due(link);
}

static struct larm_ofi_work *make_greeting(struct larm_ofi_link *link)
{
    const struct larm_ofi_endpoint *const endpoint = link->endpoint;
    const bool is_origin = endpoint->role == LARM_NET_ORIGIN;
    struct larm_ofi_work *const work =
        take_work(link, LARM_OFI_SEND, sizeof(struct larm_ofi_greeting));
    struct larm_ofi_greeting *const greeting = work->data;

    larm_ofi_work_stamp(work, is_origin ? LARM_OFI_HELLO : LARM_OFI_WELCOME);
    greeting->nonce = link->nonce;
    greeting->rank = (uint64_t)(is_origin ? endpoint->job->rank : link->rank);
    greeting->sender = endpoint->port.name;
    larm_net_prove(&endpoint->job->key, work->data, sizeof *greeting);
    return work;
}

static struct larm_ofi_work *make_errand(struct larm_ofi_link *link, unsigned errand)
{
    struct larm_ofi_work *work;

    link->errands &= ~errand;
    if (errand == LARM_OFI_OWES_GREETING)
        return make_greeting(link);
    if (errand == LARM_OFI_OWES_CREDIT) {
        work = take_work(link, LARM_OFI_SEND, sizeof(struct larm_ofi_header));
        larm_ofi_work_stamp(work, LARM_OFI_CREDIT);
        return work;
    }
    work = take_work(link, LARM_OFI_PROBE, sizeof(uint64_t));
    work->remote = link->beacon;
    work->rkey = link->beacon_key;
    return work;
}

/* Errands are few, and the link's own work may be waiting for them, so they exceed its share. */
bool larm_ofi_link_attend(struct larm_ofi_link *link)
{
    bool advanced = false;

    while (link->errands != 0 && link->endpoint->pool.idle_work_count > 0)
        larm_list_append(&link->queue, &make_errand(link, link->errands & -link->errands)->entry);
    while (!larm_list_empty(&link->queue) && post(larm_ofi_work_at(link->queue.next)))
        advanced = true;
    if (link->errands == 0 && larm_list_empty(&link->queue))
        larm_list_remove(&link->in_due);
    return advanced;
}
