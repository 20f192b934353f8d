/* How reports put numbers into words. Labels are returned by value, to be printf arguments. */
#ifndef LARM_REPORT_LABELS_H
#define LARM_REPORT_LABELS_H

#include "report/summary.h"

struct larm_label_text {
    char text[160];
};

/* Like "12.3 ms", "1,234,567", "rank 3" or "nodes 4-7", and "rank 3 on HOST". */
struct larm_label_text larm_time_label(uint64_t nanoseconds);
struct larm_label_text larm_per_call_label(struct larm_tally tally);
struct larm_label_text larm_count_label(uint64_t count);
struct larm_label_text larm_bin_label(const struct larm_report_job *job, int bin);
struct larm_label_text larm_place_label(const struct larm_report_job *job, int bin);
/* Why a report is partial, and how much of the job it covers. */
struct larm_label_text larm_partial_label(const struct larm_report *report);

const char *larm_ending_name(enum larm_ending ending);
const char *larm_use_name(enum larm_use use);
/* 0 if whole is. */
double larm_percent(uint64_t part, uint64_t whole);

#endif
