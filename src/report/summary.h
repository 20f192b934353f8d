/* What a report says. Its size does not depend on the size of the job. */
#ifndef LARM_REPORT_SUMMARY_H
#define LARM_REPORT_SUMMARY_H

#include <stdio.h>

#include "base/profile.h"

#define LARM_REPORT_WAITERS 10
#define LARM_NOT_A_PART (-1)

/* An end of one kind leads to those before it on other nodes, so merging keeps the greatest. */
enum larm_ending {
    LARM_ENDED_BY_FINALIZE,
    LARM_ENDED_BY_ERROR,
    LARM_ENDED_BY_EXIT,
    LARM_ENDED_BY_SIGTERM,
    LARM_ENDING_COUNT
};

struct larm_report_setting {
    const char *name;
    const char *value;
};

/* Its text may come from a stored file, so writers trust none of it. */
struct larm_report_job {
    const char *version;
    const char *run;       /* the same in all parts of one run */
    const char *transport; /* between nodes; NULL if there is only one */
    int ranks;
    int nodes;
    const char *arguments; /* the writer's, each ending in a zero byte */
    size_t argument_bytes;
    const struct larm_report_setting *settings;
    size_t setting_count;
    const char *(*host_of)(int rank); /* asked only about the summary's waiters */

    int bins;
    int nodes_per_bin; /* 0 if a bin is a rank */
    /* Of each bin's first rank. */
    const char *bin_hosts[LARM_BINS];
    int bin_nodes[LARM_BINS];

    /* What the release that stored it did not record. */
    bool lacks_bins;
    bool lacks_counter[LARM_COUNTER_COUNT];
};

struct larm_report_waiter {
    int64_t rank;
    uint64_t waiting;
    uint64_t unfinished; /* the part of that in a call that never returned */
    uint64_t nanoseconds[LARM_ACTIVITY_COUNT];
};

/* Sums over the ranks of a bin that the summary covers, except where it says otherwise. */
struct larm_report_bin {
    uint64_t ranks;
    uint64_t elapsed;
    uint64_t waiting;
    uint64_t measured;       /* the elapsed time of those whose usage is known */
    struct larm_usage usage; /* with the greatest peak */
    uint64_t host_ranks;     /* these two of the host with the most ranks for each core */
    uint64_t host_cores;
    struct larm_tally outgoing;             /* their far calls */
    struct larm_tally uses[LARM_USE_COUNT]; /* any rank's calls on them */
};

struct larm_traffic {
    uint64_t calls;
    uint64_t bytes;
};

/* Covers any set of ranks, and holds no pointers, so that ranks can send it and merge it. */
struct larm_report_summary {
    uint64_t ending;
    uint64_t elapsed;      /* the longest since Init */
    uint64_t rank_elapsed; /* the sum over ranks */
    struct larm_tally tallies[LARM_ACTIVITY_COUNT][LARM_PATH_COUNT];
    struct larm_tally unfinished;
    uint64_t sizes[LARM_SIZED_ACTIVITIES][LARM_SIZE_CLASSES];
    uint64_t counters[LARM_COUNTER_COUNT];
    uint64_t waiter_count;                                  /* 0 only if it covers no rank */
    struct larm_report_waiter waiters[LARM_REPORT_WAITERS]; /* longest first */
    struct larm_report_waiter least_waiter;
    struct larm_report_bin bins[LARM_BINS];
    struct larm_traffic traffic[]; /* [origin's bin][target's bin] */
};

struct larm_report {
    const struct larm_report_job *job;
    int part; /* the one node that it covers, or LARM_NOT_A_PART */
    size_t summary_bytes;
    struct larm_report_summary *summary;
};

/* Sets bins and nodes_per_bin from ranks and nodes. */
void larm_report_choose_bins(struct larm_report_job *job);
/* A report of no ranks. Release its summary with free. */
struct larm_report larm_report_begin(const struct larm_report_job *job);

struct larm_report_rank {
    int rank;
    int node;
    int host_ranks;
    int host_cores;
    const struct larm_profile *profile;
};

/* Adds a rank as it stands now, unless its profile has not begun. */
void larm_report_add(struct larm_report *report, const struct larm_report_rank *rank, uint64_t now);
/* Adds a summary of other ranks. The order of merges does not matter. */
void larm_report_merge(struct larm_report *report, const struct larm_report_summary *other);

void larm_tally_add(struct larm_tally *sum, struct larm_tally tally);
void larm_report_add_bin(struct larm_report_bin *sum, const struct larm_report_bin *bin);
/* Sums over paths, over everything, and over bins. */
struct larm_tally larm_report_activity(const struct larm_report *report,
                                       enum larm_activity activity);
struct larm_tally larm_report_total(const struct larm_report *report);
struct larm_report_bin larm_report_all_bins(const struct larm_report *report);
/* Near and far calls on a bin. */
struct larm_tally larm_report_target(const struct larm_report *report, int bin);
/* The bins on which calls spent longest, and that held most of the heap. */
int larm_report_longest_target(const struct larm_report *report);
int larm_report_largest_heap(const struct larm_report *report);

/* The writers. They expect the C locale, and leave errors in the stream. */
typedef void larm_report_writer(const struct larm_report *report, FILE *out);
larm_report_writer larm_report_write_table, larm_report_write_json, larm_report_write_html;

#endif
