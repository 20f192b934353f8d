#include "base/wait.h"

#include <sched.h>
#include <stdio.h>

#include "base/log.h"
#include "base/settings.h"

/* Most waits within a node end in these, before the clock is worth reading. */
#define QUICK_SPINS 24
/* Several times the cost of sleeping and being woken. */
#define SPIN_TIME (200 * LARM_MICROSECOND)
/* By now the awaited rank may well be waiting for this very core. */
#define YIELD_TIME (40 * LARM_MICROSECOND)
/* A waiter that is kept busy serving still runs the hooks this often. */
#define CHORE_PERIOD LARM_MILLISECOND
#define SLOW_YIELD (700 * LARM_MICROSECOND)
#define YIELD_PENALTY 16
#define SHORTEST_NAP (50 * LARM_MICROSECOND)
#define LONGEST_NAP (100 * LARM_MILLISECOND)

static const struct larm_wait_hooks *hooks;
static bool is_crowded;
static _Thread_local bool is_assisting;
static _Thread_local bool is_in_series;

void larm_wait_configure(const struct larm_wait_hooks *new_hooks, bool crowded)
{
    hooks = new_hooks;
    is_crowded = crowded;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void set_assisting(bool assisting)
{
    if (assisting == is_assisting || !hooks || !hooks->assist)
        return;
    is_assisting = assisting;
    (assisting ? hooks->begin_assist : hooks->end_assist)();
}

static bool assist(struct larm_wait *wait, uint64_t now)
{
    if (wait->leaf || !hooks || !hooks->assist)
        return false;
    /* Taking over and handing back cost a system call each. */
    if (wait->expects_no_request && !is_assisting && !hooks->is_busy(now))
        return false;
    wait->assisted = true;
    set_assisting(true);
    return hooks->assist();
}

void larm_wait_stop_assisting(void)
{
    if (!is_in_series)
        set_assisting(false);
}

void larm_waits_begin_series(void)
{
    is_in_series = true;
    set_assisting(true);
}

void larm_waits_end_series(void)
{
    is_in_series = false;
    set_assisting(false);
}

/*
 * Among ranks that all wait, yielding is much cheaper than sleeping. But a thread that computes
 * keeps the core for a whole time slice, whereas a sleeper would take it back when woken. So after
 * a slow yield the thread sleeps instead, for long enough to make that loss small.
 */
static bool try_yield(uint64_t now)
{
    static _Thread_local uint64_t no_yield_until;

    if (now < no_yield_until)
        return false;
    if (sched_yield() != 0)
        larm_fatal_errno("sched_yield");
    const uint64_t away = larm_now() - now;

    if (away > SLOW_YIELD)
        no_yield_until = now + YIELD_PENALTY * larm_min(away, LONGEST_NAP / YIELD_PENALTY);
    return true;
}

bool larm_wait_spin(struct larm_wait *wait)
{
    if (wait->spins < QUICK_SPINS && !is_crowded) {
        wait->spins++;
        relax();
        return true;
    }
    const uint64_t now = larm_now();

    if (wait->started == 0) {
        wait->started = now;
        wait->spin_until = now + SPIN_TIME;
        wait->chores_due = now + CHORE_PERIOD;
    }
    if (now >= wait->spin_until && !wait->leaf && hooks && hooks->take_call && hooks->take_call())
        wait->spin_until = now + SPIN_TIME;
    if (now >= wait->spin_until || now >= wait->chores_due)
        return false;
    if (assist(wait, now))
        wait->spin_until = now + SPIN_TIME;
    else if (!is_crowded && wait->spin_until - now > SPIN_TIME - YIELD_TIME)
        relax();
    else if (!try_yield(now))
        wait->spin_until = now;
    return true;
}

void larm_wait_renew(struct larm_wait *wait)
{
    if (wait->started != 0)
        wait->spin_until = larm_now() + SPIN_TIME;
    /* Having taken over the serving, the thread may not neglect it for work of its own. */
    if (is_assisting)
        hooks->assist();
}

/* At the stall time, then at twice that, four times and so on. */
static void report_stall(struct larm_wait *wait)
{
    const uint64_t waited = wait->waited;
    char whom[32] = "";

    if (larm_settings.stall_time == 0 || (waited >> wait->reports) < larm_settings.stall_time)
        return;
    wait->reports++;
    if (wait->peer != LARM_NO_PEER)
        snprintf(whom, sizeof whom, " on rank %d", wait->peer);
    larm_warn("has waited %.1f s for %s%s, and goes on waiting; if that is expected, raise "
              "ARMCI_STALL_TIME",
              (double)waited / (double)LARM_SECOND, wait->what, whom);
    if (!wait->leaf && hooks && hooks->stalled)
        hooks->stalled();
}

uint64_t larm_wait_nap(struct larm_wait *wait)
{
    const uint64_t now = larm_now();

    wait->waited = now - wait->started;
    if (hooks) {
        hooks->check();
        if (!wait->leaf && hooks->idle)
            hooks->idle(wait->collective);
    }
    report_stall(wait);
    wait->chores_due = now + CHORE_PERIOD;
    if (now < wait->spin_until)
        return 0;
    /* Last, since the hooks may wait too. A sleeper must leave the serving to others. */
    if (!wait->leaf)
        set_assisting(false);
    /* What only a nap's end can notice is thus late by a fraction of the wait at most. */
    return larm_min(larm_max(wait->waited / 2, SHORTEST_NAP), LONGEST_NAP);
}

void larm_wait_poll(struct larm_wait *wait)
{
    if (!larm_wait_spin(wait))
        larm_sleep(larm_min(larm_wait_nap(wait) / 4, LARM_MILLISECOND));
}
