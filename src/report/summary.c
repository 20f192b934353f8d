#include "report/summary.h"

#include <string.h>

#include "base/system.h"

void larm_report_choose_bins(struct larm_report_job *job)
{
    job->nodes_per_bin = larm_nodes_per_bin(job->ranks, job->nodes);
    job->bins = larm_bin_of(job->nodes_per_bin, job->ranks - 1, job->nodes - 1) + 1;
}

struct larm_report larm_report_begin(const struct larm_report_job *job)
{
    const size_t cells = (size_t)job->bins * (size_t)job->bins;
    const size_t bytes = sizeof(struct larm_report_summary) + cells * sizeof(struct larm_traffic);

    return (struct larm_report){job, LARM_NOT_A_PART, bytes, larm_calloc(1, bytes)};
}

void larm_tally_add(struct larm_tally *sum, struct larm_tally tally)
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

static bool has_fuller_host(const struct larm_report_bin *a, const struct larm_report_bin *b)
{
    const uint64_t ours = a->host_ranks * b->host_cores;
    const uint64_t theirs = b->host_ranks * a->host_cores;

    return ours != theirs ? ours > theirs : a->host_ranks > b->host_ranks;
}

void larm_report_add_bin(struct larm_report_bin *sum, const struct larm_report_bin *bin)
{
    sum->ranks += bin->ranks;
    sum->elapsed += bin->elapsed;
    sum->waiting += bin->waiting;
    sum->measured += bin->measured;
    sum->usage.processor += bin->usage.processor;
    sum->usage.queued += bin->usage.queued;
    sum->usage.switches += bin->usage.switches;
    sum->usage.peak_heap = larm_max(sum->usage.peak_heap, bin->usage.peak_heap);
    if (has_fuller_host(bin, sum)) {
        sum->host_ranks = bin->host_ranks;
        sum->host_cores = bin->host_cores;
    }
    larm_tally_add(&sum->outgoing, bin->outgoing);
    for (size_t use = 0; use < LARM_USE_COUNT; use++)
        larm_tally_add(&sum->uses[use], bin->uses[use]);
}

static bool waited_longer(const struct larm_report_waiter *a, const struct larm_report_waiter *b)
{
    return a->waiting != b->waiting ? a->waiting > b->waiting : a->rank < b->rank;
}

static void add_waiter(struct larm_report_summary *summary, const struct larm_report_waiter *waiter)
{
    size_t place = summary->waiter_count;

    if (place == 0 || waited_longer(&summary->least_waiter, waiter))
        summary->least_waiter = *waiter;
    while (place > 0 && waited_longer(waiter, &summary->waiters[place - 1]))
        place--;
    if (place == LARM_REPORT_WAITERS)
        return;
    summary->waiter_count = larm_min(summary->waiter_count + 1, LARM_REPORT_WAITERS);
    memmove(&summary->waiters[place + 1], &summary->waiters[place],
            (summary->waiter_count - place - 1) * sizeof *waiter);
    summary->waiters[place] = *waiter;
}

static uint64_t time_since(uint64_t start, uint64_t now)
{
    return start == 0 || now < start ? 0 : now - start;
}

/* Returns how long the rank waited. A call that has not returned counts as waiting. */
static uint64_t add_activities(struct larm_report_summary *summary,
                               const struct larm_report_rank *rank, uint64_t now)
{
    const struct larm_profile *profile = rank->profile;
    struct larm_report_waiter waiter = {.rank = rank->rank, .waiting = profile->waiting};

    for (size_t activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (size_t path = 0; path < LARM_PATH_COUNT; path++) {
            const struct larm_tally tally = larm_tally_load(&profile->tallies[activity][path]);

            larm_tally_add(&summary->tallies[activity][path], tally);
            waiter.nanoseconds[activity] += tally.nanoseconds;
        }
    }
    for (size_t activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        for (size_t size = 0; size < LARM_SIZE_CLASSES; size++)
            summary->sizes[activity][size] += profile->sizes[activity][size];
    }
    waiter.unfinished = time_since(profile->call_start, now);
    waiter.waiting += waiter.unfinished;
    larm_tally_add(&summary->unfinished,
                   (struct larm_tally){waiter.unfinished > 0, 0, waiter.unfinished});
    add_waiter(summary, &waiter);
    return waiter.waiting;
}

static void add_targets(const struct larm_report *report, const struct larm_profile *profile,
                        int origin)
{
    struct larm_report_summary *summary = report->summary;
    const int bins = report->job->bins;

    for (int target = 0; target < bins; target++) {
        const struct larm_tally traffic = larm_tally_load(&profile->traffic[target]);

        add_traffic(&summary->traffic[origin * bins + target],
                    (struct larm_traffic){traffic.calls, traffic.bytes});
        for (size_t use = 0; use < LARM_USE_COUNT; use++) {
            const struct larm_tally tally = larm_tally_load(&profile->uses[target][use]);

            larm_tally_add(&summary->bins[target].uses[use], tally);
            if (use == LARM_USE_FAR)
                larm_tally_add(&summary->bins[origin].outgoing, tally);
        }
    }
}

void larm_report_add(struct larm_report *report, const struct larm_report_rank *rank, uint64_t now)
{
    const struct larm_profile *profile = rank->profile;
    struct larm_report_summary *summary = report->summary;
    const int bin = larm_bin_of(report->job->nodes_per_bin, rank->rank, rank->node);
    struct larm_report_bin own = {.ranks = 1,
                                  .elapsed = time_since(profile->start, now),
                                  .host_ranks = (uint64_t)rank->host_ranks,
                                  .host_cores = (uint64_t)rank->host_cores};

    if (own.elapsed == 0)
        return;
    summary->elapsed = larm_max(summary->elapsed, own.elapsed);
    summary->rank_elapsed += own.elapsed;
    own.waiting = add_activities(summary, rank, now);
    add_targets(report, profile, bin);
    if (atomic_load(&profile->is_closed)) {
        own.measured = own.elapsed;
        own.usage = profile->usage;
        for (size_t counter = 0; counter < LARM_COUNTER_COUNT; counter++)
            summary->counters[counter] += profile->counters[counter];
    }
    larm_report_add_bin(&summary->bins[bin], &own);
}

void larm_report_merge(struct larm_report *report, const struct larm_report_summary *other)
{
    struct larm_report_summary *summary = report->summary;
    const int bins = report->job->bins;

    summary->ending = larm_max(summary->ending, other->ending);
    summary->elapsed = larm_max(summary->elapsed, other->elapsed);
    summary->rank_elapsed += other->rank_elapsed;
    for (size_t activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
        for (size_t path = 0; path < LARM_PATH_COUNT; path++)
            larm_tally_add(&summary->tallies[activity][path], other->tallies[activity][path]);
    }
    larm_tally_add(&summary->unfinished, other->unfinished);
    for (size_t activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        for (size_t size = 0; size < LARM_SIZE_CLASSES; size++)
            summary->sizes[activity][size] += other->sizes[activity][size];
    }
    for (size_t counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        summary->counters[counter] += other->counters[counter];
    for (size_t i = 0; i < other->waiter_count; i++)
        add_waiter(summary, &other->waiters[i]);
    if (other->waiter_count > 0 && waited_longer(&summary->least_waiter, &other->least_waiter))
        summary->least_waiter = other->least_waiter;
    for (int bin = 0; bin < bins; bin++)
        larm_report_add_bin(&summary->bins[bin], &other->bins[bin]);
    for (int cell = 0; cell < bins * bins; cell++)
        add_traffic(&summary->traffic[cell], other->traffic[cell]);
}

struct larm_tally larm_report_activity(const struct larm_report *report,
                                       enum larm_activity activity)
{
    struct larm_tally sum = {0};

    for (size_t path = 0; path < LARM_PATH_COUNT; path++)
        larm_tally_add(&sum, report->summary->tallies[activity][path]);
    return sum;
}

struct larm_tally larm_report_total(const struct larm_report *report)
{
    struct larm_tally sum = report->summary->unfinished;

    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++)
        larm_tally_add(&sum, larm_report_activity(report, activity));
    return sum;
}

struct larm_report_bin larm_report_all_bins(const struct larm_report *report)
{
    struct larm_report_bin sum = {0};

    for (int bin = 0; bin < report->job->bins; bin++)
        larm_report_add_bin(&sum, &report->summary->bins[bin]);
    return sum;
}

struct larm_tally larm_report_target(const struct larm_report *report, int bin)
{
    struct larm_tally sum = report->summary->bins[bin].uses[LARM_USE_NEAR];

    larm_tally_add(&sum, report->summary->bins[bin].uses[LARM_USE_FAR]);
    return sum;
}

int larm_report_longest_target(const struct larm_report *report)
{
    int longest = 0;

    for (int bin = 1; bin < report->job->bins; bin++)
        if (larm_report_target(report, bin).nanoseconds >
            larm_report_target(report, longest).nanoseconds)
            longest = bin;
    return longest;
}

int larm_report_largest_heap(const struct larm_report *report)
{
    const struct larm_report_bin *bins = report->summary->bins;
    int largest = 0;

    for (int bin = 1; bin < report->job->bins; bin++)
        if (bins[bin].usage.peak_heap > bins[largest].usage.peak_heap)
            largest = bin;
    return largest;
}
