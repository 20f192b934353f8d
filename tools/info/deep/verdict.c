/*
 * A slow node slows a link of every other, and even most links of a small job. So a node is judged
 * by its better links, and what is typical by the median of the nodes.
 */
#include "tools/info/deep/verdict.h"

#include "base/system.h"
#include "tools/info/deep/quantile.h"

/* With one partner, nothing tells which end is at fault. */
#define PARTNERS_TO_BLAME 2

/*
 * How many times the typical cost is slow, before noise. A node's catches an adapter on half of its
 * lanes. A link's is wider, since the routes of a sound fabric differ in their hops and taper.
 */
static const struct timing node_factor = {{[BYTE_TIME] = 1.5F, [GET_TIME] = 3, [ATOMIC_TIME] = 3}};
static const struct timing link_factor = {{[BYTE_TIME] = 3, [GET_TIME] = 5, [ATOMIC_TIME] = 5}};

static void time_node(const struct survey *survey, int node, struct node_verdict *result,
                      float *values)
{
    for (int role = 0; role < ROLES; role++) {
        for (int measure = 0; measure < MEASURES; measure++) {
            size_t count = 0;

            for (int other = 0; other < survey->nodes; other++) {
                const struct link *link =
                    role == AS_ORIGIN ? link_of(survey, node, other) : link_of(survey, other, node);

                if (link->tries > 0)
                    values[count++] = link->best.cost[measure];
            }
            result->timing[role].cost[measure] = quantile(values, count, LOWER_QUARTILE);
            result->partners = (int)count;
        }
    }
}

static float typical_of(const struct survey *survey, const struct node_verdict *nodes, int measure,
                        float *values)
{
    size_t count = 0;

    for (int node = 0; node < survey->nodes; node++)
        for (int role = 0; role < ROLES && nodes[node].partners > 0; role++)
            values[count++] = nodes[node].timing[role].cost[measure];
    return quantile(values, count, MEDIAN);
}

/*
 * Only links that reach the typical cost count. If they do so by luck, their other timings show it;
 * and a slow node cannot hide behind noise of its own.
 */
static float noise_of(const struct survey *survey, int measure, float typical, float *values)
{
    const struct link *end = link_of(survey, survey->nodes, 0);
    size_t count = 0;

    for (const struct link *link = survey->links; link < end; link++)
        if (link->tries > 1 && link->best.cost[measure] <= typical * node_factor.cost[measure])
            values[count++] = link->usual.cost[measure] / link->best.cost[measure];
    return count > 0 ? quantile(values, count, UPPER_QUARTILE) : 1;
}

/* The noise counts twice, since it is both in the timing and in what that is compared with. */
static struct excess excess_of(const struct verdict *verdict, struct timing timing,
                               const struct timing *factor)
{
    struct excess worst = {0};

    for (enum measure measure = 0; measure < MEASURES; measure++) {
        const float noise = verdict->noise.cost[measure];
        const float limit = verdict->typical.cost[measure] * factor->cost[measure] * noise * noise;

        if (timing.cost[measure] / limit > worst.ratio)
            worst = (struct excess){timing.cost[measure] / limit, timing.cost[measure], measure};
    }
    return worst;
}

static void judge_node(const struct verdict *verdict, struct node_verdict *node)
{
    for (enum role role = 0; role < ROLES && node->partners >= PARTNERS_TO_BLAME; role++) {
        const struct excess excess = excess_of(verdict, node->timing[role], &node_factor);

        if (excess.ratio > node->excess.ratio) {
            node->excess = excess;
            node->slow_role = role;
        }
    }
}

static bool has_slow_node(const struct verdict *verdict, int origin, int target)
{
    return is_slow_node(verdict, origin) || is_slow_node(verdict, target);
}

static int slower_first(const void *one, const void *other)
{
    return compare_floats(&((const struct suspect *)other)->excess.ratio,
                          &((const struct suspect *)one)->excess.ratio);
}

static void find_suspects(const struct survey *survey, struct verdict *verdict)
{
    for (int origin = 0; origin < survey->nodes; origin++) {
        for (int target = 0; target < survey->nodes; target++) {
            const struct link *link = link_of(survey, origin, target);

            if (link->tries == 0)
                continue;
            const struct excess excess = excess_of(verdict, link->best, &link_factor);

            if (link->best.cost[BYTE_TIME] > survey->crawl ||
                (excess.ratio > 1 && !has_slow_node(verdict, origin, target)))
                verdict->suspects[verdict->suspect_count++] =
                    (struct suspect){origin, target, excess};
        }
    }
    qsort(verdict->suspects, verdict->suspect_count, sizeof *verdict->suspects, slower_first);
}

/* Of a link that crawls, the end with the larger share of such links goes, or else the target. */
static void leave_out_nodes(const struct survey *survey, struct verdict *verdict, float *share)
{
    struct node_verdict *nodes = verdict->nodes;

    for (int node = 0; node < survey->nodes; node++) {
        share[node] = 0;
        for (int other = 0; other < survey->nodes; other++)
            if (pair_crawls(survey, node, other))
                share[node] += 1 / (float)nodes[node].partners;
    }
    for (size_t i = 0; i < verdict->suspect_count; i++) {
        const int origin = verdict->suspects[i].origin;
        const int target = verdict->suspects[i].target;

        if (pair_crawls(survey, origin, target) && !nodes[origin].is_left_out &&
            !nodes[target].is_left_out)
            nodes[share[origin] > share[target] ? origin : target].is_left_out = true;
    }
}

struct verdict verdict_on(const struct survey *survey)
{
    const size_t nodes = (size_t)survey->nodes;
    float *values = larm_calloc(nodes * larm_max(nodes, ROLES), sizeof *values);
    struct verdict verdict = {.nodes = larm_calloc(nodes, sizeof *verdict.nodes),
                              .suspects = larm_calloc(nodes * nodes, sizeof *verdict.suspects)};

    for (int node = 0; node < survey->nodes; node++)
        time_node(survey, node, &verdict.nodes[node], values);
    for (int measure = 0; measure < MEASURES; measure++) {
        verdict.typical.cost[measure] = typical_of(survey, verdict.nodes, measure, values);
        verdict.noise.cost[measure] =
            noise_of(survey, measure, verdict.typical.cost[measure], values);
    }
    for (int node = 0; node < survey->nodes; node++)
        judge_node(&verdict, &verdict.nodes[node]);
    find_suspects(survey, &verdict);
    leave_out_nodes(survey, &verdict, values);
    free(values);
    return verdict;
}

void verdict_destroy(struct verdict *verdict)
{
    free(verdict->nodes);
    free(verdict->suspects);
}

bool is_slow_link(const struct survey *survey, const struct verdict *verdict,
                  const struct suspect *suspect)
{
    return suspect->excess.ratio > 1 && !has_slow_node(verdict, suspect->origin, suspect->target) &&
           link_of(survey, suspect->origin, suspect->target)->tries >= TRIES_TO_CONFIRM;
}
