#include "remote/progress.h"

#include <errno.h>
#include <poll.h>

#include "base/counters.h"
#include "base/system.h"
#include "base/wait.h"
#include "remote/background.h"
#include "remote/network.h"
#include "remote/origin/connection.h"

#define REQUEST_LIMIT ((size_t)1 << 20)
#define SUBMITS_PER_POLL 256
/* The longest that a request is held back, or a queue left alone, with no further call. */
#define HOLD_TIME (100 * LARM_MICROSECOND)
/* So many requests of a burst leave at once, since the program may be waiting for their effect. */
#define UNHELD_REQUESTS 2
/* More answers than this would fill the transport's buffers, and stall their servers. */
#define UNATTENDED_BYTES (64 * LARM_KIB)
#define UNATTENDED_CONNECTIONS 8

static struct larm_connections *const all = &larm_connections;

static struct {
    struct larm_endpoint_lock lock;
    uint64_t burst_gap; /* requests closer together than this form a burst */
    size_t queued_since_poll;
    size_t waiters;
    bool is_called;   /* the background thread will come within the hold time */
    bool watched;     /* it wakes for the endpoint */
    bool has_watcher; /* a waiter sleeps on the endpoint, and the others on the eventcount */
    int watcher_event;
    struct larm_eventcount event;
} origin = {.lock = LARM_ENDPOINT_LOCK_INITIALIZER};

void larm_origin_start(struct larm_net_endpoint *endpoint, size_t cap)
{
    larm_connections_start(endpoint, cap);
    /* About the cost of a send: holding back pays only when requests come quicker than that. */
    origin.burst_gap = larm_net.ops->write ? LARM_MICROSECOND : 4 * LARM_MICROSECOND;
    origin.is_called = origin.watched = false;
    origin.watcher_event = larm_event_open();
}

void larm_origin_stop(void)
{
    larm_connections_stop();
    larm_handles_clear();
    larm_close(&origin.watcher_event);
}

static void flush_held(void)
{
    LARM_LIST_FOREACH(item, &all->held)
        larm_connection_flush(LARM_CONTAINER_OF(item, struct larm_connection, held_link));
}

static bool progress(void)
{
    /* The watcher is woken for whatever comes, and would sleep through a timer that we started. */
    bool worked = !origin.has_watcher && larm_net.ops->progress(all->endpoint);

    origin.queued_since_poll = 0;
    LARM_LIST_FOREACH(item, &all->blocked)
        worked |=
            larm_connection_pump(LARM_CONTAINER_OF(item, struct larm_connection, blocked_link));
    flush_held();
    return worked;
}

void larm_origin_poll(void)
{
    flush_held();
    progress();
}

static bool needs_attention(void)
{
    return !larm_list_empty(&all->blocked) || all->changing > 0 ||
           all->answer_bytes > UNATTENDED_BYTES ||
           all->awaited_connections > UNATTENDED_CONNECTIONS ||
           larm_net.ops->needs_progress(all->endpoint);
}

static void set_background(bool watched, uint64_t alarm)
{
    origin.is_called = false;
    larm_background_set_alarm(LARM_NET_ORIGIN, alarm);
    if (origin.watched != watched)
        larm_background_watch(LARM_NET_ORIGIN, watched);
    origin.watched = watched;
}

static void unlock(void)
{
    if (all->changed && origin.has_watcher)
        larm_event_signal(origin.watcher_event);
    /* Sleepers arm the eventcount under the lock, so it needs no other ordering. */
    if (all->changed)
        larm_eventcount_signal(&origin.event);
    all->changed = false;
    larm_endpoint_unlock(&origin.lock);
}

void larm_origin_enter(void)
{
    larm_endpoint_lock(&origin.lock);
}

void larm_origin_leave(void)
{
    if (!origin.is_called && (!larm_list_empty(&all->held) || needs_attention())) {
        origin.is_called = true;
        larm_background_set_alarm(LARM_NET_ORIGIN, larm_now() + HOLD_TIME);
    }
    unlock();
}

bool larm_origin_attend(void)
{
    /* The thread may be the node's server, and must not wait out a long transfer of its rank's. */
    if (!larm_endpoint_lock_within(&origin.lock, HOLD_TIME))
        return true;
    flush_held();
    const bool again = progress() && origin.waiters == 0;
    /* A waiter drives the endpoint itself, and calls us back when it leaves. */
    const bool needed = origin.waiters == 0 && needs_attention();

    set_background(needed, needed && !again ? larm_net.ops->arm(all->endpoint) : LARM_NEVER);
    unlock();
    return again;
}

static void watch_endpoint(uint64_t nap)
{
    struct pollfd fds[] = {{.fd = larm_net.ops->fd(all->endpoint), .events = POLLIN},
                           {.fd = origin.watcher_event, .events = POLLIN}};
    const uint64_t due = larm_net.ops->arm(all->endpoint);
    const uint64_t now = larm_now();

    if (due <= now)
        return;
    const struct timespec span = larm_timespec(larm_min(nap, due - now));

    origin.has_watcher = true;
    larm_endpoint_unlock(&origin.lock);
    if (ppoll(fds, LARM_COUNT_OF(fds), &span, NULL) < 0 && errno != EINTR)
        larm_fatal_errno("ppoll");
    larm_origin_enter();
    origin.has_watcher = false;
    if (fds[1].revents != 0)
        larm_event_clear(origin.watcher_event);
    /* Another sleeper may have to take our place. */
    all->changed = true;
}

static void sleep_on_eventcount(uint64_t nap)
{
    const uint32_t token = larm_eventcount_prepare(&origin.event);

    larm_endpoint_unlock(&origin.lock);
    larm_eventcount_sleep(&origin.event, token, nap);
    larm_origin_enter();
}

static void await(bool (*done)(const void *), const void *argument, struct larm_wait wait)
{
    larm_count(LARM_COUNTER_WAITS, 1);
    flush_held();
    origin.waiters++;
    wait.expects_no_request = true;
    set_background(false, LARM_NEVER);
    for (uint64_t nap = 0; !done(argument);) {
        const bool worked = progress();

        if (done(argument))
            break;
        if (!worked && nap > 0 && !all->changed) {
            (origin.has_watcher ? sleep_on_eventcount : watch_endpoint)(nap);
            nap = 0;
            continue;
        }
        unlock();
        if (worked)
            larm_wait_renew(&wait);
        nap = worked || larm_wait_spin(&wait) ? 0 : larm_wait_nap(&wait);
        larm_origin_enter();
    }
    origin.waiters--;
    larm_wait_end(&wait);
}

static bool is_complete(const void *handle)
{
    return !larm_handle_is_pending(*(const struct larm_handle *)handle);
}

void larm_origin_await(struct larm_handle handle, const char *what, int peer)
{
    if (!is_complete(&handle))
        await(is_complete, &handle, larm_wait_for(what, peer));
}

static bool has_room(const void *unused)
{
    (void)unused;
    return all->requests < REQUEST_LIMIT - REQUEST_LIMIT / 8;
}

/* Where each release of a mutex has been followed at once by a request, the two share a message. */
static void follow_releases(struct larm_connection *connection, struct larm_request *request)
{
    if (LARM_UNLIKELY(connection->unlocked_at != 0))
        connection->sequel_likely = larm_now() - connection->unlocked_at < origin.burst_gap;
    connection->unlocked_at = 0;
    if (request->head.kind == LARM_REQUEST_UNLOCK)
        request->urgent = !connection->sequel_likely;
}

static void send_or_hold(struct larm_connection *connection)
{
    const uint64_t now = larm_now();

    if (now - connection->last_submitted > origin.burst_gap)
        connection->burst = 0;
    connection->last_submitted = now;
    if (connection->burst < UNHELD_REQUESTS) {
        connection->burst++;
        larm_connection_flush(connection);
        connection->last_submitted = larm_now();
    }
}

void larm_origin_submit(struct larm_request *request, struct larm_handle *handle)
{
    const int target = request->head.target;
    struct larm_connection *connection = larm_connection_to(target);

    /* Not for a marker, whose caller is walking the list of connections. */
    if (LARM_UNLIKELY(all->requests >= REQUEST_LIMIT) && request->head.kind != LARM_REQUEST_ACK)
        await(has_room, NULL, larm_wait_for("earlier operations to finish", target));
    if (handle)
        request->handle_slot = larm_handle_add(handle);
    const enum larm_request_kind kind = request->head.kind;

    follow_releases(connection, request);
    if (larm_connection_submit(connection, request)) {
        if (kind == LARM_REQUEST_UNLOCK)
            connection->unlocked_at = larm_now();
        else if (connection->has_unsent)
            send_or_hold(connection);
        return;
    }
    /* A handshake may have begun, whose timer the watcher has to learn of. */
    all->changed |= all->changing > 0;
    if (kind != LARM_REQUEST_ACK && ++origin.queued_since_poll >= SUBMITS_PER_POLL)
        progress();
}

void larm_remote_progress(void)
{
    if (!larm_endpoint_trylock(&origin.lock))
        return;
    larm_origin_poll();
    larm_origin_leave();
}

void larm_origin_announce_abort(int status)
{
    const struct larm_request_head notice = {
        .bytes = sizeof notice, .kind = LARM_REQUEST_ABORT, .status = (uint32_t)status};

    if (!larm_endpoint_seize(&origin.lock))
        return;
    LARM_LIST_FOREACH(item, &all->open)
        larm_net_send_last(LARM_CONTAINER_OF(item, struct larm_connection, slot_link)->link,
                           &notice, sizeof notice);
}

void larm_origin_dump(enum larm_log_level level)
{
    larm_origin_enter();
    larm_connections_dump(level);
    unlock();
}
