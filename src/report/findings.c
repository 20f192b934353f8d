#include "report/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "report/labels.h"

/* A shorter job is mostly start-up and chance. */
#define SHORTEST_JOB (500 * LARM_MILLISECOND)
/* As a percentage of the time, what a finding must explain. */
#define LEAST_COST 20
#define FEWEST_CALLS 20

#define SLOW_FACTOR 4
#define HOT_PERCENT 75
#define TINY_BYTES 128

/* A rule's conclusion is a finding if its cost is enough. */
typedef void rule(const struct larm_report *report, struct larm_finding *finding);

#define WRITE(member, ...) write_text(member, sizeof(member), __VA_ARGS__)

LARM_PRINTF(3, 4) static void write_text(char *text, size_t capacity, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, capacity, format, arguments);
    va_end(arguments);
}

static uint64_t excess(uint64_t amount, uint64_t usual)
{
    return amount - larm_min(amount, usual);
}

typedef bool kinship(const struct larm_report_job *job, int a, int b);

static bool share_a_host(const struct larm_report_job *job, int a, int b)
{
    return strcmp(job->bin_hosts[a], job->bin_hosts[b]) == 0;
}

static bool share_a_node(const struct larm_report_job *job, int a, int b)
{
    return job->bin_nodes[a] == job->bin_nodes[b];
}

static struct larm_report_bin sum_of_kin(const struct larm_report *report, int bin, kinship *is_kin)
{
    struct larm_report_bin sum = {0};

    for (int other = 0; other < report->job->bins; other++)
        if (is_kin(report->job, bin, other))
            larm_report_add_bin(&sum, &report->summary->bins[other]);
    return sum;
}

static void find_oversubscription(const struct larm_report *report, struct larm_finding *finding)
{
    finding->kind = "oversubscription";
    for (int bin = 0; bin < report->job->bins; bin++) {
        const struct larm_report_bin host = sum_of_kin(report, bin, share_a_host);
        const double queued = larm_percent(host.usage.queued, host.measured);

        if (queued <= finding->cost)
            continue;
        finding->cost = queued;
        WRITE(finding->claim, "Host %.64s is oversubscribed.", report->job->bin_hosts[bin]);
        WRITE(finding->evidence,
              "Its ranks were ready to run but had no core for %.0f%% of the time, and were "
              "switched out %s times. The job has %" PRIu64 " rank%s there, for %" PRIu64
              " core%s.",
              queued, larm_count_label(host.usage.switches).text, host.host_ranks,
              host.host_ranks == 1 ? "" : "s", host.host_cores, host.host_cores == 1 ? "" : "s");
        finding->remedy =
            host.host_ranks > host.host_cores
                ? "Run fewer ranks on each host, or ask for more cores. Until then, the times in "
                  "this report include the waits for a core."
                : "Look for other programs on that host, for threads of your own "
                  "(OMP_NUM_THREADS), "
                  "and for ranks that are bound to one core (armci-info --check).";
    }
}

/* Time in which the ranks depend on each other's programs, and not on the network. */
static uint64_t time_in_meetings(const struct larm_report *report)
{
    uint64_t time = report->summary->unfinished.nanoseconds;

    for (enum larm_activity activity = LARM_ACTIVITY_BARRIER; activity < LARM_ACTIVITY_COUNT;
         activity++)
        if (larm_activity_waits(activity))
            time += larm_report_activity(report, activity).nanoseconds;
    return time;
}

static void find_straggler(const struct larm_report *report, struct larm_finding *finding)
{
    const struct larm_report_summary *summary = report->summary;
    const struct larm_report_waiter *least = &summary->least_waiter;
    const uint64_t ranks = larm_report_all_bins(report).ranks;

    if (ranks < 2)
        return;
    const uint64_t usual = excess(time_in_meetings(report), least->waiting) / (ranks - 1);

    finding->kind = "straggler";
    finding->cost = larm_percent(excess(usual, least->waiting), summary->elapsed);
    WRITE(finding->claim, "Rank %" PRId64 " on %.64s kept the others waiting.", least->rank,
          report->job->host_of((int)least->rank));
    WRITE(finding->evidence,
          "It waited for %s in all. The others spent %s each, or %.0f%% of the job, in barriers, "
          "collectives and receives%s.",
          larm_time_label(least->waiting).text, larm_time_label(usual).text,
          larm_percent(usual, summary->elapsed),
          summary->unfinished.calls > 0 ? ", or in calls that never returned" : "");
    finding->remedy = "See what that rank does that the others do not, such as input and output, "
                      "and share the work in smaller tasks. If its work is the same, check its "
                      "core and its host.";
}

/* The bin that takes most of the calls of atomics and locks, or LARM_NO_BIN. */
static int hot_bin(const struct larm_report *report)
{
    const uint64_t all = larm_report_all_bins(report).uses[LARM_USE_ATOMIC].calls;

    for (int bin = 0; report->job->bins > 1 && all >= FEWEST_CALLS && bin < report->job->bins;
         bin++) {
        const struct larm_tally atomics = report->summary->bins[bin].uses[LARM_USE_ATOMIC];

        if (larm_percent(atomics.calls, all) >= HOT_PERCENT &&
            larm_percent(atomics.nanoseconds, report->summary->rank_elapsed) >= LEAST_COST)
            return bin;
    }
    return LARM_NO_BIN;
}

static void find_hot_counter(const struct larm_report *report, struct larm_finding *finding)
{
    const int bin = hot_bin(report);

    if (bin == LARM_NO_BIN)
        return;
    const struct larm_tally atomics = report->summary->bins[bin].uses[LARM_USE_ATOMIC];
    const bool is_mutex = larm_report_activity(report, LARM_ACTIVITY_LOCK).nanoseconds >
                          larm_report_activity(report, LARM_ACTIVITY_RMW).nanoseconds;

    finding->kind = is_mutex ? "hot-mutex" : "hot-counter";
    finding->cost = larm_percent(atomics.nanoseconds, report->summary->rank_elapsed);
    WRITE(finding->claim, "A %s of %s is a hot spot.", is_mutex ? "mutex" : "counter",
          larm_place_label(report->job, bin).text);
    WRITE(finding->evidence,
          "%.0f%% of all atomics and locks went there. Those %s calls took %s each, and %.0f%% of "
          "the job.",
          larm_percent(atomics.calls, larm_report_all_bins(report).uses[LARM_USE_ATOMIC].calls),
          larm_count_label(atomics.calls).text, larm_per_call_label(atomics).text, finding->cost);
    finding->remedy = is_mutex ? "Hold it for less time, divide the data among several mutexes, or "
                                 "use accumulates, which need none."
                               : "Draw several tasks with each call, make the tasks larger, or "
                                 "give each group of ranks a counter of its own.";
}

/*
 * How long the calls would have taken at the pace of others. Whatever a call and a byte each cost,
 * that is no more than the greater of the times that calls alone and bytes alone would give.
 */
static double time_at_pace_of(struct larm_tally calls, struct larm_tally others)
{
    const double by_calls = (double)calls.calls / (double)larm_max(others.calls, 1);
    const double by_bytes = (double)calls.bytes / (double)larm_max(others.bytes, 1);

    return (double)others.nanoseconds * (by_calls > by_bytes ? by_calls : by_bytes);
}

/* 0 unless the calls were much slower than the others. */
static uint64_t time_lost(struct larm_tally calls, struct larm_tally others)
{
    const double due = time_at_pace_of(calls, others);

    if (calls.calls < FEWEST_CALLS || others.calls < FEWEST_CALLS ||
        (double)calls.nanoseconds <= SLOW_FACTOR * due)
        return 0;
    return excess(calls.nanoseconds, (uint64_t)due);
}

/* The far calls that neither came from the node nor went to it. */
static struct larm_tally calls_elsewhere(struct larm_tally all, const struct larm_report_bin *node)
{
    struct larm_tally own = node->outgoing;

    larm_tally_add(&own, node->uses[LARM_USE_FAR]);
    return (struct larm_tally){excess(all.calls, own.calls), excess(all.bytes, own.bytes),
                               excess(all.nanoseconds, own.nanoseconds)};
}

static void describe_slow_link(const struct larm_report_job *job, int bin, struct larm_tally slow,
                               struct larm_tally others, struct larm_finding *finding)
{
    if (job->nodes_per_bin > 0)
        WRITE(finding->claim, "It is slow to reach %s.", larm_place_label(job, bin).text);
    else
        WRITE(finding->claim, "It is slow to reach node %d, which has %s.", job->bin_nodes[bin],
              larm_place_label(job, bin).text);
    WRITE(finding->evidence,
          "Calls from other nodes to it took %s each, for %s on average. Between the other nodes "
          "they took %s, for %s.",
          larm_per_call_label(slow).text, larm_size_text(slow.bytes / larm_max(slow.calls, 1)).text,
          larm_per_call_label(others).text,
          larm_size_text(others.bytes / larm_max(others.calls, 1)).text);
    finding->remedy = "Check its link's speed and error counts, and whether its cores are busy "
                      "with other work. Or leave that host out of the next job.";
}

static void find_slow_link(const struct larm_report *report, struct larm_finding *finding)
{
    const struct larm_tally all = larm_report_all_bins(report).outgoing;
    const int hot = hot_bin(report);

    finding->kind = "slow-link";
    for (int bin = 0; bin < report->job->bins; bin++) {
        const struct larm_report_bin node = sum_of_kin(report, bin, share_a_node);
        const struct larm_tally others = calls_elsewhere(all, &node);
        const uint64_t lost = time_lost(node.uses[LARM_USE_FAR], others);

        /* A hot spot is slow because of its queue, and has its own finding. */
        if (lost == 0 || (hot != LARM_NO_BIN && share_a_node(report->job, bin, hot)))
            continue;
        /* In a large job few calls go there, but its own ranks are slow and hold up the rest. */
        const double of_all = larm_percent(lost, report->summary->rank_elapsed);
        const double of_own = larm_percent(time_lost(node.outgoing, others), node.elapsed);
        const double cost = of_all > of_own ? of_all : of_own;

        if (cost > finding->cost) {
            finding->cost = cost;
            describe_slow_link(report->job, bin, node.uses[LARM_USE_FAR], others, finding);
        }
    }
}

/* Within a node a small call is cheap, and would mostly show the profile's own cost. */
static void find_tiny_transfers(const struct larm_report *report, struct larm_finding *finding)
{
    const struct larm_report_summary *summary = report->summary;
    struct larm_tally far = {0};
    uint64_t atomics = 0;
    uint64_t waits = 0;

    for (size_t path = LARM_PATH_SHM + 1; path < LARM_PATH_COUNT; path++) {
        for (size_t activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++)
            larm_tally_add(&far, summary->tallies[activity][path]);
        atomics += summary->tallies[LARM_ACTIVITY_RMW][path].calls;
        waits += summary->tallies[LARM_ACTIVITY_WAIT][path].nanoseconds +
                 summary->tallies[LARM_ACTIVITY_FENCE][path].nanoseconds;
    }
    if (far.calls < FEWEST_CALLS || far.bytes / far.calls > TINY_BYTES)
        return;
    /* Otherwise the waits may be the atomics'. */
    if (far.calls > atomics)
        far.nanoseconds += waits;
    finding->kind = "tiny-transfers";
    finding->cost = larm_percent(far.nanoseconds, summary->rank_elapsed);
    WRITE(finding->claim, "Transfers between nodes are tiny.");
    WRITE(finding->evidence,
          "%s puts, gets and accumulates moved %s each on average. With their waits they took "
          "%.0f%% of the job.",
          larm_count_label(far.calls).text, larm_size_text(far.bytes / far.calls).text,
          finding->cost);
    finding->remedy = "Move whole patches with one strided or vector call, or issue many "
                      "non-blocking calls and then wait once.";
}

static void add_finding(struct larm_findings *findings, const struct larm_finding *finding)
{
    size_t place = findings->count;

    for (; place > 0 && findings->list[place - 1].cost < finding->cost; place--)
        if (place < LARM_MOST_FINDINGS)
            findings->list[place] = findings->list[place - 1];
    if (place < LARM_MOST_FINDINGS)
        findings->list[place] = *finding;
    findings->count = larm_min(findings->count + 1, LARM_MOST_FINDINGS);
}

struct larm_findings larm_report_findings(const struct larm_report *report)
{
    static rule *const rules[] = {find_oversubscription, find_slow_link, find_hot_counter,
                                  find_straggler, find_tiny_transfers};
    struct larm_findings findings = {0};

    for (size_t i = 0; report->summary->elapsed >= SHORTEST_JOB && i < LARM_COUNT_OF(rules); i++) {
        struct larm_finding finding = {0};

        rules[i](report, &finding);
        if (finding.cost >= LEAST_COST)
            add_finding(&findings, &finding);
    }
    return findings;
}
