/* Transposes a matrix that is spread over the ranks by rows, with non-blocking strided gets. */
#include <armci.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 32 /* rows on each rank */

/* Starts to fetch the block of owner's rows that lies in the caller's columns. */
static void fetch(double *rows, int n, int owner, double block[][BLOCK], armci_hdl_t *handle)
{
    int count[] = {BLOCK * sizeof(double), BLOCK}; /* bytes in a row, then rows */
    int matrix_stride[] = {n * (int)sizeof(double)};
    int block_stride[] = {sizeof block[0]};

    ARMCI_INIT_HANDLE(handle);
    ARMCI_NbGetS(&rows[armci_msg_me() * BLOCK], matrix_stride, block, block_stride, count, 1, owner,
                 handle);
}

int main(void)
{
    ARMCI_Init();
    const int me = armci_msg_me();
    const int ranks = armci_msg_nproc();
    const int n = ranks * BLOCK;
    const size_t bytes = (size_t)n * BLOCK * sizeof(double);
    void **table = malloc((size_t)ranks * sizeof *table);
    double *result = calloc(1, bytes);
    double blocks[2][BLOCK][BLOCK];
    armci_hdl_t handles[2];
    int wrong = 0;

    if (!table || !result || ARMCI_Malloc(table, (armci_size_t)bytes) != 0) {
        ARMCI_Error("out of memory", 1);
        abort();
    }
    double *mine = table[me];

    for (int i = 0; i < BLOCK; i++) {
        for (int j = 0; j < n; j++)
            mine[i * n + j] = (double)(me * BLOCK + i) * n + j;
    }
    ARMCI_Barrier();

    /* Each rank starts with itself, so that no owner is asked by all at once. */
    fetch(mine, n, me, blocks[0], &handles[0]);
    for (int k = 0; k < ranks; k++) {
        const int owner = (me + k) % ranks;
        const int next = (owner + 1) % ranks;
        const int now = k % 2;

        if (next != me) /* the next block travels while this one is turned */
            fetch(table[next], n, next, blocks[!now], &handles[!now]);
        ARMCI_Wait(&handles[now]);
        for (int i = 0; i < BLOCK; i++) {
            for (int j = 0; j < BLOCK; j++)
                result[i * n + owner * BLOCK + j] = blocks[now][j][i];
        }
    }

    for (int i = 0; i < BLOCK; i++) {
        for (int j = 0; j < n; j++)
            wrong += result[i * n + j] != (double)j * n + me * BLOCK + i;
    }
    armci_msg_igop(&wrong, 1, "+");
    if (me == 0)
        printf("transpose: %d by %d, %d wrong\n", n, n, wrong);
    ARMCI_Free(mine);
    free(result);
    free(table);
    ARMCI_Finalize();
    return wrong != 0;
}
