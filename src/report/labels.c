#include "report/labels.h"

#include <inttypes.h>

struct larm_label_text larm_time_label(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct larm_label_text label;
    double value = (double)nanoseconds;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < LARM_COUNT_OF(units); unit++)
        value /= 1000;
    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, units[unit]);
    return label;
}

struct larm_label_text larm_per_call_label(struct larm_tally tally)
{
    return larm_time_label(tally.nanoseconds / larm_max(tally.calls, 1));
}

struct larm_label_text larm_count_label(uint64_t count)
{
    struct larm_label_text label = {""};
    char digits[24];
    size_t used = 0;
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            label.text[used++] = ',';
        label.text[used++] = digits[i];
    }
    return label;
}

struct larm_label_text larm_bin_label(const struct larm_report_job *job, int bin)
{
    const int each = job->nodes_per_bin;
    const int last = bin == job->bins - 1 ? job->nodes - 1 : (bin + 1) * each - 1;
    struct larm_label_text label;

    if (each == 0)
        snprintf(label.text, sizeof label.text, "rank %d", bin);
    else if (bin * each == last)
        snprintf(label.text, sizeof label.text, "node %d", last);
    else
        snprintf(label.text, sizeof label.text, "nodes %d-%d", bin * each, last);
    return label;
}

struct larm_label_text larm_place_label(const struct larm_report_job *job, int bin)
{
    struct larm_label_text label;

    snprintf(label.text, sizeof label.text,
             job->nodes_per_bin > 1 ? "%.40s (the first on %.64s)" : "%.40s on %.64s",
             larm_bin_label(job, bin).text, job->bin_hosts[bin]);
    return label;
}

struct larm_label_text larm_partial_label(const struct larm_report *report)
{
    static const char *const causes[LARM_ENDING_COUNT] = {
        [LARM_ENDED_BY_ERROR] = "an error ended the job",
        [LARM_ENDED_BY_EXIT] = "a rank exited without ARMCI_Finalize",
        [LARM_ENDED_BY_SIGTERM] = "SIGTERM ended the job"};
    struct larm_label_text label;
    char node[32] = "";

    if (report->part != LARM_NOT_A_PART)
        snprintf(node, sizeof node, ", those of node %d", report->part);
    snprintf(label.text, sizeof label.text, "%s; this covers %" PRIu64 " of %d ranks%s",
             causes[report->summary->ending], larm_report_all_bins(report).ranks,
             report->job->ranks, node);
    return label;
}

const char *larm_ending_name(enum larm_ending ending)
{
    static const char *const names[LARM_ENDING_COUNT] = {"finalize", "error", "exit", "sigterm"};

    return names[ending];
}

const char *larm_use_name(enum larm_use use)
{
    static const char *const names[LARM_USE_COUNT] = {"near", "far", "atomic"};

    return names[use];
}

double larm_percent(uint64_t part, uint64_t whole)
{
    return 100 * (double)(whole == 0 ? 0 : part) / (double)larm_max(whole, 1);
}
