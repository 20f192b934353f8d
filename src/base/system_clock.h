/* The clock of a real process. */
#ifndef LARM_BASE_SYSTEM_CLOCK_H
#define LARM_BASE_SYSTEM_CLOCK_H

#include "base/clock.h"

extern LARM_HIDDEN const struct larm_clock larm_system_clock;

/* Tells the processor that this thread is spinning. */
static inline void larm_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

#endif
