/* Rows for what the library costs apart from transfers: allocation, idling, its start and end. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

enum { FEW_LIVE = 10, MANY_LIVE = 10000 };

static double init_seconds, init_kibibytes;
static bool report_start_and_end;

static void loop_malloc(void *state, long calls)
{
    void **blocks = (void **)state;

    for (long i = 0; i < calls; i++) {
        allocate_collectively(blocks, MIB);
        ARMCI_Free(blocks[bench.rank]);
    }
}

static struct timing time_malloc(void)
{
    void **blocks = (void **)allocate((size_t)bench.ranks, sizeof(void *));
    struct timing timing = time_every_rank(loop_malloc, (void *)blocks);

    free((void *)blocks);
    return timing;
}

static void run_malloc(const struct row *row)
{
    struct timing timing = time_malloc();

    report_time(row->name, 0, 1, &timing);
}

/* Gets visit a few allocations in turn: too many to remember the last, too few to miss caches. */
struct visits {
    double *remote[FEW_LIVE];
    double got[FEW_LIVE];
    size_t next;
};

static void loop_visit(void *state, long calls)
{
    struct visits *visits = state;
    size_t next = visits->next;

    for (long i = 0; i < calls; i++) {
        ARMCI_Get(visits->remote[next], &visits->got[next], sizeof(double), bench.target);
        next = next + 1 < FEW_LIVE ? next + 1 : 0;
    }
    visits->next = next;
}

struct live_costs {
    struct timing get;
    struct timing malloc;
};

static struct live_costs time_with_live(const struct row *row, size_t live)
{
    void **blocks = (void **)allocate((size_t)bench.ranks, sizeof(void *));
    void **mine = (void **)allocate(live, sizeof(void *));
    const size_t spacing = live / FEW_LIVE;
    struct visits visits = {0};

    for (size_t i = 0; i < live; i++) {
        allocate_collectively(blocks, 64);
        mine[i] = blocks[bench.rank];
        *(double *)mine[i] = (double)(i + 1);
        visits.remote[i / spacing] = blocks[bench.target];
    }
    struct live_costs costs = {.get = time_origin(loop_visit, &visits)};
    for (size_t i = 0; bench.rank == ORIGIN && i < FEW_LIVE && (long)i < costs.get.calls; i++)
        expect(row, i, visits.got[i], (double)((i + 1) * spacing));
    costs.malloc = time_malloc();
    for (size_t i = live; i-- > 0;)
        ARMCI_Free(mine[i]);
    free((void *)mine);
    free((void *)blocks);
    return costs;
}

static void run_live_allocations(const struct row *row)
{
    struct live_costs few = time_with_live(row, FEW_LIVE);
    struct live_costs many = time_with_live(row, MANY_LIVE);

    report_time("live.get-among-10", sizeof(double), 1, &few.get);
    report_time("live.get-among-10000", sizeof(double), 1, &many.get);
    report_value("live.get-growth", many.get.median / few.get.median, "x");
    report_value("live.malloc-growth", many.malloc.median / few.malloc.median, "x");
}

static void sleep_for(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};

    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0)
        if (errno != EINTR)
            fail("nanosleep: %s", strerror(errno));
}

/* Every thread of the process counts, MPI's too; a separate progress process does not. */
static void run_idle(const struct row *row)
{
    ARMCI_Barrier();
    sleep_for(row_seconds()); /* spinning after the barrier is not idling */
    double start = now(), used = process_seconds();
    sleep_for(16 * row_seconds());
    double share = (process_seconds() - used) / (now() - start);
    sleep_for(row_seconds()); /* nor is serving a rank that finished first */
    report_value(row->name, 100 * largest_of_all_ranks(share), "%");
}

/* Resident memory that is neither shared nor a file's; negative if the system does not say. */
static double private_kibibytes(void)
{
    static const char key[] = "RssAnon:";
    FILE *status = fopen("/proc/self/status", "re");
    double kibibytes = -1;
    char line[256];

    if (!status)
        return -1;
    while (fgets(line, sizeof(line), status))
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtod(line + strlen(key), NULL);
    fclose(status);
    return kibibytes;
}

void start_measured(int *argc, char ***argv)
{
    double memory_before = private_kibibytes(), start = now();

    ARMCI_Init_args(argc, argv);
    init_seconds = now() - start;
    bench.rank = armci_msg_me();
    bench.ranks = armci_msg_nproc();
    ARMCI_Barrier();
    init_kibibytes = memory_before < 0 ? -1 : private_kibibytes() - memory_before;
}

void finish_measured(void)
{
    ARMCI_Barrier();
    double start = now();
    ARMCI_Finalize();
    if (report_start_and_end)
        report_value("init-finalize", (init_seconds + now() - start) * 1e3, "ms");
}

static void run_private_memory(const struct row *row)
{
    double kibibytes = largest_of_all_ranks(init_kibibytes);

    if (kibibytes < 0)
        report_skip(row->name, "/proc/self/status does not give it");
    else
        report_value(row->name, kibibytes, "KiB");
}

/* Not every ARMCI can start twice, so this row times the job's own start and end. */
static void run_init_finalize(const struct row *row)
{
    (void)row;
    init_seconds = largest_of_all_ranks(init_seconds);
    report_start_and_end = true;
}

const struct row cost_rows[] = {
    {"malloc", "core", "ARMCI_Malloc and ARMCI_Free of 1 MiB", run_malloc, NULL},
    {"live", "costs", "a get and a Malloc among 10 and 10,000 live allocations",
     run_live_allocations, NULL},
    {"idle", "costs", "share of a core that a sleeping rank's threads take", run_idle, NULL},
    {"private-memory", "costs", "private memory that ARMCI_Init adds to a rank", run_private_memory,
     NULL},
    {"init-finalize", "costs", "time in ARMCI_Init and ARMCI_Finalize", run_init_finalize, NULL},
    {0},
};
