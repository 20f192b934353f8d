/* Rows in which all ranks move data at once. */
#include "bench.h"

enum { SLICE = 8192 }; /* doubles: 64 KiB */

static const int slice_bytes = SLICE * sizeof(double);

/* A window with a slice for each rank, and a buffer of the same size. */
struct exchange {
    struct window window;
    double *buffer;
    size_t elements;
    size_t offset; /* where the caller accumulates */
};

static struct exchange exchange_open(void)
{
    size_t elements = (size_t)bench.ranks * SLICE;

    return (struct exchange){window_open(elements), buffer_open(elements), elements, 0};
}

static void exchange_close(struct exchange *exchange)
{
    buffer_close(exchange->buffer);
    window_close(&exchange->window);
}

static size_t slice_of(int rank)
{
    return (size_t)rank * SLICE;
}

static double *remote_slice(const struct exchange *exchange, int holder, size_t offset)
{
    return (double *)exchange->window.blocks[holder] + offset;
}

static void loop_accumulate(void *state, long calls)
{
    const struct exchange *exchange = state;
    double *remote = remote_slice(exchange, bench.target, exchange->offset), scale = 1;

    for (long i = 0; i < calls; i++)
        ARMCI_Acc(ARMCI_ACC_DBL, &scale, exchange->buffer, remote, slice_bytes, bench.target);
    ARMCI_Fence(bench.target);
}

static void check_sums(const struct row *row, const struct exchange *exchange, int slice,
                       long calls)
{
    for (size_t i = 0; bench.rank == bench.target && i < SLICE; i++) {
        size_t at = slice_of(slice) + i;

        expect(row, at, exchange->window.mine[at],
               window_value(at) + (double)calls * buffer_value(i));
    }
}

static void run_all_to_one(const struct row *row)
{
    struct exchange exchange = exchange_open();
    struct timing timing = time_every_rank(loop_accumulate, &exchange);

    check_sums(row, &exchange, 0, timing.calls * bench.ranks);
    exchange_close(&exchange);
    report_time(row->name, (size_t)slice_bytes, (size_t)bench.ranks, &timing);
}

/* The speed-up is 1 if accumulates to one block take turns, and at best the number of ranks. */
static void run_disjoint(const struct row *row)
{
    struct exchange exchange = exchange_open();

    exchange.offset = slice_of(bench.rank);
    struct timing alone = time_origin(loop_accumulate, &exchange);
    struct timing together = time_every_rank(loop_accumulate, &exchange);
    for (int rank = 0; rank < bench.ranks; rank++)
        check_sums(row, &exchange, rank, together.calls + (rank == ORIGIN ? alone.calls : 0));
    exchange_close(&exchange);
    report_time(row->name, (size_t)slice_bytes, (size_t)bench.ranks, &together);
    report_value("disjoint-acc.speedup", bench.ranks * alone.median / together.median, "x");
}

/* Each rank starts with its right-hand neighbour, so that no target is everyone's first. */
static int partner(int step)
{
    return (bench.rank + step) % bench.ranks;
}

static void loop_put_to_all(void *state, long calls)
{
    const struct exchange *exchange = state;

    for (long i = 0; i < calls; i++) {
        for (int step = 1; step <= bench.ranks; step++)
            ARMCI_NbPut(exchange->buffer + slice_of(partner(step)),
                        remote_slice(exchange, partner(step), slice_of(bench.rank)), slice_bytes,
                        partner(step), NULL);
        ARMCI_WaitAll();
        ARMCI_AllFence();
    }
}

static void loop_get_from_all(void *state, long calls)
{
    const struct exchange *exchange = state;

    for (long i = 0; i < calls; i++) {
        for (int step = 1; step <= bench.ranks; step++)
            ARMCI_NbGet(remote_slice(exchange, partner(step), slice_of(bench.rank)),
                        exchange->buffer + slice_of(partner(step)), slice_bytes, partner(step),
                        NULL);
        ARMCI_WaitAll();
    }
}

/* Either way, each slice that a rank receives is the sender's slice of that rank's number. */
static void run_all_to_all(const struct row *row, timed_loop *loop, bool into_window)
{
    struct exchange exchange = exchange_open();
    struct timing timing = time_every_rank(loop, &exchange);

    for (size_t i = 0; i < exchange.elements; i++) {
        size_t source = slice_of(bench.rank) + i % SLICE;

        if (into_window)
            expect(row, i, exchange.window.mine[i], buffer_value(source));
        else
            expect(row, i, exchange.buffer[i], window_value(source));
    }
    exchange_close(&exchange);
    report_time(row->name, (size_t)slice_bytes, (size_t)bench.ranks * (size_t)bench.ranks, &timing);
}

static void run_put_to_all(const struct row *row)
{
    run_all_to_all(row, loop_put_to_all, true);
}

static void run_get_from_all(const struct row *row)
{
    run_all_to_all(row, loop_get_from_all, false);
}

const struct row pattern_rows[] = {
    {"all-to-one-acc", "patterns", "every rank accumulates into the same 64 KiB", run_all_to_one,
     NULL},
    {"disjoint-acc", "patterns", "every rank accumulates into its own 64 KiB of one block",
     run_disjoint, NULL},
    {"all-to-all-put", "patterns", "every rank puts 64 KiB to every rank", run_put_to_all, NULL},
    {"all-to-all-get", "patterns", "every rank gets 64 KiB from every rank", run_get_from_all,
     NULL},
    {0},
};
