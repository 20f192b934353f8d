/* The calls that take or give a communicator, which only a build with MPI has. */
#include "boot/mpi_bridge.h"
#include "group.h"
#include "lifecycle.h"

static void check_comm(const char *call, MPI_Comm comm)
{
    if (!larm_mpi_running())
        larm_fatal(call, "comm cannot be used, since MPI is not running; call MPI_Init first");
    if (comm == MPI_COMM_NULL)
        larm_fatal(call, "comm is MPI_COMM_NULL; only members of a communicator may call");
}

static void initialize_on(const char *call, MPI_Comm comm)
{
    int rank;
    int size;

    check_comm(call, comm);
    larm_mpi_comm_place(&comm, &rank, &size);
    if (larm_topology.size > 0 && (rank != larm_topology.rank || size != larm_topology.size))
        larm_fatal(call,
                   "comm makes this rank %d of %d, but the library is running with it as %d of %d; "
                   "call ARMCI_Finalize first",
                   rank, size, larm_topology.rank, larm_topology.size);
    larm_initialize(&comm);
}

int PARMCI_Init_thread_comm(int level, MPI_Comm comm)
{
    larm_check_thread_level("ARMCI_Init_thread_comm", level);
    initialize_on("ARMCI_Init_thread_comm", comm);
    return 0;
}
LARM_PROFILED(ARMCI_Init_thread_comm);

int PARMCI_Init_mpi_comm(MPI_Comm comm)
{
    initialize_on("ARMCI_Init_mpi_comm", comm);
    larm_excuse_next_init();
    return 1;
}
LARM_PROFILED(ARMCI_Init_mpi_comm);

void armci_msg_init_comm(MPI_Comm comm)
{
    larm_mpi_init(NULL, NULL);
    check_comm(__func__, comm);
    larm_set_default_comm(&comm);
}

MPI_Comm armci_group_comm(ARMCI_Group *group)
{
    return larm_group_of(__func__, "group", group)->comm;
}
