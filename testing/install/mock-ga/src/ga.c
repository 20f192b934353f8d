#include "ga.h"

#include "armci.h"
#include "message.h"

long mock_ga_count_ranks(void)
{
    void *block[armci_msg_nproc()];
    int me = armci_msg_me();
    long one = 1, count;

    if (ARMCI_Malloc(block, sizeof count) != 0)
        return -1;
    *(long *)block[me] = 0;
    ARMCI_Barrier();
    ARMCI_Acc(ARMCI_ACC_LNG, &one, &one, block[0], sizeof one, 0);
    ARMCI_Barrier();
    ARMCI_Get(block[0], &count, sizeof count, 0);
    ARMCI_Barrier();
    ARMCI_Free(block[me]);
    return count;
}
