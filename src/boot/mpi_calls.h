/* Shared by the files that call MPI. */
#ifndef LARM_BOOT_MPI_CALLS_H
#define LARM_BOOT_MPI_CALLS_H

#include <mpi.h>

#include "boot/boot.h"

/* A probe that finds a message may skip progress, so we look for one that is never sent. */
enum larm_mpi_tag { LARM_MPI_TAG_OF_LEADERS = 1, LARM_MPI_TAG_OF_NOTHING = 32767 };

/* Fatal unless code is MPI_SUCCESS. */
void larm_mpi_check(const char *call, int code);
#define LARM_MPI(function, ...) larm_mpi_check(#function, function(__VA_ARGS__))

/* Waits as larm_boot_await does. Probes on idle_comm meanwhile, unless it is MPI_COMM_NULL. */
void larm_mpi_await(const char *call, MPI_Request *request, MPI_Comm idle_comm);

/* As larm_boot_find_leaders, for a job of size ranks. leader_of is NULL unless the caller leads. */
void larm_mpi_find_leaders(MPI_Comm comm, int size, const struct larm_rank_list *node,
                           int *leader_of);
/* An all-gather that only the listed ranks call, of log2 of their number steps. */
void larm_mpi_gather(MPI_Comm comm, const struct larm_rank_list *list, const void *mine, void *all,
                     size_t bytes);

/* Whether the job runs on a session's communicator, so that there may be no MPI_COMM_WORLD. */
bool larm_mpi_in_session(void);
void larm_mpi_leave_session(void);

/* The number of processes that were started together, for a running MPI. */
int larm_mpi_count_processes(void);
/* As larm_mpi_abort, through MPI_COMM_WORLD if there is one. */
void larm_mpi_abort_world(int status);

/* Takes the threads that can only be MPI's for such, as larm_threads_excuse_all_but does. */
void larm_mpi_excuse_threads(void);

/* Whether MPI runs, and its thread level lets the calling thread enter it now. */
bool larm_mpi_may_enter(bool in_collective);

/* As larm_boot_progress, for a thread that may enter MPI. */
uint64_t larm_mpi_probe_while_busy(MPI_Comm comm);

#endif
