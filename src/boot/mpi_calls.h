/* Shared by the files that call MPI. */
#ifndef LARM_BOOT_MPI_CALLS_H
#define LARM_BOOT_MPI_CALLS_H

#include <mpi.h>
#include <stdbool.h>

/* Fatal unless code is MPI_SUCCESS. */
void larm_mpi_check(const char *call, int code);
#define LARM_MPI(function, ...) larm_mpi_check(#function, function(__VA_ARGS__))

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

/* As larm_boot_progress, for a thread that may enter MPI. No message is ever sent on comm. */
uint64_t larm_mpi_probe_while_busy(MPI_Comm comm);

#endif
