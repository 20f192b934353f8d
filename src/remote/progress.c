#include "remote/progress.h"

#include "base/counters.h"
#include "remote/origin/flush.h"
#include "remote/rkeys.h"

#define REQUEST_LIMIT ((size_t)1 << 20)
_Static_assert(REQUEST_LIMIT <= 1U << (31 - LARM_SHORT_GENERATION_BITS),
               "a short handle must be able to name each request, and the markers");
#define QUEUED_PER_POLL 256
/* Completions and acknowledgements that nobody awaits keep memory, and lengthen searches. */
#define ISSUED_PER_POLL 32
/* For so long after a request, another is likely. */
#define BUSY_TIME LARM_MILLISECOND
/* How long a server with a core to itself waits for the next request before it sleeps. */
#define LINGER (100 * LARM_MICROSECOND)
/* An endpoint that cannot sleep is polled at a fraction of its idle time, within these. */
#define SHORTEST_POLL_PERIOD (20 * LARM_MICROSECOND)
#define LONGEST_POLL_PERIOD LARM_MILLISECOND
/* Waking can take 30 us in a virtual machine, so one that stays idle is polled more seldom. */
#define DORMANT_POLL_PERIOD (8 * LARM_MILLISECOND)

static uint64_t now_of(const struct larm_progress *progress)
{
    return progress->waiting->clock->now();
}

static void note_work(struct larm_endpoint *endpoint)
{
    atomic_store_explicit(&endpoint->last_work, endpoint->clock->now(), memory_order_relaxed);
}

static uint64_t idle_time(const struct larm_endpoint *endpoint, uint64_t now)
{
    return now - larm_min(now, atomic_load_explicit(&endpoint->last_work, memory_order_relaxed));
}

static uint64_t poll_period(uint64_t idle)
{
    return larm_max(larm_min(larm_max(idle / 4, SHORTEST_POLL_PERIOD), LONGEST_POLL_PERIOD),
                    larm_min(idle / 32, DORMANT_POLL_PERIOD));
}

static uint64_t arm_transport(struct larm_endpoint *endpoint)
{
    const struct larm_transport *transport = &endpoint->transport;

    if (transport->traits.can_sleep)
        return transport->ops->arm(transport->endpoint);
    const uint64_t now = endpoint->clock->now();

    return now + poll_period(idle_time(endpoint, now));
}

static uint64_t lanes_due(const struct larm_endpoint *endpoint)
{
    return endpoint->lanes ? larm_lanes_due(endpoint->lanes) : LARM_NEVER;
}

/* Prepares for sleep, and returns when the endpoint must be polled even if nothing wakes us. */
static uint64_t arm(struct larm_endpoint *endpoint)
{
    return larm_min(arm_transport(endpoint), lanes_due(endpoint));
}

static void set_alarm(struct larm_progress *progress, enum larm_net_role role, uint64_t time)
{
    if (time != progress->watches[role].alarm)
        progress->waker->set_alarm(progress->context, role, time);
    progress->watches[role].alarm = time;
}

static void set_watch(struct larm_progress *progress, enum larm_net_role role, bool watched,
                      uint64_t alarm)
{
    const struct larm_endpoint *endpoint =
        role == LARM_NET_ORIGIN ? &progress->origin->endpoint : &progress->server->endpoint;

    set_alarm(progress, role, alarm);
    if (watched != progress->watches[role].is_watched && endpoint->transport.traits.can_sleep)
        progress->waker->watch(progress->context, role, watched);
    progress->watches[role].is_watched = watched;
}

/* ---- The server ---- */

static bool is_taken_over(const struct larm_progress *progress)
{
    return atomic_load_explicit(&progress->is_taken_over, memory_order_relaxed);
}

static bool serve(struct larm_server *server)
{
    const bool worked = larm_server_poll(server);

    if (worked)
        note_work(&server->endpoint);
    return worked;
}

static bool assist(struct larm_progress *progress)
{
    if (!is_taken_over(progress) || !larm_endpoint_trylock(&progress->server->endpoint))
        return false;
    const bool worked = is_taken_over(progress) && serve(progress->server);

    larm_endpoint_unlock(&progress->server->endpoint);
    return worked;
}

/* Leaves the server to the background thread, which is asleep or about to be. */
static void watch_server(struct larm_progress *progress, uint64_t due)
{
    const struct larm_server *server = progress->server;

    set_watch(progress, LARM_NET_SERVER, larm_server_takes_more(server),
              larm_min(due, server->retry_at));
}

static uint64_t arm_server(struct larm_server *server)
{
    return larm_server_takes_more(server) ? arm(&server->endpoint) : LARM_NEVER;
}

enum series_change { SERIES_STAYS, SERIES_BEGINS, SERIES_ENDS };

static void change_hands(struct larm_progress *progress, int assistants, enum series_change change)
{
    struct larm_server *server = progress->server;

    larm_endpoint_lock(&server->endpoint);
    progress->assistants += (size_t)assistants;
    if (change != SERIES_STAYS)
        progress->is_in_series = change == SERIES_BEGINS;

    const bool takes_over = progress->assistants > 0 || progress->is_in_series;

    if (takes_over != is_taken_over(progress)) {
        atomic_store_explicit(&progress->is_taken_over, takes_over, memory_order_relaxed);
        if (takes_over)
            set_watch(progress, LARM_NET_SERVER, false, LARM_NEVER);
        else
            watch_server(progress, larm_server_owes_replies(server) ? 0 : arm_server(server));
    }
    larm_endpoint_unlock(&server->endpoint);
}

/* A thread that sleeps may be the one in a series, so it ends any. That only costs wake-ups. */
static void withdraw(struct larm_wait_work *work, struct larm_wait *wait, bool sleeps)
{
    struct larm_progress *progress = LARM_CONTAINER_OF(work, struct larm_progress, assistance);

    if (wait->is_assistant || is_taken_over(progress))
        change_hands(progress, -wait->is_assistant, sleeps ? SERIES_ENDS : SERIES_STAYS);
    wait->is_assistant = false;
}

static bool attempt_assistance(struct larm_wait_work *work, struct larm_wait *wait, uint64_t now)
{
    struct larm_progress *progress = LARM_CONTAINER_OF(work, struct larm_progress, assistance);
    const bool has_spun_enough = now >= wait->spin_until;

    /* If this wait lies within one that has taken over, nobody else serves. */
    if (has_spun_enough && !atomic_exchange(&progress->has_called, false))
        return assist(progress);
    /* Taking over and handing back cost a system call each, so there must be a prospect of work. */
    if (!wait->is_assistant && (!wait->one_sided || is_taken_over(progress) ||
                                idle_time(&progress->server->endpoint, now) < BUSY_TIME)) {
        wait->is_assistant = true;
        change_hands(progress, 1, SERIES_STAYS);
    }
    return assist(progress) || has_spun_enough;
}

void larm_progress_begin_series(struct larm_progress *progress)
{
    if (progress->server)
        change_hands(progress, 0, SERIES_BEGINS);
}

void larm_progress_end_series(struct larm_progress *progress)
{
    if (progress->server)
        change_hands(progress, 0, SERIES_ENDS);
}

/* A rank that sleeps in a wait has a core to spare, and serves quicker than a thread that naps. */
static void call_for_assistance(struct larm_progress *progress)
{
    if (progress->waiting->is_crowded)
        return;
    /* Sequentially consistent for the signal. A missed call is made again at the next request. */
    atomic_store(&progress->has_called, true);
    larm_eventcount_signal(&larm_own_inbox(progress->server->endpoint.node)->event);
}

static bool server_has_own_core(const struct larm_topology *t)
{
    return t->host_cores >= t->host_size + t->node_entries[t->node].servers;
}

static bool attend_server_locked(struct larm_progress *progress)
{
    struct larm_endpoint *endpoint = &progress->server->endpoint;
    const bool lingers = server_has_own_core(endpoint->topology);

    if (is_taken_over(progress))
        return false;
    if (serve(progress->server)) {
        if (!lingers)
            call_for_assistance(progress);
        return true;
    }
    if (lingers && idle_time(endpoint, now_of(progress)) < LINGER)
        return true;
    const uint64_t due = arm_server(progress->server);

    if (due != 0)
        watch_server(progress, due);
    return due == 0;
}

static bool attend_server(struct larm_progress *progress)
{
    /*
     * An assistant takes the lock again and again, and would have to wake us each time. The last
     * to leave has us called for whatever remains.
     */
    if (is_taken_over(progress))
        return false;
    larm_endpoint_lock(&progress->server->endpoint);
    const bool again = attend_server_locked(progress);

    larm_endpoint_unlock(&progress->server->endpoint);
    return again;
}

static void attend_neighbours(struct larm_progress *progress)
{
    larm_endpoint_lock(&progress->server->endpoint);
    larm_server_attend_neighbours(progress->server);
    larm_endpoint_unlock(&progress->server->endpoint);
    /* Registering is slow, and every rank of the slice may be asking. */
    while (larm_rkeys_answer_one(progress->server))
        attend_server(progress);
}

/* ---- The origin ---- */

static bool receive(struct larm_progress *progress)
{
    struct larm_endpoint *endpoint = &progress->origin->endpoint;
    /* The watcher is woken for whatever comes, and would sleep through a timer that we started. */
    const bool worked = !progress->has_watcher && larm_endpoint_progress(endpoint);

    progress->submits_since_poll = 0;
    if (worked && !endpoint->transport.traits.can_sleep)
        note_work(endpoint);
    return worked;
}

static bool drive_origin(struct larm_progress *progress)
{
    const bool received = receive(progress);

    return larm_origin_send(progress->origin) || received;
}

void larm_progress_poll(struct larm_progress *progress)
{
    larm_flush_held(progress->origin);
    drive_origin(progress);
}

static void watch_origin(struct larm_progress *progress, bool watched, uint64_t alarm)
{
    progress->is_called = false;
    progress->is_left_idle = false;
    set_watch(progress, LARM_NET_ORIGIN, watched, alarm);
}

static void unlock_origin(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    if (progress->has_watcher &&
        (origin->changed || lanes_due(&origin->endpoint) < progress->watcher_wakes))
        progress->waker->interrupt(progress->context);
    /* Sleepers prepare under the lock, so the event needs no other ordering. */
    if (origin->changed)
        larm_eventcount_signal(&progress->event);
    origin->changed = false;
    larm_endpoint_unlock(&origin->endpoint);
}

/* While it watches the origin, the background thread relies on alarms rather than on its tick. */
static bool misses_timer(const struct larm_progress *progress)
{
    const struct larm_watch *watch = &progress->watches[LARM_NET_ORIGIN];

    return watch->is_watched && lanes_due(&progress->origin->endpoint) < watch->alarm;
}

void larm_progress_leave(struct larm_progress *progress)
{
    const struct larm_origin *origin = progress->origin;

    /* What has just been sent may be lost, and then needs the thread's quick ticks. */
    if (LARM_UNLIKELY(progress->is_left_idle))
        watch_origin(progress, false, LARM_NEVER);
    if (!progress->is_called && (!larm_list_empty(&origin->held) ||
                                 larm_origin_needs_polling(origin) || misses_timer(progress))) {
        progress->is_called = true;
        set_alarm(progress, LARM_NET_ORIGIN, now_of(progress) + larm_hold_time(origin));
    }
    unlock_origin(progress);
}

static bool attend_origin(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    /* The thread may be the node's server, and must not wait out a long transfer of its rank's. */
    if (!larm_endpoint_lock_within(&origin->endpoint, larm_hold_time(origin)))
        return true;
    larm_flush_held(origin);
    const bool again = drive_origin(progress) && progress->waiters == 0;
    /* A waiter drives the endpoint itself, and calls us back when it leaves. */
    const bool needed = progress->waiters == 0 && larm_origin_needs_polling(origin);

    watch_origin(progress, needed, needed && !again ? arm(&origin->endpoint) : LARM_NEVER);
    unlock_origin(progress);
    return again;
}

bool larm_progress_watch_idle_origin(struct larm_progress *progress)
{
    struct larm_origin *origin = progress->origin;

    if (!origin->endpoint.transport.traits.can_sleep || progress->waiters > 0 ||
        progress->is_called || larm_origin_needs_polling(origin))
        return false;
    watch_origin(progress, true, arm(&origin->endpoint));
    progress->is_left_idle = true;
    return true;
}

static void sleep_on_endpoint(struct larm_progress *progress, uint64_t nap)
{
    struct larm_origin *origin = progress->origin;
    const uint64_t due = arm(&origin->endpoint);
    const uint64_t now = now_of(progress);

    if (due <= now)
        return;
    progress->has_watcher = true;
    progress->watcher_wakes = now + larm_min(nap, due - now);
    larm_endpoint_unlock(&origin->endpoint);
    progress->waker->sleep_on_origin(progress->context, larm_min(nap, due - now));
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
    assist(progress);
    return 0;
}

LARM_INLINE void await(struct larm_progress *progress,
                       bool (*done)(const struct larm_origin *, struct larm_handle),
                       struct larm_handle handle, struct larm_wait *wait)
{
    struct larm_origin *origin = progress->origin;

    larm_count(LARM_COUNTER_WAITS, 1);
    larm_flush_held(origin);
    progress->waiters++;
    wait->one_sided = true;
    wait->event = &progress->event;
    watch_origin(progress, false, LARM_NEVER);
    for (uint64_t nap = 0; !done(origin, handle);) {
        const bool worked = drive_origin(progress);

        if (done(origin, handle))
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

static bool is_complete(const struct larm_origin *origin, struct larm_handle handle)
{
    return !larm_handle_is_pending(&origin->handles, handle);
}

void larm_progress_await_watched(struct larm_progress *progress, struct larm_handle handle,
                                 const char *what, int peer, struct larm_wait_watch *watch)
{
    if (is_complete(progress->origin, handle))
        return;
    struct larm_wait wait = larm_wait_for(progress->waiting, what, peer);

    wait.watch = watch;
    await(progress, is_complete, handle, &wait);
    if (LARM_UNLIKELY(larm_profiling))
        larm_profile_note_wait();
}

static bool has_room(const struct larm_origin *origin, struct larm_handle unused)
{
    (void)unused;
    return origin->requests < REQUEST_LIMIT - REQUEST_LIMIT / 8;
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

void larm_progress_submit(struct larm_progress *progress, struct larm_request *request,
                          struct larm_handle *handle)
{
    struct larm_origin *origin = progress->origin;
    struct larm_connection *connection = larm_origin_connection(origin, request->head.target);
    const bool writes = request->writes;

    if (LARM_UNLIKELY(origin->requests >= REQUEST_LIMIT))
        await_room(progress, request->head.target);
    if (may_be_held_needlessly(connection, request))
        receive(progress);
    if (!larm_origin_submit(connection, request, handle)) {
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

/* ---- Both ---- */

unsigned larm_progress_attend(struct larm_progress *progress, unsigned duties)
{
    unsigned left = 0;

    if (progress->server && (duties & LARM_ATTEND_NEIGHBOURS))
        attend_neighbours(progress);
    if (progress->server && (duties & (LARM_ATTEND_SERVER | LARM_ATTEND_NEIGHBOURS)) &&
        attend_server(progress))
        left |= LARM_ATTEND_SERVER;
    if ((duties & LARM_ATTEND_ORIGIN) && attend_origin(progress))
        left |= LARM_ATTEND_ORIGIN;
    return left;
}

void larm_progress_start(struct larm_progress *progress, struct larm_origin *origin,
                         struct larm_server *server, struct larm_waiting *waiting,
                         const struct larm_waker *waker, void *context)
{
    *progress = (struct larm_progress){.origin = origin,
                                       .server = server,
                                       .waiting = waiting,
                                       .waker = waker,
                                       .context = context,
                                       .watches = {{false, LARM_NEVER}, {false, LARM_NEVER}},
                                       .assistance = {attempt_assistance, withdraw}};
    if (server) {
        waiting->work = &progress->assistance;
        set_watch(progress, LARM_NET_SERVER, true, 0);
    }
    if (origin->changing > 0)
        set_alarm(progress, LARM_NET_ORIGIN, 0);
}
