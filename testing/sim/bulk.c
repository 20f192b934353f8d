/* Long accumulates on the simulated cluster: what they take of a server's receives and time. */
#include <inttypes.h>

#include "base/counters.h"
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define OWNER 0
#define BYTES (256 * LARM_KIB)
#define WORDS (BYTES / sizeof(uint64_t))
#define CROWD 200

struct outcome {
    uint64_t deepest_queue; /* at the server */
    uint64_t messages;
    uint64_t time;
};

static const struct sim_array *array;

static uint64_t *words_of(int rank)
{
    return (uint64_t *)(void *)sim_block(array, rank);
}

static void warm_up(struct sim_rank *rank)
{
    if (rank->rank != OWNER)
        sim_fetch_add(rank, OWNER, words_of(OWNER), 0);
}

static void accumulate(struct sim_rank *rank)
{
    if (rank->rank == OWNER)
        return;
    sim_move(rank, sim_transfer(LARM_ACC, OWNER, true, NULL), words_of(rank->rank), words_of(OWNER),
             BYTES);
    larm_access_fence(&rank->access, OWNER);
}

/* Every sender has a node of its own. */
static struct outcome run_job(int senders, bool pulls)
{
    struct sim_machine machine = {.nodes = senders + 1,
                                  .ranks_per_node = 1,
                                  .servers_per_node = 1,
                                  .cores_per_node = 2,
                                  .most_links = SIZE_MAX,
                                  .heap_bytes = BYTES,
                                  .fabric = sim_steady_fabric(SIM_ADAPTIVE_ROUTING)};

    if (!pulls)
        machine.fabric.traits.costs.smallest_pull = 0;
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 10 * LARM_SECOND);
    sim_cluster_start(&machine);
    array = sim_cluster_allocate(BYTES, true);
    for (int rank = 1; rank <= senders; rank++)
        for (size_t i = 0; i < WORDS; i++)
            words_of(rank)[i] = i;
    sim_cluster_run(warm_up);
    larm_counters_reset();
    sim_fabric_traffic(OWNER)->deepest_queue = 0;

    const uint64_t start = sim_now();

    sim_cluster_run(accumulate);

    const struct outcome outcome = {sim_fabric_traffic(OWNER)->deepest_queue,
                                    larm_counter_value(LARM_COUNTER_SENDS), sim_now() - start};
    size_t wrong = 0;

    for (size_t i = 0; i < WORDS; i++)
        wrong += words_of(OWNER)[i] != i * (size_t)senders;
    CHECK_EQ(wrong, 0);
    tap_note("%d senders, %s: %" PRIu64 " messages, %" PRIu64 " arrivals queued, %.1f us modelled",
             senders, pulls ? "pulled" : "sent", outcome.messages, outcome.deepest_queue,
             (double)outcome.time / LARM_MICROSECOND);
    sim_cluster_stop();
    sim_stop();
    return outcome;
}

/* Verbs keeps a receive for each link. The queue also holds the completions of the pulls. */
static void a_crowd_needs_one_receive_for_each_sender(void)
{
    const struct outcome sent = run_job(CROWD, false);
    const struct outcome pulled = run_job(CROWD, true);

    CHECK_EQ(pulled.messages, CROWD);
    CHECK(pulled.deepest_queue <= CROWD + LARM_STAGING_BLOCKS * LARM_PULL_PIECES);
    CHECK(sent.deepest_queue > 4 * pulled.deepest_queue);
}

int main(void)
{
    TAP_RUN(a_crowd_needs_one_receive_for_each_sender);
    return tap_done();
}
