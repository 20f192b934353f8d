/* The page's histogram of sizes, and its maps of traffic. */
#include "report/charts.h"

#include "base/log.h"
#include "report/labels.h"

void larm_html_key(FILE *out, const char *colour, const char *name)
{
    fprintf(out, " <span class=key><i class=%s></i>%s</span>", colour, name);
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
    const double share = larm_percent(calls_of_size(report, size), total);

    fputs("<div class=column><div class=stack>", out);
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        const uint64_t calls = report->summary->sizes[activity][size];

        if (calls > 0)
            fprintf(out, "<i class=%s style=\"height:%.0fpx\" title=\"%s: %s calls\"></i>",
                    larm_activity_name(activity), 1 + 1.6 * larm_percent(calls, most),
                    larm_activity_name(activity), larm_count_label(calls).text);
    }
    if (share >= 1)
        fprintf(out, "%.0f%%", share);
    else if (share > 0)
        fputs("&lt;1%", out);
    fprintf(out, "</div><span class=faint>%s%s</span></div>\n", is_last ? "&gt;" : "",
            larm_size_text(larm_size_class_limit(is_last ? size - 1 : size)).text);
}

void larm_html_sizes(const struct larm_report *report, FILE *out)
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
        larm_html_key(out, larm_activity_name(activity), larm_activity_name(activity));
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

    for (int cell = 0; cell < report->job->bins * report->job->bins; cell++) {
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
    fputs(bytes ? larm_size_text(amount).text : larm_count_label(amount).text, out);
}

/* The cells fill a square of side 400 whose corner is the origin. */
static void write_axes(const struct larm_report *report, FILE *out)
{
    const struct larm_report_job *job = report->job;
    const char *unit = job->nodes_per_bin ? "node" : "rank";
    const int step = job->bins <= 16 && job->nodes_per_bin <= 1 ? 1 : (job->bins + 7) / 8;

    fprintf(out,
            "<text x=200 y=-30>target %s</text>"
            "<text transform=\"translate(-46 200)rotate(-90)\">calling %s</text>\n",
            unit, unit);
    for (int bin = 0; bin < job->bins; bin += step) {
        const double middle = 400 * (bin + 0.5) / job->bins;
        const int number = job->nodes_per_bin ? bin * job->nodes_per_bin : bin;

        fprintf(out, "<text x=%.1f y=-10>%d</text><text x=-18 y=%.1f>%d</text>\n", middle, number,
                middle, number);
    }
    fputs("<rect class=frame width=400 height=400></rect>\n", out);
}

static void write_cells(const struct larm_report *report, FILE *out, bool bytes, struct scale scale)
{
    const int bins = report->job->bins;

    fprintf(out, "<g class=cells transform=\"scale(%.5f)\">\n", 400.0 / bins);
    for (int cell = 0; cell < bins * bins; cell++) {
        const uint64_t amount = amount_in(report, cell, bytes);

        if (amount == 0)
            continue;
        fprintf(out,
                "<rect x=%d y=%d width=1 height=1 fill-opacity=%.2f><title>%s on %s: ", cell % bins,
                cell / bins, shade_of(amount, scale), larm_bin_label(report->job, cell / bins).text,
                larm_bin_label(report->job, cell % bins).text);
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
        fprintf(out, " <span class=key><i class=amount style=\"opacity:%.2f\"></i>",
                shade_of(amount, scale));
        write_amount(out, amount, bytes);
        fputs("</span>", out);
    }
    fputs("</figcaption></figure>\n", out);
}

void larm_html_traffic(const struct larm_report *report, FILE *out)
{
    fprintf(out, "<section id=traffic><h2>Traffic between %s</h2>\n<p>",
            report->job->nodes_per_bin ? "nodes" : "ranks");
    if (report->job->nodes_per_bin > 1)
        fprintf(out, "Each cell covers %d nodes. ", report->job->nodes_per_bin);
    fputs("A row is the caller, whichever way the data went. A strong column is a hot spot. "
          "Point at a cell for its figure.</p>\n<div class=maps>\n",
          out);
    write_map(report, out, true);
    write_map(report, out, false);
    fputs("</div></section>\n", out);
}
