/*
 * The detection of hopeless waits, on a fabric that may hold a packet for seconds. One baton goes
 * from rank to rank, so all but its holder always wait, and often it is only on its way.
 */
#include <stdlib.h>
#include <string.h>

#include "sim/child.h"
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
    larm_barrier(&(struct larm_collective){"finalize", rank->world, LARM_FOR_FINALIZE});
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

static struct hop draw_hop(int from, int ranks, uint64_t longest_pause)
{
    struct hop hop = {.from = from, .to = (from + 1 + (int)sim_below((uint64_t)ranks - 1)) % ranks};

    hop.way = (enum way)sim_below(WAYS);
    hop.pause = sim_one_in(2) ? 0 : sim_below(longest_pause);
    return hop;
}

static void plan_hops(int ranks)
{
    int holder = (int)sim_below((uint64_t)ranks);

    for (int i = 0; i < HOPS; i++) {
        hops[i] = draw_hop(holder, ranks, 3 * LARM_SECOND);
        holder = hops[i].to;
    }
}

static void start_job(struct sim_machine machine)
{
    machine.servers_per_node = 1;
    machine.cores_per_node = machine.ranks_per_node;
    machine.most_links = SIZE_MAX;
    machine.heap_bytes += 2 * LARM_PAGE;
    sim_set_time_limit(sim_now() + 2000 * LARM_SECOND);
    sim_cluster_start(&machine);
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
    start_job(machine);
    sim_cluster_run(relay);
}

static void run_whole_relay(uint64_t seed)
{
    run_relay(seed, false);
}

static void run_broken_relay(uint64_t seed)
{
    run_relay(seed, true);
}

static void check_all_end_well(void (*run)(uint64_t), uint64_t seeds)
{
    char output[512];

    for (uint64_t seed = tap_seed() * seeds; seed < (tap_seed() + 1) * seeds; seed++) {
        const int status = sim_run_in_child(run, seed, output, sizeof output);

        CHECK_THAT(status == 0, "run %llu: %s", (unsigned long long)seed, output);
    }
}

static void a_baton_on_its_way_is_waited_for(void)
{
    check_all_end_well(run_whole_relay, SEEDS);
}

static void a_dropped_baton_is_reported(void)
{
    char output[512];

    for (uint64_t seed = tap_seed() * SEEDS; seed < (tap_seed() + 1) * SEEDS; seed++) {
        const int status = sim_run_in_child(run_broken_relay, seed, output, sizeof output);

        CHECK_THAT(status != 0 && strstr(output, "mismatched calls"), "run %llu: %s",
                   (unsigned long long)seed, output);
    }
}

#define WIDE_NODE (LARM_GATE_RADIX + 2)

static int stray;

/* With no witness, as in ranks that have other threads, so that no circle is looked for. */
static void allocate_against_a_barrier(struct sim_rank *rank)
{
    uint64_t words[2 * WIDE_NODE] = {0};

    if (rank->rank == stray) {
        const struct larm_label label = larm_gather_to_leaders(
            &(struct larm_collective){"allocate", rank->world, LARM_FOR_MALLOC}, &(uint64_t){0},
            sizeof *words, rank->world->node.place == 0 ? words : NULL);

        larm_share_from_leader(rank->world, &label, words, sizeof *words);
    } else {
        sim_barrier(rank);
    }
}

/* The root waits for nobody, and so comes to the barrier one call later than the rest. */
static void broadcast_before_a_barrier(struct sim_rank *rank)
{
    int word = 0;

    if (rank->rank == stray)
        larm_broadcast(&(struct larm_collective){"broadcast", rank->world, LARM_FOR_BROADCAST},
                       &word, sizeof word, stray);
    sim_barrier(rank);
}

static void finalize_against_a_barrier(struct sim_rank *rank)
{
    (rank->rank == stray ? finalize : sim_barrier)(rank);
}

static void (*stray_program)(struct sim_rank *rank);

static void run_stray(uint64_t rank)
{
    stray = (int)rank;
    sim_start(1, sim_steady_threads);
    start_job((struct sim_machine){
        .nodes = 2, .ranks_per_node = WIDE_NODE, .fabric = sim_steady_fabric(SIM_IN_ORDER_RC)});
    sim_cluster_run(stray_program);
}

static void check_reported_from_any_place(void (*program)(struct sim_rank *rank), const char *call)
{
    char output[512];

    stray_program = program;
    for (uint64_t rank = 0; rank < WIDE_NODE; rank++) {
        const int status = sim_run_in_child(run_stray, rank, output, sizeof output);

        CHECK_THAT(status != 0 && strstr(output, "mismatched calls") && strstr(output, call),
                   "rank %llu: %s", (unsigned long long)rank, output);
    }
}

static void another_call_against_a_barrier_is_reported_from_any_place(void)
{
    check_reported_from_any_place(allocate_against_a_barrier, "ARMCI_Malloc");
    check_reported_from_any_place(broadcast_before_a_barrier, "a broadcast");
    check_reported_from_any_place(finalize_against_a_barrier, "ARMCI_Finalize");
}

/* ---- Many things at once. All ranks take their parts in one list's order, so all can end. ---- */

#define MIXED_SEEDS 40
#define STEPS 40
#define GROUPS 3
#define MOST_RANKS 12
#define ARRAY_BYTES (40 * LARM_KIB)

enum deed { HOP, COMPLETION, FLOOD, BLOCKED_HOP, BARRIER, BROADCAST, REDUCTION, DEEDS };

static struct step {
    enum deed deed;
    struct hop hop; /* in a collective, `from` comes late */
    size_t group;
    size_t bytes;
} steps[STEPS];
static struct larm_members *groups[GROUPS];
static const struct sim_array *array;

/* What is sent next has to wait for this, at the origin or at the server. */
static void write_ahead(struct sim_rank *rank, const struct step *step,
                        enum larm_direction direction)
{
    static uint64_t terms[ARRAY_BYTES / sizeof(uint64_t)];
    char *const part = sim_block(array, step->hop.to) + (size_t)rank->rank * ARRAY_BYTES;

    if (step->bytes > 0)
        sim_move(rank, sim_transfer(direction, step->hop.to, true, NULL), terms, part, step->bytes);
}

static void hold_stripe(struct sim_rank *rank, const struct hop *hop)
{
    const uintptr_t part = (uintptr_t)sim_block(array, hop->to) + (size_t)hop->from * ARRAY_BYTES;
    struct larm_spinlock *lock = larm_stripe_lock(rank->node.segment, part);

    if (!larm_spinlock_try(lock))
        return;
    sim_compute(hop->pause + 2 * LARM_SECOND);
    larm_spinlock_release(lock);
}

static void take_part_in_hop(struct sim_rank *rank, const struct step *step, int tag)
{
    const struct hop *hop = &step->hop;
    const int bystander = (hop->to + 1) % sim_cluster_size();
    const size_t count = step->deed == FLOOD ? LARM_INBOX_SLOTS + 8 : 1;
    struct hop each = *hop;

    if (step->deed == BLOCKED_HOP && rank->rank == bystander &&
        larm_is_near(&rank->topology, hop->to))
        hold_stripe(rank, hop);
    if (rank->rank == hop->from)
        write_ahead(rank, step, step->deed == BLOCKED_HOP ? LARM_ACC : LARM_PUT);
    if (step->deed == FLOOD)
        each = (struct hop){hop->from, hop->to, ANY_SHORT_MESSAGE, 0};
    if (step->deed == FLOOD && rank->rank == hop->to)
        sim_compute(hop->pause);
    for (size_t i = 0; i < count; i++) {
        if (rank->rank == hop->from && step->deed == COMPLETION)
            larm_completion_send(rank->completions, "send",
                                 (struct larm_completion){.peer = hop->to});
        else if (rank->rank == hop->from)
            pass(rank, &each, tag);
        else if (rank->rank == hop->to && step->deed == COMPLETION)
            larm_completion_await(rank->completions, "wait", LARM_TARGET_QUEUE);
        else if (rank->rank == hop->to)
            take(rank, &each, tag);
    }
}

static void take_part_in_collective(struct larm_team *team, const struct step *step)
{
    const struct larm_members *members = team->members;
    int32_t *data = calloc(1, ARRAY_BYTES);

    REQUIRE(data);
    if (team->index == step->hop.from % members->size)
        sim_compute(step->hop.pause);
    if (step->deed == BARRIER)
        larm_barrier(&(struct larm_collective){"barrier", team, LARM_FOR_BARRIER});
    else if (step->deed == BROADCAST)
        larm_broadcast(&(struct larm_collective){"broadcast", team, LARM_FOR_BROADCAST}, data,
                       step->bytes, members->ranks[step->hop.to % members->size]);
    else
        larm_allgather(&(struct larm_collective){"reduction", team, LARM_FOR_REDUCTION}, data,
                       step->bytes);
    free(data);
}

static void take_steps(struct sim_rank *rank)
{
    struct larm_team *teams[GROUPS] = {0};

    watch_waits(rank);
    for (size_t i = 0; i < GROUPS; i++)
        if (larm_members_index(groups[i], rank->rank) != LARM_NOT_A_MEMBER)
            teams[i] = larm_team_create("create", rank->world, groups[i]);
    for (int i = 0; i < STEPS; i++) {
        if (steps[i].deed < BARRIER)
            take_part_in_hop(rank, &steps[i], i);
        else if (teams[steps[i].group])
            take_part_in_collective(teams[steps[i].group], &steps[i]);
    }
    finalize(rank);
    for (size_t i = 0; i < GROUPS; i++)
        if (teams[i])
            larm_team_destroy(teams[i]);
}

/* Some of the ranks, in any order. */
static struct larm_members *draw_group(int ranks)
{
    int order[MOST_RANKS] = {0};

    for (int rank = 0; rank < ranks; rank++) {
        const size_t place = sim_below((uint64_t)rank + 1);

        order[rank] = order[place];
        order[place] = rank;
    }
    return larm_members_create(order, 2 + (int)sim_below((uint64_t)ranks - 1));
}

static void plan_steps(int ranks)
{
    static const size_t sizes[] = {0, sizeof(uint64_t), LARM_KIB, ARRAY_BYTES};

    for (size_t i = 0; i < GROUPS; i++)
        groups[i] = draw_group(ranks);
    for (struct step *step = steps; step < steps + STEPS; step++) {
        /* Mostly the last receiver sends next, so that the others all wait. */
        const int from =
            step == steps || sim_one_in(4) ? (int)sim_below((uint64_t)ranks) : step[-1].hop.to;

        step->hop = draw_hop(from, ranks, 8 * LARM_SECOND);
        step->deed = sim_one_in(3) ? HOP : (enum deed)sim_below(DEEDS);
        step->group = sim_below(GROUPS);
        step->bytes = sizes[sim_below(LARM_COUNT_OF(sizes))];
    }
}

static void run_mixed(uint64_t seed)
{
    struct sim_machine machine = {.heap_bytes = MOST_RANKS * ARRAY_BYTES};

    sim_start(seed, sim_steady_threads);
    machine.nodes = 2 + (int)sim_below(3);
    machine.ranks_per_node = 1 + (int)sim_below(3);
    machine.fabric = sim_wayward_fabric((enum sim_declaration)(seed % SIM_DECLARATIONS));
    /* Polling through minutes of virtual time would take real ones. */
    machine.fabric.traits.can_sleep = true;
    machine.fabric.liberties.longest_delay <<= sim_below(11);
    machine.fabric.costs.link_time = sim_one_in(2) ? LARM_MILLISECOND : sim_below(5 * LARM_SECOND);
    plan_steps(machine.nodes * machine.ranks_per_node);
    start_job(machine);
    array = sim_cluster_allocate(machine.heap_bytes, true);
    sim_cluster_run(take_steps);
    sim_cluster_stop();
    sim_stop();
    for (size_t i = 0; i < GROUPS; i++)
        larm_members_release(groups[i]);
}

static void correct_programs_are_left_alone(void)
{
    check_all_end_well(run_mixed, MIXED_SEEDS);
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
    start_job((struct sim_machine){.nodes = nodes,
                                   .ranks_per_node = ranks_per_node,
                                   .is_round_robin = true,
                                   .fabric = sim_steady_fabric(SIM_IN_ORDER_RC)});
    sim_cluster_run(chain);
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
    TAP_RUN(another_call_against_a_barrier_is_reported_from_any_place);
    TAP_RUN(correct_programs_are_left_alone);
    TAP_RUN(probes_grow_with_the_logarithm_of_a_chain);
    TAP_RUN(waits_for_any_source_cost_next_to_nothing);
    return tap_done();
}
