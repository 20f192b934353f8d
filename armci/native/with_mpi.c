/* The starts on a communicator, which only a build with MPI has. */
#include "api.h"

int PARMCI_Init_thread_comm(int level, MPI_Comm comm)
{
    larm_check_thread_level("ARMCI_Init_thread_comm", level);
    larm_core_init("ARMCI_Init_thread_comm", &larm_abi, &comm, level == LARM_THREAD_MULTIPLE);
    larm_core_tell_thread_level(level);
    return 0;
}
LARM_PROFILED(ARMCI_Init_thread_comm);

int PARMCI_Init_mpi_comm(MPI_Comm comm)
{
    larm_core_init("ARMCI_Init_mpi_comm", &larm_abi, &comm, false);
    larm_core_excuse_next_init();
    return 1;
}
LARM_PROFILED(ARMCI_Init_mpi_comm);

void armci_msg_init_comm(MPI_Comm comm)
{
    static MPI_Comm kept;

    kept = comm;
    larm_core_start_mpi_on(__func__, &kept);
}
