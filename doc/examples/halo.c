/*
 * Heat spreads over a torus that is cut into strips of rows. Each step, a rank puts its edge rows
 * into its neighbours' halos, and learns from completion identifiers that its own have arrived.
 * The loop has no fence and no barrier.
 */
#include <armcix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 8
#define COLUMNS 64
#define STEPS 50
#define HEAT (1L << 40)

/* A neighbour can be one step ahead but not two, so even and odd steps each have their own grid. */
struct strip {
    long grid[2][ROWS + 2][COLUMNS]; /* rows 0 and ROWS + 1 are the halos */
};

static void await(int queue, int arrived[2], int parity)
{
    while (arrived[parity] < 2) {
        armcix_completion_t completion;

        ARMCIX_Wait_completion(queue, &completion);
        arrived[completion.id]++;
    }
    arrived[parity] = 0;
}

/* What one cell loses its neighbour gains, so the total never changes. */
static void diffuse(long old[][COLUMNS], long next[][COLUMNS])
{
    for (int i = 1; i <= ROWS; i++) {
        for (int j = 0; j < COLUMNS; j++)
            next[i][j] = old[i][j] - 4 * (old[i][j] / 8) + old[i - 1][j] / 8 + old[i + 1][j] / 8 +
                         old[i][(j + COLUMNS - 1) % COLUMNS] / 8 + old[i][(j + 1) % COLUMNS] / 8;
    }
}

int main(void)
{
    ARMCI_Init();
    const int me = armci_msg_me();
    const int ranks = armci_msg_nproc();
    const int up = (me + ranks - 1) % ranks;
    const int down = (me + 1) % ranks;
    void **table = malloc((size_t)ranks * sizeof *table);
    int sent[2] = {0, 0};
    int received[2] = {0, 0};
    long total = 0;

    if (!table || ARMCI_Malloc(table, sizeof(struct strip)) != 0) {
        ARMCI_Error("out of memory", 1);
        abort();
    }
    struct strip *mine = table[me];
    struct strip *above = table[up];
    struct strip *below = table[down];

    memset(mine, 0, sizeof *mine);
    if (me == 0)
        mine->grid[0][1][0] = HEAT;
    ARMCI_Barrier();

    for (int step = 0; step < STEPS; step++) {
        const int now = step % 2;
        const uint64_t id = (uint64_t)now;
        const size_t row = sizeof mine->grid[now][0];

        ARMCIX_Put_completion(mine->grid[now][1], above->grid[now][ROWS + 1], row, up, id, id);
        ARMCIX_Put_completion(mine->grid[now][ROWS], below->grid[now][0], row, down, id, id);
        await(ARMCIX_QUEUE_TARGET, received, now); /* both halos are here */
        diffuse(mine->grid[now], mine->grid[!now]);
        await(ARMCIX_QUEUE_ORIGIN, sent, now); /* the edge rows may be overwritten */
    }

    for (int i = 1; i <= ROWS; i++) {
        for (int j = 0; j < COLUMNS; j++)
            total += mine->grid[STEPS % 2][i][j];
    }
    armci_msg_lgop(&total, 1, "+");
    if (me == 0)
        printf("halo: heat is %s after %d steps\n", total == HEAT ? "conserved" : "LOST", STEPS);
    ARMCI_Free(mine);
    free(table);
    ARMCI_Finalize();
    return total != HEAT;
}
