#include "remote/serving.h"

#include "remote/rkeys.h"

/* For so long after a request, another is likely. */
#define BUSY_TIME LARM_MILLISECOND
/*
 * A transport whose sends cost this much goes through the kernel. A wait's first spins are then
 * system calls that last for most of a round trip, and taking over is cheap beside that.
 */
#define SLOW_SEND (2 * LARM_MICROSECOND)

/* How long the background thread polls for the next request before it sleeps. */
static const uint64_t linger_in[] = {[LARM_SEAT_SHARED] = 0,
                                     /* The program's own threads may want that processor. */
                                     [LARM_SEAT_BORROWED] = 100 * LARM_MICROSECOND,
                                     [LARM_SEAT_OWN] = 10 * LARM_MILLISECOND};

static bool is_taken_over(const struct larm_serving *serving)
{
    return atomic_load_explicit(&serving->is_taken_over, memory_order_relaxed);
}

static bool serve(struct larm_server *server)
{
    const bool worked = larm_server_poll(server);

    if (worked)
        larm_lookout_note_work(&server->endpoint);
    return worked;
}

/* Leaves the server to the background thread, which is asleep or about to be. */
static void watch(struct larm_serving *serving, uint64_t due)
{
    const struct larm_server *server = serving->server;

    larm_lookout_set(&serving->lookout, larm_server_takes_more(server),
                     larm_min(due, server->retry_at));
}

static uint64_t arm(struct larm_server *server)
{
    return larm_server_takes_more(server) ? larm_lookout_arm(&server->endpoint) : LARM_NEVER;
}

/* ---- The program's threads ---- */

bool larm_serving_assist(struct larm_serving *serving)
{
    if (!is_taken_over(serving) || !larm_endpoint_trylock(&serving->server->endpoint))
        return false;
    const bool worked = is_taken_over(serving) && serve(serving->server);

    larm_endpoint_unlock(&serving->server->endpoint);
    return worked;
}

enum series_change { SERIES_STAYS, SERIES_BEGINS, SERIES_ENDS };

static void change_hands(struct larm_serving *serving, int assistants, enum series_change change)
{
    struct larm_server *server = serving->server;

    larm_endpoint_lock(&server->endpoint);
    serving->assistants += (size_t)assistants;
    if (change != SERIES_STAYS)
        serving->is_in_series = change == SERIES_BEGINS;

    const bool takes_over = serving->assistants > 0 || serving->is_in_series;

    if (takes_over != is_taken_over(serving)) {
        atomic_store_explicit(&serving->is_taken_over, takes_over, memory_order_relaxed);
        if (takes_over)
            larm_lookout_set(&serving->lookout, false, LARM_NEVER);
        else
            watch(serving, larm_server_owes_replies(server) ? 0 : arm(server));
    }
    larm_endpoint_unlock(&server->endpoint);
}

/* A thread that sleeps may be the one in a series, so it ends any. That only costs wake-ups. */
static void withdraw(struct larm_wait_work *work, struct larm_wait *wait, bool sleeps)
{
    struct larm_serving *serving = LARM_CONTAINER_OF(work, struct larm_serving, assistance);

    if (wait->is_assistant || is_taken_over(serving))
        change_hands(serving, -wait->is_assistant, sleeps ? SERIES_ENDS : SERIES_STAYS);
    wait->is_assistant = false;
}

static bool attempt_assistance(struct larm_wait_work *work, struct larm_wait *wait, uint64_t now)
{
    struct larm_serving *serving = LARM_CONTAINER_OF(work, struct larm_serving, assistance);
    const bool has_spun_enough = now >= wait->spin_until;

    /* If this wait lies within one that has taken over, nobody else serves. */
    if (has_spun_enough && !atomic_exchange(&serving->has_called, false))
        return larm_serving_assist(serving);
    /* Taking over and handing back cost a system call each, so there must be a prospect of work. */
    if (!wait->is_assistant &&
        (!wait->one_sided || is_taken_over(serving) ||
         larm_lookout_idle_time(&serving->server->endpoint, now) < BUSY_TIME)) {
        wait->is_assistant = true;
        change_hands(serving, 1, SERIES_STAYS);
    }
    return larm_serving_assist(serving) || has_spun_enough;
}

static bool takes_assistance(const struct larm_serving *serving)
{
    return serving->server && serving->seat != LARM_SEAT_OWN;
}

void larm_serving_begin_series(struct larm_serving *serving)
{
    if (takes_assistance(serving))
        change_hands(serving, 0, SERIES_BEGINS);
}

void larm_serving_end_series(struct larm_serving *serving)
{
    if (takes_assistance(serving))
        change_hands(serving, 0, SERIES_ENDS);
}

/* ---- The background thread ---- */

/* A rank that sleeps in a wait has a core to spare, and serves quicker than a thread that naps. */
static void call_for_assistance(struct larm_serving *serving)
{
    if (serving->seat != LARM_SEAT_SHARED || serving->waiting->is_crowded)
        return;
    /* Sequentially consistent for the signal. A missed call is made again at the next request. */
    atomic_store(&serving->has_called, true);
    larm_eventcount_signal(&larm_own_inbox(serving->server->endpoint.node)->event);
}

static bool attend_locked(struct larm_serving *serving)
{
    struct larm_endpoint *endpoint = &serving->server->endpoint;

    if (is_taken_over(serving))
        return false;
    if (serve(serving->server)) {
        call_for_assistance(serving);
        return true;
    }
    if (larm_lookout_idle_time(endpoint, endpoint->clock->now()) < linger_in[serving->seat])
        return true;
    const uint64_t due = arm(serving->server);

    if (due != 0)
        watch(serving, due);
    return due == 0;
}

bool larm_serving_attend(struct larm_serving *serving)
{
    /*
     * An assistant takes the lock again and again, and would have to wake us each time. The last
     * to leave has us called for whatever remains.
     */
    if (!serving->server || is_taken_over(serving))
        return false;
    larm_endpoint_lock(&serving->server->endpoint);
    const bool again = attend_locked(serving);

    larm_endpoint_unlock(&serving->server->endpoint);
    return again;
}

void larm_serving_attend_neighbours(struct larm_serving *serving)
{
    if (!serving->server)
        return;
    larm_endpoint_lock(&serving->server->endpoint);
    larm_server_attend_neighbours(serving->server);
    larm_endpoint_unlock(&serving->server->endpoint);
    /* Registering is slow, and every rank of the slice may be asking. */
    while (larm_rkeys_answer_one(serving->server))
        larm_serving_attend(serving);
}

void larm_serving_start(struct larm_serving *serving, struct larm_server *server,
                        struct larm_waiting *waiting, enum larm_seat seat,
                        const struct larm_waker *waker, void *context)
{
    *serving =
        (struct larm_serving){.server = server,
                              .waiting = waiting,
                              .seat = seat,
                              .assistance = {.attempt = attempt_assistance, .withdraw = withdraw}};
    if (!server)
        return;
    serving->lookout = (struct larm_lookout){&server->endpoint, waker, context, false, LARM_NEVER};
    larm_lookout_set(&serving->lookout, true, 0);
    serving->assistance.is_attempted_at_once =
        server->endpoint.transport.traits.costs.send >= SLOW_SEND;
    if (takes_assistance(serving))
        waiting->work = &serving->assistance;
}
