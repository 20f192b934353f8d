#include <ga/armci.h>
#include <ga/ga.h>

#ifndef LONGARM_VERSION
#error "ga/armci.h is not Longarm's"
#endif

int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS || ARMCI_Init() != 0)
        return 1;
    bool wrong = mock_ga_count_ranks() != armci_msg_nproc();
    ARMCI_AllFence();
    return ARMCI_Finalize() != 0 || MPI_Finalize() != MPI_SUCCESS || wrong;
}
