/* Monotonic time in nanoseconds. */
#ifndef LARM_BASE_CLOCK_H
#define LARM_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define LARM_MICROSECOND UINT64_C(1000)
#define LARM_MILLISECOND UINT64_C(1000000)
#define LARM_SECOND UINT64_C(1000000000)
#define LARM_NEVER UINT64_MAX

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
