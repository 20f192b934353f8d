/* Timing: a loop is warmed up, sized to fill a sample, then sampled. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

/* Keeps the sums that accumulates build exact, and counters within their type. */
#define MAX_CALLS_PER_SAMPLE 1e9

typedef double sampler(timed_loop *loop, void *state, long calls);

static double seconds_on(clockid_t clock)
{
    struct timespec time;

    if (clock_gettime(clock, &time) != 0)
        fail("clock_gettime: %s", strerror(errno));
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double thread_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

double process_seconds(void)
{
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

double row_seconds(void)
{
    return bench.samples * bench.sample_seconds;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction)
{
    size_t index = (size_t)(fraction * (double)count);

    qsort(values, count, sizeof(*values), compare_doubles);
    return values[index < count ? index : count - 1];
}

double largest_of_all_ranks(double value)
{
    char max[] = "max";

    armci_msg_dgop(&value, 1, max);
    return value;
}

void compute(void *state, long steps)
{
    volatile double x = 1;

    (void)state;
    for (long i = 0; i < steps; i++)
        x = x * 0.5 + 1;
}

void compute_for(double seconds)
{
    double end = now() + seconds;

    while (now() < end)
        compute(NULL, 1000);
}

static double sample_alone(timed_loop *loop, void *state, long calls)
{
    double start = now();

    loop(state, calls);
    return now() - start;
}

static double sample_together(timed_loop *loop, void *state, long calls)
{
    ARMCI_Barrier();
    return largest_of_all_ranks(sample_alone(loop, state, calls));
}

/* Returns the number of calls that fill a sample, and counts those it made in *made. */
static long calibrate(sampler *sample, timed_loop *loop, void *state, long *made)
{
    long calls = 1;
    int long_enough = 0;
    double seconds = 0;

    /* Twice running, since one delay (a connection, a page fault) would leave samples too short. */
    while (long_enough < 2 && (double)calls < MAX_CALLS_PER_SAMPLE) {
        if (long_enough == 0 && *made > 0)
            calls *= 4;
        seconds = sample(loop, state, calls);
        *made += calls;
        long_enough = seconds >= bench.sample_seconds / 8 ? long_enough + 1 : 0;
    }
    double fitting = (double)calls * bench.sample_seconds / seconds;
    return (long)(fitting < MAX_CALLS_PER_SAMPLE ? fitting : MAX_CALLS_PER_SAMPLE) + 1;
}

static double counter_value(void)
{
    double value = 0;

    if (bench.counter && !library_counter(bench.counter, &value))
        fail("cannot read the counter %s", bench.counter);
    return value;
}

struct timing summarise(double *seconds)
{
    size_t samples = (size_t)bench.samples;

    return (struct timing){.median = quantile(seconds, samples, 0.5),
                           .low = quantile(seconds, samples, 0),
                           .high = quantile(seconds, samples, 1)};
}

static struct timing take_samples(sampler *sample, timed_loop *loop, void *state)
{
    double seconds[MAX_SAMPLES];
    long made = 0;
    long calls = calibrate(sample, loop, state, &made);
    double count_before = counter_value();

    for (int i = 0; i < bench.samples; i++)
        seconds[i] = sample(loop, state, calls) / (double)calls;
    struct timing timing = summarise(seconds);
    timing.counted = (counter_value() - count_before) / (double)(calls * bench.samples);
    timing.calls = made + calls * bench.samples;
    return timing;
}

struct timing time_caller(timed_loop *loop, void *state)
{
    return take_samples(sample_alone, loop, state);
}

struct timing time_origin(timed_loop *loop, void *state)
{
    struct timing timing = {0};

    ARMCI_Barrier();
    if (bench.rank == ORIGIN)
        timing = time_caller(loop, state);
    ARMCI_Barrier();
    armci_msg_bcast(&timing, sizeof(timing), ORIGIN);
    return timing;
}

struct timing time_every_rank(timed_loop *loop, void *state)
{
    struct timing timing = take_samples(sample_together, loop, state);

    ARMCI_Barrier();
    return timing;
}
