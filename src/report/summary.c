#include "report/summary.h"

#include <string.h>

#include "base/system.h"

static int bin_of(const struct larm_report *report, int rank)
{
    return report->bins.nodes_each ? report->job->node_of(rank) / report->bins.nodes_each : rank;
}

static void choose_bins(struct larm_report *report)
{
    const struct larm_report_job *job = report->job;
    struct larm_report_bins *bins = &report->bins;

    if (job->ranks <= LARM_REPORT_BINS) {
        bins->count = job->ranks;
    } else {
        bins->nodes_each = (job->nodes - 1) / LARM_REPORT_BINS + 1;
        bins->count = (job->nodes - 1) / bins->nodes_each + 1;
    }
    for (int rank = job->ranks - 1; rank >= 0; rank--)
        bins->first_rank[bin_of(report, rank)] = rank;
}

static void add_tally(struct larm_tally *sum, struct larm_tally tally)
{
    sum->calls += tally.calls;
    sum->bytes += tally.bytes;
    sum->nanoseconds += tally.nanoseconds;
}

static void add_traffic(struct larm_traffic *sum, struct larm_traffic traffic)
{
    sum->calls += traffic.calls;
    sum->bytes += traffic.bytes;
}

bool larm_activity_waits(enum larm_activity activity)
{
    switch (activity) {
    case LARM_ACTIVITY_RMW:
    case LARM_ACTIVITY_LOCK:
    case LARM_ACTIVITY_WAIT:
    case LARM_ACTIVITY_FENCE:
    case LARM_ACTIVITY_BARRIER:
    case LARM_ACTIVITY_BROADCAST:
    case LARM_ACTIVITY_REDUCE:
    case LARM_ACTIVITY_RECEIVE:
    case LARM_ACTIVITY_MALLOC:
    case LARM_ACTIVITY_FREE:
        return true;
    default:
        return false;
    }
}

static void read_activities(const struct larm_report *report, int rank)
{
    struct larm_report_summary *summary = report->summary;
    struct larm_report_waiter self = {.rank = rank};

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++)
            summary->tallies[activity][path] = larm_profile_tally(activity, path);
        self.nanoseconds[activity] = larm_report_activity(report, activity).nanoseconds;
        if (larm_activity_waits(activity))
            self.waiting += self.nanoseconds[activity];
    }
    summary->waiters[summary->waiter_count++] = self;
    summary->least_waiter = self;
}

struct larm_report larm_report_begin(const struct larm_report_job *job, int rank)
{
    struct larm_report report = {.job = job};

    choose_bins(&report);
    const size_t bins = (size_t)report.bins.count;

    report.summary_bytes = sizeof *report.summary + bins * bins * sizeof(struct larm_traffic);
    report.summary = larm_calloc(1, report.summary_bytes);

    struct larm_report_summary *summary = report.summary;
    struct larm_traffic *row = &summary->traffic[(size_t)bin_of(&report, rank) * bins];

    summary->elapsed = summary->rank_elapsed = larm_profile_elapsed();
    read_activities(&report, rank);
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        for (unsigned size = 0; size < LARM_SIZE_CLASSES; size++)
            summary->sizes[activity][size] = larm_profile_sizes(activity, size);
    }
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        summary->counters[counter] = larm_counter_value(counter);
    for (int peer = 0; peer < job->ranks; peer++)
        add_traffic(&row[bin_of(&report, peer)], larm_profile_traffic(peer));
    return report;
}

static bool waited_longer(const struct larm_report_waiter *a, const struct larm_report_waiter *b)
{
    return a->waiting != b->waiting ? a->waiting > b->waiting : a->rank < b->rank;
}

static void add_waiter(struct larm_report_summary *summary, const struct larm_report_waiter *waiter)
{
    size_t place = summary->waiter_count;

    while (place > 0 && waited_longer(waiter, &summary->waiters[place - 1]))
        place--;
    if (place == LARM_REPORT_WAITERS)
        return;
    summary->waiter_count = larm_min(summary->waiter_count + 1, LARM_REPORT_WAITERS);
    memmove(&summary->waiters[place + 1], &summary->waiters[place],
            (summary->waiter_count - place - 1) * sizeof *waiter);
    summary->waiters[place] = *waiter;
}

void larm_report_merge(struct larm_report *report, const struct larm_report_summary *other)
{
    struct larm_report_summary *summary = report->summary;

    summary->elapsed = larm_max(summary->elapsed, other->elapsed);
    summary->rank_elapsed += other->rank_elapsed;
    for (size_t activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (size_t path = 0; path < LARM_PATH_COUNT; path++)
            add_tally(&summary->tallies[activity][path], other->tallies[activity][path]);
    }
    for (size_t activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        for (size_t size = 0; size < LARM_SIZE_CLASSES; size++)
            summary->sizes[activity][size] += other->sizes[activity][size];
    }
    for (size_t counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        summary->counters[counter] += other->counters[counter];
    for (size_t i = 0; i < other->waiter_count; i++)
        add_waiter(summary, &other->waiters[i]);
    if (waited_longer(&summary->least_waiter, &other->least_waiter))
        summary->least_waiter = other->least_waiter;
    for (int cell = 0; cell < report->bins.count * report->bins.count; cell++)
        add_traffic(&summary->traffic[cell], other->traffic[cell]);
}

struct larm_tally larm_report_activity(const struct larm_report *report,
                                       enum larm_activity activity)
{
    struct larm_tally sum = {0};

    for (size_t path = 0; path < LARM_PATH_COUNT; path++)
        add_tally(&sum, report->summary->tallies[activity][path]);
    return sum;
}

struct larm_tally larm_report_total(const struct larm_report *report)
{
    struct larm_tally sum = {0};

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++)
        add_tally(&sum, larm_report_activity(report, activity));
    return sum;
}

struct larm_report_label larm_report_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct larm_report_label label;
    double value = (double)nanoseconds;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < LARM_COUNT_OF(units); unit++)
        value /= 1000;
    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, units[unit]);
    return label;
}

struct larm_report_label larm_report_bin(const struct larm_report *report, int bin)
{
    const int each = report->bins.nodes_each;
    const int last = bin == report->bins.count - 1 ? report->job->nodes - 1 : (bin + 1) * each - 1;
    struct larm_report_label label;

    if (each == 0)
        snprintf(label.text, sizeof label.text, "rank %d", bin);
    else if (bin * each == last)
        snprintf(label.text, sizeof label.text, "node %d", last);
    else
        snprintf(label.text, sizeof label.text, "nodes %d-%d", bin * each, last);
    return label;
}

double larm_report_percent(uint64_t part, uint64_t whole)
{
    return whole == 0 ? 0 : 100 * (double)part / (double)whole;
}
