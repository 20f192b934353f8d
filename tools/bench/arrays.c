/* Rows over arrays that no cache holds, in which pages and their tables count. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum {
    SIDE = 6,
    MATRIX_WIDTH = 500,
    PATCH_SPAN = (SIDE - 1) * MATRIX_WIDTH + SIDE,
    /* The first pass has a patch for every so many doubles, and so touches nearly every page. */
    FIRST_PASS_SPACING = 1024,
};

static const char no_room[] = "there is no room for it; lower --array-size";

static size_t array_elements(void)
{
    return bench.array_bytes / sizeof(double);
}

/* Collective. False on every rank if there is no room. */
static bool create(void **blocks, bool has_block)
{
    return ARMCI_Malloc(blocks, (armci_size_t)(has_block ? bench.array_bytes : 0)) == 0;
}

/* ---- Creating ---- */

/* Negative if there is no room. */
static double time_creation(const struct row *row, void **blocks, bool has_block, double value)
{
    const size_t elements = has_block ? array_elements() : 0;
    double first = 0;

    ARMCI_Barrier();
    double start = now();
    if (!create(blocks, has_block))
        return -1;
    double *mine = blocks[bench.rank];
    for (size_t i = 0; i < elements; i++)
        mine[i] = value;
    if (has_block)
        mine[0] = -value;
    ARMCI_Barrier();
    if (bench.rank == ORIGIN) {
        ARMCI_Get(blocks[bench.target], &first, sizeof(first), bench.target);
        expect(row, 0, first, -value);
    }
    ARMCI_Barrier();
    ARMCI_Free(mine);
    return largest_of_all_ranks(now() - start);
}

/* The growth is 1 if ranks do not hold each other up, and their number if they take turns. */
static void run_create(const struct row *row)
{
    void **blocks = (void **)allocate((size_t)bench.ranks, sizeof(void *));
    double together[MAX_SAMPLES], alone[MAX_SAMPLES];
    bool has_room = true;

    for (int i = 0; has_room && i < bench.samples; i++) {
        together[i] = time_creation(row, blocks, true, i + 0.25);
        alone[i] = time_creation(row, blocks, bench.rank == bench.target, i + 0.5);
        has_room = together[i] >= 0 && alone[i] >= 0;
    }
    free((void *)blocks);
    if (!has_room) {
        report_skip(row->name, no_room);
        return;
    }
    struct timing all = summarise(together), one = summarise(alone);
    report_time(row->name, bench.array_bytes, (size_t)bench.ranks, &all);
    report_time("create-array.alone", bench.array_bytes, 1, &one);
    report_value("create-array.growth", all.median / one.median, "x");
}

/* ---- Patches all over the target's array ---- */

struct spread {
    double *remote;
    double *buffer;
    uint64_t random;
    double corners; /* the sum of the first and last elements that have been got */
};

static size_t next_patch(uint64_t *random)
{
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((*random >> 32) * (array_elements() - PATCH_SPAN + 1) >> 32);
}

static int buffer_stride[] = {SIDE * sizeof(double)};
static int matrix_stride[] = {MATRIX_WIDTH * sizeof(double)};
static int count[] = {SIDE * sizeof(double), SIDE};

static void loop_get(void *state, long calls)
{
    struct spread s = *(struct spread *)state;
    armci_hdl_t handle;

    for (long i = 0; i < calls; i++) {
        ARMCI_INIT_HANDLE(&handle);
        ARMCI_NbGetS(s.remote + next_patch(&s.random), matrix_stride, s.buffer, buffer_stride,
                     count, 1, bench.target, &handle);
        ARMCI_Wait(&handle);
        s.corners += s.buffer[0] + s.buffer[SIDE * SIDE - 1];
    }
    *(struct spread *)state = s;
}

static void loop_acc(void *state, long calls)
{
    struct spread s = *(struct spread *)state;
    double one = 1;

    for (long i = 0; i < calls; i++)
        ARMCI_AccS(ARMCI_ACC_DBL, &one, s.buffer, buffer_stride, s.remote + next_patch(&s.random),
                   matrix_stride, count, 1, bench.target);
    ARMCI_Fence(bench.target);
    *(struct spread *)state = s;
}

static void check_gets(const struct row *row, const struct spread *spread, long calls)
{
    uint64_t random = 0;
    double corners = 0;

    if (bench.rank != ORIGIN)
        return;
    for (long i = 0; i < calls; i++) {
        size_t at = next_patch(&random);

        corners += window_value(at) + window_value(at + PATCH_SPAN - 1);
    }
    expect(row, 0, spread->corners, corners);
}

/* The target undoes each accumulate; then its whole array must be as it began. */
static void check_accumulates(const struct row *row, const struct spread *spread, long calls)
{
    uint64_t random = 0;

    if (bench.rank != bench.target)
        return;
    for (long i = 0; i < calls; i++) {
        double *patch = spread->remote + next_patch(&random);

        for (size_t j = 0; j < (size_t)SIDE * SIDE; j++)
            patch[j / SIDE * MATRIX_WIDTH + j % SIDE] -= buffer_value(j);
    }
    for (size_t at = 0; at < array_elements(); at++)
        expect(row, at, spread->remote[at], window_value(at));
}

struct spread_method {
    timed_loop *loop;
    void (*check)(const struct row *row, const struct spread *spread, long calls);
};

/* The origin has touched none of the array, so this has only one sample. */
static struct timing time_first_pass(timed_loop *loop, struct spread *spread)
{
    long calls = (long)(array_elements() / FIRST_PASS_SPACING);

    ARMCI_Barrier();
    double start = now();
    if (bench.rank == ORIGIN)
        loop(spread, calls);
    double each = (now() - start) / (double)calls;
    return (struct timing){.median = each, .low = each, .high = each, .calls = calls};
}

static void run_spread(const struct row *row)
{
    const struct spread_method *method = row->detail;
    const size_t patch_bytes = sizeof(double) * SIDE * SIDE;
    void **blocks = (void **)allocate((size_t)bench.ranks, sizeof(void *));
    char name[64];

    if (create(blocks, bench.rank == bench.target)) {
        struct spread spread = {blocks[bench.target], buffer_open((size_t)SIDE * SIDE), 0, 0};

        for (size_t i = 0; bench.rank == bench.target && i < array_elements(); i++)
            spread.remote[i] = window_value(i);
        struct timing first = time_first_pass(method->loop, &spread);
        struct timing later = time_origin(method->loop, &spread);

        method->check(row, &spread, first.calls + later.calls);
        buffer_close(spread.buffer);
        ARMCI_Barrier();
        ARMCI_Free(blocks[bench.rank]);
        snprintf(name, sizeof(name), "%s.first", row->name);
        report_time(name, patch_bytes, 1, &first);
        report_time(row->name, patch_bytes, 1, &later);
    } else {
        report_skip(row->name, no_room);
    }
    free((void *)blocks);
}

const struct row array_rows[] = {
    {"create-array", "arrays", "every rank allocates, fills and frees 1 GiB; then one alone",
     run_create, NULL},
    {"spread-get", "arrays", "get 6x6 doubles from all over 1 GiB, at first touch and later",
     run_spread, &(const struct spread_method){loop_get, check_gets}},
    {"spread-acc", "arrays", "accumulate them likewise, streamed", run_spread,
     &(const struct spread_method){loop_acc, check_accumulates}},
    {0},
};
