/* The report as ARMCI_STATS prints it. */
#include <inttypes.h>

#include "base/log.h"
#include "report/summary.h"

static void write_row(const struct larm_report *report, FILE *out, const char *operation,
                      const char *path, struct larm_tally tally)
{
    fprintf(out, "%-10s %-6s %14" PRIu64 " %11s %10s %10s %6.1f%%\n", operation, path, tally.calls,
            tally.bytes ? larm_size_text(tally.bytes).text : "-",
            larm_report_time(tally.nanoseconds).text,
            larm_report_time(tally.nanoseconds / larm_max(tally.calls, 1)).text,
            larm_report_percent(tally.nanoseconds, report->summary->rank_elapsed));
}

static void write_waiter(const struct larm_report *report, FILE *out, const char *title,
                         const struct larm_report_waiter *waiter)
{
    fprintf(out, "%s: rank %d on %s, %s\n", title, (int)waiter->rank,
            report->job->host_of((int)waiter->rank), larm_report_time(waiter->waiting).text);
}

void larm_report_write_table(const struct larm_report *report, FILE *out)
{
    const struct larm_report_job *job = report->job;
    const struct larm_report_summary *summary = report->summary;
    struct larm_tally total = larm_report_total(report);

    fprintf(out, "Longarm %s: %d rank%s on %d node%s, %s from Init to Finalize; sums over ranks\n",
            job->version, job->ranks, job->ranks == 1 ? "" : "s", job->nodes,
            job->nodes == 1 ? "" : "s", larm_report_time(summary->elapsed).text);
    fprintf(out, "%-10s %-6s %14s %11s %10s %10s %7s\n", "operation", "path", "calls", "bytes",
            "time", "per call", "of job");
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++) {
            if (summary->tallies[activity][path].calls > 0)
                write_row(report, out, larm_activity_name(activity), larm_path_name(path),
                          summary->tallies[activity][path]);
        }
    }
    total.bytes = 0; /* allocated bytes and moved ones make no sum */
    write_row(report, out, "total", "", total);
    if (job->ranks > 1) {
        write_waiter(report, out, "waited longest", &summary->waiters[0]);
        write_waiter(report, out, "waited least", &summary->least_waiter);
    }
}
