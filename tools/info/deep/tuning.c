#include "tools/info/deep/tuning.h"

#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings_table.h"
#include "base/system.h"
#include "node/topology.h"
#include "remote/network.h"
#include "report/labels.h"
#include "tools/info/deep/stage.h"
#include "tools/info/deep/thresholds.h"

/* The samples are as long as lets each threshold have so many comparisons. */
#define USUAL_COMPARISONS 6
#define LONGEST_WAIT_FOR_LINK (10 * LARM_SECOND)
#define NO_RANK (-1)

struct tuner {
    const struct workspace *workspace;
    int target;
    const struct threshold *threshold;
    uint64_t sample_time;
    uint64_t deadline;
};

struct finding {
    size_t boundary; /* in force */
    struct crossover crossover;
};

static void force_route(const struct threshold *threshold, enum route route)
{
    const size_t boundary = route == ROUTE_OF_LARGE ? threshold->smallest : 2 * threshold->largest;
    struct larm_settings settings = larm_settings;

    for (size_t i = 0; i < larm_setting_count; i++)
        if (strcmp(larm_setting_table[i].name, threshold->setting) == 0 &&
            !larm_setting_parse(&larm_setting_table[i], value_for(threshold, boundary).text,
                                &settings))
            larm_fatal(threshold->setting, "armci-info has tried a value that is not allowed");
    larm_network_tune(&settings);
}

/* Also warms the route up. */
static bool shows_sign(const struct tuner *tuner, enum route route, size_t size)
{
    force_route(tuner->threshold, route);
    const uint64_t before = larm_counter_value(tuner->threshold->sign);

    tuner->threshold->run(tuner->workspace, size, tuner->target);
    return larm_counter_value(tuner->threshold->sign) > before;
}

static float take_sample(const struct tuner *tuner, enum route route, size_t size)
{
    force_route(tuner->threshold, route);
    const uint64_t start = larm_now();
    uint64_t elapsed;
    uint64_t runs = 0;

    do {
        tuner->threshold->run(tuner->workspace, size, tuner->target);
        runs++;
        elapsed = larm_now() - start;
    } while (elapsed <= tuner->sample_time);
    return (float)elapsed / (float)runs;
}

/* Which route goes first alternates, so that a drift favours neither. */
static bool compare(void *context, bool is_needed, struct comparison *comparison)
{
    const struct tuner *tuner = context;
    float samples[ROUTES][SAMPLES_OF_ROUTE];

    if (!is_needed && larm_now() > tuner->deadline)
        return false;
    if (shows_sign(tuner, ROUTE_OF_SMALL, comparison->size) ==
        shows_sign(tuner, ROUTE_OF_LARGE, comparison->size)) {
        comparison->winner = NO_CHOICE;
        return true;
    }
    for (int i = 0; i < SAMPLES_OF_ROUTE; i++)
        for (int turn = i; turn < i + ROUTES; turn++)
            samples[turn % ROUTES][i] =
                take_sample(tuner, (enum route)(turn % ROUTES), comparison->size);
    judge_samples(samples, comparison);
    return true;
}

/* There is no RDMA until traffic has earned a connection. */
static void earn_link(const struct workspace *workspace, int target)
{
    const uint64_t reads = larm_counter_value(LARM_COUNTER_RDMA_READS);
    const uint64_t deadline = larm_now() + LONGEST_WAIT_FOR_LINK;

    while (larm_counter_value(LARM_COUNTER_RDMA_READS) == reads && larm_now() < deadline)
        ARMCIX_Get(block_of(workspace, target), workspace->buffers[LIBRARY_MEMORY],
                   BUFFER_BYTES / 8, target);
}

static void tune(const struct workspace *workspace, int target, uint64_t time,
                 struct finding *findings)
{
    const struct larm_net_costs costs = larm_network_tune(&larm_settings).costs;
    const uint64_t share = time / threshold_count;
    struct stage stage = stage_begin("trying the thresholds", time, true);

    earn_link(workspace, target);
    for (size_t i = 0; i < threshold_count; i++) {
        struct tuner tuner = {workspace, target, &thresholds[i],
                              share / (USUAL_COMPARISONS * ROUTES * SAMPLES_OF_ROUTE),
                              larm_now() + 2 * share};
        const struct ladder ladder = {thresholds[i].smallest, thresholds[i].largest, compare,
                                      &tuner};

        findings[i].boundary = thresholds[i].boundary(&costs);
        findings[i].crossover = find_crossover(&ladder, findings[i].boundary);
        stage_show(&stage, i + 1, threshold_count);
    }
    larm_network_tune(&larm_settings);
}

static struct larm_label_text size_label(const struct threshold *threshold, size_t size)
{
    struct larm_label_text label;

    if (threshold->counts_rows)
        snprintf(label.text, sizeof label.text, "%zu rows", size);
    else
        snprintf(label.text, sizeof label.text, "%s", larm_size_text(size).text);
    return label;
}

static const char *winner_name(const struct threshold *threshold, enum winner winner)
{
    return winner < TIE ? threshold->routes[winner] : NULL;
}

static void print_finding(const struct threshold *threshold, const struct finding *finding)
{
    printf("  %s is %s; timed on %s\n", threshold->setting,
           value_for(threshold, finding->boundary).text, threshold->work);
    for (int i = 0; i < finding->crossover.count; i++) {
        const struct comparison *found = &finding->crossover.comparisons[i];
        const char *winner = winner_name(threshold, found->winner);

        printf("    %9s: ", size_label(threshold, found->size).text);
        if (found->winner == NO_CHOICE) {
            printf("the setting makes no difference to the route\n");
            continue;
        }
        for (int route = 0; route < ROUTES; route++)
            printf("%s %s, ", threshold->routes[route],
                   larm_time_label((uint64_t)found->time[route]).text);
        printf("%s wins\n", winner ? winner : "neither");
    }
}

static void print_findings(const struct finding *findings, int origin, int target)
{
    int better = 0;

    printf("\nThresholds, from rank %d to rank %d\n", origin, target);
    for (size_t i = 0; i < threshold_count; i++)
        print_finding(&thresholds[i], &findings[i]);
    for (size_t i = 0; i < threshold_count; i++) {
        const struct crossover *crossover = &findings[i].crossover;

        if (crossover->better == 0)
            continue;
        if (better++ == 0)
            printf("\nBetter settings\n");
        printf("  export %s=%s  # %.1f times as fast at %s\n", thresholds[i].setting,
               value_for(&thresholds[i], crossover->better).text, (double)crossover->gain,
               size_label(&thresholds[i], crossover->gain_at).text);
    }
    if (better == 0)
        printf("\nNo setting was better by more than the noise.\n");
}

static void write_finding(const struct threshold *threshold, const struct finding *finding,
                          struct larm_json *json)
{
    const struct crossover *crossover = &finding->crossover;

    larm_json_open(json, threshold->setting, '{');
    larm_json_text(json, "value", value_for(threshold, finding->boundary).text);
    larm_json_text(json, "better",
                   crossover->better ? value_for(threshold, crossover->better).text : NULL);
    larm_json_text(json, "work", threshold->work);
    larm_json_open(json, "comparisons", '[');
    for (int i = 0; i < crossover->count; i++) {
        const struct comparison *found = &crossover->comparisons[i];

        if (found->winner == NO_CHOICE)
            continue;
        larm_json_open_line(json, NULL, '{');
        larm_json_count(json, threshold->counts_rows ? "rows" : "bytes", found->size);
        larm_json_open(json, "nanoseconds", '{');
        for (int route = 0; route < ROUTES; route++)
            larm_json_count(json, threshold->routes[route], (uint64_t)found->time[route]);
        larm_json_close(json, '}');
        larm_json_text(json, "winner", winner_name(threshold, found->winner));
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
    larm_json_close(json, '}');
}

static int next_sound_leader(const struct workspace *workspace, int after_node)
{
    for (int node = after_node + 1; node < larm_topology.nodes; node++)
        if (!workspace->is_slow[node] && !workspace->is_left_out[node])
            return larm_topology.by_node[larm_topology.node_entries[node].first];
    return NO_RANK;
}

void try_thresholds(const struct workspace *workspace, uint64_t time, struct report *report)
{
    const int origin = next_sound_leader(workspace, -1);
    const int target =
        origin == NO_RANK ? NO_RANK : next_sound_leader(workspace, larm_topology.node_of[origin]);
    struct larm_json *json = json_of(report);

    if (target == NO_RANK || larm_network_tune(&larm_settings).rkey_bits == 0) {
        if (prints_text(report))
            printf("\nNo thresholds were tried, since they need two sound nodes and RDMA.\n");
        return;
    }
    struct finding *findings = larm_calloc(threshold_count, sizeof *findings);

    if (larm_topology.rank == origin)
        tune(workspace, target, time, findings);
    armci_msg_bcast(findings, (int)(threshold_count * sizeof *findings), origin);
    if (prints_text(report))
        print_findings(findings, origin, target);
    if (json) {
        larm_json_open(json, "thresholds", '{');
        for (size_t i = 0; i < threshold_count; i++)
            write_finding(&thresholds[i], &findings[i], json);
        larm_json_close(json, '}');
    }
    free(findings);
}
