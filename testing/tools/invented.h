/* Reports of jobs that never ran, to reach sizes, times and host names that tests cannot have. */
#ifndef TESTING_TOOLS_INVENTED_H
#define TESTING_TOOLS_INVENTED_H

#include "report/summary.h"

struct invented_job {
    int ranks;
    int nodes;        /* which take the ranks in turn */
    const char *host; /* of all; if NULL, each node has a name of its own */
    uint64_t elapsed;
    void (*act)(int rank); /* through the functions below */
};

/* A report of the ranks from first to last. It lasts until the next job. Free its summary. */
struct larm_report invented_report(const struct invented_job *job, int first, int last);

/* The acting rank's. */
extern struct larm_profile invented_profile;

/* target may be LARM_NO_PEER. Far gets count as blocking. */
void invented_calls(int count, enum larm_activity activity, int target, uint64_t bytes,
                    uint64_t nanoseconds);

#endif
