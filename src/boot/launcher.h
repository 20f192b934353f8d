/* The three ways of joining a job, between which boot.c chooses. Private to this folder. */
#ifndef LARM_BOOT_LAUNCHER_H
#define LARM_BOOT_LAUNCHER_H

#include "boot/boot.h"

struct larm_place {
    int rank;
    int size;
};

struct larm_launcher {
    const char *name;
    /* comm is as for larm_boot_start. */
    struct larm_place (*join)(const void *comm);
    void (*leave)(void);

    /* The rest are as in boot.h, for a job of more than one rank. The caller frees this list. */
    struct larm_rank_list (*find_host)(void);
    void (*exchange_on_host)(const struct larm_rank_list *host, const void *mine, void *all,
                             size_t bytes);
    /* leader_of is NULL unless the caller leads. */
    void (*find_leaders)(const struct larm_rank_list *node, int *leader_of);
    /* leaders is empty unless the caller is one. The first is optional, and follows the above. */
    void (*prepare)(const struct larm_rank_list *host, const struct larm_rank_list *leaders);
    void (*exchange_among_leaders)(const struct larm_rank_list *leaders, const void *mine,
                                   void *all, size_t bytes);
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
/* For a rank that fails between the exchanges of start-up: lets other hosts find that out. */
void larm_pmix_withdraw(void);

#endif
