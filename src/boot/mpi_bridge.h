/*
 * What the API needs of MPI. A build without MPI has the same functions, which then find MPI not
 * running. Each comm argument points to an MPI_Comm (an int in such a build).
 */
#ifndef LARM_BOOT_MPI_BRIDGE_H
#define LARM_BOOT_MPI_BRIDGE_H

#include <stdbool.h>
#include <stdint.h>

/* Started, and not yet ended. */
bool larm_mpi_running(void);
/* Before a start with comm. If only an MPI session can have made it, MPI counts as running. */
void larm_mpi_adopt_session(const void *comm);
/* The thread level that the program says its session has. Does nothing outside one. */
void larm_mpi_tell_session_level(int level);
/* Each does nothing if MPI is already in that state. */
void larm_mpi_init(int *argc, char ***argv);
void larm_mpi_finalize(void);
/* Has MPI_Finalize call callback first, while MPI still works. NULL cancels that. */
void larm_mpi_at_finalize(void (*callback)(void));

void larm_mpi_comm_null(void *comm);
bool larm_mpi_comm_is_null(const void *comm);
/* The rank and size of a communicator that the program supplied. */
void larm_mpi_comm_place(const void *comm, int *rank, int *size);
/*
 * A new communicator for the program's use, of the given ranks of the job in that order, and
 * collective over them alone. MPI_COMM_NULL unless the job was joined through MPI. Calls with
 * different contexts may run at once, but only one of them may be for a child of the world.
 */
void larm_mpi_comm_create(const int *ranks, int count, bool is_child_of_world, uint64_t context,
                          void *comm);
/* Frees one of those, unless it is null, and leaves it null. */
void larm_mpi_comm_free(void *comm);

#endif
