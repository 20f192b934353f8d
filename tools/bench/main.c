/* armci-bench: the latency, bandwidth and message rate of ARMCI, with the data checked. */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum { EXIT_USAGE = 2 };

struct bench bench;

static const struct row *const tables[] = {transfer_rows, sync_rows,  mutual_rows, socket_rows,
                                           pattern_rows,  array_rows, cost_rows};

/* The rows of all tables by one index; NULL past the last. */
static const struct row *row_at(size_t index)
{
    for (size_t table = 0; table < LENGTH(tables); table++)
        for (const struct row *row = tables[table]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static void list_rows(void)
{
    for (size_t i = 0; row_at(i); i++)
        printf("%-21s %-9s %s\n", row_at(i)->name, row_at(i)->group, row_at(i)->summary);
}

static bool names_a_row(const char *pattern, char *problem, size_t capacity)
{
    for (size_t i = 0; row_at(i); i++)
        if (row_matches(row_at(i), pattern))
            return true;
    snprintf(problem, capacity, "no row or group matches '%s'; --list shows them", pattern);
    return false;
}

/* Checks what the command line says against the rows, the job and the library. */
static bool options_fit(char *problem, size_t capacity)
{
    double unused;

    for (int i = 0; i < bench.pick_count; i++)
        if (!names_a_row(bench.picks[i], problem, capacity))
            return false;
    for (int i = 0; i < bench.skip_count; i++)
        if (!names_a_row(bench.skips[i], problem, capacity))
            return false;
    if (bench.target >= bench.ranks) {
        snprintf(problem, capacity, "--target is %d, but the last rank is %d", bench.target,
                 bench.ranks - 1);
        return false;
    }
    if (bench.counter && !library_counter(bench.counter, &unused)) {
        snprintf(problem, capacity, "the library has no counter named '%s'", bench.counter);
        return false;
    }
    return true;
}

static void run_rows(void)
{
    if (bench.target < 0)
        bench.target = bench.ranks - 1;
    report_open();
    for (size_t i = 0; row_at(i); i++)
        if (row_is_picked(row_at(i)))
            row_at(i)->run(row_at(i));
}

int main(int argc, char **argv)
{
    char problem[256];
    enum request request = parse_options(argc, argv, problem, sizeof(problem));

    if (request == REQUEST_HELP || request == REQUEST_LIST) {
        (request == REQUEST_HELP ? print_usage : list_rows)();
        return EXIT_SUCCESS;
    }

    /* Even a mistake waits for the job to start, so that only one rank reports it. */
    launcher_join(&argc, &argv);
    start_measured(&argc, &argv);
    bool valid = request == REQUEST_RUN && options_fit(problem, sizeof(problem));
    if (valid)
        run_rows();
    else if (bench.rank == ORIGIN)
        fprintf(stderr, "armci-bench: %s\n", problem);
    finish_measured();
    bool written = report_close();
    launcher_leave();

    if (!valid)
        return EXIT_USAGE;
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
