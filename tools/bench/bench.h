/*
 * armci-bench's shared parts. Only longarm.c goes beyond the API that every ARMCI has, so with
 * peer.c in its place the same rows run on another library.
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>

#include <armci.h>
#include <message.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum { ORIGIN = 0, MAX_SAMPLES = 101, MAX_SKIPS = 32 };

/* The job and the command line: set once, before the first row. */
struct bench {
    int rank;
    int ranks;
    int target; /* the rank that ORIGIN drives */
    int samples;
    double sample_seconds;
    size_t max_bytes;
    size_t array_bytes;
    bool fine;
    bool plain_memory;
    const char *counter;
    const char *csv_file;
    const char *json_file;
    char *const *picks;
    int pick_count;
    const char *skips[MAX_SKIPS];
    int skip_count;
};

extern struct bench bench;

/* Every rank calls run, which reports the row's results. */
struct row {
    const char *name;
    const char *group;
    const char *summary;
    void (*run)(const struct row *row);
    const void *detail; /* for run to interpret */
};

/* Each ends in a row with no name. */
extern const struct row transfer_rows[], sync_rows[], mutual_rows[], socket_rows[], pattern_rows[],
    array_rows[], cost_rows[];

/* options.c */

enum request { REQUEST_RUN, REQUEST_LIST, REQUEST_HELP, REQUEST_INVALID };

/* Fills bench. For REQUEST_INVALID, says why in problem. */
enum request parse_options(int argc, char **argv, char *problem, size_t capacity);
void print_usage(void);
bool row_matches(const struct row *row, const char *pattern);
bool row_is_picked(const struct row *row);

/* measure.c */

struct timing {
    double median; /* seconds per call, over the samples */
    double low;
    double high;
    double counted; /* the origin's change in bench.counter, per call */
    long calls;     /* made by each rank that ran, warm-up included */
};

typedef void timed_loop(void *state, long calls);

/* Of bench.samples times, which it sorts. */
struct timing summarise(double *seconds);
struct timing time_caller(timed_loop *loop, void *state);
/* Both are collective and give every rank the result. All remote writes are complete on return. */
struct timing time_origin(timed_loop *loop, void *state);
struct timing time_every_rank(timed_loop *loop, void *state); /* the slowest rank's time */

double now(void);
/* The processor time of the calling thread, and of all. */
double thread_seconds(void);
double process_seconds(void);
/* How long a row that cannot be cut into samples should last. */
double row_seconds(void);
/* Sorts values, and returns the one that this fraction of them lie below. */
double quantile(double *values, size_t count, double fraction);
double largest_of_all_ranks(double value);
/* Keeps the processor busy without calling the library. The state is unused. */
void compute(void *state, long steps);
void compute_for(double seconds);

/* memory.c */

/* A collective allocation of doubles, holding window_value(i) at first. */
struct window {
    void **blocks; /* by rank */
    double *mine;
};

struct window window_open(size_t elements);
void window_close(struct window *window);
double window_value(size_t index);
/* A local buffer of doubles, holding buffer_value(i) at first. */
double *buffer_open(size_t elements);
void buffer_close(double *buffer);
double buffer_value(size_t index);
/* Zeroed; ends the job if there is no memory. */
void *allocate(size_t count, size_t size);
void allocate_collectively(void **blocks, size_t bytes);

/* report.c: only ORIGIN's calls have an effect, but for fail and expect. */

void report_open(void);
/* One call moves messages pieces of this many bytes each. */
void report_time(const char *name, size_t bytes, size_t messages, const struct timing *timing);
void report_value(const char *name, double value, const char *unit);
void report_skip(const char *name, const char *reason);
/* Returns false, having said why, if a file could not be written. */
bool report_close(void);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Ends the job unless the values are equal. */
void expect(const struct row *row, size_t index, double found, double expected);

/* costs.c: the library's start and end, timed and weighed for the rows that report them. */

void start_measured(int *argc, char ***argv);
void finish_measured(void);

/* longarm.c or peer.c */

void launcher_join(int *argc, char ***argv);
void launcher_leave(void);
/* The library, and how it reaches the target. */
void library_describe(char *text, size_t capacity);
bool library_counter(const char *name, double *value);
/* Adds 1 to the target's word count times, as many at once as the library can, and fills old. */
void library_fetch_adds(long *remote, long *old, long count);

#endif
