/* Rows for counters, mutexes and collectives. */
#include <stdatomic.h>
#include <stdlib.h>

#include "bench.h"

enum { MAX_LATENCIES = 1 << 20, STREAMED_FETCH_ADDS = 256 };

/* A long on the target, at first 0. */
struct counter {
    struct window window;
    long *remote;
    long last_seen; /* by the caller's latest fetch-and-add */
};

static struct counter counter_open(void)
{
    struct counter counter = {.window = window_open(1), .last_seen = -1};

    *(long *)counter.window.blocks[bench.rank] = 0;
    counter.remote = counter.window.blocks[bench.target];
    ARMCI_Barrier();
    return counter;
}

static void counter_close(const struct row *row, struct counter *counter, long expected)
{
    ARMCI_Barrier();
    if (bench.rank == bench.target)
        expect(row, 0, (double)*counter->remote, (double)expected);
    window_close(&counter->window);
}

/* For a counter that only the origin has added to. */
static void counter_close_after_origin(const struct row *row, struct counter *counter, long calls)
{
    if (bench.rank == ORIGIN)
        expect(row, 0, (double)counter->last_seen, (double)(calls - 1));
    ARMCI_Barrier();
    armci_msg_bcast(&calls, sizeof(calls), ORIGIN);
    counter_close(row, counter, calls);
}

static void loop_fetch_add(void *state, long calls)
{
    struct counter *counter = state;
    const int target = bench.target;

    for (long i = 0; i < calls; i++)
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &counter->last_seen, counter->remote, 1, target);
}

/* Only a draw that follows the one before it counts as seen. */
static void loop_streamed_fetch_add(void *state, long calls)
{
    struct counter *counter = state;
    long old[STREAMED_FETCH_ADDS];

    for (long left = calls; left > 0; left -= STREAMED_FETCH_ADDS) {
        const long count = left < STREAMED_FETCH_ADDS ? left : STREAMED_FETCH_ADDS;
        const long first = counter->last_seen + 1;

        library_fetch_adds(counter->remote, old, count);
        for (long i = 0; i < count; i++)
            counter->last_seen += old[i] == first + i;
    }
}

static timed_loop *const blocking_draws = loop_fetch_add;
static timed_loop *const streamed_draws = loop_streamed_fetch_add;

static void run_fetch_add(const struct row *row)
{
    struct counter counter = counter_open();
    struct timing timing = time_origin(*(timed_loop *const *)row->detail, &counter);

    counter_close_after_origin(row, &counter, timing.calls);
    report_time(row->name, sizeof(long), 1, &timing);
}

static void run_contended_fetch_add(const struct row *row)
{
    struct counter counter = counter_open();
    struct timing timing = time_every_rank(loop_fetch_add, &counter);

    counter_close(row, &counter, timing.calls * bench.ranks);
    report_time(row->name, sizeof(long), (size_t)bench.ranks, &timing);
}

static void loop_atomic_add(void *state, long calls)
{
    for (long i = 0; i < calls; i++)
        atomic_fetch_add((atomic_long *)state, 1);
}

static void run_atomic_add(const struct row *row)
{
    atomic_long word = 0;
    struct timing timing = time_origin(loop_atomic_add, &word);

    if (bench.rank == ORIGIN)
        expect(row, 0, (double)word, (double)timing.calls);
    report_time(row->name, sizeof(long), 1, &timing);
}

/* The mean over a fixed time. Batches grow until reading the clock costs nothing. */
static struct timing fetch_add_for(struct counter *counter, double seconds)
{
    struct timing timing = {0};
    double start = now(), elapsed = 0;

    for (long batch = 1; elapsed < seconds;) {
        double before = elapsed;

        loop_fetch_add(counter, batch);
        timing.calls += batch;
        elapsed = now() - start;
        if (elapsed - before < 10e-6)
            batch *= 2;
    }
    timing.median = timing.low = timing.high = elapsed / (double)timing.calls;
    return timing;
}

/* A library with no asynchronous progress answers once, when the target stops computing. */
static void run_busy_fetch_add(const struct row *row)
{
    if (bench.target == ORIGIN) {
        report_skip(row->name, "needs a target other than rank 0");
        return;
    }
    struct counter counter = counter_open();
    struct timing timing = {0};
    const double margin = bench.sample_seconds / 2;

    if (bench.rank == ORIGIN)
        loop_fetch_add(&counter, 1); /* connects */
    ARMCI_Barrier();
    if (bench.rank == bench.target) {
        compute_for(margin + row_seconds() + margin);
    } else if (bench.rank == ORIGIN) {
        compute_for(margin); /* until the target has left the barrier */
        timing = fetch_add_for(&counter, row_seconds());
    }
    counter_close_after_origin(row, &counter, timing.calls + 1);
    report_time(row->name, sizeof(long), 1, &timing);
}

/* Returns the number of accumulates made. */
static long flood(const struct window *window, size_t elements, double seconds)
{
    double *buffer = buffer_open(elements), scale = 1, end = now() + seconds;
    long calls = 0;

    for (; now() < end; calls++)
        ARMCI_Acc(ARMCI_ACC_DBL, &scale, buffer, window->blocks[bench.target],
                  (int)(elements * sizeof(double)), bench.target);
    buffer_close(buffer);
    return calls;
}

/* Times single calls, evenly paced so that slow spells get their share. Returns how many. */
static size_t sample_latencies(struct counter *counter, double *latencies, double seconds)
{
    double start = now(), time = start;
    size_t count = 0;

    while (count == 0 || (count < MAX_LATENCIES && time - start < seconds)) {
        double before = time;

        loop_fetch_add(counter, 1);
        latencies[count++] = (now() - before) * 1e9;
        do
            time = now();
        while (time - before < seconds / MAX_LATENCIES);
    }
    return count;
}

static void run_flooded_counter(const struct row *row)
{
    if (bench.ranks < 2) {
        report_skip(row->name, "needs two ranks");
        return;
    }
    const size_t elements = MIB / sizeof(double);
    const double seconds = 4 * row_seconds();
    double *latencies = allocate(bench.rank == ORIGIN ? MAX_LATENCIES : 1, sizeof(double));
    struct window window = window_open(elements);
    struct counter counter = counter_open();
    size_t count = 0;
    long floods = 0;
    char sum[] = "+";

    if (bench.rank == ORIGIN)
        count = sample_latencies(&counter, latencies, seconds);
    else
        floods = flood(&window, elements, seconds);
    counter_close_after_origin(row, &counter, (long)count);
    armci_msg_lgop(&floods, 1, sum);
    for (size_t i = 0; bench.rank == bench.target && i < elements; i++)
        expect(row, i, window.mine[i], window_value(i) + (double)floods * buffer_value(i));
    window_close(&window);
    if (bench.rank == ORIGIN) {
        report_value("flooded-counter.p50", quantile(latencies, count, 0.5), "ns");
        report_value("flooded-counter.p99", quantile(latencies, count, 0.99), "ns");
    }
    free(latencies);
}

static void loop_lock(void *state, long calls)
{
    const int target = bench.target;

    (void)state;
    for (long i = 0; i < calls; i++) {
        ARMCI_Lock(0, target);
        ARMCI_Unlock(0, target);
    }
}

/* An increment that is correct only if the mutex excludes. Not every Unlock fences. */
static void loop_locked_increment(void *state, long calls)
{
    struct counter *counter = state;

    for (long i = 0; i < calls; i++) {
        long value;

        ARMCI_Lock(0, bench.target);
        ARMCI_Get(counter->remote, &value, sizeof(value), bench.target);
        value++;
        ARMCI_Put(&value, counter->remote, sizeof(value), bench.target);
        ARMCI_Fence(bench.target);
        ARMCI_Unlock(0, bench.target);
    }
}

static void create_mutexes(void)
{
    if (ARMCI_Create_mutexes(1) != 0)
        fail("ARMCI_Create_mutexes failed");
}

static void run_lock(const struct row *row)
{
    create_mutexes();
    struct timing timing = time_origin(loop_lock, NULL);
    ARMCI_Destroy_mutexes();
    report_time(row->name, 0, 1, &timing);
}

static void run_contended_lock(const struct row *row)
{
    struct counter counter = counter_open();

    create_mutexes();
    struct timing timing = time_every_rank(loop_locked_increment, &counter);
    ARMCI_Destroy_mutexes();
    counter_close(row, &counter, timing.calls * bench.ranks);
    report_time(row->name, 0, (size_t)bench.ranks, &timing);
}

static void loop_barrier(void *state, long calls)
{
    (void)state;
    for (long i = 0; i < calls; i++)
        ARMCI_Barrier();
}

static void run_barrier(const struct row *row)
{
    struct timing timing = time_every_rank(loop_barrier, NULL);

    report_time(row->name, 0, 1, &timing);
}

/* Adds the square of every error to *state. */
static void loop_allreduce(void *state, long calls)
{
    const double ranks = bench.ranks;
    char sum[] = "+";

    for (long i = 0; i < calls; i++) {
        double value = (double)(i + bench.rank);

        armci_msg_dgop(&value, 1, sum);
        double error = value - ((double)i * ranks + ranks * (ranks - 1) / 2);
        *(double *)state += error * error;
    }
}

static void run_allreduce(const struct row *row)
{
    double errors = 0;
    struct timing timing = time_every_rank(loop_allreduce, &errors);

    expect(row, 0, errors, 0);
    report_time(row->name, sizeof(double), 1, &timing);
}

const struct row sync_rows[] = {
    {"fetch-add", "core", "fetch-and-add", run_fetch_add, &blocking_draws},
    {"stream-fetch-add", "core", "non-blocking fetch-and-add, with a wait after each 256",
     run_fetch_add, &streamed_draws},
    {"floor-atomic", "floors", "an uncontended atomic add", run_atomic_add, NULL},
    {"fetch-add-busy", "core", "fetch-and-add while the target computes (the mean)",
     run_busy_fetch_add, NULL},
    {"lock", "core", "lock, unlock", run_lock, NULL},
    {"barrier", "core", "ARMCI_Barrier", run_barrier, NULL},
    {"allreduce", "core", "sum of one double over all ranks", run_allreduce, NULL},
    {"all-to-one-fetch-add", "patterns", "every rank draws from one counter",
     run_contended_fetch_add, NULL},
    {"all-to-one-lock", "patterns", "every rank increments a value under one mutex",
     run_contended_lock, NULL},
    {"flooded-counter", "patterns", "fetch-and-add while the other ranks accumulate 1 MiB there",
     run_flooded_counter, NULL},
    {0},
};
