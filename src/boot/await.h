/* Waiting on the launcher or on MPI, neither of which offers a descriptor to sleep on. */
#ifndef LARM_BOOT_AWAIT_H
#define LARM_BOOT_AWAIT_H

#include "base/util.h"

/*
 * Calls attempt until it returns true. One that fails must first have given up the processor for
 * nap nanoseconds. Reports a stall in call. There is no time limit, since a rank that does not
 * answer may only be stopped: it is for the watch to find one that has ended.
 */
void larm_boot_await(const char *call, bool (*attempt)(void *state, uint64_t nap), void *state);

/* Sets what such waits call from time to time, and which ends the job if a rank is lost. */
void larm_boot_set_watch(void (*watch)(void));
/* Calls it now, unless it is NULL. */
void larm_boot_keep_watch(void);

#endif
