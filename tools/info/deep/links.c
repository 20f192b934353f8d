/*
 * Rank 0 announces the pairs of each round. A node's serving ranks, which between them use all of
 * its devices, then get from those of its partner. The two directions take turns.
 */
#include "tools/info/deep/links.h"

#include <armcix.h>
#include <math.h>
#include <string.h>

#include "base/system.h"
#include "node/topology.h"
#include "tools/info/deep/quantile.h"
#include "tools/info/deep/schedule.h"

#define LONGEST_TURN (250 * LARM_MILLISECOND)
#define MOST_SAMPLES 4096
#define FEWEST_SAMPLES 5
/* Gets start so short and double while they are quick, so that a link that crawls ends its turn. */
#define FIRST_BYTES LARM_KIB
#define GETS_IN_TURN 8
#define LATENCIES_IN_GET 4
#define ALWAYS_QUICK (10 * LARM_MILLISECOND)
/* What links that crawl may add to twice the stage's time, before the rest go untimed. */
#define GRACE (60 * LARM_SECOND)

struct probe {
    struct block *there;
    int target;
    void *here;
};

int streams_per_link(void)
{
    int fewest = larm_topology.servers;

    for (int node = 0; node < larm_topology.nodes; node++)
        if (larm_topology.node_entries[node].servers < fewest)
            fewest = larm_topology.node_entries[node].servers;
    return fewest;
}

void examine_streams(struct problems *problems)
{
    const struct larm_node_entry *fewest = larm_topology.node_entries;
    const struct larm_node_entry *most = fewest;

    for (int node = 1; node < larm_topology.nodes; node++) {
        const struct larm_node_entry *entry = &larm_topology.node_entries[node];

        fewest = entry->servers < fewest->servers ? entry : fewest;
        most = entry->servers > most->servers ? entry : most;
    }
    if (fewest->servers < most->servers)
        add_problem(problems, WARNING,
                    "give every node as many ranks, and compare their adapters with armci-info",
                    "node %td (%s) has %d of the %d servers that another has, so no more were "
                    "timed on any node",
                    fewest - larm_topology.node_entries, fewest->host, fewest->servers,
                    most->servers);
}

static uint64_t time_call(const struct probe *probe, enum measure measure, size_t bytes)
{
    const uint64_t start = larm_now();

    if (measure == ATOMIC_TIME)
        ARMCIX_Fetch_add64(&probe->there->counter, 1, probe->target);
    else
        ARMCI_Get(probe->there->words, probe->here, (int)bytes, probe->target);
    return larm_max(larm_now() - start, 1);
}

static float time_words(const struct probe *probe, enum measure measure, uint64_t time)
{
    const uint64_t deadline = larm_now() + time;
    float samples[MOST_SAMPLES];
    size_t count = 0;

    while (count < FEWEST_SAMPLES || (count < MOST_SAMPLES && larm_now() < deadline))
        samples[count++] = (float)time_call(probe, measure, sizeof(int64_t));
    return quantile(samples, count, MEDIAN);
}

/* A get also counts as quick while it is mostly latency, which says nothing of bandwidth. */
static float time_bytes(const struct probe *probe, uint64_t time)
{
    const uint64_t quick = larm_max(time / GETS_IN_TURN, ALWAYS_QUICK) +
                           LATENCIES_IN_GET * (uint64_t)time_words(probe, GET_TIME, 0);
    const uint64_t deadline = larm_now() + time;
    float samples[MOST_SAMPLES];
    size_t count = 0;
    size_t bytes = FIRST_BYTES;

    while (count == 0 || (count < MOST_SAMPLES && larm_now() < deadline)) {
        const uint64_t took = time_call(probe, BYTE_TIME, bytes);

        samples[count++] = (float)took / (float)bytes;
        if (bytes < BUFFER_BYTES && took < quick) {
            bytes *= 2;
            count = 0;
        }
    }
    return quantile(samples, count, MEDIAN);
}

/* The long gets come first, since they earn the connection that the short ones should use. */
static void take_turn(const struct workspace *workspace, int server, int target, uint64_t time)
{
    const struct probe probe = {block_of(workspace, target), target,
                                workspace->buffers[LIBRARY_MEMORY]};
    struct timing timing;

    timing.cost[BYTE_TIME] = time_bytes(&probe, time * 3 / 4);
    timing.cost[GET_TIME] = time_words(&probe, GET_TIME, time / 8);
    timing.cost[ATOMIC_TIME] = time_words(&probe, ATOMIC_TIME, time / 8);
    ARMCI_Put(&timing, &block_of(workspace, 0)->timings[server], sizeof timing, 0);
}

static void run_round(const struct workspace *workspace, int partner, int streams, uint64_t time)
{
    const struct larm_topology *t = &larm_topology;
    const int server = larm_server_number(t, t->rank);
    const int stream = server - t->node_entries[t->node].first_server;
    const bool takes_part =
        partner != NO_PARTNER && larm_server_rank(t, t->rank) == t->rank && stream < streams;

    for (int turn = 0; turn < 2; turn++) {
        if (takes_part && turn == (t->node > partner))
            take_turn(workspace, server,
                      t->server_ranks[t->node_entries[partner].first_server + stream], time);
        ARMCI_Barrier();
    }
}

/* Every stream counts as the slowest, or one bad adapter would be lost among the others. */
static struct timing join_streams(const struct timing *timings, int streams)
{
    struct timing joint = {0};

    for (int stream = 0; stream < streams; stream++)
        for (int measure = 0; measure < MEASURES; measure++)
            joint.cost[measure] = fmaxf(joint.cost[measure], timings[stream].cost[measure]);
    joint.cost[BYTE_TIME] /= (float)streams;
    return joint;
}

static void record_round(const struct block *mine, const int *partners, int streams,
                         struct survey *survey)
{
    for (int node = 0; node < survey->nodes; node++)
        if (partners[node] != NO_PARTNER)
            survey_record(
                survey, node, partners[node],
                join_streams(&mine->timings[larm_topology.node_entries[node].first_server],
                             streams));
}

void time_links(const struct workspace *workspace, struct stage *stage, struct survey *survey)
{
    const int nodes = larm_topology.nodes;
    const int streams = streams_per_link();
    const uint64_t rounds = (uint64_t)usual_rounds(nodes);
    const uint64_t turn = larm_min(stage->time / (2 * rounds), LONGEST_TURN);
    const uint64_t deadline = stage->start + 2 * stage->time + GRACE;
    struct schedule schedule = survey ? schedule_create(survey) : (struct schedule){0};
    /* The partners, and after them whether there is a round at all. */
    int *news = larm_calloc((size_t)nodes + 1, sizeof *news);

    for (;;) {
        if (survey) {
            news[nodes] = larm_now() < deadline && schedule_next(&schedule);
            memcpy(news, schedule.partners, (size_t)nodes * sizeof *news);
        }
        armci_msg_bcast(news, (nodes + 1) * (int)sizeof *news, 0);
        if (!news[nodes])
            break;
        run_round(workspace, news[larm_topology.node], streams, turn);
        if (survey)
            record_round(block_of(workspace, 0), news, streams, survey);
        stage_show(stage, (uint64_t)schedule.round, rounds);
    }
    schedule_destroy(&schedule);
    free(news);
}
