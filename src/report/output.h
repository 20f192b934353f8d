/* Where a report goes. No failure here ends the job: each is a warning. */
#ifndef LARM_REPORT_OUTPUT_H
#define LARM_REPORT_OUTPUT_H

#include <limits.h>

#include "report/summary.h"

struct larm_file_name {
    char text[PATH_MAX]; /* empty for none */
};

/* Fills in ARMCI_PROFILE's numbers and directory, and warns if that file could not be written. */
struct larm_file_name larm_output_choose(const char *pattern);
/* For "run.html" and "3", "run.part3.json". */
struct larm_file_name larm_output_part(const struct larm_file_name *whole, const char *part);

void larm_output_table(const struct larm_report *report);
/* The name tells the format. */
bool larm_output_file(const struct larm_report *report, const struct larm_file_name *name);

#endif
