#include "net/verbs/endpoint/progress.h"

#include <errno.h>
#include <stdio.h>

#include "base/counters.h"
#include "net/common/texts.h"
#include "net/verbs/link/manager.h"
#include "net/verbs/link/post.h"
#include "net/verbs/link/receive.h"
#include "net/verbs/link/send.h"
#include "net/verbs/link/work.h"

#define HOUSEKEEPING_INTERVAL (50 * LARM_MILLISECOND)
/* A link is probed after this fraction of ARMCI_TIMEOUT in silence. */
#define PROBES_PER_TIMEOUT 8
#define PROBES_PER_PROGRESS 64
/* Any network passes a shorter packet. */
#define LONG_PACKET 1024
#define TAIL_PATIENCE (20 * LARM_MILLISECOND)

void larm_verbs_poll(struct larm_verbs_endpoint *endpoint)
{
    if (endpoint->batch_count > 0)
        return;
    endpoint->batch_count =
        ibv_poll_cq(endpoint->completions, LARM_VERBS_POLL_BATCH, endpoint->batch);
    if (endpoint->batch_count < 0)
        larm_verbs_check(endpoint->device, "ibv_poll_cq", EIO);
}

static bool has_long_packets_in_flight(const struct larm_verbs_outbound *out, uint64_t from_id)
{
    const struct larm_verbs_work *work = out->posted.first;

    for (uint32_t i = 0; i < out->posted.count; i++, work = work->next) {
        if (work->id >= from_id && larm_min(work->bytes, out->mtu) >= LONG_PACKET)
            return true;
    }
    return false;
}

static void fail_on_silence(struct larm_verbs_link *link, const struct ibv_wc *completion)
{
    const uint64_t span = larm_verbs_retry_span(
        larm_verbs_retry_for(larm_settings.timeout, larm_settings.verbs_retry_interval));
    const bool is_cut_short = span < larm_settings.timeout;
    char advice[160] = "";

    if (has_long_packets_in_flight(&link->out, completion->wr_id / LARM_VERBS_TAGS))
        snprintf(advice, sizeof advice, "; if neither, " LARM_NET_MTU_ADVICE, link->out.mtu);
    larm_verbs_fail(link,
                    "it did not answer %s for %.3g s (%s); it has ended, or the network "
                    "between us is down%s; %s sets the wait",
                    link->endpoint->device->name,
                    is_cut_short ? (double)span / (double)LARM_SECOND : larm_net_timeout_seconds(),
                    ibv_wc_status_str(completion->status), advice,
                    is_cut_short ? "ARMCI_VERBS_RETRY_INTERVAL" : "ARMCI_TIMEOUT");
}

static void fail_on_status(struct larm_verbs_link *link, const struct ibv_wc *completion)
{
    if (completion->status == IBV_WC_RETRY_EXC_ERR)
        fail_on_silence(link, completion);
    else
        larm_verbs_fail(link,
                        "the connection from %s failed: %s (vendor code %#x); check the kernel's "
                        "log on both hosts",
                        link->endpoint->device->name, ibv_wc_status_str(completion->status),
                        completion->vendor_err);
}

static void wake_starved(struct larm_verbs_endpoint *endpoint)
{
    while (!larm_list_empty(&endpoint->starved))
        larm_verbs_wake(LARM_VERBS_LINK_OF(endpoint->starved.next, in_service));
}

static void complete_send(struct larm_verbs_endpoint *endpoint, const struct ibv_wc *completion)
{
    struct larm_verbs_link *const link = larm_verbs_link_find(endpoint, completion->qp_num);
    const uint64_t id = completion->wr_id / LARM_VERBS_TAGS;

    if (!link || id < link->first_id)
        return;
    if (LARM_UNLIKELY(completion->status != IBV_WC_SUCCESS)) {
        fail_on_status(link, completion);
        return;
    }
    larm_verbs_touch(link);
    wake_starved(endpoint);
    larm_verbs_wake(link);
    larm_verbs_retire(link, id);
}

static void receive_on(struct larm_verbs_link *link, const struct ibv_wc *completion)
{
    if (LARM_UNLIKELY(completion->status != IBV_WC_SUCCESS)) {
        fail_on_status(link, completion);
        return;
    }
    if (LARM_UNLIKELY(!link->handshake.open))
        larm_verbs_advance(link, LARM_HANDSHAKE_TRAFFIC);
    larm_verbs_touch(link);
    larm_verbs_wake(link);

    const char *const fault = larm_verbs_deliver(link, completion);

    if (LARM_UNLIKELY(fault))
        larm_verbs_fail(link, "%s, on %s; run the same build of Longarm on every node", fault,
                        link->endpoint->device->name);
}

static void complete(struct larm_verbs_endpoint *endpoint, const struct ibv_wc *completion)
{
    const uint64_t tag = completion->wr_id % LARM_VERBS_TAGS;
    struct larm_verbs_datagram datagram;

    if (tag == LARM_VERBS_TAG_RECEIVE) {
        struct larm_verbs_link *const link = larm_verbs_link_find(endpoint, completion->qp_num);

        if (link)
            receive_on(link, completion);
        larm_verbs_replenish(endpoint, link, completion);
    } else if (tag == LARM_VERBS_TAG_SEND) {
        complete_send(endpoint, completion);
    } else if (larm_verbs_ud_complete(&endpoint->ud, completion, &endpoint->events, endpoint->owner,
                                      &datagram)) {
        larm_verbs_take_datagram(endpoint, &datagram);
    }
}

static void serve(struct larm_verbs_link *link)
{
    struct larm_verbs_outbound *const out = &link->out;
    const bool draining = link->handshake.state == LARM_HANDSHAKE_DRAINING;

    larm_verbs_post(link);
    if (!draining || out->queued.count > 0 || larm_verbs_awaits_completion(link))
        return;
    if (out->posted.count == 0) {
        larm_verbs_advance(link, LARM_HANDSHAKE_DRAINED);
    } else {
        out->wants_probe = true;
        larm_verbs_post(link);
    }
}

static void probe(struct larm_verbs_link *link)
{
    link->out.wants_probe = true;
    larm_verbs_wake(link);
}

/* The waits grow by half, so that a peer that is only short of buffers draws few probes. */
static void pursue(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;

    link->next_probe = endpoint->now + (endpoint->now - link->out.last_posted) / 2;
    larm_count(LARM_COUNTER_TAIL_PROBES, 1);
    probe(link);
}

/* A burst of losses takes the probe too. Each asks for a completion, which ends the pursuit. */
static void probe_again(struct larm_verbs_endpoint *endpoint)
{
    int probes = 0;

    LARM_LIST_FOREACH(item, &endpoint->pursued) {
        struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_tails);

        if (!larm_verbs_awaits_completion(link))
            larm_list_remove(item);
        else if (endpoint->now >= link->next_probe && probes++ < PROBES_PER_PROGRESS)
            pursue(link);
    }
}

/*
 * A device sees that a packet is missing when a later one comes. The last of a burst has only the
 * retry timer, which is seconds long, so a probe follows it. The number is bounded, lest a server
 * with very many quiet links send one for each reply.
 */
static void probe_tails(struct larm_verbs_endpoint *endpoint)
{
    int probes = 0;

    LARM_LIST_FOREACH(item, &endpoint->tails) {
        struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_tails);

        if (probes == PROBES_PER_PROGRESS || endpoint->now - link->out.last_posted < TAIL_PATIENCE)
            return;
        larm_list_remove(item);
        if (link->out.posted.count > 0) {
            larm_list_append(&endpoint->pursued, item);
            pursue(link);
            probes++;
        }
    }
}

/* The peer's device answers a probe for as long as its process exists, running or not. */
static void probe_silent_links(struct larm_verbs_endpoint *endpoint)
{
    const uint64_t silence = larm_settings.timeout / PROBES_PER_TIMEOUT;

    for (int i = 0; i < PROBES_PER_PROGRESS; i++) {
        if (larm_list_empty(&endpoint->links))
            return;

        struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(endpoint->links.next, in_endpoint);

        if (endpoint->now - link->since <= silence)
            return;
        larm_verbs_touch(link);
        if (link->handshake.open && !larm_verbs_awaits_completion(link))
            probe(link);
    }
    endpoint->next_housekeeping = endpoint->now;
}

static void fail_alarmed_links(struct larm_verbs_endpoint *endpoint)
{
    /* Acquire: pairs with the thread that read the event, and shows us the link's failure. */
    if (!atomic_exchange_explicit(&endpoint->alarm_raised, false, memory_order_acquire))
        return;
    /* A handler may add links at the end, but only progress removes or reorders them. */
    LARM_LIST_FOREACH(item, &endpoint->links) {
        struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_endpoint);
        const int failure = atomic_load_explicit(&link->alarm.failure, memory_order_relaxed);

        if (failure != LARM_VERBS_NO_FAILURE)
            larm_verbs_fail(
                link, "the connection from %s failed: %s; check the kernel's log on both hosts",
                endpoint->device->name, ibv_event_type_str((enum ibv_event_type)failure));
    }
}

static void keep_house(struct larm_verbs_endpoint *endpoint)
{
    endpoint->next_housekeeping = endpoint->now + HOUSEKEEPING_INTERVAL;
    larm_verbs_read_events(endpoint->device);
    fail_alarmed_links(endpoint);
    probe_again(endpoint);
    probe_tails(endpoint);
    probe_silent_links(endpoint);
    wake_starved(endpoint);
}

/* Buffers may all be sitting in open messages, which no completion would ever free. */
static void flush_everything(struct larm_verbs_endpoint *endpoint)
{
    endpoint->out_of_buffers = false;
    while (!larm_list_empty(&endpoint->unflushed))
        larm_verbs_flush(
            (struct larm_net_link *)LARM_VERBS_LINK_OF(endpoint->unflushed.next, in_unflushed));
}

static bool must_flush(const struct larm_verbs_endpoint *endpoint)
{
    return endpoint->out_of_buffers && !larm_list_empty(&endpoint->unflushed);
}

/*
 * A busy server may never find its completion queue empty. But the queue keeps order, so what it
 * held at some time is gone once as many as it can hold have been taken since.
 */
static void catch_up(struct larm_verbs_endpoint *endpoint, int handled, bool emptied)
{
    endpoint->lap_left -= handled;
    if (emptied) {
        endpoint->burst = 0;
        endpoint->lap_began = endpoint->now;
    } else if (endpoint->lap_left > 0) {
        return;
    }
    endpoint->caught_up = endpoint->lap_began;
    endpoint->lap_began = endpoint->now;
    endpoint->lap_left = endpoint->plan.completions;
}

bool larm_verbs_progress(struct larm_net_endpoint *handle)
{
    struct larm_verbs_endpoint *const endpoint = larm_verbs_endpoint(handle);
    const bool fresh = endpoint->batch_count == 0;

    endpoint->now = larm_now();
    larm_verbs_poll(endpoint);

    const int count = endpoint->batch_count;
    bool worked = count > 0;

    for (int i = 0; i < count; i++)
        complete(endpoint, &endpoint->batch[i]);
    endpoint->batch_count = 0;
    catch_up(endpoint, count, fresh && count < LARM_VERBS_POLL_BATCH);
    /* A closed link may have held buffers that a caller waits for. */
    if (LARM_UNLIKELY(!larm_list_empty(&endpoint->time_wait)))
        worked |= larm_verbs_end_time_wait(endpoint);
    if (endpoint->now >= endpoint->next_timer)
        larm_verbs_run_timers(endpoint);
    if (endpoint->now >= endpoint->next_housekeeping)
        keep_house(endpoint);
    worked |= must_flush(endpoint) || !larm_list_empty(&endpoint->ready);
    if (endpoint->out_of_buffers)
        flush_everything(endpoint);
    /* Last, so that the handlers' replies have had their chance to carry the credits. */
    while (!larm_list_empty(&endpoint->ready))
        serve(LARM_VERBS_LINK_OF(larm_list_pop(&endpoint->ready), in_service));
    return worked;
}

static bool has_work(const struct larm_verbs_endpoint *endpoint)
{
    return endpoint->batch_count > 0 || !larm_list_empty(&endpoint->ready) || must_flush(endpoint);
}

bool larm_verbs_needs_progress(const struct larm_net_endpoint *handle)
{
    const struct larm_verbs_endpoint *const endpoint = (const struct larm_verbs_endpoint *)handle;

    return endpoint->backlogged > 0 || endpoint->draining > 0 ||
           !larm_list_empty(&endpoint->timers) || has_work(endpoint);
}

int larm_verbs_fd(const struct larm_net_endpoint *handle)
{
    return ((const struct larm_verbs_endpoint *)handle)->channel->fd;
}

/* One request for notification gives at most one event. */
static void take_notification(struct larm_verbs_endpoint *endpoint)
{
    struct ibv_cq *queue;
    void *context;

    if (ibv_get_cq_event(endpoint->channel, &queue, &context) == 0) {
        ibv_ack_cq_events(queue, 1);
        endpoint->armed = false;
    } else if (errno != EAGAIN && errno != EINTR) {
        larm_verbs_check(endpoint->device, "ibv_get_cq_event", errno);
    }
}

uint64_t larm_verbs_arm(struct larm_net_endpoint *handle)
{
    struct larm_verbs_endpoint *const endpoint = larm_verbs_endpoint(handle);

    if (has_work(endpoint))
        return 0;
    if (endpoint->armed)
        take_notification(endpoint);
    if (!endpoint->armed) {
        larm_verbs_check(endpoint->device, "ibv_req_notify_cq",
                         ibv_req_notify_cq(endpoint->completions, 0));
        endpoint->armed = true;
    }
    /* Notification covers only what completes from now on. */
    larm_verbs_poll(endpoint);
    if (endpoint->batch_count > 0)
        return 0;
    return larm_list_empty(&endpoint->timers) ? LARM_NEVER : endpoint->next_timer;
}
