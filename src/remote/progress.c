#include "remote/progress.h"

#include "base/counters.h"
#include "remote/origin/flush.h"

/* For all of a rank's origins together. */
#define REQUEST_LIMIT ((size_t)1 << 20)
_Static_assert(REQUEST_LIMIT <= 1U << (31 - LARM_SHORT_GENERATION_BITS),
               "a short handle must be able to name each request, and the markers");
#define QUEUED_PER_POLL 256
/* Completions and acknowledgements that nobody awaits keep memory, and lengthen searches. */
#define ISSUED_PER_POLL 32
/* A caller that waits at once, as Global Arrays does, takes its transfer back within this. */
#define DELEGATION_DELAY (20 * LARM_MICROSECOND)

/* Until then the transport may need ticks, to repeat what the last request sent. */
#define TICKS_BEFORE_DOZING 5

static uint64_t now_of(const struct larm_progress *progress)
{
    return progress->waiting->clock->now();
}

static bool receive(struct larm_progress *progress)
{
    struct larm_endpoint *endpoint = &progress->origin->endpoint;

    LARM_ASSERT(!progress->origin->appender.connection);
    /* The watcher is woken for whatever comes, and would sleep through a timer that we started. */
    const bool worked = !progress->has_watcher && larm_endpoint_progress(endpoint);

    progress->submits_since_poll = 0;
    if (worked && !endpoint->transport.traits.can_sleep)
        larm_lookout_note_work(endpoint);
    return worked;
}

static bool drive_origin(struct larm_progress *progress)
{
    const bool received = receive(progress);

    return larm_origin_send(progress->origin) || received;
}

void larm_progress_poll(struct larm_progress *progress)
{
    larm_append_close(progress->origin);
    larm_flush_held(progress->origin);
    drive_origin(progress);
}

static void watch_origin(struct larm_progress *progress, bool watched, uint64_t alarm)
{
    progress->is_called = progress->is_dozing = false;
    larm_lookout_set(&progress->lookout, watched, alarm);
}

static void unlock_origin(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    if (progress->has_watcher &&
        (origin->changed || larm_lookout_lanes_due(&origin->endpoint) < progress->watcher_wakes))
        progress->lookout.waker->interrupt(progress->lookout.context, origin->endpoint.index);
    /* Sleepers prepare under the lock, so the event needs no other ordering. */
    if (origin->changed)
        larm_eventcount_signal(&progress->event);
    origin->changed = false;
    larm_endpoint_unlock(&origin->endpoint);
}

/* While it watches the origin, the background thread relies on alarms rather than on its tick. */
static bool misses_timer(const struct larm_progress *progress)
{
    const struct larm_lookout *lookout = &progress->lookout;

    return lookout->is_watched && (larm_lookout_lanes_due(lookout->endpoint) < lookout->alarm ||
                                   (progress->is_dozing && progress->quiet_ticks == 0));
}

void larm_progress_leave(struct larm_progress *progress)
{
    const struct larm_origin *origin = progress->origin;

    if (!progress->is_called && (!larm_list_empty(&origin->held) ||
                                 larm_origin_needs_polling(origin) || misses_timer(progress))) {
        progress->is_called = true;
        larm_lookout_set_alarm(&progress->lookout, now_of(progress) + larm_hold_time(origin));
    }
    unlock_origin(progress);
}

bool larm_progress_attend(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    /* The thread may be the node's server, and must not wait out a long transfer of its rank's. */
    if (!larm_endpoint_lock_within(&origin->endpoint,
                                   larm_hold_time(origin) / origin->handles->origins))
        return true;
    if (!larm_append_close_within(origin, 0)) {
        /* We may have taken the core of the thread that is appending. */
        larm_lookout_set(&progress->lookout, false, now_of(progress) + larm_hold_time(origin) / 4);
        unlock_origin(progress);
        return false;
    }
    larm_flush_held(origin);
    const bool worked = drive_origin(progress);
    const bool again = worked && progress->waiters == 0;
    /* A waiter drives the endpoint itself, and calls us back when it leaves. */
    const bool needed = progress->waiters == 0 && larm_origin_needs_polling(origin);

    /* A waiter that sleeps has to issue the rest. */
    origin->changed |= worked && !again;
    watch_origin(progress, needed,
                 needed && !again ? larm_lookout_arm(&origin->endpoint) : LARM_NEVER);
    unlock_origin(progress);
    return again;
}

bool larm_progress_watch_idle_origin(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    progress->quiet_ticks += progress->quiet_ticks < TICKS_BEFORE_DOZING;
    if (!origin->endpoint.transport.traits.can_sleep ||
        progress->quiet_ticks < TICKS_BEFORE_DOZING || progress->waiters > 0 ||
        progress->is_called || larm_origin_needs_polling(origin))
        return false;
    watch_origin(progress, true, larm_lookout_arm(&origin->endpoint));
    progress->is_dozing = true;
    return true;
}

static void sleep_on_endpoint(struct larm_progress *progress, uint64_t nap)
{
    struct larm_origin *origin = progress->origin;
    const uint64_t due = larm_lookout_arm(&origin->endpoint);
    const uint64_t now = now_of(progress);

    if (due <= now)
        return;
    progress->has_watcher = true;
    progress->watcher_wakes = now + larm_min(nap, due - now);
    larm_endpoint_unlock(&origin->endpoint);
    progress->lookout.waker->sleep_on_origin(progress->lookout.context, origin->endpoint.index,
                                             larm_min(nap, due - now));
    larm_progress_enter(progress);
    progress->has_watcher = false;
    /* Another sleeper may have to take our place. */
    origin->changed = true;
}

static void sleep_on_event(struct larm_progress *progress, uint64_t nap)
{
    const uint32_t token = larm_eventcount_prepare(&progress->event);

    larm_endpoint_unlock(&progress->origin->endpoint);
    progress->waiting->clock->sleep(&progress->event, token, nap);
    larm_progress_enter(progress);
}

/* Called and returns without the lock. Returns how long the caller may now sleep. */
static uint64_t pause_once(struct larm_progress *progress, struct larm_wait *wait, bool worked)
{
    if (!worked)
        return larm_wait_spin(wait) ? 0 : larm_wait_nap(wait);
    larm_wait_renew(wait);
    /* Having taken over the serving, the thread may not neglect it for work of its own. */
    larm_serving_assist(progress->serving);
    return 0;
}

LARM_INLINE void await(struct larm_progress *progress,
                       bool (*done)(const struct larm_progress *, struct larm_handle),
                       struct larm_handle handle, struct larm_wait *wait)
{
    struct larm_origin *origin = progress->origin;

    larm_count(LARM_COUNTER_WAITS, 1);
    larm_flush_held(origin);
    progress->waiters++;
    wait->one_sided = true;
    wait->event = &progress->event;
    watch_origin(progress, false, LARM_NEVER);
    for (uint64_t nap = 0; !done(progress, handle);) {
        const bool worked = drive_origin(progress);

        if (done(progress, handle))
            break;
        if (!worked && nap > 0 && !origin->changed) {
            (progress->has_watcher ? sleep_on_event : sleep_on_endpoint)(progress, nap);
            nap = 0;
            continue;
        }
        unlock_origin(progress);
        nap = pause_once(progress, wait, worked);
        larm_progress_enter(progress);
    }
    progress->waiters--;
    larm_wait_end(wait);
}

static bool is_complete(const struct larm_progress *progress, struct larm_handle handle)
{
    const struct larm_origin *origin = progress->origin;

    return !(larm_handle_origins(origin->handles, handle) >> origin->endpoint.index & 1);
}

void larm_progress_await_watched(struct larm_progress *progress, struct larm_handle handle,
                                 const char *what, int peer, struct larm_wait_watch *watch)
{
    if (is_complete(progress, handle))
        return;
    struct larm_wait wait = larm_wait_for(progress->waiting, what, peer);

    wait.watch = watch;
    await(progress, is_complete, handle, &wait);
    if (LARM_UNLIKELY(larm_profiling))
        larm_profile_note_wait();
}

static bool has_room(const struct larm_progress *progress, struct larm_handle unused)
{
    (void)unused;
    return progress->origin->requests < progress->most_requests - progress->most_requests / 8;
}

static LARM_NOINLINE void await_room(struct larm_progress *progress, int target)
{
    struct larm_wait wait =
        larm_wait_for(progress->waiting, "earlier operations to finish", target);

    await(progress, has_room, (struct larm_handle){0}, &wait);
}

/* What seems to be in the way of RDMA may be over, with only the news of it lying unread. */
static bool may_be_held_needlessly(const struct larm_connection *connection,
                                   const struct larm_request *request)
{
    return request->route == LARM_RDMA_IF_IN_ORDER &&
           (connection->transfers > 0 || !larm_list_empty(&connection->awaiting)) &&
           larm_list_empty(&connection->queue) &&
           larm_order_may_hold_rdma(&connection->order, request);
}

/* Asking for an answer is quick, so only a request that carries data is left unissued. */
static LARM_NOINLINE void delegate(struct larm_progress *progress,
                                   struct larm_connection *connection, struct larm_request *request,
                                   struct larm_handle *handle)
{
    const bool carries_data = larm_request_data_bytes(request) > 0;

    larm_count(LARM_COUNTER_DELEGATED, 1);
    request->is_postponed = carries_data;
    larm_origin_submit(connection, request, handle);
    /* The round trip of a fence is then hidden too. */
    if (carries_data)
        larm_origin_mark(connection, LARM_FENCE, NULL);
    progress->origin->changed |= progress->origin->changing > 0;
    progress->is_called = true;
    larm_lookout_set_alarm(&progress->lookout,
                           larm_min(progress->lookout.alarm, now_of(progress) + DELEGATION_DELAY));
}

void larm_progress_submit(struct larm_progress *progress, struct larm_request *request,
                          struct larm_handle *handle)
{
    struct larm_origin *origin = progress->origin;
    struct larm_connection *connection = larm_origin_connection(origin, request->head.target);
    const bool writes = request->writes;

    progress->quiet_ticks = 0;
    if (LARM_UNLIKELY(origin->requests >= progress->most_requests))
        await_room(progress, request->head.target);
    if (may_be_held_needlessly(connection, request) || (request->is_long && origin->staging.taken))
        receive(progress);
    if (LARM_UNLIKELY(request->total > progress->longest_kept) && !request->blocking &&
        larm_request_is_transfer(request)) {
        delegate(progress, connection, request, handle);
    } else if (!larm_origin_submit(connection, request, handle)) {
        /* A handshake may have begun, whose timer the watcher has to learn of. */
        origin->changed |= origin->changing > 0;
        if (++progress->submits_since_poll >= QUEUED_PER_POLL)
            drive_origin(progress);
    } else if (writes && larm_order_tracks_writes(&origin->rules) &&
               origin->transfers + origin->awaited_connections > 0 &&
               ++progress->submits_since_poll >= ISSUED_PER_POLL) {
        receive(progress);
    }
}

void larm_progress_start(struct larm_progress *progress, struct larm_serving *serving,
                         struct larm_berth berth, const struct larm_waker *waker, void *context)
{
    struct larm_origin *origin = progress->origin;
    const struct larm_net_traits *traits = &origin->endpoint.transport.traits;
    /* With RDMA, the device moves long transfers. */
    const bool delegates = berth.has_spare_core && traits->rkey_bits == 0;

    *progress =
        (struct larm_progress){.origin = origin,
                               .serving = serving,
                               .waiting = serving->waiting,
                               .most_requests = REQUEST_LIMIT / origin->handles->origins,
                               .longest_kept = delegates ? traits->max_message : SIZE_MAX,
                               .lookout = {&origin->endpoint, waker, context, false, LARM_NEVER}};
    if (origin->changing > 0)
        larm_lookout_set_alarm(&progress->lookout, 0);
}
