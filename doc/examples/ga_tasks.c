/*
 * The way NWChem uses Global Arrays: ranks draw tasks from a shared counter, and each task gets a
 * patch of one matrix and accumulates it into another. Round r adds r times the transpose of A to
 * B.
 *
 *     mpirun -np 4 ga_tasks [ROUNDS]
 *
 * Nothing here names Longarm: it is the ARMCI that Global Arrays is linked with.
 */
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

#include <ga.h>
#include <macdecls.h>

enum {
    PATCH = 20,
    PATCHES_ACROSS = 30,
    ORDER = PATCH * PATCHES_ACROSS,
    TASKS_PER_ROUND = PATCHES_ACROSS * PATCHES_ACROSS,
    DEFAULT_ROUNDS = 100,
    MAX_ROUNDS = 100000 /* keeps every sum exact */
};

static double element_of_a(int row, int column)
{
    return row * ORDER + column;
}

static int create_zeroed(int type, int dimensions, int extent, char *name)
{
    int extents[2] = {extent, extent};
    int array = NGA_Create(type, dimensions, extents, name, NULL);

    if (!array)
        GA_Error("cannot create an array", 1);
    GA_Zero(array);
    return array;
}

static void fill(int a)
{
    double line[ORDER];
    int width = ORDER;

    for (int row = GA_Nodeid(); row < ORDER; row += GA_Nnodes()) {
        int low[2] = {row, 0}, high[2] = {row, ORDER - 1};

        for (int column = 0; column < ORDER; column++)
            line[column] = element_of_a(row, column);
        NGA_Put(a, low, high, line, &width);
    }
    GA_Sync();
}

static void do_task(int a, int b, long task)
{
    long round = task / TASKS_PER_ROUND + 1;
    int row = (int)(task % TASKS_PER_ROUND) / PATCHES_ACROSS * PATCH;
    int column = (int)(task % PATCHES_ACROSS) * PATCH;
    int a_low[2] = {row, column}, a_high[2] = {row + PATCH - 1, column + PATCH - 1};
    int b_low[2] = {column, row}, b_high[2] = {a_high[1], a_high[0]};
    double patch[PATCH][PATCH], transposed[PATCH][PATCH], weight = (double)round;
    int width = PATCH;

    NGA_Get(a, a_low, a_high, patch, &width);
    for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++)
            transposed[j][i] = patch[i][j];
    NGA_Acc(b, b_low, b_high, transposed, &width, &weight);
}

/* A task that was lost, done twice or added in the wrong place leaves a wrong element. */
static long count_wrong(int b, long rounds)
{
    double line[ORDER], weights = (double)rounds * (double)(rounds + 1) / 2;
    int width = ORDER;
    long wrong = 0;

    for (int row = GA_Nodeid(); row < ORDER; row += GA_Nnodes()) {
        int low[2] = {row, 0}, high[2] = {row, ORDER - 1};

        NGA_Get(b, low, high, line, &width);
        for (int column = 0; column < ORDER; column++)
            wrong += line[column] != weights * element_of_a(column, row);
    }
    GA_Lgop(&wrong, 1, "+");
    return wrong;
}

static int run(long rounds)
{
    int a = create_zeroed(C_DBL, 2, ORDER, "A"), b = create_zeroed(C_DBL, 2, ORDER, "B");
    int counter = create_zeroed(C_LONG, 1, 1, "counter"), first = 0;
    long tasks = rounds * TASKS_PER_ROUND;

    fill(a);
    double start = MPI_Wtime();
    for (long task; (task = NGA_Read_inc(counter, &first, 1)) < tasks;)
        do_task(a, b, task);
    GA_Sync();
    double seconds = MPI_Wtime() - start;

    long wrong = count_wrong(b, rounds);
    if (GA_Nodeid() == 0) {
        printf("%ld tasks on %d ranks in %.4f s: %.0f tasks per second\n", tasks, GA_Nnodes(),
               seconds, (double)tasks / seconds);
        if (wrong)
            printf("%ld elements are WRONG\n", wrong);
        else
            puts("the result is correct");
    }
    GA_Destroy(counter);
    GA_Destroy(b);
    GA_Destroy(a);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    char *end = "";
    long rounds = argc > 1 ? strtol(argv[1], &end, 10) : DEFAULT_ROUNDS;

    if (argc > 2 || *end || rounds < 1 || rounds > MAX_ROUNDS) {
        fprintf(stderr, "usage: ga_tasks [ROUNDS], from 1 to %d\n", MAX_ROUNDS);
        return 2;
    }
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS)
        return EXIT_FAILURE;
    GA_Initialize();
    if (!MA_init(C_DBL, 100000, 100000))
        GA_Error("MA_init failed", 1);
    int status = run(rounds);
    GA_Terminate();
    return MPI_Finalize() == MPI_SUCCESS ? status : EXIT_FAILURE;
}
