#include "base/clock.h"

#include <errno.h>

#include "base/log.h"

uint64_t larm_now(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        larm_fatal_errno("clock_gettime");
    return (uint64_t)now.tv_sec * LARM_SECOND + (uint64_t)now.tv_nsec;
}

void larm_sleep(uint64_t duration)
{
    const struct timespec span = larm_timespec(duration);

    if (duration > 0 && nanosleep(&span, NULL) != 0 && errno != EINTR)
        larm_fatal_errno("nanosleep");
}
