#include "armci.h"
#include "ga.h"

int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS || ARMCI_Init() != 0)
        return 1;
    int wrong = mock_ga_count_ranks() != armci_msg_nproc();
    return ARMCI_Finalize() != 0 || MPI_Finalize() != MPI_SUCCESS || wrong;
}
