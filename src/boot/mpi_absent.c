/* A build without MPI, in which MPI is never running. */
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "boot/environment.h"
#include "boot/launcher.h"
#include "boot/mpi_bridge.h"

/* Null unless the program brings an MPI of its own. */
extern int MPI_Initialized(int *started) __attribute__((weak));

const struct larm_launcher *larm_mpi_launcher(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int started = 0;

    /* Relaxed: the flag guards nothing but itself. */
    if (MPI_Initialized && MPI_Initialized(&started) == 0 && started &&
        larm_launch_trace().rank == 0 &&
        !atomic_flag_test_and_set_explicit(&warned, memory_order_relaxed))
        larm_warn("the program has started MPI, but Longarm was built without it: groups have no "
                  "communicator, so Global Arrays cannot work; configure Longarm --with-mpi");
    return NULL;
}

bool larm_mpi_running(void)
{
    return false;
}

bool larm_mpi_world(struct larm_place *place)
{
    (void)place;
    return false;
}

void larm_mpi_adopt_session(const void *comm)
{
    (void)comm;
}

void larm_mpi_tell_session_level(int level)
{
    (void)level;
}

void larm_mpi_init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
}

void larm_mpi_finalize(void)
{
}

void larm_mpi_at_finalize(void (*callback)(void))
{
    (void)callback;
}

uint64_t larm_mpi_progress(bool in_collective)
{
    (void)in_collective;
    return LARM_NEVER;
}

void larm_mpi_abort(int status)
{
    (void)status;
}

void larm_mpi_keep_thread_out(void)
{
}

void larm_mpi_comm_null(void *comm)
{
    *(int *)comm = 0;
}

bool larm_mpi_comm_is_null(const void *comm)
{
    return *(const int *)comm == 0;
}

void larm_mpi_comm_place(const void *comm, int *rank, int *size)
{
    (void)comm, (void)rank, (void)size;
    larm_fatal("MPI_Comm_rank", "Longarm was built without MPI; configure it --with-mpi");
}

void larm_mpi_comm_create(const int *ranks, int count, bool is_child_of_world, uint64_t context,
                          void *comm)
{
    (void)ranks, (void)count, (void)is_child_of_world, (void)context;
    larm_mpi_comm_null(comm);
}

void larm_mpi_comm_free(void *comm)
{
    larm_mpi_comm_null(comm);
}
