/* The report as ARMCI_STATS prints it. */
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "report/findings.h"
#include "report/labels.h"

#define PARAGRAPH_WIDTH 76

static void write_paragraph(FILE *out, const char *text)
{
    while (*text) {
        const char *space =
            strlen(text) > PARAGRAPH_WIDTH ? memrchr(text, ' ', PARAGRAPH_WIDTH + 1) : NULL;
        const size_t length = space ? (size_t)(space - text) : strlen(text);

        fprintf(out, "  %.*s\n", (int)length, text);
        text += length + (space != NULL);
    }
}

static void write_head(const struct larm_report *report, FILE *out)
{
    const struct larm_report_job *job = report->job;
    const bool is_partial = report->summary->ending != LARM_ENDED_BY_FINALIZE;
    const struct larm_findings findings = larm_report_findings(report);

    fprintf(out, "Longarm %s: %d rank%s on %d node%s, %s from Init to %s; sums over ranks\n",
            job->version, job->ranks, job->ranks == 1 ? "" : "s", job->nodes,
            job->nodes == 1 ? "" : "s", larm_time_label(report->summary->elapsed).text,
            is_partial ? "the end" : "Finalize");
    if (is_partial)
        fprintf(out, "partial: %s\n", larm_partial_label(report).text);
    for (size_t i = 0; i < findings.count; i++) {
        fprintf(out, "finding: %s\n", findings.list[i].claim);
        write_paragraph(out, findings.list[i].evidence);
        write_paragraph(out, findings.list[i].remedy);
    }
}

static void write_row(const struct larm_report *report, FILE *out, const char *operation,
                      const char *path, struct larm_tally tally)
{
    fprintf(out, "%-10s %-6s %14" PRIu64 " %11s %10s %10s %6.1f%%\n", operation, path, tally.calls,
            tally.bytes ? larm_size_text(tally.bytes).text : "-",
            larm_time_label(tally.nanoseconds).text, larm_per_call_label(tally).text,
            larm_percent(tally.nanoseconds, report->summary->rank_elapsed));
}

static void write_operations(const struct larm_report *report, FILE *out)
{
    const struct larm_report_summary *summary = report->summary;
    struct larm_tally total = larm_report_total(report);

    fprintf(out, "%-10s %-6s %14s %11s %10s %10s %7s\n", "operation", "path", "calls", "bytes",
            "time", "per call", "of job");
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++) {
            if (summary->tallies[activity][path].calls > 0)
                write_row(report, out, larm_activity_name(activity), larm_path_name(path),
                          summary->tallies[activity][path]);
        }
    }
    if (summary->unfinished.calls > 0)
        write_row(report, out, "unfinished", "", summary->unfinished);
    total.bytes = 0; /* allocated bytes and moved ones make no sum */
    write_row(report, out, "total", "", total);
}

static void write_waiter(const struct larm_report *report, FILE *out, const char *title,
                         const struct larm_report_waiter *waiter)
{
    fprintf(out, "%s: rank %d on %s, %s\n", title, (int)waiter->rank,
            report->job->host_of((int)waiter->rank), larm_time_label(waiter->waiting).text);
}

static void write_bins(const struct larm_report *report, FILE *out)
{
    const struct larm_report_bin all = larm_report_all_bins(report);
    const int longest = larm_report_longest_target(report);
    const struct larm_tally target = larm_report_target(report, longest);

    if (report->job->bins > 1 && target.calls > 0)
        fprintf(out, "target with most time: %s, %s, %s a call\n",
                larm_place_label(report->job, longest).text,
                larm_time_label(target.nanoseconds).text, larm_per_call_label(target).text);
    if (all.measured == 0)
        return;
    fprintf(
        out,
        "processor: %s, %.1f%% of job; without a core %.1f%%; %" PRIu64 " involuntary switches\n",
        larm_time_label(all.usage.processor).text, larm_percent(all.usage.processor, all.measured),
        larm_percent(all.usage.queued, all.measured), all.usage.switches);
    fprintf(out, "peak heap of a rank: %s, at %s\n", larm_size_text(all.usage.peak_heap).text,
            larm_place_label(report->job, larm_report_largest_heap(report)).text);
}

void larm_report_write_table(const struct larm_report *report, FILE *out)
{
    write_head(report, out);
    write_operations(report, out);
    if (report->summary->waiter_count > 1) {
        write_waiter(report, out, "waited longest", &report->summary->waiters[0]);
        write_waiter(report, out, "waited least", &report->summary->least_waiter);
    }
    write_bins(report, out);
}
