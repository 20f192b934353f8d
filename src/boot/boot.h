/* The launcher: who we are, and a way to talk before our own paths exist. */
#ifndef LARM_BOOT_BOOT_H
#define LARM_BOOT_BOOT_H

#include "base/util.h"

/* Some ranks in ascending order, and the caller's place among them. */
struct larm_rank_list {
    int *ranks;
    int count;
    int place;
};

/*
 * Joins the job: through MPI if the program has started it, else through PMIx, else alone. comm
 * points to the MPI_Comm to use, or is NULL for all ranks. A launcher that is present but cannot be
 * reached is fatal. May be called again after larm_boot_stop.
 */
void larm_boot_start(const void *comm);
/* Call once no rank can be waiting in an exchange of start-up. */
void larm_boot_end_start_up(void);
void larm_boot_stop(void);

/* "MPI", "PMIx" or "none". */
const char *larm_boot_name(void);

/* Outside start and stop these answer for all ranks, without communicating. */
int larm_boot_rank(void);
int larm_boot_size(void);

/* The ranks that the launcher has put on the caller's host. Lasts until stop. */
const struct larm_rank_list *larm_boot_host(void);

/* Every rank of the job calls the next three, which wait as larm_boot_await does. */

/* Gathers bytes from each rank of the caller's host into all, by place. */
void larm_boot_exchange_on_host(const void *mine, void *all, size_t bytes);
/*
 * Once after each start. node lists the caller's node, whose first rank is its leader. A leader
 * gets the leader of each rank of the job, which it must free. The others get NULL.
 */
int *larm_boot_find_leaders(const struct larm_rank_list *node);
/*
 * Gathers bytes from each leader into all, in their order; with no bytes it is their barrier. The
 * others pass NULL, send nothing, and may return at once.
 */
void larm_boot_exchange_among_leaders(const void *mine, void *all, size_t bytes);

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
