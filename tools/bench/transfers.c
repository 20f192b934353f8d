/* Rows in which the origin repeats one transfer: fixed shapes, size sweeps and overlap. */
#include <stdio.h>
#include <stdlib.h>

#include "transfer.h"

enum {
    MATRIX_WIDTH = 500,
    MATRIX_ELEMENTS = MATRIX_WIDTH * MATRIX_WIDTH,
    SCATTER_STEP = 7919, /* prime, so no element is hit twice */
    CACHE_LINE_ELEMENTS = 8,
    SWEPT_LINES = 16,
};

/* Some elements past the patch's end, to show that they are left alone. */
static size_t window_elements(const struct patch *patch)
{
    size_t last_start = patch->wrap ? patch->wrap : (patch->lines - 1) * patch->stride;

    return last_start + patch->width + CACHE_LINE_ELEMENTS;
}

static armci_giov_t describe_lines(const struct transfer *t)
{
    armci_giov_t vector = {.src_ptr_array = (void **)allocate(t->patch.lines, sizeof(void *)),
                           .dst_ptr_array = (void **)allocate(t->patch.lines, sizeof(void *)),
                           .bytes = (int)(t->patch.width * sizeof(double)),
                           .ptr_array_len = (int)t->patch.lines};

    for (size_t line = 0; line < t->patch.lines; line++) {
        vector.src_ptr_array[line] = t->buffer + line * t->patch.width;
        vector.dst_ptr_array[line] = t->remote + patch_line_start(&t->patch, line);
    }
    return vector;
}

static struct transfer transfer_open(const struct method *method, struct patch patch)
{
    struct transfer t = {.method = method,
                         .patch = patch,
                         .window = window_open(window_elements(&patch)),
                         .buffer = buffer_open(patch.width * patch.lines),
                         .holder = method->local ? ORIGIN : bench.target};

    t.remote = t.window.blocks[t.holder];
    t.vector = describe_lines(&t);
    return t;
}

static void transfer_close(struct transfer *t)
{
    free((void *)t->vector.src_ptr_array);
    free((void *)t->vector.dst_ptr_array);
    buffer_close(t->buffer);
    window_close(&t->window);
}

static size_t window_index(const struct patch *patch, size_t buffer_index)
{
    return patch_line_start(patch, buffer_index / patch->width) + buffer_index % patch->width;
}

static void check_buffer(const struct row *row, const struct transfer *t)
{
    bool got = t->method->effect == EFFECT_GET;

    for (size_t i = 0; i < t->patch.width * t->patch.lines; i++)
        expect(row, i, t->buffer[i],
               got ? window_value(window_index(&t->patch, i)) : buffer_value(i));
}

/* The holder checks the patch and undoes it; then the whole window must be as it began. */
static void check_window(const struct row *row, const struct transfer *t, long calls)
{
    enum effect effect = t->method->effect;
    size_t written = effect == EFFECT_GET ? 0 : t->patch.width * t->patch.lines;

    for (size_t i = 0; i < written; i++) {
        size_t at = window_index(&t->patch, i);
        double sum = window_value(at) + (double)calls * buffer_value(i);

        expect(row, at, t->window.mine[at], effect == EFFECT_PUT ? buffer_value(i) : sum);
        t->window.mine[at] = window_value(at);
    }
    for (size_t at = 0; at < window_elements(&t->patch); at++)
        expect(row, at, t->window.mine[at], window_value(at));
}

static struct timing time_transfer(const struct row *row, const struct method *method,
                                   struct patch patch, struct interlude *interlude)
{
    struct transfer t = transfer_open(method, patch);

    t.interlude = interlude;
    struct timing timing = time_origin(method->loop, &t);
    if (bench.rank == ORIGIN)
        check_buffer(row, &t);
    if (bench.rank == t.holder)
        check_window(row, &t, timing.calls);
    transfer_close(&t);
    return timing;
}

/* Returns the seconds per byte. */
static double report_transfer(const struct row *row, const struct method *method,
                              struct patch patch)
{
    struct timing timing = time_transfer(row, method, patch, NULL);
    size_t bytes = patch.width * patch.lines * sizeof(double);
    size_t messages = method->call_per_line ? patch.lines : 1;

    report_time(row->name, bytes / messages, messages, &timing);
    return timing.median / (double)bytes;
}

struct fixed {
    const struct method *method;
    struct patch patch;
};

static void run_fixed(const struct row *row)
{
    const struct fixed *fixed = row->detail;

    report_transfer(row, fixed->method, fixed->patch);
}

/* Powers of two; a fine sweep adds the next size up, where a threshold would show. */
static size_t next_width(size_t width)
{
    if (width & (width - 1))
        return 2 * (width - 1);
    return bench.fine && width >= CACHE_LINE_ELEMENTS ? width + 1 : 2 * width;
}

/* Reports each size, then the worst growth in time per byte from one size to the next. */
static void sweep_lines(const struct row *row, size_t lines)
{
    double previous = 0, cliff = 0;
    char name[64];

    for (size_t width = 1; width * lines * sizeof(double) <= bench.max_bytes;
         width = next_width(width)) {
        struct patch patch = {width, lines, width + CACHE_LINE_ELEMENTS, 0};
        double per_byte = report_transfer(row, row->detail, patch);

        if (previous > 0 && per_byte / previous > cliff)
            cliff = per_byte / previous;
        previous = per_byte;
    }
    snprintf(name, sizeof(name), "%s.cliff", row->name);
    if (cliff > 0)
        report_value(name, cliff, "x");
    else
        report_skip(name, "--max-size leaves fewer than two sizes");
}

static void run_sweep(const struct row *row)
{
    sweep_lines(row, 1);
}

static void run_strided_sweep(const struct row *row)
{
    sweep_lines(row, SWEPT_LINES);
}

static void run_stream(const struct row *row)
{
    const size_t most_in_flight = 16 * MIB / sizeof(double);

    for (size_t width = 1; width * sizeof(double) <= bench.max_bytes; width = next_width(width)) {
        size_t lines = (most_in_flight + width - 1) / width;
        struct patch patch = {width, lines < MAX_IN_FLIGHT ? lines : MAX_IN_FLIGHT,
                              width + CACHE_LINE_ELEMENTS, 0};

        report_transfer(row, row->detail, patch);
    }
}

/* The share of a transfer's time that computing for as long, between issue and wait, hides. */
static double percent_of(double part, double whole)
{
    return 100 * (part < 0 ? 0 : part > whole ? 1 : part / whole);
}

/*
 * The share that is hidden by as much computing as the transfer takes. That needs a core for each
 * side besides the caller's; the share of the caller's own time that longer computing frees does
 * not.
 */
static void run_overlap(const struct row *row)
{
    const struct patch patch = {MIB / sizeof(double), 1, 0, 0};
    struct interlude none = {0};
    double alone = time_transfer(row, row->detail, patch, &none).median;
    double step = time_origin(compute, NULL).median;
    struct interlude equal = {.steps = (long)(alone / step) + 1};
    struct interlude ample = {.steps = 4 * equal.steps};
    double both = time_transfer(row, row->detail, patch, &equal).median;
    char name[64];

    time_transfer(row, row->detail, patch, &ample);
    report_value(row->name, percent_of(alone + (double)equal.steps * step - both, alone), "%");
    snprintf(name, sizeof(name), "%s.freed", row->name);
    double spent = summarise(none.in_calls).median;

    report_value(name, percent_of(spent - summarise(ample.in_calls).median, spent), "%");
}

#define FIXED(method, ...) run_fixed, (&(const struct fixed){&(method), {__VA_ARGS__}})
#define BYTES(method, bytes) FIXED(method, (bytes) / sizeof(double), 1, 0, 0)
#define PATCH(method, width, lines) FIXED(method, width, lines, MATRIX_WIDTH, 0)

const struct row transfer_rows[] = {
    {"put-8", "core", "put 8 B, fence", BYTES(put_contiguous, 8)},
    {"get-8", "core", "get 8 B", BYTES(get_contiguous, 8)},
    {"acc-8", "core", "accumulate 8 B, fence", BYTES(acc_contiguous, 8)},
    {"get-6x6", "core", "get 6x6 doubles (NbGetS, Wait)", PATCH(get_strided, 6, 6)},
    {"acc-6x6", "core", "accumulate 6x6 doubles, streamed", PATCH(acc_strided_streamed, 6, 6)},
    {"get-32x32", "core", "get 32x32 doubles", PATCH(get_strided, 32, 32)},
    {"put-32x32", "core", "put 32x32 doubles, fence", PATCH(put_strided, 32, 32)},
    {"acc-32x32", "core", "accumulate 32x32 doubles, fence", PATCH(acc_strided, 32, 32)},
    {"get-column", "core", "get a column of 1,000 doubles", PATCH(get_strided, 1, 1000)},
    {"scatter-acc", "core", "accumulate 1,000 scattered doubles, fence",
     FIXED(acc_vector, 1, 1000, SCATTER_STEP, MATRIX_ELEMENTS)},
    {"nbget-64", "core", "64 non-blocking gets of 8 B, then their waits",
     FIXED(get_in_flight, 1, MAX_IN_FLIGHT, CACHE_LINE_ELEMENTS, 0)},
    {"put-1m", "core", "put 1 MiB, fence", BYTES(put_contiguous, MIB)},
    {"get-1m", "core", "get 1 MiB", BYTES(get_contiguous, MIB)},
    {"floor-memcpy-1m", "floors", "memcpy of 1 MiB", BYTES(plain_memcpy, MIB)},
    {"acc-64k", "core", "accumulate 64 KiB, fence", BYTES(acc_contiguous, 64 * KIB)},
    {"floor-loop-64k", "floors", "a vector loop over 64 KiB", BYTES(plain_vector_loop, 64 * KIB)},
    {"acc-1m", "core", "accumulate 1 MiB, fence", BYTES(acc_contiguous, MIB)},
    {"floor-loop-1m", "floors", "a vector loop over 1 MiB", BYTES(plain_vector_loop, MIB)},
    {"sweep-put", "sweeps", "put and fence, by size", run_sweep, &put_contiguous},
    {"sweep-get", "sweeps", "get, by size", run_sweep, &get_contiguous},
    {"sweep-acc", "sweeps", "accumulate and fence, by size", run_sweep, &acc_contiguous},
    {"sweep-memcpy", "sweeps", "memcpy, by size", run_sweep, &plain_memcpy},
    {"strided-put", "sweeps", "put 16 lines and fence, by size", run_strided_sweep, &put_strided},
    {"strided-get", "sweeps", "get 16 lines, by size", run_strided_sweep, &get_strided},
    {"strided-acc", "sweeps", "accumulate 16 lines and fence, by size", run_strided_sweep,
     &acc_strided},
    {"stream-put", "sweeps", "up to 64 puts in flight, by size", run_stream, &put_in_flight},
    {"stream-get", "sweeps", "up to 64 gets in flight, by size", run_stream, &get_in_flight},
    {"stream-acc", "sweeps", "up to 64 accumulates in flight, by size", run_stream, &acc_in_flight},
    {"burst-put", "patterns", "put 8 B, streamed", BYTES(put_burst, 8)},
    {"burst-acc", "patterns", "accumulate 8 B, streamed", BYTES(acc_burst, 8)},
    {"overlap-put", "patterns", "share of a 1 MiB put hidden by computing", run_overlap,
     &put_in_flight},
    {"overlap-get", "patterns", "share of a 1 MiB get hidden by computing", run_overlap,
     &get_in_flight},
    {"overlap-acc", "patterns", "share of a 1 MiB accumulate hidden by computing", run_overlap,
     &acc_in_flight},
    {0},
};
