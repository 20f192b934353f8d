/* Monotonic time in nanoseconds, and the ways in which a thread lets it pass. */
#ifndef LARM_BASE_CLOCK_H
#define LARM_BASE_CLOCK_H

#include <time.h>

#include "base/util.h"

#define LARM_MICROSECOND UINT64_C(1000)
#define LARM_MILLISECOND UINT64_C(1000000)
#define LARM_SECOND UINT64_C(1000000000)
#define LARM_NEVER UINT64_MAX

struct larm_eventcount;

/* What the protocol is handed in place of the system's calls, so that it can run in virtual time.
 */
struct larm_clock {
    uint64_t (*now)(void);
    /*
     * Keeps the core, or with `yields` lends it, for a moment: at most until the deadline, until
     * event (which may be NULL) is signalled, or until one of the rank's endpoints has work. False
     * if the thread had better sleep.
     */
    bool (*spin)(struct larm_eventcount *event, uint64_t now, uint64_t deadline, bool yields);
    /* As larm_eventcount_sleep; with no event, as larm_sleep. */
    void (*sleep)(struct larm_eventcount *event, uint32_t token, uint64_t duration);
};

uint64_t larm_now(void);

/* May return early, on a signal. */
void larm_sleep(uint64_t duration);

/* What counts of the time between two turns of a wait. A long gap means that we were stopped. */
static inline uint64_t larm_time_awake(uint64_t gap)
{
    return gap < LARM_SECOND ? gap : LARM_SECOND;
}

static inline struct timespec larm_timespec(uint64_t time)
{
    return (struct timespec){.tv_sec = (time_t)(time / LARM_SECOND),
                             .tv_nsec = (long)(time % LARM_SECOND)};
}

#endif
