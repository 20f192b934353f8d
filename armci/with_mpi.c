/* A group's communicator, which only a build with MPI has. */
#include "api.h"

MPI_Comm armci_group_comm(const ARMCI_Group *group)
{
    MPI_Comm comm;

    memcpy(&comm, &larm_group_of(__func__, "group", group)->comm, sizeof(MPI_Comm));
    return comm;
}
