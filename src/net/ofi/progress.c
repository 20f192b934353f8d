#include "net/ofi/progress.h"

#include <string.h>

#include "base/clock.h"
#include "base/counters.h"
#include "net/ofi/link.h"
#include "net/ofi/receive.h"
#include "net/ofi/send.h"
#include "net/ofi/watch.h"

/* efa takes 50 packets from its adapter in a call, and keeps all that we do not keep up with. */
#define BATCH 64
/* No event need come when a provider is ready for work that it has put off. */
#define RETRY_TIME LARM_MILLISECOND

int larm_ofi_post_receives(struct larm_ofi_endpoint *endpoint)
{
    struct larm_ofi_pool *const pool = &endpoint->pool;

    while (!larm_list_empty(&pool->unposted_receives)) {
        struct larm_ofi_work *const work = larm_ofi_work_at(pool->unposted_receives.next);
        const ssize_t result = fi_recv(endpoint->port.endpoint, work->data, LARM_OFI_BUFFER_BYTES,
                                       pool->region.descriptor, FI_ADDR_UNSPEC, &work->context);

        if (result != 0)
            return result == -FI_EAGAIN ? 0 : (int)result;
        larm_list_remove(&work->entry);
    }
    return 0;
}

static struct larm_ofi_work *work_of(void *context)
{
    return LARM_CONTAINER_OF(context, struct larm_ofi_work, context);
}

static void retire(struct larm_ofi_endpoint *endpoint, struct larm_ofi_work *work)
{
    if (work->task == LARM_OFI_RECEIVE)
        larm_list_append(&endpoint->pool.unposted_receives, &work->entry);
    else
        larm_ofi_work_retire(work);
}

static void complete_transfer(struct larm_ofi_endpoint *endpoint, struct larm_ofi_work *work)
{
    struct larm_ofi_link *const link = work->link;
    const enum larm_ofi_task task = work->task;
    const bool raises_event = work->raises_event;
    void *const cookie = work->cookie;

    if (work->destination)
        memcpy(work->destination, work->data, work->bytes);
    retire(endpoint, work);
    larm_ofi_watch_heard(link);
    if (--link->transfers > 0)
        larm_ofi_nudge(link, task);
    if (raises_event)
        endpoint->events->transferred(link->context, cookie);
}

static void complete(struct larm_ofi_endpoint *endpoint, const struct fi_cq_msg_entry *entry)
{
    struct larm_ofi_work *const work = work_of(entry->op_context);

    if (work->task == LARM_OFI_RECEIVE) {
        larm_ofi_receive(endpoint, work->data, entry->len);
    } else if (work->task != LARM_OFI_SEND && work->link->state == LARM_OFI_OPEN) {
        if (work->task != LARM_OFI_PROBE) {
            complete_transfer(endpoint, work);
            return;
        }
        larm_ofi_watch_answered(work->link);
    }
    retire(endpoint, work);
}

static void take_error(struct larm_ofi_endpoint *endpoint)
{
    const struct larm_ofi_port *const port = &endpoint->port;
    struct fi_cq_err_entry entry = {0};
    char text[128] = "";
    const ssize_t result = fi_cq_readerr(port->completions, &entry, 0);

    if (result == -FI_EAGAIN)
        return;
    larm_ofi_check("fi_cq_readerr", result);

    const char *const detail =
        entry.prov_errno
            ? fi_cq_strerror(port->completions, entry.prov_errno, entry.err_data, text, sizeof text)
            : NULL;
    /* Providers differ on its sign. */
    const int error = entry.err < 0 ? -entry.err : entry.err;
    struct larm_ofi_work *const work = entry.op_context ? work_of(entry.op_context) : NULL;

    if (work && work->task != LARM_OFI_RECEIVE)
        larm_ofi_link_report(work->link, work->task, error, detail ? detail : "");
    else if (error == FI_ETRUNC)
        larm_count(LARM_COUNTER_STRANGERS, 1);
    else if (larm_ofi_is_exhaustion(error))
        larm_fatal("fi_cq_read", "%s has run out: %s; %s", port->title, larm_ofi.strerror(error),
                   port->provider->if_exhausted);
    else /* Somebody broke off. If it was one of the job's ranks, its loss shows elsewhere. */
        larm_debug("ofi: a receive failed: %s %s", larm_ofi.strerror(error), detail ? detail : "");
    if (work)
        retire(endpoint, work);
}

static bool take_completions(struct larm_ofi_endpoint *endpoint)
{
    struct fi_cq_msg_entry entries[BATCH];
    const ssize_t count = fi_cq_read(endpoint->port.completions, entries, BATCH);

    if (count == -FI_EAGAIN)
        return false;
    if (count == -FI_EAVAIL)
        take_error(endpoint);
    else
        larm_ofi_check("fi_cq_read", count);
    for (ssize_t i = 0; i < count; i++)
        complete(endpoint, &entries[i]);
    return count != 0;
}

static bool raise_failures(struct larm_ofi_endpoint *endpoint)
{
    const bool any = !larm_list_empty(&endpoint->failed);

    while (!larm_list_empty(&endpoint->failed)) {
        struct larm_ofi_link *const link =
            LARM_OFI_LINK_AT(larm_list_pop(&endpoint->failed), in_watch);

        larm_ofi_flush((struct larm_net_link *)link);
        if (link->context)
            endpoint->events->closed(link->context, link->failure);
    }
    return any;
}

bool larm_ofi_progress(struct larm_net_endpoint *handle)
{
    struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);
    bool worked = take_completions(endpoint);

    larm_ofi_check("fi_recv", larm_ofi_post_receives(endpoint));
    if (endpoint->role == LARM_NET_ORIGIN)
        larm_ofi_watch_tick(endpoint);
    LARM_LIST_FOREACH(item, &endpoint->due)
        worked |= larm_ofi_link_attend(LARM_OFI_LINK_AT(item, in_due));
    return raise_failures(endpoint) || worked;
}

static bool has_put_off_work(const struct larm_ofi_endpoint *endpoint)
{
    return !larm_list_empty(&endpoint->due) || !larm_list_empty(&endpoint->pool.unposted_receives);
}

bool larm_ofi_needs_progress(const struct larm_net_endpoint *handle)
{
    const struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);

    return endpoint->under_way > 0 || endpoint->connecting > 0 || has_put_off_work(endpoint) ||
           !larm_list_empty(&endpoint->failed);
}

uint64_t larm_ofi_arm(struct larm_net_endpoint *handle)
{
    const struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);
    struct fid *completions = &endpoint->port.completions->fid;
    const int result = fi_trywait(endpoint->port.fabric, &completions, 1);

    if (result == -FI_EAGAIN || !larm_list_empty(&endpoint->failed))
        return 0;
    larm_ofi_check("fi_trywait", result);
    if (has_put_off_work(endpoint))
        return larm_now() + RETRY_TIME;
    return endpoint->connecting > 0 ? larm_ofi_watch_next_tick(endpoint) : LARM_NEVER;
}
