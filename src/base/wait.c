#include "base/wait.h"

#include "base/settings.h"
#include "base/system_clock.h"

/* Most waits within a node end in these, before the clock is worth reading. */
#define QUICK_SPINS 24
/* Several times the cost of sleeping and being woken. */
#define SPIN_TIME (200 * LARM_MICROSECOND)
/* By now the awaited rank may well be waiting for this very core. */
#define YIELD_TIME (40 * LARM_MICROSECOND)
/* A waiter that is kept busy with other work still runs the hooks this often. */
#define CHORE_PERIOD LARM_MILLISECOND
#define SHORTEST_NAP (50 * LARM_MICROSECOND)
#define LONGEST_NAP (100 * LARM_MILLISECOND)

struct larm_waiting larm_waiting = {.clock = &larm_system_clock};

static bool attempt_work(struct larm_wait *wait, uint64_t now)
{
    struct larm_wait_work *work = wait->waiting->work;

    return work && !wait->leaf && work->attempt(work, wait, now);
}

static bool spins_quickly(const struct larm_wait *wait)
{
    const struct larm_waiting *waiting = wait->waiting;

    return wait->spins < QUICK_SPINS && !waiting->is_crowded &&
           !(wait->one_sided && waiting->work && waiting->work->is_attempted_at_once);
}

bool larm_wait_spin(struct larm_wait *wait)
{
    const struct larm_waiting *waiting = wait->waiting;

    if (spins_quickly(wait)) {
        wait->spins++;
        larm_relax();
        return true;
    }
    const uint64_t now = waiting->clock->now();

    if (wait->started == 0) {
        wait->started = wait->last_nap = now;
        wait->spin_until = now + SPIN_TIME;
        wait->chores_due = now + CHORE_PERIOD;
    }
    const bool worked = attempt_work(wait, now);

    if (worked)
        wait->spin_until = now + SPIN_TIME;
    if (now >= wait->spin_until || now >= wait->chores_due)
        return false;
    const bool yields = waiting->is_crowded || wait->spin_until - now <= SPIN_TIME - YIELD_TIME;

    if (!worked && !waiting->clock->spin(wait->event, now, wait->spin_until, yields))
        wait->spin_until = now;
    return true;
}

void larm_wait_renew(struct larm_wait *wait)
{
    if (wait->started != 0)
        wait->spin_until = wait->waiting->clock->now() + SPIN_TIME;
}

/* At the stall time, then at twice that, four times and so on. */
bool larm_wait_is_stalled(const struct larm_wait *wait)
{
    return larm_settings.stall_time != 0 &&
           wait->waited >> wait->reports >= larm_settings.stall_time;
}

static void report_stall(struct larm_wait *wait, uint64_t now)
{
    const struct larm_waiting *waiting = wait->waiting;
    const struct larm_long_wait long_wait = {wait->what, wait->peer, wait->started, wait->waited};

    /* Early, since neighbours that began a little before us will report first. */
    if (larm_settings.stall_time == 0 || wait->waited < larm_settings.stall_time / 2)
        return;
    larm_stall_post(&waiting->stalls, &long_wait, now);
    wait->is_posted = true;
    if (!larm_wait_is_stalled(wait) || !larm_stall_report(&waiting->stalls, &long_wait, now))
        return;
    wait->reports++;
    if (!wait->leaf && waiting->hooks)
        waiting->hooks->stalled(waiting->context);
}

uint64_t larm_wait_nap(struct larm_wait *wait)
{
    const struct larm_waiting *waiting = wait->waiting;
    const uint64_t now = waiting->clock->now();

    uint64_t longest = LONGEST_NAP;

    wait->waited += larm_time_awake(now - wait->last_nap);
    wait->last_nap = now;
    if (waiting->hooks) {
        waiting->hooks->check(waiting->context);
        if (!wait->leaf)
            longest = larm_min(longest, waiting->hooks->idle(waiting->context, wait->collective));
    }
    const bool hurries = wait->watch && wait->watch->look(wait->watch, wait);

    report_stall(wait, now);
    wait->chores_due = now + CHORE_PERIOD;
    if (hurries || now < wait->spin_until)
        return 0;
    if (waiting->work && !wait->leaf)
        waiting->work->withdraw(waiting->work, wait, true);
    /* What only a nap's end can notice is thus late by a fraction of the wait at most. */
    return larm_min(larm_max(wait->waited / 2, SHORTEST_NAP), longest);
}

void larm_wait_poll(struct larm_wait *wait)
{
    if (!larm_wait_spin(wait))
        wait->waiting->clock->sleep(NULL, 0, larm_min(larm_wait_nap(wait) / 4, LARM_MILLISECOND));
}
