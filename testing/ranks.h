/*
 * Runs named cases on every rank of a job, and prints one TAP result for each from rank 0.
 *
 *     PROGRAM [--mpi | --mpi-threads] [--list] [PATTERN...] [-PATTERN...]
 *
 * A pattern is a family's name or a shell pattern for FAMILY.CASE; a leading minus leaves cases
 * out, and one that matches no case is an error. With --mpi the program starts MPI before ARMCI,
 * and with --mpi-threads it asks for MPI_THREAD_MULTIPLE.
 * TEST_SCALE sets the amount of work, in percent of the usual, and TEST_SEED the random numbers.
 */
#ifndef TESTING_RANKS_H
#define TESTING_RANKS_H

#include "tap.h"

/* What a case needs. A job that lacks it skips the case, as one that "needs a job" of its kind. */
enum test_needs {
    ANY_JOB = 0,
    TWO_RANKS = 1 << 0,
    THREE_RANKS = 1 << 1,
    ONE_NODE = 1 << 2,
    TWO_NODES = 1 << 3,
    WITH_MPI = 1 << 4,
    THREADED_MPI = 1 << 5, /* MPI, if it runs, may be called by several threads at once */
    BY_NAME = 1 << 6       /* costly or in need of a setting: runs only if named in full */
};

/* run is called on every rank, between barriers, and must leave ARMCI initialised. */
struct test_case {
    const char *name;
    void (*run)(void);
    unsigned needs;
};

struct test_family {
    const char *name;
    const struct test_case *cases;
    size_t count;
};

#define CASE(function, needs)                                                                      \
    {                                                                                              \
        (#function), function, needs                                                               \
    }
/* Defines NAME_family from its cases. */
#define FAMILY(name, ...)                                                                          \
    static const struct test_case name##_cases[] = {__VA_ARGS__};                                  \
    const struct test_family name##_family = {#name, name##_cases, COUNT_OF(name##_cases)}

extern int me;
extern int nproc;
extern bool mpi_started;

/* The usual amount of work times TEST_SCALE, and at least 1. */
int scaled(int usual);
/* Whether the caller reaches proc through shared memory. */
bool is_near(int proc);
/* Marks the running case as skipped, for want of something that the machine lacks. */
void skip_case(const char *reason);

int ranks_main(int argc, char **argv, const struct test_family *const families[], size_t count);

#endif
