/* The likely causes of a slow job, drawn from its report. doc/profiling.md gives the rules. */
#ifndef LARM_REPORT_FINDINGS_H
#define LARM_REPORT_FINDINGS_H

#include "report/summary.h"

#define LARM_MOST_FINDINGS 3

struct larm_finding {
    const char *kind;
    double cost; /* the percentage of the job's time that it may explain */
    char claim[256];
    char evidence[512];
    const char *remedy;
};

struct larm_findings {
    size_t count;
    struct larm_finding list[LARM_MOST_FINDINGS]; /* the costliest first */
};

struct larm_findings larm_report_findings(const struct larm_report *report);

#endif
