#include "boot/await.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"

/* A nap is a fraction of the wait so far, which keeps short waits quick and long ones cheap. */
#define NAP_DIVISOR 32
#define LONGEST_NAP (2 * LARM_MILLISECOND)
#define WATCH_PERIOD (250 * LARM_MILLISECOND)

/* Used only by the thread that starts or stops the library. */
static void (*current_watch)(void);

void larm_boot_set_watch(void (*watch)(void))
{
    current_watch = watch;
}

void larm_boot_keep_watch(void)
{
    if (current_watch)
        current_watch();
}

void larm_boot_await(const char *call, bool (*attempt)(void *state, uint64_t nap), void *state)
{
    uint64_t next_report = larm_settings.stall_time ? larm_settings.stall_time : LARM_NEVER;
    uint64_t next_watch = WATCH_PERIOD;
    uint64_t last_turn = larm_now();
    uint64_t waited = 0;

    while (!attempt(state, larm_min(waited / NAP_DIVISOR, LONGEST_NAP))) {
        const uint64_t now = larm_now();

        waited += larm_time_awake(now - last_turn);
        last_turn = now;
        if (waited >= next_watch) {
            larm_boot_keep_watch();
            next_watch = waited + WATCH_PERIOD;
        }
        if (waited >= next_report) {
            larm_warn("%s: still waiting for the other ranks after %.3g s; every rank must call "
                      "ARMCI_Init and ARMCI_Finalize",
                      call, (double)waited / (double)LARM_SECOND);
            next_report = 2 * waited;
        }
    }
}
