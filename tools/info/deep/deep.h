/* armci-info --check --deep: qualifies a cluster. doc/qualification.md describes the stages. */
#ifndef LARM_TOOLS_INFO_DEEP_DEEP_H
#define LARM_TOOLS_INFO_DEEP_DEEP_H

#include "tools/info/problems.h"
#include "tools/info/report.h"

struct deep_options {
    uint64_t time; /* nanoseconds that the stages share */
    uint64_t seed;
};

/* Collective. Adds what the caller saw to own, and on rank 0 what concerns the job to of_job. */
void check_deeply(const struct deep_options *options, struct report *report, struct problems *own,
                  struct problems *of_job);

#endif
