#include "tools/info/deep/link_report.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "node/topology.h"
#include "report/labels.h"
#include "tools/info/text.h"

/* Of each kind, so that they leave room for other problems. The JSON has them all. */
#define MOST_NAMED 6
/* Bytes a second: a fifth of gigabit Ethernet. Less is slow even if every link is the same. */
#define LEAST_BANDWIDTH 25e6
/* With more, the limits are so wide that a lack of findings says little. */
#define MOST_NOISE 2

static const struct {
    const char *key;
    const char *heading;
    const char *subject;
} measures[MEASURES] = {
    [BYTE_TIME] = {"bytes_per_second", "long gets", "bandwidth"},
    [GET_TIME] = {"get_nanoseconds", "get a word", "the latency of a get"},
    [ATOMIC_TIME] = {"fetch_add_nanoseconds", "fetch-add", "the latency of a fetch-and-add"}};

/* As users think of it: bytes a second, or nanoseconds. */
static uint64_t figure_of(enum measure measure, double cost)
{
    return (uint64_t)llround(measure == BYTE_TIME ? (double)LARM_SECOND / cost : cost);
}

static struct larm_label_text label_of(enum measure measure, double cost)
{
    struct larm_label_text label = larm_time_label(figure_of(measure, cost));

    if (measure == BYTE_TIME)
        snprintf(label.text, sizeof label.text, "%s/s",
                 larm_size_text(figure_of(measure, cost)).text);
    return label;
}

static const char *host_of(int node)
{
    return larm_topology.node_entries[node].host;
}

static size_t pairs_in(const struct survey *survey)
{
    return (size_t)survey->nodes * (size_t)(survey->nodes - 1) / 2;
}

static size_t pairs_timed(const struct survey *survey, const struct verdict *verdict)
{
    size_t ends = 0;

    for (int node = 0; node < survey->nodes; node++)
        ends += (size_t)verdict->nodes[node].partners;
    return ends / 2;
}

static void count_the_rest(struct problems *problems, enum severity severity, int count,
                           const char *what)
{
    if (count > MOST_NAMED)
        add_problem(problems, severity, "see the JSON report", "%d more %s", count - MOST_NAMED,
                    what);
}

static void examine_slow_nodes(const struct survey *survey, const struct verdict *verdict,
                               struct problems *problems)
{
    int count = 0;

    for (int node = 0; node < survey->nodes; node++) {
        const struct excess excess = verdict->nodes[node].excess;

        if (is_slow_node(verdict, node) && ++count <= MOST_NAMED)
            add_problem(problems, WARNING,
                        "leave the node out of jobs, and have the site look at its cable, the rate "
                        "of its port, its adapter's slot and what else runs there",
                        "node %d (%s) is slow: %s is %s when %s, where %s is typical", node,
                        host_of(node), measures[excess.measure].subject,
                        label_of(excess.measure, excess.cost).text,
                        verdict->nodes[node].slow_role == AS_ORIGIN ? "it calls on other nodes"
                                                                    : "other nodes call on it",
                        label_of(excess.measure, verdict->typical.cost[excess.measure]).text);
    }
    count_the_rest(problems, WARNING, count, "nodes are slow");
}

static void examine_slow_links(const struct survey *survey, const struct verdict *verdict,
                               struct problems *problems)
{
    int count = 0;
    size_t unconfirmed = 0;

    for (size_t i = 0; i < verdict->suspect_count; i++) {
        const struct suspect *suspect = &verdict->suspects[i];
        const enum measure measure = suspect->excess.measure;

        unconfirmed +=
            link_of(survey, suspect->origin, suspect->target)->tries < TRIES_TO_CONFIRM &&
            !pair_crawls(survey, suspect->origin, suspect->target);
        if (is_slow_link(survey, verdict, suspect) && ++count <= MOST_NAMED)
            add_problem(problems, WARNING,
                        "have the site look at the route between them, and at its error counters",
                        "a link is slow: %s is %s when node %d (%s) calls on node %d (%s), where "
                        "%s is typical",
                        measures[measure].subject, label_of(measure, suspect->excess.cost).text,
                        suspect->origin, host_of(suspect->origin), suspect->target,
                        host_of(suspect->target),
                        label_of(measure, verdict->typical.cost[measure]).text);
    }
    count_the_rest(problems, WARNING, count, "links are slow");
    if (count > 0 && unconfirmed > 0)
        add_problem(problems, WARNING, "see the matrices in the JSON report",
                    "%zu more links seemed slow, but there was no time to confirm it", unconfirmed);
}

static void examine_left_out(const struct survey *survey, const struct verdict *verdict,
                             struct problems *problems)
{
    int count = 0;

    for (int node = 0; node < survey->nodes; node++)
        if (verdict->nodes[node].is_left_out && ++count <= MOST_NAMED)
            add_problem(problems, ERROR, "mend its network or do without it, and check again",
                        "node %d (%s) was left out of the tests, since it has a link that moves "
                        "less than the %s that they need",
                        node, host_of(node), label_of(BYTE_TIME, survey->crawl).text);
    count_the_rest(problems, ERROR, count, "nodes were left out of the tests");
}

void examine_links(const struct survey *survey, const struct verdict *verdict,
                   struct problems *problems)
{
    const float typical = verdict->typical.cost[BYTE_TIME];

    examine_slow_nodes(survey, verdict, problems);
    examine_slow_links(survey, verdict, problems);
    examine_left_out(survey, verdict, problems);
    if (typical > LARM_SECOND / LEAST_BANDWIDTH)
        add_problem(problems, WARNING,
                    "see that the job uses the cluster's fast network; ARMCI_LOG_LEVEL=info shows "
                    "the device or interface",
                    "the network is slow: %s is typical between nodes",
                    label_of(BYTE_TIME, typical).text);
    if (verdict->noise.cost[BYTE_TIME] > MOST_NOISE)
        add_problem(
            problems, WARNING, "check again when the nodes and the network are quiet",
            "a link's bandwidth often varied %.1f-fold, so a slow node may have gone unseen",
            (double)verdict->noise.cost[BYTE_TIME]);
    if (pairs_timed(survey, verdict) < pairs_in(survey))
        add_problem(problems, WARNING, "check again without the slowest nodes, or raise --time",
                    "only %zu of %zu pairs of nodes could be timed", pairs_timed(survey, verdict),
                    pairs_in(survey));
}

static struct timing worse_role(const struct node_verdict *node)
{
    struct timing worse;

    for (int measure = 0; measure < MEASURES; measure++)
        worse.cost[measure] =
            fmaxf(node->timing[AS_ORIGIN].cost[measure], node->timing[AS_TARGET].cost[measure]);
    return worse;
}

static void print_timing(struct timing timing)
{
    printf(" ");
    for (enum measure measure = 0; measure < MEASURES; measure++)
        printf(" %12s", label_of(measure, timing.cost[measure]).text);
}

static int percent_over(float ratio)
{
    return (int)lroundf(100 * (ratio - 1));
}

void print_links(const struct survey *survey, const struct verdict *verdict, int streams)
{
    printf("\nLinks\n  %zu pair%s of nodes, in both directions, with %d rank%s of each node\n ",
           pairs_timed(survey, verdict), plural((int64_t)pairs_timed(survey, verdict)), streams,
           plural(streams));
    for (int measure = 0; measure < MEASURES; measure++)
        printf(" %12s", measures[measure].heading);
    printf("\n");
    print_timing(verdict->typical);
    printf("  typical\n ");
    for (int measure = 0; measure < MEASURES; measure++)
        printf(" %11d%%", percent_over(verdict->noise.cost[measure]));
    printf("  noise\n");
    for (int node = 0; node < survey->nodes; node++) {
        if (verdict->nodes[node].partners == 0)
            continue;
        print_timing(worse_role(&verdict->nodes[node]));
        printf("  node %d: %s%s\n", node, host_of(node),
               is_slow_node(verdict, node) ? ", SLOW" : "");
    }
}

/* A cost of 0 was never measured. */
static void write_figure(struct larm_json *json, const char *key, enum measure measure, float cost)
{
    if (cost > 0)
        larm_json_count(json, key, figure_of(measure, cost));
    else
        larm_json_text(json, key, NULL);
}

static void write_timing(struct larm_json *json, const char *key, struct timing timing)
{
    larm_json_open_line(json, key, '{');
    for (enum measure measure = 0; measure < MEASURES; measure++)
        write_figure(json, measures[measure].key, measure, timing.cost[measure]);
    larm_json_close(json, '}');
}

static void write_nodes(const struct survey *survey, const struct verdict *verdict,
                        struct larm_json *json)
{
    larm_json_open(json, "nodes", '[');
    for (int node = 0; node < survey->nodes; node++) {
        larm_json_open(json, NULL, '{');
        larm_json_text(json, "host", host_of(node));
        larm_json_bool(json, "slow", is_slow_node(verdict, node));
        larm_json_bool(json, "left_out", verdict->nodes[node].is_left_out);
        write_timing(json, "as_origin", verdict->nodes[node].timing[AS_ORIGIN]);
        write_timing(json, "as_target", verdict->nodes[node].timing[AS_TARGET]);
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
}

static void write_slow_links(const struct survey *survey, const struct verdict *verdict,
                             struct larm_json *json)
{
    larm_json_open(json, "slow_links", '[');
    for (size_t i = 0; i < verdict->suspect_count; i++) {
        const struct suspect *suspect = &verdict->suspects[i];

        if (!is_slow_link(survey, verdict, suspect))
            continue;
        larm_json_open_line(json, NULL, '{');
        larm_json_integer(json, "origin", suspect->origin);
        larm_json_integer(json, "target", suspect->target);
        larm_json_text(json, "measure", measures[suspect->excess.measure].key);
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
}

static void write_matrix(const struct survey *survey, enum measure measure, struct larm_json *json)
{
    larm_json_open(json, measures[measure].key, '[');
    for (int origin = 0; origin < survey->nodes; origin++) {
        larm_json_open_line(json, NULL, '[');
        for (int target = 0; target < survey->nodes; target++)
            write_figure(json, NULL, measure, link_of(survey, origin, target)->best.cost[measure]);
        larm_json_close(json, ']');
    }
    larm_json_close(json, ']');
}

void write_links(const struct survey *survey, const struct verdict *verdict, int streams,
                 struct larm_json *json)
{
    larm_json_open(json, "links", '{');
    larm_json_integer(json, "streams", streams);
    write_timing(json, "typical", verdict->typical);
    larm_json_open_line(json, "noise_percent", '{');
    for (int measure = 0; measure < MEASURES; measure++)
        larm_json_integer(json, measures[measure].key, percent_over(verdict->noise.cost[measure]));
    larm_json_close(json, '}');
    write_nodes(survey, verdict, json);
    write_slow_links(survey, verdict, json);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        write_matrix(survey, measure, json);
    larm_json_close(json, '}');
}
