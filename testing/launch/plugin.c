/* A plug-in that holds a copy of the library, as one linked with libarmci.a does. */
#include "launch/plugin.h"

#include <armci.h>
#include <message.h>

static void start(const void *comm)
{
#if LONGARM_HAVE_MPI
    if (comm) {
        ARMCI_Init_mpi_comm(*(const MPI_Comm *)comm);
        return;
    }
#endif
    (void)comm;
    ARMCI_Init();
}

/* Makes a group of its own too, which takes other calls of MPI than the world does. */
static int count_ranks(void)
{
    ARMCI_Group alone;
    int rank = armci_msg_me();
    int count = 1;

    for (int member = 0; member < armci_msg_nproc(); member++) {
        ARMCI_Group_create(1, &member, &alone);
        if (member == rank)
            ARMCI_Group_free(&alone);
    }
    armci_msg_igop(&count, 1, "+");
    return count;
}

__attribute__((visibility("default")))
const struct plugin plugin = {start, count_ranks, ARMCI_Finalize};
