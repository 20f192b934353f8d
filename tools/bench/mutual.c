/* Rows in which every rank computes, calls and serves in turn, as the ranks of a real job do. */
#include <stdint.h>

#include "bench.h"

/* Between two calls a rank computes for up to this long, drawn evenly. */
#define LONGEST_PAUSE 100e-6

struct mutual {
    struct window window;
    int partner;
    long counted; /* fetch-and-adds */
    double got;
};

typedef void mutual_call(struct mutual *mutual);

static void get(struct mutual *mutual)
{
    ARMCI_Get((double *)mutual->window.blocks[mutual->partner] + 1, &mutual->got, sizeof(double),
              mutual->partner);
}

static void fetch_add(struct mutual *mutual)
{
    long old;

    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, mutual->window.blocks[mutual->partner], 1,
              mutual->partner);
    mutual->counted += old == mutual->counted;
}

static mutual_call *const getting = get;
static mutual_call *const drawing = fetch_add;

/* Returns the mean time of the calls, whose number it adds to *calls. */
static double sample(mutual_call *call, struct mutual *mutual, uint32_t *dice, long *calls)
{
    double in_calls = 0;
    long made = 0;

    ARMCI_Barrier();
    const double end = now() + bench.sample_seconds;

    for (; made == 0 || now() < end; made++) {
        *dice = *dice * 1664525 + 1013904223;
        compute_for(LONGEST_PAUSE * *dice / UINT32_MAX);
        const double start = now();

        call(mutual);
        in_calls += now() - start;
    }
    *calls += made;
    return in_calls / (double)made;
}

/* Each rank's partner is as far from it as the target is from rank 0, so no two have the same. */
static void run_mutual(const struct row *row)
{
    mutual_call *const call = *(mutual_call *const *)row->detail;
    struct mutual mutual = {.window = window_open(2),
                            .partner = (bench.rank + bench.target) % bench.ranks};
    double seconds[MAX_SAMPLES];
    uint32_t dice = (uint32_t)bench.rank * 2654435769U;
    long calls = 0;

    *(long *)mutual.window.blocks[bench.rank] = 0;
    sample(call, &mutual, &dice, &calls); /* warms up */
    for (int i = 0; i < bench.samples; i++)
        seconds[i] = largest_of_all_ranks(sample(call, &mutual, &dice, &calls));
    if (call == get)
        expect(row, 1, mutual.got, window_value(1));
    else
        expect(row, 0, (double)mutual.counted, (double)calls);
    ARMCI_Barrier();
    window_close(&mutual.window);

    struct timing timing = summarise(seconds);

    report_time(row->name, sizeof(double), 1, &timing);
}

const struct row mutual_rows[] = {
    {"mutual-get", "core", "get 8 B while every rank computes and gets (the mean)", run_mutual,
     &getting},
    {"mutual-fetch-add", "core", "fetch-and-add while every rank computes and draws (the mean)",
     run_mutual, &drawing},
    {0},
};
