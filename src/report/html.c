/* The report as one page. It has no script and loads nothing, and its policy forbids both. */
#include <inttypes.h>
#include <string.h>

#include "base/settings_table.h"
#include "base/utf8.h"
#include "report/summary.h"

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2330;--faint:#5a6576;--line:#dde1e8;--page:#f5f6f8;"
    "--card:#fff;--heat:#0b4f9e;--c0:#2f6fd0;--c1:#0f9d8a;--c2:#e08a1e}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6e9ef;--faint:#9da7b8;--line:#343c4a;"
    "--page:#12161d;--card:#1b212b;--heat:#8cc2ff;--c0:#5b93ea}}\n"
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
    "dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:10px}\n"
    "dt{font-size:13px}dd{margin:0;font-size:21px;font-weight:600}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:5px 8px;white-space:nowrap;"
    "border-bottom:1px solid var(--line)}\n"
    "th{font-size:13px;font-weight:500}tr:last-child td{border:0}\n"
    ".text{text-align:left}.wrap{text-align:left;white-space:normal;overflow-wrap:anywhere;"
    "min-width:7em}\n"
    ".bar{width:34%;min-width:90px}.bar i{float:left;height:14px}\n"
    ".c0{background:var(--c0)}.c1{background:var(--c1)}.c2{background:var(--c2)}\n"
    ".heat{background:var(--heat)}.key{white-space:nowrap;margin-right:8px;font-size:13px}\n"
    ".key i{display:inline-block;width:11px;height:11px;margin-right:4px;border-radius:2px}\n"
    ".columns{display:flex;gap:4px;font-size:12px;text-align:center;white-space:nowrap}\n"
    ".column{flex:1;min-width:48px;max-width:96px}\n"
    ".stack{height:182px;display:flex;flex-direction:column-reverse;"
    "border-bottom:1px solid var(--faint)}.stack i{flex:none}\n"
    ".maps{display:flex;flex-wrap:wrap;gap:24px}figure{flex:1 1 280px;margin:0;max-width:520px}\n"
    "svg{width:100%}svg text{fill:var(--faint);font-size:12px;text-anchor:middle;"
    "dominant-baseline:middle}\n"
    ".frame{fill:none;stroke:var(--line)}.cells{fill:var(--heat);shape-rendering:crispEdges}\n"
    ".cells rect:hover{fill:var(--c2);fill-opacity:1}\n";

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

/* Like "1,234,567". */
static struct larm_report_label count_text(uint64_t count)
{
    struct larm_report_label label = {""};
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

static void write_key(FILE *out, unsigned colour, const char *name)
{
    fprintf(out, " <span class=key><i class=c%u></i>%s</span>", colour, name);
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

static void write_overview(const struct larm_report *report, FILE *out)
{
    const struct larm_report_job *job = report->job;
    const struct larm_tally total = larm_report_total(report);

    fprintf(out, "<dl id=overview><div><dt>Ranks<dd>%s</div>",
            count_text((uint64_t)job->ranks).text);
    fprintf(out, "<div><dt>Nodes<dd>%s</div>", count_text((uint64_t)job->nodes).text);
    fprintf(out, "<div><dt>Transport<dd>%s</div>", job->transport ? job->transport : "shm only");
    fprintf(out, "<div><dt>Init to Finalize<dd>%s</div>",
            larm_report_time(report->summary->elapsed).text);
    fprintf(out, "<div><dt>Time in Longarm<dd>%.1f%%</div>",
            larm_report_percent(total.nanoseconds, report->summary->rank_elapsed));
    fprintf(out, "<div><dt>Calls<dd>%s</div></dl>\n", count_text(total.calls).text);
}

struct operation {
    enum larm_activity activity;
    enum larm_path path;
    struct larm_tally tally;
};

/* Lists those that were called, longest first, and returns how many. */
static size_t sort_operations(const struct larm_report *report, struct operation *sorted)
{
    size_t count = 0;

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++) {
            const struct larm_tally tally = report->summary->tallies[activity][path];
            size_t place = count;

            if (tally.calls == 0)
                continue;
            for (; place > 0 && sorted[place - 1].tally.nanoseconds < tally.nanoseconds; place--)
                sorted[place] = sorted[place - 1];
            sorted[place] = (struct operation){activity, path, tally};
            count++;
        }
    }
    return count;
}

static void write_operations(const struct larm_report *report, FILE *out)
{
    struct operation sorted[LARM_ACTIVITY_COUNT * LARM_PATH_COUNT];
    const size_t count = sort_operations(report, sorted);

    fputs("<section id=operations><h2>Time by operation</h2>\n"
          "<p>Summed over ranks. A non-blocking call counts the time to issue it, and the rest "
          "falls under wait or fence.</p>\n"
          "<table><tr><th class=text>Operation<th class=text>Path<th>Time<th class=bar>"
          "<th>Of the job<th>Calls<th>Per call<th>Data\n",
          out);
    for (size_t i = 0; i < count; i++) {
        const struct larm_tally tally = sorted[i].tally;

        fprintf(out, "<tr><td class=text>%s<td class=text>%s<td>%s",
                larm_activity_name(sorted[i].activity), larm_path_name(sorted[i].path),
                larm_report_time(tally.nanoseconds).text);
        fprintf(out, "<td class=bar><i class=c%u style=\"width:%.1f%%\"></i>",
                (unsigned)sorted[i].path,
                larm_report_percent(tally.nanoseconds, sorted[0].tally.nanoseconds));
        fprintf(out, "<td>%.1f%%<td>%s<td>%s<td>%s\n",
                larm_report_percent(tally.nanoseconds, report->summary->rank_elapsed),
                count_text(tally.calls).text,
                larm_report_time(tally.nanoseconds / tally.calls).text,
                tally.bytes ? larm_size_text(tally.bytes).text : "");
    }
    fputs("</table></section>\n", out);
}

static uint64_t calls_of_size(const struct larm_report *report, unsigned size)
{
    uint64_t calls = 0;

    for (size_t activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++)
        calls += report->summary->sizes[activity][size];
    return calls;
}

static void write_column(const struct larm_report *report, FILE *out, unsigned size, uint64_t most,
                         uint64_t total)
{
    const bool is_last = size == LARM_SIZE_CLASSES - 1;
    const double share = larm_report_percent(calls_of_size(report, size), total);

    fputs("<div class=column><div class=stack>", out);
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        const uint64_t calls = report->summary->sizes[activity][size];

        if (calls > 0)
            fprintf(out, "<i class=c%u style=\"height:%.0fpx\" title=\"%s: %s calls\"></i>",
                    (unsigned)activity, 1 + 1.6 * larm_report_percent(calls, most),
                    larm_activity_name(activity), count_text(calls).text);
    }
    if (share >= 1)
        fprintf(out, "%.0f%%", share);
    else if (share > 0)
        fputs("&lt;1%", out);
    fprintf(out, "</div><span class=faint>%s%s</span></div>\n", is_last ? "&gt;" : "",
            larm_size_text(larm_size_class_limit(is_last ? size - 1 : size)).text);
}

static void write_sizes(const struct larm_report *report, FILE *out)
{
    /* At least from 8 B to 64 KiB, so that the eye can compare one job with another. */
    unsigned first = 4;
    unsigned last = 17;
    uint64_t most = 0;
    uint64_t total = 0;

    for (unsigned size = 0; size < LARM_SIZE_CLASSES; size++) {
        const uint64_t calls = calls_of_size(report, size);

        if (calls > 0) {
            first = size < first ? size : first;
            last = size > last ? size : last;
        }
        most = larm_max(most, calls);
        total += calls;
    }
    fputs("<section id=sizes><h2>Transfer sizes</h2>\n", out);
    if (total == 0) {
        fputs("<p>The job made no put, get or accumulate.</p></section>\n", out);
        return;
    }
    fputs("<p>Share of calls that moved up to this much, and more than half of it.", out);
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++)
        write_key(out, activity, larm_activity_name(activity));
    fputs("</p>\n<div class=columns>\n", out);
    for (unsigned size = first; size <= last; size++)
        write_column(report, out, size, most, total);
    fputs("</div></section>\n", out);
}

/* A map's shades run from its busiest cell down through this many halvings. */
struct scale {
    uint64_t most;
    int halvings;
};

/* Falls evenly with each halving, but stays visible. */
static double shade_of(uint64_t value, struct scale scale)
{
    double ratio = (double)scale.most / (double)value;
    double halvings = 0;

    while (ratio >= 2) {
        ratio /= 2;
        halvings++;
    }
    halvings += ratio - 1;
    return 1 - 0.92 * (halvings < scale.halvings ? halvings / scale.halvings : 1);
}

static uint64_t amount_in(const struct larm_report *report, int cell, bool bytes)
{
    return bytes ? report->summary->traffic[cell].bytes : report->summary->traffic[cell].calls;
}

/* Fits the cells, yet is never so narrow that it makes even traffic look uneven. */
static struct scale scale_of(const struct larm_report *report, bool bytes)
{
    struct scale scale = {.halvings = 3};
    uint64_t least = UINT64_MAX;

    for (int cell = 0; cell < report->bins.count * report->bins.count; cell++) {
        const uint64_t amount = amount_in(report, cell, bytes);

        scale.most = larm_max(scale.most, amount);
        least = amount > 0 ? larm_min(least, amount) : least;
    }
    while (scale.halvings < 12 && scale.most >> scale.halvings > least)
        scale.halvings += 3;
    return scale;
}

static void write_amount(FILE *out, uint64_t amount, bool bytes)
{
    fputs(bytes ? larm_size_text(amount).text : count_text(amount).text, out);
}

/* The cells fill a square of side 400 whose corner is the origin. */
static void write_axes(const struct larm_report *report, FILE *out)
{
    const struct larm_report_bins *bins = &report->bins;
    const char *unit = bins->nodes_each ? "node" : "rank";
    const int step = bins->count <= 16 && bins->nodes_each <= 1 ? 1 : (bins->count + 7) / 8;

    fprintf(out,
            "<text x=200 y=-30>target %s</text>"
            "<text transform=\"translate(-46 200)rotate(-90)\">calling %s</text>\n",
            unit, unit);
    for (int bin = 0; bin < bins->count; bin += step) {
        const double middle = 400 * (bin + 0.5) / bins->count;
        const int number = bins->nodes_each ? bin * bins->nodes_each : bin;

        fprintf(out, "<text x=%.1f y=-10>%d</text><text x=-18 y=%.1f>%d</text>\n", middle, number,
                middle, number);
    }
    fputs("<rect class=frame width=400 height=400></rect>\n", out);
}

static void write_cells(const struct larm_report *report, FILE *out, bool bytes, struct scale scale)
{
    const int bins = report->bins.count;

    fprintf(out, "<g class=cells transform=\"scale(%.5f)\">\n", 400.0 / bins);
    for (int cell = 0; cell < bins * bins; cell++) {
        const uint64_t amount = amount_in(report, cell, bytes);

        if (amount == 0)
            continue;
        fprintf(out,
                "<rect x=%d y=%d width=1 height=1 fill-opacity=%.2f><title>%s on %s: ", cell % bins,
                cell / bins, shade_of(amount, scale), larm_report_bin(report, cell / bins).text,
                larm_report_bin(report, cell % bins).text);
        write_amount(out, amount, bytes);
        fputs("</title></rect>\n", out);
    }
    fputs("</g>", out);
}

static void write_map(const struct larm_report *report, FILE *out, bool bytes)
{
    const char *title = bytes ? "Data" : "Calls";
    const struct scale scale = scale_of(report, bytes);

    fprintf(out,
            "<figure><svg viewBox=\"-56 -40 458 442\" role=img aria-label=\"%s by caller and "
            "target\">\n",
            title);
    write_axes(report, out);
    write_cells(report, out, bytes, scale);
    fprintf(out, "</svg><figcaption><b>%s</b>", title);
    for (int halvings = 0; halvings <= scale.halvings; halvings += scale.halvings / 3) {
        const uint64_t amount = scale.most >> halvings;

        if (amount == 0)
            break;
        fprintf(out, " <span class=key><i class=heat style=\"opacity:%.2f\"></i>",
                shade_of(amount, scale));
        write_amount(out, amount, bytes);
        fputs("</span>", out);
    }
    fputs("</figcaption></figure>\n", out);
}

static void write_traffic(const struct larm_report *report, FILE *out)
{
    fprintf(out, "<section id=traffic><h2>Traffic between %s</h2>\n<p>",
            report->bins.nodes_each ? "nodes" : "ranks");
    if (report->bins.nodes_each > 1)
        fprintf(out, "Each cell covers %d nodes. ", report->bins.nodes_each);
    fputs("A row is the caller, whichever way the data went. A strong column is a hot spot. "
          "Point at a cell for its figure.</p>\n<div class=maps>\n",
          out);
    write_map(report, out, true);
    write_map(report, out, false);
    fputs("</div></section>\n", out);
}

static void write_waiter(const struct larm_report *report, FILE *out,
                         const struct larm_report_waiter *waiter, bool is_least)
{
    enum larm_activity longest = LARM_ACTIVITY_BARRIER;

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        if (larm_activity_waits(activity) &&
            waiter->nanoseconds[activity] > waiter->nanoseconds[longest])
            longest = activity;
    }
    fprintf(out, "<tr><td class=text>%d%s<td class=\"wrap host\">", (int)waiter->rank,
            is_least ? " (least)" : "");
    write_text(out, report->job->host_of((int)waiter->rank));
    fprintf(out, "<td>%s<td class=bar><i class=c%d style=\"width:%.1f%%\"></i><td>%.1f%%",
            larm_report_time(waiter->waiting).text, is_least ? 2 : 0,
            larm_report_percent(waiter->waiting, report->summary->waiters[0].waiting),
            larm_report_percent(waiter->waiting, report->summary->elapsed));
    fprintf(out, "<td class=text>%s, %s\n", larm_activity_name(longest),
            larm_report_time(waiter->nanoseconds[longest]).text);
}

static void write_waiters(const struct larm_report *report, FILE *out)
{
    const struct larm_report_summary *summary = report->summary;

    fputs("<section id=waiters><h2>Ranks that waited longest</h2>\n"
          "<p>Time in waits, fences, rmw, locks, receives and collectives. The rank that waited "
          "least "
          "is often the one that the others waited for.</p>\n"
          "<table><tr><th class=text>Rank<th class=text>Host<th>Waited<th class=bar>"
          "<th>Of the job<th class=text>Mostly in\n",
          out);
    for (size_t i = 0; i < summary->waiter_count; i++) {
        if (summary->waiters[i].rank != summary->least_waiter.rank)
            write_waiter(report, out, &summary->waiters[i], false);
    }
    write_waiter(report, out, &summary->least_waiter, report->job->ranks > 1);
    fputs("</table></section>\n", out);
}

static void write_counters(const struct larm_report *report, FILE *out)
{
    fputs("<details id=counters><summary>Counters, summed over ranks</summary><table>\n", out);
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        fprintf(out, "<tr><td class=text>%s<td>%s<td class=\"wrap faint\">%s\n",
                larm_counter_name(counter), count_text(report->summary->counters[counter]).text,
                larm_counter_help(counter));
    fputs("</table></details>\n", out);
}

static void write_settings(FILE *out)
{
    fputs("<details id=settings><summary>Settings of rank 0</summary><table>\n", out);
    for (size_t i = 0; i < larm_setting_count; i++) {
        fprintf(out, "<tr><td class=text>%s<td class=wrap>", larm_setting_table[i].name);
        write_text(out, larm_setting_value(&larm_setting_table[i], &larm_settings).text);
        fputc('\n', out);
    }
    fputs("</table></details>\n", out);
}

void larm_report_write_html(const struct larm_report *report, FILE *out)
{
    write_head(report->job, out);
    write_overview(report, out);
    write_operations(report, out);
    write_sizes(report, out);
    write_traffic(report, out);
    write_waiters(report, out);
    write_counters(report, out);
    write_settings(out);
    fprintf(out, "<p>Written by Longarm %s.</p>\n</html>\n", report->job->version);
}
