/* The launcher: who we are, and a way to talk before our own paths exist. */
#ifndef LARM_BOOT_BOOT_H
#define LARM_BOOT_BOOT_H

#include "base/util.h"

/*
 * Joins the job: through MPI if the program has started it, else through PMIx, else alone. comm
 * points to the MPI_Comm to use, or is NULL for all ranks. A launcher that is present but cannot be
 * reached is fatal. May be called again after larm_boot_stop.
 */
void larm_boot_start(const void *comm);
void larm_boot_stop(void);

/* "MPI", "PMIx" or "none". */
const char *larm_boot_name(void);

/* Outside start and stop these answer for all ranks, without communicating. */
int larm_boot_rank(void);
int larm_boot_size(void);

/*
 * Gathers bytes from every rank into all, in rank order; with no bytes it is a barrier. It waits
 * as larm_boot_await does.
 */
void larm_boot_exchange(const void *mine, void *all, size_t bytes);

/*
 * Lets MPI advance, if it runs and its thread level allows the calling thread to enter it.
 * Returns how long the caller may sleep before calling again, or LARM_NEVER.
 */
uint64_t larm_boot_progress(bool in_collective);

/* Asks the launcher to end the job, if the calling thread may. Usable at any time; may return. */
void larm_boot_abort(int status);

/* Marks the calling thread as the library's own, which never enters MPI. */
void larm_boot_mark_background_thread(void);

#endif
