/* Takes the place of longarm.c when armci-bench is linked to another ARMCI, which needs MPI. */
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

#include "bench.h"

void launcher_join(int *argc, char ***argv)
{
    if (MPI_Init(argc, argv) != MPI_SUCCESS) {
        fputs("armci-bench: MPI_Init failed\n", stderr);
        exit(EXIT_FAILURE);
    }
}

void launcher_leave(void)
{
    if (MPI_Finalize() != MPI_SUCCESS) {
        fputs("armci-bench: MPI_Finalize failed\n", stderr);
        exit(EXIT_FAILURE);
    }
}

void library_describe(char *text, size_t capacity)
{
    snprintf(text, capacity, "another ARMCI");
}

bool library_counter(const char *name, double *value)
{
    (void)name;
    *value = 0;
    return false;
}

void library_fetch_adds(long *remote, long *old, long count)
{
    for (long i = 0; i < count; i++)
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old[i], remote, 1, bench.target);
}
