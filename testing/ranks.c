#include "ranks.h"

#include <armcix.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct case_name {
    char text[160];
};

int me;
int nproc;
bool mpi_started;
static bool threads_may_make_groups = true;

static long scale_percent = 100;
static const char *skip_reason;
/* Reaches the launcher through the exit status, even if the library's reduction loses it. */
static bool failed_here;

int scaled(int usual)
{
    const long amount = usual * scale_percent / 100;

    return amount < 1 ? 1 : (int)amount;
}

bool is_near(int proc)
{
    return strcmp(ARMCIX_Path(proc), "shm") == 0;
}

void skip_case(const char *reason)
{
    skip_reason = reason;
}

static bool has_option(char **arguments, const char *option)
{
    for (; *arguments; arguments++)
        if (strcmp(*arguments, option) == 0)
            return true;
    return false;
}

static bool matches(const char *pattern, const char *family, const char *name)
{
    return strcmp(pattern, family) == 0 || fnmatch(pattern, name, 0) == 0;
}

static struct case_name name_of(const struct test_family *family, size_t index)
{
    struct case_name name;

    snprintf(name.text, sizeof name.text, "%s.%s", family->name, family->cases[index].name);
    return name;
}

static bool matches_any(const char *pattern, const struct test_family *const families[],
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < families[i]->count; j++)
            if (matches(pattern, families[i]->name, name_of(families[i], j).text))
                return true;
    return false;
}

/* A misspelt pattern would otherwise pass by running nothing. */
static bool are_known(char **arguments, const struct test_family *const families[], size_t count)
{
    for (; *arguments; arguments++) {
        const char *word = *arguments;

        if (strcmp(word, "--mpi") != 0 && strcmp(word, "--mpi-threads") != 0 &&
            strcmp(word, "--list") != 0 && !matches_any(word + (*word == '-'), families, count)) {
            fprintf(stderr, "%s matches no case; --list shows them\n", word);
            return false;
        }
    }
    return true;
}

static bool is_selected(char **arguments, const char *family, const char *name, unsigned needs)
{
    bool any_pattern = false;
    bool matched = false;

    for (char **argument = arguments; *argument; argument++) {
        if (**argument != '-') {
            any_pattern = true;
            matched = matched || matches(*argument, family, name);
        } else if (matches(*argument + 1, family, name)) {
            return false;
        }
    }
    return needs & BY_NAME ? has_option(arguments, name) : matched || !any_pattern;
}

/* The reason for skipping a case in this job, or NULL. */
static const char *unmet_need(unsigned needs)
{
    bool one_node = true;

    for (int proc = 0; proc < nproc; proc++)
        one_node = one_node && is_near(proc);

    const struct {
        enum test_needs need;
        bool is_met;
        const char *reason;
    } offers[] = {
        {TWO_RANKS, nproc >= 2, "needs a job of two ranks"},
        {THREE_RANKS, nproc >= 3, "needs a job of three ranks"},
        {ONE_NODE, one_node, "needs a job on one node"},
        {TWO_NODES, !one_node, "needs a job on two nodes"},
        {WITH_MPI, mpi_started, "needs a job with MPI"},
        {THREADED_MPI, threads_may_make_groups, "needs a job with no MPI or a threaded one"}};

    for (size_t i = 0; i < COUNT_OF(offers); i++)
        if (needs & offers[i].need && !offers[i].is_met)
            return offers[i].reason;
    return NULL;
}

static void run_case(const struct test_case *test, const char *name)
{
    enum { CHECKS, FAILURES, SKIPS, SUMS };
    const double start = armci_timer();

    skip_reason = NULL;
    ARMCI_Barrier();
    test->run();

    const struct tap_tally tally = tap_take_tally();
    long sums[SUMS] = {tally.checks, tally.failures, skip_reason != NULL};

    failed_here = failed_here || tally.failures > 0;
    armci_msg_lgop(sums, SUMS, "+");
    if (me != 0)
        return;
    if (armci_timer() - start >= 0.5)
        tap_note("%s took %.1f s", name, armci_timer() - start);
    if (sums[SKIPS] > 0 && sums[FAILURES] == 0) {
        tap_skip(name, skip_reason ? skip_reason : "another rank's machine cannot run it");
        return;
    }
    if (sums[CHECKS] == 0)
        tap_note("%s checked nothing", name);
    tap_ok(sums[CHECKS] > 0 && sums[FAILURES] == 0, "%s", name);
}

static void run_family(const struct test_family *family, char **arguments)
{
    for (size_t i = 0; i < family->count; i++) {
        const struct test_case *test = &family->cases[i];
        const struct case_name name = name_of(family, i);

        if (!is_selected(arguments, family->name, name.text, test->needs))
            continue;

        const char *const reason = unmet_need(test->needs);

        if (!reason)
            run_case(test, name.text);
        else if (me == 0)
            tap_skip(name.text, reason);
    }
}

static void list_family(const struct test_family *family)
{
    for (size_t i = 0; i < family->count; i++)
        printf("%s%s\n", name_of(family, i).text,
               family->cases[i].needs & BY_NAME ? " (only by name)" : "");
}

static void start_mpi(bool threaded)
{
#if LONGARM_HAVE_MPI
    const int wanted = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int level;

    mpi_started = MPI_Init_thread(NULL, NULL, wanted, &level) == MPI_SUCCESS && level >= wanted;
#endif
    threads_may_make_groups = threaded;
    REQUIRE(mpi_started);
}

static void end_mpi(void)
{
#if LONGARM_HAVE_MPI
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
#endif
}

int ranks_main(int argc, char **argv, const struct test_family *const families[], size_t count)
{
    const char *scale = getenv("TEST_SCALE");

    if (!are_known(argv + 1, families, count))
        return EXIT_FAILURE;
    if (has_option(argv + 1, "--list")) {
        for (size_t i = 0; i < count; i++)
            list_family(families[i]);
        return EXIT_SUCCESS;
    }
    if (scale && *scale)
        scale_percent = strtol(scale, NULL, 10);
    if (has_option(argv + 1, "--mpi") || has_option(argv + 1, "--mpi-threads"))
        start_mpi(has_option(argv + 1, "--mpi-threads"));
    REQUIRE(ARMCI_Init_args(&argc, &argv) == 0);
    me = armci_msg_me();
    nproc = armci_msg_nproc();
    tap_set_rank(me);
    for (size_t i = 0; i < count; i++)
        run_family(families[i], argv + 1);
    REQUIRE(ARMCI_Finalize() == 0);
    if (mpi_started)
        end_mpi();
    return (me == 0 && tap_done() != EXIT_SUCCESS) || failed_here ? EXIT_FAILURE : EXIT_SUCCESS;
}
