/* The three ways of joining a job, between which boot.c chooses. Private to this folder. */
#ifndef LARM_BOOT_LAUNCHER_H
#define LARM_BOOT_LAUNCHER_H

#include "base/util.h"

struct larm_place {
    int rank;
    int size;
};

struct larm_launcher {
    const char *name;
    /* comm is as for larm_boot_start. */
    struct larm_place (*join)(const void *comm);
    void (*leave)(void);
    /* As larm_boot_exchange, in a job of more than one rank. */
    void (*exchange)(const void *mine, void *all, size_t bytes);
};

/* MPI's launcher, or NULL unless MPI is running. */
const struct larm_launcher *larm_mpi_launcher(void);
/* The caller's place in MPI_COMM_WORLD, even after MPI has ended. False if it was never seen. */
bool larm_mpi_world(struct larm_place *place);
/* These enter MPI only if it is running and its thread level allows the calling thread to. */
uint64_t larm_mpi_progress(bool in_collective);
void larm_mpi_abort(int status);
/* From now on they never let the calling thread. */
void larm_mpi_keep_thread_out(void);

/* PMIx's launcher, or NULL unless the environment names a PMIx server. */
const struct larm_launcher *larm_pmix_launcher(void);
/* The caller's place in the job. Connects to the server, if that has not been done. */
struct larm_place larm_pmix_world(void);
/* Does nothing unless connected. */
void larm_pmix_abort(int status);

#endif
