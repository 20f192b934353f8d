/* What the closing report says. Its size does not depend on the size of the job. */
#ifndef LARM_REPORT_SUMMARY_H
#define LARM_REPORT_SUMMARY_H

#include <stdio.h>

#include "base/counters.h"
#include "base/profile.h"

#define LARM_REPORT_BINS 128
#define LARM_REPORT_WAITERS 10

struct larm_report_job {
    const char *version;
    const char *transport; /* between nodes; NULL if there is only one */
    int ranks;
    int nodes;
    int (*node_of)(int rank);
    const char *(*host_of)(int rank);
    const char *arguments; /* rank 0's, each ending in a zero byte */
    size_t argument_bytes;
};

/* The rows and columns of the traffic map: ranks if they fit, else nodes, else runs of nodes. */
struct larm_report_bins {
    int count;
    int nodes_each; /* 0 for ranks */
    int first_rank[LARM_REPORT_BINS];
};

struct larm_report_waiter {
    int64_t rank;
    uint64_t waiting; /* the sum of the activities that larm_activity_waits */
    uint64_t nanoseconds[LARM_ACTIVITY_COUNT];
};

/* Covers any set of ranks, and holds no pointers, so that ranks can send it and merge it. */
struct larm_report_summary {
    uint64_t elapsed;      /* the longest from Init to Finalize */
    uint64_t rank_elapsed; /* the sum over ranks */
    struct larm_tally tallies[LARM_ACTIVITY_COUNT][LARM_PATH_COUNT];
    uint64_t sizes[LARM_SIZED_ACTIVITIES][LARM_SIZE_CLASSES];
    uint64_t counters[LARM_COUNTER_COUNT];
    uint64_t waiter_count;
    struct larm_report_waiter waiters[LARM_REPORT_WAITERS]; /* longest first */
    struct larm_report_waiter least_waiter;
    struct larm_traffic traffic[]; /* [origin's bin][target's bin] */
};

struct larm_report {
    const struct larm_report_job *job;
    struct larm_report_bins bins;
    size_t summary_bytes;
    struct larm_report_summary *summary;
};

/* Starts a report from the caller's own profile and counters. Release its summary with free. */
struct larm_report larm_report_begin(const struct larm_report_job *job, int rank);
/* Adds a summary of other ranks. The order of merges does not matter. */
void larm_report_merge(struct larm_report *report, const struct larm_report_summary *other);

/* Whether time in this activity goes mostly to waiting for other ranks. */
bool larm_activity_waits(enum larm_activity activity);
/* Sums over paths, and over everything. */
struct larm_tally larm_report_activity(const struct larm_report *report,
                                       enum larm_activity activity);
struct larm_tally larm_report_total(const struct larm_report *report);

/* Like "12.3 ms", and "rank 3" or "nodes 4-7". By value, to be printf arguments. */
struct larm_report_label {
    char text[40];
};
struct larm_report_label larm_report_time(uint64_t nanoseconds);
struct larm_report_label larm_report_bin(const struct larm_report *report, int bin);
/* 0 if whole is. */
double larm_report_percent(uint64_t part, uint64_t whole);

/* The writers. They expect the C locale, and leave errors in the stream. */
void larm_report_write_table(const struct larm_report *report, FILE *out);
void larm_report_write_json(const struct larm_report *report, FILE *out);
void larm_report_write_html(const struct larm_report *report, FILE *out);

#endif
