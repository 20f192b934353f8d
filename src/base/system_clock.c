#include "base/system_clock.h"

#include <sched.h>

#include "base/eventcount.h"
#include "base/log.h"

#define SLOW_YIELD (700 * LARM_MICROSECOND)
#define YIELD_PENALTY 16
#define LONGEST_PENALTY (100 * LARM_MILLISECOND)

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
        no_yield_until = now + larm_min(YIELD_PENALTY * away, LONGEST_PENALTY);
    return true;
}

static bool spin(struct larm_eventcount *event, uint64_t now, uint64_t deadline, bool yields)
{
    (void)event, (void)deadline;
    if (yields)
        return try_yield(now);
    larm_relax();
    return true;
}

static void sleep_for(struct larm_eventcount *event, uint32_t token, uint64_t duration)
{
    if (event)
        larm_eventcount_sleep(event, token, duration);
    else
        larm_sleep(duration);
}

const struct larm_clock larm_system_clock = {larm_now, spin, sleep_for};
