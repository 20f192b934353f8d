/* The report as JSON. doc/profiling.md describes it. */
#include <string.h>

#include "base/json.h"
#include "report/findings.h"
#include "report/json.h"
#include "report/labels.h"

static void write_job(const struct larm_report *report, struct larm_json *json)
{
    const struct larm_report_job *job = report->job;

    larm_json_text(json, "library", job->version);
    larm_json_open_line(json, "arguments", '[');
    for (size_t at = 0; at < job->argument_bytes; at += strlen(job->arguments + at) + 1)
        larm_json_text(json, NULL, job->arguments + at);
    larm_json_close(json, ']');
    larm_json_integer(json, "ranks", job->ranks);
    larm_json_integer(json, "nodes", job->nodes);
    larm_json_text(json, "transport", job->transport);
    larm_json_count(json, "elapsed_nanoseconds", report->summary->elapsed);
    larm_json_count(json, "rank_nanoseconds", report->summary->rank_elapsed);
    larm_json_text(json, "run", job->run);
    larm_json_bool(json, "partial", report->summary->ending != LARM_ENDED_BY_FINALIZE);
    larm_json_text(json, "ended_by", larm_ending_name((enum larm_ending)report->summary->ending));
    if (report->part != LARM_NOT_A_PART)
        larm_json_integer(json, "part", report->part);
}

static void write_findings(const struct larm_report *report, struct larm_json *json)
{
    const struct larm_findings findings = larm_report_findings(report);

    larm_json_open(json, "findings", '[');
    for (size_t i = 0; i < findings.count; i++) {
        larm_json_open(json, NULL, '{');
        larm_json_text(json, "kind", findings.list[i].kind);
        larm_json_text(json, "claim", findings.list[i].claim);
        larm_json_text(json, "evidence", findings.list[i].evidence);
        larm_json_text(json, "remedy", findings.list[i].remedy);
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
}

/* Ends the object that the caller has opened. */
static void finish_with_tally(struct larm_json *json, struct larm_tally tally)
{
    larm_json_count(json, "calls", tally.calls);
    larm_json_count(json, "bytes", tally.bytes);
    larm_json_count(json, "nanoseconds", tally.nanoseconds);
    larm_json_close(json, '}');
}

static void write_tally(struct larm_json *json, const char *key, struct larm_tally tally)
{
    larm_json_open_line(json, key, '{');
    finish_with_tally(json, tally);
}

static void write_operations(const struct larm_report *report, struct larm_json *json)
{
    larm_json_open(json, "operations", '[');
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++) {
            const struct larm_tally tally = report->summary->tallies[activity][path];

            if (tally.calls == 0)
                continue;
            larm_json_open_line(json, NULL, '{');
            larm_json_text(json, "operation", larm_activity_name(activity));
            larm_json_text(json, "path", larm_path_name(path));
            finish_with_tally(json, tally);
        }
    }
    larm_json_close(json, ']');
}

static void write_sizes(const struct larm_report *report, struct larm_json *json)
{
    larm_json_open(json, "sizes", '{');
    larm_json_open_line(json, "up_to_bytes", '[');
    for (unsigned size = 0; size + 1 < LARM_SIZE_CLASSES; size++)
        larm_json_count(json, NULL, larm_size_class_limit(size));
    larm_json_text(json, NULL, NULL);
    larm_json_close(json, ']');
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        larm_json_open_line(json, larm_activity_name(activity), '[');
        for (unsigned size = 0; size < LARM_SIZE_CLASSES; size++)
            larm_json_count(json, NULL, report->summary->sizes[activity][size]);
        larm_json_close(json, ']');
    }
    larm_json_close(json, '}');
}

static void write_matrix(const struct larm_report *report, struct larm_json *json, bool bytes)
{
    const struct larm_traffic *cell = report->summary->traffic;

    larm_json_open(json, bytes ? "bytes" : "calls", '[');
    for (int origin = 0; origin < report->job->bins; origin++) {
        larm_json_open_line(json, NULL, '[');
        for (int target = 0; target < report->job->bins; target++, cell++)
            larm_json_count(json, NULL, bytes ? cell->bytes : cell->calls);
        larm_json_close(json, ']');
    }
    larm_json_close(json, ']');
}

static void write_traffic(const struct larm_report *report, struct larm_json *json)
{
    const struct larm_report_job *job = report->job;

    larm_json_open(json, "traffic", '{');
    larm_json_text(json, "by", job->nodes_per_bin ? "node" : "rank");
    larm_json_integer(json, "each", job->nodes_per_bin ? job->nodes_per_bin : 1);
    larm_json_open_line(json, "hosts", '[');
    for (int bin = 0; bin < job->bins; bin++)
        larm_json_text(json, NULL, job->bin_hosts[bin]);
    larm_json_close(json, ']');
    write_matrix(report, json, true);
    write_matrix(report, json, false);
    larm_json_close(json, '}');
}

static void write_bins(const struct larm_report *report, struct larm_json *json)
{
    larm_json_open(json, "bins", '[');
    for (int index = 0; index < report->job->bins; index++) {
        const struct larm_report_bin *bin = &report->summary->bins[index];

        larm_json_open_line(json, NULL, '{');
        larm_json_integer(json, "node", report->job->bin_nodes[index]);
#define WRITE_NUMBER(key, member) larm_json_count(json, key, bin->member);
        LARM_BIN_NUMBERS(WRITE_NUMBER)
        write_tally(json, "outgoing", bin->outgoing);
        for (enum larm_use use = 0; use < LARM_USE_COUNT; use++)
            write_tally(json, larm_use_name(use), bin->uses[use]);
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
}

static void write_waiter(const struct larm_report *report, struct larm_json *json, const char *key,
                         const struct larm_report_waiter *waiter)
{
    larm_json_open(json, key, '{');
    larm_json_integer(json, "rank", waiter->rank);
    larm_json_text(json, "host", report->job->host_of((int)waiter->rank));
    larm_json_count(json, "waiting_nanoseconds", waiter->waiting);
    larm_json_count(json, "unfinished_nanoseconds", waiter->unfinished);
    larm_json_open_line(json, "nanoseconds", '{');
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++)
        larm_json_count(json, larm_activity_name(activity), waiter->nanoseconds[activity]);
    larm_json_close(json, '}');
    larm_json_close(json, '}');
}

static void write_counters(const struct larm_report *report, struct larm_json *json)
{
    larm_json_open(json, "counters", '{');
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        if (!report->job->lacks_counter[counter])
            larm_json_count(json, larm_counter_name(counter), report->summary->counters[counter]);
    larm_json_close(json, '}');
}

static void write_settings(const struct larm_report_job *job, struct larm_json *json)
{
    larm_json_open(json, "settings", '{');
    for (size_t i = 0; i < job->setting_count; i++)
        larm_json_text(json, job->settings[i].name, job->settings[i].value);
    larm_json_close(json, '}');
}

void larm_report_write_json(const struct larm_report *report, FILE *out)
{
    struct larm_json json = {.out = out};

    larm_json_open(&json, NULL, '{');
    larm_json_text(&json, "format", LARM_PROFILE_FORMAT);
    larm_json_integer(&json, "version", LARM_PROFILE_VERSION);
    write_job(report, &json);
    write_findings(report, &json);
    write_operations(report, &json);
    write_tally(&json, "unfinished", report->summary->unfinished);
    write_sizes(report, &json);
    write_traffic(report, &json);
    if (!report->job->lacks_bins)
        write_bins(report, &json);
    larm_json_open(&json, "waited_longest", '[');
    for (size_t i = 0; i < report->summary->waiter_count; i++)
        write_waiter(report, &json, NULL, &report->summary->waiters[i]);
    larm_json_close(&json, ']');
    write_waiter(report, &json, "waited_least", &report->summary->least_waiter);
    write_counters(report, &json);
    write_settings(report->job, &json);
    larm_json_close(&json, '}');
}
