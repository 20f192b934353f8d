/* The report as one page. It has no script and loads nothing, and its policy forbids both. */
#include <string.h>

#include "base/log.h"
#include "base/utf8.h"
#include "report/charts.h"
#include "report/findings.h"
#include "report/labels.h"

#define MOST_TARGETS 10
/* A longer table starts folded. */
#define MOST_OPEN_ROWS 16

/* Each colour has one meaning: a way to the target, a kind of transfer, or a plain amount. */
static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2330;--faint:#5a6576;--line:#dde1e8;--page:#f5f6f8;"
    "--card:#fff;--amount:#3b4759;--near:#2f6fd0;--far:#e08a1e;--put:#5f3aa5;"
    "--get:#1aa584;--acc:#f09ccb;--alert:#c22f3d}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6e9ef;--faint:#9da7b8;--line:#343c4a;"
    "--page:#12161d;--card:#1b212b;--amount:#b9c3d3;--near:#5b93ea;--put:#8f6ad8;"
    "--alert:#ff7d88}}\n"
    "*{box-sizing:border-box;print-color-adjust:exact}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--page);"
    "max-width:1080px;margin:0 auto;padding:24px 16px}\n"
    "h1,code{overflow-wrap:anywhere;unicode-bidi:isolate}\n"
    "h1{font-size:26px;margin:0 0 4px}h2{font-size:18px;margin:0}summary{cursor:pointer}\n"
    "p,dt,th,figcaption,.faint{color:var(--faint)}p{margin:4px 0 12px}\n"
    "#command{display:block;white-space:pre-wrap;max-height:7em;overflow:auto}\n"
    "#command span:not(:only-child){background:var(--line);border-radius:3px;padding:0 3px}\n"
    "section,details,dl div{background:var(--card);border:1px solid var(--line);"
    "border-radius:8px;padding:14px 18px}\n"
    "section,details{margin:14px 0;overflow-x:auto}\n"
    "dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(220px,40%),1fr));gap:10px}\n"
    "dt{font-size:13px}dd{margin:0;font-size:21px;font-weight:600}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:5px 8px;white-space:nowrap;"
    "border-bottom:1px solid var(--line)}\n"
    "th{font-size:13px;font-weight:500}tr:last-child td{border:0}\n"
    ".text{text-align:left}.wrap{text-align:left;white-space:normal;overflow-wrap:anywhere;"
    "min-width:7em}\n"
    ".bar{width:34%;min-width:90px}.bar i{float:left;height:14px}\n"
    ".near{background:var(--near)}.far{background:var(--far)}.put{background:var(--put)}"
    ".get{background:var(--get)}.acc{background:var(--acc)}\n"
    "#findings,#partial{border-left:5px solid var(--alert);overflow-wrap:anywhere}\n"
    "ol{margin:0;padding-left:22px}li{margin-top:10px}li p{margin:2px 0}li p+p{color:inherit}\n"
    "summary h2{display:inline}\n"
    ".amount{background:var(--amount)}.key{white-space:nowrap;margin-right:8px;font-size:13px}\n"
    ".key i{display:inline-block;width:11px;height:11px;margin-right:4px;border-radius:2px}\n"
    ".columns{display:flex;gap:4px;font-size:12px;text-align:center;white-space:nowrap}\n"
    ".column{flex:1;min-width:48px;max-width:96px}\n"
    ".stack{height:182px;display:flex;flex-direction:column-reverse;"
    "border-bottom:1px solid var(--faint)}.stack i{flex:none}\n"
    ".maps{display:flex;flex-wrap:wrap;gap:24px}figure{flex:1 1 280px;margin:0;max-width:520px}\n"
    "svg{width:100%}svg text{fill:var(--faint);font-size:12px;text-anchor:middle;"
    "dominant-baseline:middle}\n"
    ".frame{fill:none;stroke:var(--line)}.cells{fill:var(--amount);shape-rendering:crispEdges}\n"
    ".cells rect:hover{fill:var(--alert);fill-opacity:1}\n";

/* For everything that we did not write ourselves. */
static void write_text(FILE *out, const char *text)
{
    while (*text) {
        const size_t length = larm_utf8_length(text);

        if (length == 0 || ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t'))
            fputs(LARM_UTF8_REPLACEMENT, out);
        else if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fprintf(out, "%.*s", (int)length, text);
        text += larm_max(length, 1);
    }
}

static void write_head(const struct larm_report_job *job, FILE *out)
{
    const char *path = job->argument_bytes > 0 ? job->arguments : "a program";
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
          "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n<title>Profile of ",
          out);
    write_text(out, name);
    fprintf(out, "</title>\n<style>\n%s</style>\n<h1>Profile of ", style);
    write_text(out, name);
    fputs("</h1>\n<code id=command>", out);
    for (size_t at = 0; at < job->argument_bytes; at += strlen(job->arguments + at) + 1) {
        fputs(at == 0 ? "<span>" : " <span>", out);
        write_text(out, job->arguments + at);
        fputs("</span>", out);
    }
    fputs("</code>\n", out);
}

static void write_findings(const struct larm_report *report, FILE *out)
{
    const struct larm_findings findings = larm_report_findings(report);

    if (report->summary->ending != LARM_ENDED_BY_FINALIZE)
        fprintf(out, "<section id=partial><b>Partial:</b> %s.</section>\n",
                larm_partial_label(report).text);
    if (findings.count == 0)
        return;
    fputs("<section id=findings><h2>Findings</h2><ol>\n", out);
    for (size_t i = 0; i < findings.count; i++) {
        fputs("<li><b>", out);
        write_text(out, findings.list[i].claim);
        fputs("</b><p>", out);
        write_text(out, findings.list[i].evidence);
        fprintf(out, "<p>%s\n", findings.list[i].remedy);
    }
    fputs("</ol></section>\n", out);
}

static void write_overview(const struct larm_report *report, FILE *out)
{
    const struct larm_report_job *job = report->job;
    const struct larm_tally total = larm_report_total(report);
    const struct larm_report_bin all = larm_report_all_bins(report);

    fprintf(out, "<dl id=overview><div><dt>Ranks<dd>%s</div>",
            larm_count_label((uint64_t)job->ranks).text);
    fprintf(out, "<div><dt>Nodes<dd>%s</div><div><dt>Transport<dd>",
            larm_count_label((uint64_t)job->nodes).text);
    write_text(out, job->transport ? job->transport : "shm only");
    fprintf(out, "</div><div><dt>Init to %s<dd>%s</div>",
            report->summary->ending == LARM_ENDED_BY_FINALIZE ? "Finalize" : "the end",
            larm_time_label(report->summary->elapsed).text);
    fprintf(out, "<div><dt>Time in Longarm<dd>%.1f%%</div>",
            larm_percent(total.nanoseconds, report->summary->rank_elapsed));
    fprintf(out, "<div><dt>Calls<dd>%s</div>", larm_count_label(total.calls).text);
    if (all.measured > 0)
        fprintf(out,
                "<div><dt>Processor time<dd>%.1f%%</div>"
                "<div><dt>Peak heap of a rank<dd>%s</div>",
                larm_percent(all.usage.processor, all.measured),
                larm_size_text(all.usage.peak_heap).text);
    fputs("</dl>\n", out);
}

static void write_bar(FILE *out, const char *colour, uint64_t amount, uint64_t most)
{
    /* Rounded down, so that the bars of one cell stay on one line. */
    const uint64_t tenths = (uint64_t)(10 * larm_percent(larm_min(amount, most), most));

    fprintf(out, "<i class=%s style=\"width:%.1f%%\"></i>", colour, (double)tenths / 10);
}

static void write_ways(FILE *out)
{
    fputs("<br>", out);
    larm_html_key(out, "near", "within a node");
    larm_html_key(out, "far", "between nodes");
}

/* The cells that end a row of time by operation or by target. */
#define TALLY_HEADINGS "<th>Of the job<th>Calls<th>Per call<th>Data\n"

static void write_tally(const struct larm_report *report, FILE *out, struct larm_tally tally)
{
    fprintf(out, "<td>%.1f%%<td>%s<td>%s<td>%s\n",
            larm_percent(tally.nanoseconds, report->summary->rank_elapsed),
            larm_count_label(tally.calls).text, larm_per_call_label(tally).text,
            tally.bytes ? larm_size_text(tally.bytes).text : "");
}

/* A row of a table that is sorted by time. */
struct row {
    struct larm_tally tally;
    const char *operation;
    const char *path;
    const char *colour;
    int bin;
};

/* Keeps the rows longest first, and leaves out one with no calls. */
static void add_row(struct row *rows, size_t *count, struct row row)
{
    if (row.tally.calls == 0)
        return;
    size_t place = (*count)++;

    for (; place > 0 && rows[place - 1].tally.nanoseconds < row.tally.nanoseconds; place--)
        rows[place] = rows[place - 1];
    rows[place] = row;
}

static void write_operations(const struct larm_report *report, FILE *out)
{
    const struct larm_report_summary *summary = report->summary;
    struct row rows[LARM_ACTIVITY_COUNT * LARM_PATH_COUNT + 1];
    size_t count = 0;

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++)
            add_row(rows, &count,
                    (struct row){summary->tallies[activity][path], larm_activity_name(activity),
                                 larm_path_name(path), path == LARM_PATH_SHM ? "near" : "far",
                                 LARM_NO_BIN});
    }
    add_row(rows, &count,
            (struct row){summary->unfinished, "unfinished", "", "amount", LARM_NO_BIN});
    fputs("<section id=operations><h2>Time by operation</h2>\n"
          "<p>Summed over ranks. A non-blocking call counts the time to issue it, and the rest "
          "falls under wait or fence.",
          out);
    write_ways(out);
    fputs("</p>\n<table><tr><th class=text>Operation<th class=text>Path<th>Time"
          "<th class=bar>" TALLY_HEADINGS,
          out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "<tr><td class=text>%s<td class=text>%s<td>%s<td class=bar>",
                rows[i].operation, rows[i].path, larm_time_label(rows[i].tally.nanoseconds).text);
        write_bar(out, rows[i].colour, rows[i].tally.nanoseconds, rows[0].tally.nanoseconds);
        write_tally(report, out, rows[i].tally);
    }
    fputs("</table></section>\n", out);
}

static void begin_row_of_bin(const struct larm_report_job *job, FILE *out, int bin)
{
    fprintf(out, "<tr><td class=text>%s<td class=wrap>", larm_bin_label(job, bin).text);
    write_text(out, job->bin_hosts[bin]);
}

static void write_targets(const struct larm_report *report, FILE *out)
{
    struct row rows[LARM_BINS];
    size_t count = 0;

    for (int bin = 0; bin < report->job->bins; bin++)
        add_row(rows, &count, (struct row){.tally = larm_report_target(report, bin), .bin = bin});
    if (count == 0)
        return;
    fputs("<section id=targets><h2>Time by target</h2>\n"
          "<p>What all ranks spent on transfers and atomics there, and on waiting for them.",
          out);
    write_ways(out);
    fputs("</p>\n<table><tr><th class=text>Target<th class=text>Host<th>Time"
          "<th class=bar>" TALLY_HEADINGS,
          out);
    for (size_t i = 0; i < larm_min(count, MOST_TARGETS); i++) {
        const struct larm_tally *uses = report->summary->bins[rows[i].bin].uses;

        begin_row_of_bin(report->job, out, rows[i].bin);
        fprintf(out, "<td>%s<td class=bar>", larm_time_label(rows[i].tally.nanoseconds).text);
        write_bar(out, "near", uses[LARM_USE_NEAR].nanoseconds, rows[0].tally.nanoseconds);
        write_bar(out, "far", uses[LARM_USE_FAR].nanoseconds, rows[0].tally.nanoseconds);
        write_tally(report, out, rows[i].tally);
    }
    fputs("</table></section>\n", out);
}

/* What is left of its waiting after the activities that always wait went to blocking transfers. */
static void write_longest_wait(FILE *out, const struct larm_report_waiter *waiter)
{
    const char *name = "unfinished";
    uint64_t longest = waiter->unfinished;
    uint64_t explained = waiter->unfinished;

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        const uint64_t time = larm_activity_waits(activity) ? waiter->nanoseconds[activity] : 0;

        explained += time;
        if (time > longest) {
            name = larm_activity_name(activity);
            longest = time;
        }
    }
    if (waiter->waiting > explained + longest) {
        name = "transfers";
        longest = waiter->waiting - explained;
    }
    if (longest > 0)
        fprintf(out, "%s, %s", name, larm_time_label(longest).text);
}

static void write_waiter(const struct larm_report *report, FILE *out,
                         const struct larm_report_waiter *waiter, bool is_least)
{
    fprintf(out, "<tr><td class=text>%d%s<td class=\"wrap host\">", (int)waiter->rank,
            is_least ? " (least)" : "");
    write_text(out, report->job->host_of((int)waiter->rank));
    fprintf(out, "<td>%s<td class=bar>", larm_time_label(waiter->waiting).text);
    write_bar(out, "amount", waiter->waiting, report->summary->waiters[0].waiting);
    fprintf(out, "<td>%.1f%%<td class=text>",
            larm_percent(waiter->waiting, report->summary->elapsed));
    write_longest_wait(out, waiter);
    fputc('\n', out);
}

static void write_waiters(const struct larm_report *report, FILE *out)
{
    const struct larm_report_summary *summary = report->summary;

    fprintf(out,
            "<section id=waiters><h2>Ranks that waited longest</h2>\n"
            "<p>Time in %swaits, fences, rmw, locks, receives and collectives.</p>\n"
            "<table><tr><th class=text>Rank<th class=text>Host<th>Waited<th class=bar>"
            "<th>Of the job<th class=text>Mostly in\n",
            report->job->lacks_bins ? "" : "blocking transfers, ");
    for (size_t i = 0; i < summary->waiter_count; i++) {
        if (summary->waiters[i].rank != summary->least_waiter.rank)
            write_waiter(report, out, &summary->waiters[i], false);
    }
    write_waiter(report, out, &summary->least_waiter, summary->waiter_count > 1);
    fputs("</table></section>\n", out);
}

static void write_usage(const struct larm_report *report, FILE *out)
{
    fprintf(out,
            "<details id=usage%s><summary><h2>Processors and memory</h2></summary>\n"
            "<p>Shares of each rank's time. The peak is the most that one rank had allocated at "
            "once.</p>\n<table><tr><th class=text>Ranks<th class=text>Host<th>Waited"
            "<th>Processor time<th>Without a core<th>Involuntary switches<th>Peak heap\n",
            report->job->bins <= MOST_OPEN_ROWS ? " open" : "");
    for (int index = 0; index < report->job->bins; index++) {
        const struct larm_report_bin *bin = &report->summary->bins[index];

        begin_row_of_bin(report->job, out, index);
        if (bin->ranks > 0)
            fprintf(out, "<td>%.1f%%", larm_percent(bin->waiting, bin->elapsed));
        if (bin->measured > 0)
            fprintf(out, "<td>%.1f%%<td>%.1f%%<td>%s<td>%s\n",
                    larm_percent(bin->usage.processor, bin->measured),
                    larm_percent(bin->usage.queued, bin->measured),
                    larm_count_label(bin->usage.switches).text,
                    larm_size_text(bin->usage.peak_heap).text);
        else
            fprintf(out, "<td class=faint colspan=%d>not known\n", bin->ranks > 0 ? 4 : 5);
    }
    fputs("</table></details>\n", out);
}

static void write_counters(const struct larm_report *report, FILE *out)
{
    fputs("<details id=counters><summary>Counters, summed over ranks</summary><table>\n", out);
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        if (!report->job->lacks_counter[counter])
            fprintf(out, "<tr><td class=text>%s<td>%s<td class=\"wrap faint\">%s\n",
                    larm_counter_name(counter),
                    larm_count_label(report->summary->counters[counter]).text,
                    larm_counter_help(counter));
    fputs("</table></details>\n", out);
}

static void write_settings(const struct larm_report_job *job, FILE *out)
{
    fputs("<details id=settings><summary>Settings</summary><table>\n", out);
    for (size_t i = 0; i < job->setting_count; i++) {
        fputs("<tr><td class=text>", out);
        write_text(out, job->settings[i].name);
        fputs("<td class=wrap>", out);
        write_text(out, job->settings[i].value);
        fputc('\n', out);
    }
    fputs("</table></details>\n", out);
}

void larm_report_write_html(const struct larm_report *report, FILE *out)
{
    write_head(report->job, out);
    write_findings(report, out);
    write_overview(report, out);
    write_operations(report, out);
    write_targets(report, out);
    larm_html_sizes(report, out);
    larm_html_traffic(report, out);
    write_waiters(report, out);
    if (!report->job->lacks_bins)
        write_usage(report, out);
    write_counters(report, out);
    write_settings(report->job, out);
    fputs("<p>Recorded by Longarm ", out);
    write_text(out, report->job->version);
    fputs(".</p>\n</html>\n", out);
}
