/* Waiting on the launcher or on MPI, neither of which offers a descriptor to sleep on. */
#ifndef LARM_BOOT_AWAIT_H
#define LARM_BOOT_AWAIT_H

#include "base/util.h"

/*
 * Calls attempt until it returns true. One that fails must first have given up the processor for
 * nap nanoseconds. Reports a stall in call, and is fatal after patience, which may be LARM_NEVER.
 */
void larm_boot_await(const char *call, bool (*attempt)(void *state, uint64_t nap), void *state,
                     uint64_t patience);

#endif
