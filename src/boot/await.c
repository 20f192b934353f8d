#include "boot/await.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"

/* A nap is a fraction of the wait so far, which keeps short waits quick and long ones cheap. */
#define NAP_DIVISOR 32
#define LONGEST_NAP (2 * LARM_MILLISECOND)

static double seconds(uint64_t duration)
{
    return (double)duration / (double)LARM_SECOND;
}

void larm_boot_await(const char *call, bool (*attempt)(void *state, uint64_t nap), void *state,
                     uint64_t patience)
{
    const uint64_t start = larm_now();
    uint64_t next_report = larm_settings.stall_time ? larm_settings.stall_time : LARM_NEVER;
    uint64_t waited = 0;

    while (!attempt(state, larm_min(waited / NAP_DIVISOR, LONGEST_NAP))) {
        /* Timed before the attempt, so that being suspended is not held against the others. */
        if (waited >= patience)
            larm_fatal(call,
                       "the other ranks did not all answer within %.3g s; look for one that has "
                       "stopped, or raise ARMCI_TIMEOUT",
                       seconds(patience));
        if (waited >= next_report) {
            larm_warn("%s: still waiting for the other ranks after %.3g s; every rank must call "
                      "ARMCI_Init and ARMCI_Finalize",
                      call, seconds(waited));
            next_report = 2 * waited;
        }
        waited = larm_now() - start;
    }
}
