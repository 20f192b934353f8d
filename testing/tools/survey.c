/* The deep check's schedule and verdict, on invented clusters of the sizes that cannot be run. */
#include <math.h>

#include "tap.h"
#include "tools/info/deep/schedule.h"
#include "tools/info/deep/verdict.h"

#define BYTE_COST 0.1F
#define CRAWL 15.0
#define CRAWLING 400000.0F /* times the usual cost: 200 kbit/s */
#define NONE (-1)

/* The calls from some origins to some targets cost more by a factor. */
struct cluster {
    int nodes;
    float jitter; /* a timing is up to this much longer, as a share */
    int hiccups;  /* the percentage that are up to a thousand times longer */
    int queued;   /* the percentage that wait for a core, which makes them 20 times longer */
    int first_slow_node;
    int slow_nodes;
    bool only_as_target;
    int partner; /* the only one with which those are slow, or NONE for all */
    enum measure measure;
    float factor;
};

struct outcome {
    int rounds;
    int crawling_rounds;
    int untimed_links;
    int slow_nodes;
    int slow_links;
    int left_out;
    int blamed_in_error;
};

static uint64_t chance;

static float fraction(void)
{
    return (float)(tap_random(&chance) % 1000) / 1000;
}

static bool is_afflicted(const struct cluster *cluster, int node)
{
    return node >= cluster->first_slow_node &&
           node < cluster->first_slow_node + cluster->slow_nodes;
}

static bool is_slowed(const struct cluster *cluster, int origin, int target)
{
    const bool any = cluster->partner == NONE;

    return (is_afflicted(cluster, target) && (any || origin == cluster->partner)) ||
           (is_afflicted(cluster, origin) && (any || target == cluster->partner) &&
            !cluster->only_as_target);
}

static struct timing time_link(const struct cluster *cluster, int origin, int target)
{
    struct timing timing = {{BYTE_COST, 2000, 3000}};

    for (int measure = 0; measure < MEASURES; measure++) {
        timing.cost[measure] *= 1 + cluster->jitter * fraction();
        if ((int)(tap_random(&chance) % 100) < cluster->hiccups)
            timing.cost[measure] *= powf(1000, fraction() * fraction());
        if ((int)(tap_random(&chance) % 100) < cluster->queued)
            timing.cost[measure] *= 20;
    }
    if (is_slowed(cluster, origin, target))
        timing.cost[cluster->measure] *= cluster->factor;
    return timing;
}

static void run_rounds(const struct cluster *cluster, struct survey *survey,
                       struct outcome *outcome)
{
    struct schedule schedule = schedule_create(survey);
    bool are_disjoint = true;

    for (; schedule_next(&schedule); outcome->rounds++) {
        bool crawls = false;

        for (int node = 0; node < cluster->nodes; node++) {
            const int partner = schedule.partners[node];

            if (partner == NO_PARTNER)
                continue;
            are_disjoint &= partner != node && schedule.partners[partner] == node;
            survey_record(survey, node, partner, time_link(cluster, node, partner));
            crawls |= cluster->factor == CRAWLING && is_slowed(cluster, node, partner);
        }
        outcome->crawling_rounds += crawls;
    }
    CHECK(are_disjoint);
    CHECK(outcome->rounds <= most_rounds(cluster->nodes));
    schedule_destroy(&schedule);
}

static struct outcome qualify(struct cluster cluster)
{
    struct survey survey = survey_create(cluster.nodes, CRAWL);
    struct outcome outcome = {0};

    run_rounds(&cluster, &survey, &outcome);

    struct verdict verdict = verdict_on(&survey);

    for (int node = 0; node < cluster.nodes; node++) {
        const bool is_blamed = is_slow_node(&verdict, node) || verdict.nodes[node].is_left_out;

        outcome.untimed_links += cluster.nodes - 1 - verdict.nodes[node].partners;
        outcome.slow_nodes += is_slow_node(&verdict, node);
        outcome.left_out += verdict.nodes[node].is_left_out;
        outcome.blamed_in_error += is_blamed && !is_afflicted(&cluster, node);
    }
    for (size_t i = 0; i < verdict.suspect_count; i++) {
        const struct suspect *suspect = &verdict.suspects[i];

        if (!is_slow_link(&survey, &verdict, suspect))
            continue;
        outcome.slow_links++;
        outcome.blamed_in_error += !is_slowed(&cluster, suspect->origin, suspect->target);
    }
    verdict_destroy(&verdict);
    survey_destroy(&survey);
    return outcome;
}

#define EXPECT(outcome, nodes, links, left)                                                        \
    (CHECK_EQ((outcome).slow_nodes, nodes), CHECK_EQ((outcome).slow_links, links),                 \
     CHECK_EQ((outcome).left_out, left), CHECK_EQ((outcome).blamed_in_error, 0))

static const int sizes[] = {3, 4, 5, 16, 33, 256};

static struct cluster with_slow_node(int nodes, enum measure measure, float factor)
{
    return (struct cluster){.nodes = nodes,
                            .jitter = 0.1F,
                            .first_slow_node = (int)(tap_random(&chance) % (uint64_t)nodes),
                            .slow_nodes = 1,
                            .partner = NONE,
                            .measure = measure,
                            .factor = factor};
}

static void all_pairs_meet_in_about_as_many_rounds_as_nodes(void)
{
    for (int nodes = 2; nodes <= 257; nodes += nodes < 20 ? 1 : 79) {
        const struct outcome outcome = qualify((struct cluster){.nodes = nodes});

        CHECK_EQ(outcome.untimed_links, 0);
        CHECK(outcome.rounds <= nodes + 20);
        EXPECT(outcome, 0, 0, 0);
    }
}

static void noise_on_an_even_cluster_is_not_blamed(void)
{
    for (int nodes = 2; nodes <= 256; nodes += nodes < 8 ? 1 : nodes) {
        for (int run = 0; run < (nodes < 64 ? 20 : 1); run++) {
            const struct outcome outcome =
                qualify((struct cluster){.nodes = nodes, .jitter = 1, .hiccups = 2});

            EXPECT(outcome, 0, 0, 0);
        }
    }
}

/* Now and then luck favours one link every time, and nothing can tell that from a fault. */
static void a_few_lucky_timings_seldom_make_the_rest_slow(void)
{
    int alarms = 0;

    for (int run = 0; run < 4000; run++)
        alarms +=
            qualify((struct cluster){.nodes = 3 + run % 3, .jitter = 0.1F, .queued = 60 + run % 40})
                .blamed_in_error > 0;
    CHECK_THAT(alarms <= 4, "%d of 4000", alarms);
}

static void a_node_at_half_of_the_bandwidth_is_found(void)
{
    for (size_t i = 0; i < COUNT_OF(sizes) * 2; i++) {
        struct cluster cluster = with_slow_node(sizes[i / 2], BYTE_TIME, 2);

        cluster.only_as_target = i % 2;
        const struct outcome outcome = qualify(cluster);

        EXPECT(outcome, 1, 0, 0);
    }
}

static void a_node_that_answers_late_is_found(void)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct outcome outcome =
            qualify(with_slow_node(sizes[i], i % 2 ? GET_TIME : ATOMIC_TIME, 5));

        EXPECT(outcome, 1, 0, 0);
    }
}

static void a_slow_link_is_not_blamed_on_its_nodes(void)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct cluster cluster = with_slow_node(sizes[i], BYTE_TIME, 5);

        cluster.partner = (cluster.first_slow_node + 1) % cluster.nodes;
        const struct outcome outcome = qualify(cluster);

        EXPECT(outcome, 0, 2, 0);
    }
}

static void of_two_nodes_only_the_link_is_blamed(void)
{
    struct cluster cluster = with_slow_node(2, BYTE_TIME, CRAWLING);

    cluster.only_as_target = true;
    const struct outcome outcome = qualify(cluster);

    EXPECT(outcome, 0, 1, 1);
}

static void a_node_that_crawls_holds_up_few_rounds(void)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct outcome outcome = qualify(with_slow_node(sizes[i], BYTE_TIME, CRAWLING));

        EXPECT(outcome, 1, 0, 1);
        CHECK(outcome.crawling_rounds <= 6);
    }
}

static void a_rack_that_crawls_takes_no_sound_node_with_it(void)
{
    struct cluster cluster = with_slow_node(256, BYTE_TIME, CRAWLING);

    cluster.first_slow_node = 32;
    cluster.slow_nodes = 16;
    const struct outcome outcome = qualify(cluster);

    EXPECT(outcome, 16, 0, 16);
    CHECK(outcome.crawling_rounds <= 32);
}

int main(void)
{
    chance = tap_seed();
    TAP_RUN(all_pairs_meet_in_about_as_many_rounds_as_nodes);
    TAP_RUN(noise_on_an_even_cluster_is_not_blamed);
    TAP_RUN(a_few_lucky_timings_seldom_make_the_rest_slow);
    TAP_RUN(a_node_at_half_of_the_bandwidth_is_found);
    TAP_RUN(a_node_that_answers_late_is_found);
    TAP_RUN(a_slow_link_is_not_blamed_on_its_nodes);
    TAP_RUN(of_two_nodes_only_the_link_is_blamed);
    TAP_RUN(a_node_that_crawls_holds_up_few_rounds);
    TAP_RUN(a_rack_that_crawls_takes_no_sound_node_with_it);
    return tap_done();
}
