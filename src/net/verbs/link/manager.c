#include "net/verbs/link/manager.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/counters.h"
#include "net/common/texts.h"
#include "net/verbs/link/send.h"

#define TEXT_BYTES 512

static bool is_server(const struct larm_verbs_endpoint *endpoint)
{
    return endpoint->role == LARM_NET_SERVER;
}

static void tell(struct larm_verbs_link *link, enum larm_verbs_datagram_type type)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct larm_verbs_datagram datagram = {
        .version = LARM_WIRE_VERSION,
        .type = type,
        .from_server = is_server(endpoint),
        .origin = (uint32_t)(is_server(endpoint) ? link->rank : endpoint->device->job.rank),
        .serial = link->serial,
        .nonce = link->nonce,
        .sent = link->out.sequence,
        .error = (uint16_t)link->error,
    };

    if (type == LARM_VERBS_REQUEST || type == LARM_VERBS_ACKNOWLEDGE)
        datagram.terms = larm_verbs_link_terms(link);

    static const char routing[] = "ibv_create_ah";
    const int error = larm_verbs_ud_send(&endpoint->ud, &link->peer, &datagram);

    /* A route that has since been found is not to be blamed for the peer's silence. */
    if (error != EINPROGRESS && (error || link->failed_call == routing))
        larm_verbs_link_note(link, routing, error);
}

void larm_verbs_send_leave(struct larm_verbs_link *link)
{
    tell(link, LARM_VERBS_LEAVE);
}

/* Answers without a link. If there is no route, the peer will ask again. */
static void answer(struct larm_verbs_endpoint *endpoint, const struct larm_verbs_datagram *question,
                   enum larm_verbs_datagram_type type)
{
    struct larm_verbs_datagram datagram = {
        .version = LARM_WIRE_VERSION,
        .type = type,
        .from_server = is_server(endpoint),
        .origin = question->origin,
        .serial = question->serial,
        .nonce = question->nonce,
    };

    larm_verbs_ud_send(&endpoint->ud, &question->sender, &datagram);
}

static void schedule(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;

    larm_list_remove(&link->in_timers);
    if (link->handshake.due == LARM_NEVER)
        return;
    larm_list_append(&endpoint->timers, &link->in_timers);
    endpoint->next_timer = larm_min(endpoint->next_timer, link->handshake.due);
}

static bool can_reach(const struct larm_verbs_link *link, char *why, size_t capacity)
{
    return larm_verbs_can_reach(&link->endpoint->device->choice.location, &link->peer.location, why,
                                capacity);
}

static void request(struct larm_verbs_link *link)
{
    char why[TEXT_BYTES];

    /* The timer tries again for a queue pair, and reports a peer out of reach. */
    if (can_reach(link, why, sizeof why) && larm_verbs_link_equip(link))
        tell(link, LARM_VERBS_REQUEST);
}

/* Links that are closed but not yet freed may be all that is in the way. */
static void report_lack_of_queue_pair(struct larm_verbs_link *link)
{
    const struct larm_verbs_endpoint *const endpoint = link->endpoint;

    if (!link->queue_pair && larm_list_empty(&endpoint->time_wait) && endpoint->events.refused)
        endpoint->events.refused(link->context, true);
}

/* Without a queue pair it asks the origin to wait, and after ARMCI_TIMEOUT turns it away. */
static void acknowledge(struct larm_verbs_link *link)
{
    if (link->joined || (larm_verbs_link_equip(link) && larm_verbs_link_join(link)))
        tell(link, LARM_VERBS_ACKNOWLEDGE);
    else if (link->endpoint->now - link->made < larm_settings.timeout)
        tell(link, LARM_VERBS_BUSY);
    else
        tell(link, LARM_VERBS_REFUSE);
    report_lack_of_queue_pair(link);
}

/* failure is used if the event turns out to fail the link. */
static void step(struct larm_verbs_link *link, enum larm_handshake_event event, const char *failure)
{
    const struct larm_net_events *const events = &link->endpoint->events;

    link->endpoint->draining -= link->handshake.state == LARM_HANDSHAKE_DRAINING;

    const unsigned actions = larm_handshake_step(&link->handshake, event, larm_now());

    link->endpoint->draining += link->handshake.state == LARM_HANDSHAKE_DRAINING;
    schedule(link);
    if (actions & LARM_HANDSHAKE_SEND_REQUEST)
        request(link);
    if (actions & LARM_HANDSHAKE_SEND_ACKNOWLEDGE)
        acknowledge(link);
    if (actions & LARM_HANDSHAKE_SEND_BREAK)
        tell(link, LARM_VERBS_BREAK);
    if (actions & LARM_HANDSHAKE_SEND_BROKEN)
        tell(link, LARM_VERBS_BROKEN);
    if (actions & LARM_HANDSHAKE_REPORT_CONNECTED) {
        /* The server sends nothing, probes included, until it hears from our queue pair. */
        link->in.wants_update = true;
        larm_verbs_wake(link);
        larm_verbs_touch(link);
        events->connected(link->context);
    }
    if (actions & (LARM_HANDSHAKE_REPORT_CLOSED | LARM_HANDSHAKE_REPORT_FAILED)) {
        larm_verbs_begin_time_wait(link);
        events->closed(link->context, actions & LARM_HANDSHAKE_REPORT_FAILED ? failure : NULL);
    }
}

void larm_verbs_advance(struct larm_verbs_link *link, enum larm_handshake_event event)
{
    step(link, event, NULL);
}

void larm_verbs_fail(struct larm_verbs_link *link, const char *format, ...)
{
    char failure[TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    step(link, LARM_HANDSHAKE_FAULT, failure);
}

struct larm_net_link *larm_verbs_connect(struct larm_net_endpoint *handle,
                                         const struct larm_net_address *address, int rank,
                                         void *context)
{
    /* The process's, so that a later endpoint does not look like a replay of an earlier one. */
    static _Atomic uint64_t last_serial;
    /* Relaxed: it need only be unique and rising. */
    const uint64_t serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
    struct larm_verbs_contact server;
    uint64_t nonce;

    larm_verbs_decode_address(address, &server, &nonce);

    struct larm_verbs_link *const link =
        larm_verbs_link_make(larm_verbs_endpoint(handle), rank, serial, nonce, &server);

    link->context = context;
    step(link, LARM_HANDSHAKE_CONNECT, NULL);
    return (struct larm_net_link *)link;
}

void larm_verbs_disconnect(struct larm_net_link *handle)
{
    struct larm_verbs_link *const link = larm_verbs_link(handle);

    larm_verbs_flush(handle);
    step(link, LARM_HANDSHAKE_DISCONNECT, NULL);
    larm_verbs_wake(link);
}

static void expire(struct larm_verbs_link *link)
{
    const struct larm_verbs_device *const device = link->endpoint->device;
    char why[TEXT_BYTES];

    if (!can_reach(link, why, sizeof why)) {
        step(link, LARM_HANDSHAKE_FAULT, why);
        return;
    }
    if (link->failed_call)
        larm_verbs_explain(device, link->failed_call, link->error, why, sizeof why);
    else
        snprintf(why, sizeof why,
                 "it did not answer requests for a connection from %s for %.3g s; check that it "
                 "runs and that the two ports can reach each other (armci-info), or raise "
                 "ARMCI_TIMEOUT",
                 device->name, larm_net_timeout_seconds());
    larm_count(LARM_COUNTER_RESENDS, link->queue_pair != NULL);
    step(link, LARM_HANDSHAKE_TIMER, why);
    if (link->handshake.state == LARM_HANDSHAKE_REQUESTING)
        report_lack_of_queue_pair(link);
}

void larm_verbs_run_timers(struct larm_verbs_endpoint *endpoint)
{
    struct larm_list due = LARM_LIST_INITIALIZER(due);

    endpoint->next_timer = LARM_NEVER;
    LARM_LIST_FOREACH(item, &endpoint->timers) {
        const uint64_t time = LARM_VERBS_LINK_OF(item, in_timers)->handshake.due;

        if (time <= endpoint->now)
            larm_verbs_move(&due, item);
        else
            endpoint->next_timer = larm_min(endpoint->next_timer, time);
    }
    /* Apart, since a handler may start or stop any link's timer. */
    while (!larm_list_empty(&due))
        expire(LARM_VERBS_LINK_OF(larm_list_pop(&due), in_timers));
}

static void deliver(struct larm_verbs_link *link, const struct larm_verbs_datagram *datagram)
{
    const bool requesting = link->handshake.state == LARM_HANDSHAKE_REQUESTING;
    char why[TEXT_BYTES] = "";

    /* Each of these is as if lost, and will come again. */
    if (datagram->type == LARM_VERBS_BREAK && datagram->sent != link->in.sequence)
        return;
    if (datagram->type == LARM_VERBS_ACKNOWLEDGE && requesting) {
        link->peer_terms = datagram->terms;
        if (!link->queue_pair || !larm_verbs_link_join(link))
            return;
    }
    if (datagram->type == LARM_VERBS_REFUSE)
        snprintf(why, sizeof why,
                 "it could not set up a queue pair: %s; check its limit on locked memory and its "
                 "device with armci-info",
                 larm_strerror(datagram->error));
    step(link, (enum larm_handshake_event)datagram->type, why);
    if (requesting && datagram->type == LARM_VERBS_BUSY && datagram->error != 0 &&
        link->endpoint->events.refused)
        link->endpoint->events.refused(link->context, false);
}

static void take_as_origin(struct larm_verbs_endpoint *endpoint,
                           const struct larm_verbs_datagram *datagram)
{
    struct larm_verbs_link *const link =
        larm_verbs_link_named(endpoint, datagram->origin, datagram->serial);
    char why[TEXT_BYTES];

    if (datagram->origin != (uint32_t)endpoint->device->job.rank ||
        (link && link->nonce != datagram->nonce))
        return;
    if (link && datagram->version != LARM_WIRE_VERSION) {
        snprintf(why, sizeof why,
                 "it speaks version %u of the protocol and we speak %d; run the same build of "
                 "Longarm on every node",
                 datagram->version, LARM_WIRE_VERSION);
        step(link, LARM_HANDSHAKE_GOT_REFUSE, why);
    } else if (link) {
        deliver(link, datagram);
    } else if (datagram->type == LARM_VERBS_BREAK) {
        answer(endpoint, datagram, LARM_VERBS_BROKEN);
    } else if (datagram->type == LARM_VERBS_ACKNOWLEDGE) {
        /* We gave up on a server that was only stopped, and it must not keep the link. */
        answer(endpoint, datagram, LARM_VERBS_LEAVE);
    }
}

/*
 * Making a queue pair takes a device about a millisecond, and a whole job may ask at once. Under
 * load that gets half of the server's time. The other origins are told to wait, since they would
 * take silence for death.
 */
static bool is_swamped(const struct larm_verbs_endpoint *endpoint, uint64_t now)
{
    return endpoint->batch_count == LARM_VERBS_POLL_BATCH && now < endpoint->next_admission;
}

/* The caller is asked before any resource is sought, since refusing is how it makes room. */
static void consider(struct larm_verbs_endpoint *endpoint,
                     const struct larm_verbs_datagram *datagram)
{
    const uint64_t start = larm_now();

    if (is_swamped(endpoint, start)) {
        answer(endpoint, datagram, LARM_VERBS_BUSY);
        return;
    }

    struct larm_verbs_link *const link = larm_verbs_link_make(
        endpoint, (int)datagram->origin, datagram->serial, datagram->nonce, &datagram->sender);

    link->peer_terms = datagram->terms;
    link->context =
        endpoint->events.admit(endpoint->owner, (struct larm_net_link *)link, link->rank);
    if (link->context) {
        endpoint->newest_serials[datagram->origin] = datagram->serial;
        step(link, LARM_HANDSHAKE_ADMIT, NULL);
    } else {
        link->error = ENOSPC;
        tell(link, LARM_VERBS_BUSY);
        larm_verbs_begin_time_wait(link);
        larm_verbs_link_free(link);
    }
    /* A refusal counts too: finding whom to evict among very many takes time. */
    endpoint->next_admission = start + 2 * (larm_now() - start);
}

static void take_as_server(struct larm_verbs_endpoint *endpoint,
                           const struct larm_verbs_datagram *datagram)
{
    if (datagram->nonce != endpoint->nonce ||
        datagram->origin >= (uint32_t)endpoint->device->job.size)
        return;
    if (datagram->version != LARM_WIRE_VERSION) {
        if (datagram->type == LARM_VERBS_REQUEST)
            answer(endpoint, datagram, LARM_VERBS_REFUSE);
        return;
    }

    struct larm_verbs_link *const link =
        larm_verbs_link_named(endpoint, datagram->origin, datagram->serial);
    uint64_t *const newest = &endpoint->newest_serials[datagram->origin];

    switch (
        larm_handshake_screen(datagram->type, datagram->serial, *newest, link ? link->serial : 0)) {
    case LARM_HANDSHAKE_DELIVER:
        if (link)
            deliver(link, datagram);
        break;
    case LARM_HANDSHAKE_CONSIDER:
        if (link)
            step(link, LARM_HANDSHAKE_GOT_LEAVE, NULL);
        consider(endpoint, datagram);
        break;
    case LARM_HANDSHAKE_FORGET:
        *newest = larm_max(*newest, datagram->serial);
        if (datagram->type == LARM_VERBS_BREAK)
            answer(endpoint, datagram, LARM_VERBS_BROKEN);
        break;
    case LARM_HANDSHAKE_IGNORE:
        break;
    }
}

void larm_verbs_take_datagram(struct larm_verbs_endpoint *endpoint,
                              const struct larm_verbs_datagram *datagram)
{
    /* One of our own kind's, reflected. */
    if (datagram->from_server == is_server(endpoint))
        return;
    if (is_server(endpoint))
        take_as_server(endpoint, datagram);
    else
        take_as_origin(endpoint, datagram);
}
