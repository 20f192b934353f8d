/*
 * The detection of hopeless waits, on a fabric that may hold a packet for seconds. One baton goes
 * from rank to rank, so all but its holder always wait, and often it is only on its way.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define SEEDS 60
#define HOPS 12
#define LONG_BYTES (12 * LARM_KIB)
#define NEVER_DROPPED HOPS

enum way { SHORT_MESSAGE, LONG_MESSAGE, ANY_SHORT_MESSAGE, ANY_LONG_MESSAGE, NOTIFICATION, WAYS };

static struct hop {
    int from;
    int to;
    enum way way;
    uint64_t pause;
} hops[HOPS];
static int dropped_hop;

static bool is_only_thread(void)
{
    return true;
}

static void watch_waits(struct sim_rank *rank)
{
    static const struct larm_witness witness = {.is_only_thread = is_only_thread};

    larm_messenger_set_witness(rank->messenger, &witness);
}

static void finalize(struct sim_rank *rank)
{
    larm_remote_fence(&rank->access.remote, LARM_ALL_TARGETS);
    larm_barrier((struct larm_collective){"finalize", rank->world, LARM_FOR_FINALIZE});
}

static void pass(struct sim_rank *rank, const struct hop *hop, int tag)
{
    static const char baton[LONG_BYTES];
    const struct larm_label label = {.call = "send", .tag = tag};
    const bool is_long = hop->way == LONG_MESSAGE || hop->way == ANY_LONG_MESSAGE;

    sim_compute(hop->pause);
    if (hop->way == NOTIFICATION)
        larm_notification_send(rank->notifier, hop->to);
    else
        larm_send(rank->messenger, &label, hop->to, baton, is_long ? LONG_BYTES : 1);
}

static void take(struct sim_rank *rank, const struct hop *hop, int tag)
{
    const struct larm_label label = {.call = "receive", .tag = tag};
    char baton[LONG_BYTES];
    uint32_t number;

    if (hop->way == NOTIFICATION)
        larm_notification_await(rank->notifier, hop->from, &number);
    else
        larm_receive(rank->messenger, &label,
                     hop->way >= ANY_SHORT_MESSAGE ? LARM_ANY_SOURCE : hop->from, baton,
                     sizeof baton);
}

static void relay(struct sim_rank *rank)
{
    watch_waits(rank);
    sim_barrier(rank);
    for (int i = 0; i < HOPS; i++) {
        if (hops[i].from == rank->rank && i != dropped_hop)
            pass(rank, &hops[i], i);
        if (hops[i].to == rank->rank)
            take(rank, &hops[i], i);
    }
    finalize(rank);
}

static void plan_hops(int ranks)
{
    int holder = (int)sim_below((uint64_t)ranks);

    for (int i = 0; i < HOPS; i++) {
        const int next = (holder + 1 + (int)sim_below((uint64_t)ranks - 1)) % ranks;

        hops[i] = (struct hop){holder, next, (enum way)sim_below(WAYS),
                               sim_one_in(2) ? 0 : sim_below(3 * LARM_SECOND)};
        holder = next;
    }
}

static void run_job(struct sim_machine machine, void (*program)(struct sim_rank *))
{
    machine.servers_per_node = 1;
    machine.cores_per_node = machine.ranks_per_node;
    machine.most_links = SIZE_MAX;
    machine.heap_bytes = 2 * LARM_PAGE;
    sim_set_time_limit(sim_now() + 2000 * LARM_SECOND);
    sim_cluster_start(&machine);
    sim_cluster_run(program);
}

static void run_relay(uint64_t seed, bool drops)
{
    sim_start(seed, sim_steady_threads);
    struct sim_machine machine = {
        .nodes = 2 + (int)sim_below(3),
        .ranks_per_node = 1 + (int)sim_below(2),
        .fabric = sim_steady_fabric(sim_one_in(2) ? SIM_IN_ORDER_RC : SIM_NOTHING_ORDERED_SENT)};

    machine.fabric.liberties.longest_delay = sim_below(2 * LARM_SECOND);
    /* A baton that needs a new link is then overtaken by whole censuses. */
    machine.fabric.costs.link_time = sim_below(20 * LARM_SECOND);
    /* And the many pieces of a long one, each of which may be delayed, still take longer. */
    machine.fabric.traits.max_message = 1024;
    plan_hops(machine.nodes * machine.ranks_per_node);
    dropped_hop = drops ? (int)sim_below(HOPS) : NEVER_DROPPED;
    run_job(machine, relay);
}

/* In a child, since a report ends the process. Gives the start of what it printed. */
static int relay_in_child(uint64_t seed, bool drops, char *output, size_t capacity)
{
    int ends[2];
    int status;

    REQUIRE(pipe(ends) == 0);
    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        REQUIRE(dup2(ends[1], STDERR_FILENO) >= 0);
        run_relay(seed, drops);
        _exit(EXIT_SUCCESS);
    }
    REQUIRE(close(ends[1]) == 0 && waitpid(child, &status, 0) == child);
    const ssize_t length = read(ends[0], output, capacity - 1);

    REQUIRE(length >= 0 && close(ends[0]) == 0);
    output[length] = '\0';
    return status;
}

static void a_baton_on_its_way_is_waited_for(void)
{
    char output[512];

    for (uint64_t seed = tap_seed() * SEEDS; seed < (tap_seed() + 1) * SEEDS; seed++) {
        const int status = relay_in_child(seed, false, output, sizeof output);

        CHECK_THAT(status == 0, "run %llu: %s", (unsigned long long)seed, output);
    }
}

static void a_dropped_baton_is_reported(void)
{
    char output[512];

    for (uint64_t seed = tap_seed() * SEEDS; seed < (tap_seed() + 1) * SEEDS; seed++) {
        const int status = relay_in_child(seed, true, output, sizeof output);

        CHECK_THAT(status != 0 && strstr(output, "mismatched calls"), "run %llu: %s",
                   (unsigned long long)seed, output);
    }
}

/* ---- Costs, while rank 0 computes for ten seconds and each other waits for the one before ---- */

static enum way chain_way;

static void chain(struct sim_rank *rank)
{
    watch_waits(rank);
    if (rank->rank > 0)
        take(rank, &(struct hop){.from = rank->rank - 1, .way = chain_way}, 0);
    if (rank->rank + 1 < sim_cluster_size())
        pass(rank, &(struct hop){.to = rank->rank + 1, .pause = rank->rank ? 0 : 10 * LARM_SECOND},
             0);
    finalize(rank);
}

/* Consecutive ranks are on different nodes, so that the chain's packets are counted. */
static double messages_for_each_rank(int nodes, enum way way)
{
    const int ranks_per_node = 16;

    chain_way = way;
    sim_start(1, sim_steady_threads);
    run_job((struct sim_machine){.nodes = nodes,
                                 .ranks_per_node = ranks_per_node,
                                 .is_round_robin = true,
                                 .fabric = sim_steady_fabric(SIM_IN_ORDER_RC)},
            chain);
    const double each = (double)sim_cluster_traffic().messages / (nodes * ranks_per_node);

    sim_cluster_stop();
    sim_stop();
    tap_note("%d ranks: %.1f messages each", nodes * ranks_per_node, each);
    return each;
}

static void probes_grow_with_the_logarithm_of_a_chain(void)
{
    CHECK(messages_for_each_rank(64, SHORT_MESSAGE) < 2 * messages_for_each_rank(4, SHORT_MESSAGE));
}

static void waits_for_any_source_cost_next_to_nothing(void)
{
    CHECK(messages_for_each_rank(64, ANY_SHORT_MESSAGE) < 4);
}

int main(void)
{
    TAP_RUN(a_baton_on_its_way_is_waited_for);
    TAP_RUN(a_dropped_baton_is_reported);
    TAP_RUN(probes_grow_with_the_logarithm_of_a_chain);
    TAP_RUN(waits_for_any_source_cost_next_to_nothing);
    return tap_done();
}
