/* Makes the traffic that profile_check.py expects. It ignores its arguments. */
#include <armci.h>
#include <stdlib.h>

#define MOST_RANKS 8
#define BLOCK 4096

int main(void)
{
    static double buffer[BLOCK / sizeof(double)];
    void *table[MOST_RANKS];
    int stride[] = {64};
    int count[] = {16, 4};
    double one = 1;

    ARMCI_Init();
    ARMCI_Init(); /* only the last Finalize reports */
    const int me = armci_msg_me();
    const int next = (me + 1) % armci_msg_nproc();

    if (armci_msg_nproc() > MOST_RANKS || ARMCI_Malloc(table, 2 * BLOCK) != 0)
        return EXIT_FAILURE;
    for (int i = 0; i <= me; i++)
        ARMCI_Put(buffer, table[next], BLOCK, next);
    ARMCI_Finalize();
    ARMCI_Barrier();
    ARMCI_Get(table[0], buffer, 8, 0);
    ARMCI_AccS(ARMCI_ACC_DBL, &one, buffer, stride, (char *)table[me] + BLOCK, stride, count, 1,
               me);
    ARMCI_Free(table[me]);
    return ARMCI_Finalize();
}
