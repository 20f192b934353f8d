/* The barrier within a node: that nobody passes early, and what it costs 128 ranks. */

#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define FULL_NODE 128
#define SEEDS 12
#define ROUNDS 12
#define GROUPS 3

static void run_job(uint64_t seed, struct sim_machine machine,
                    void (*program)(struct sim_rank *rank))
{
    machine.servers_per_node = 1;
    machine.cores_per_node = machine.ranks_per_node;
    machine.most_links = SIZE_MAX;
    machine.heap_bytes = LARM_PAGE;
    machine.fabric = sim_steady_fabric(SIM_IN_ORDER_RC);
    sim_start(seed, sim_steady_threads);
    sim_set_time_limit(sim_now() + 100 * LARM_SECOND);
    sim_cluster_start(&machine);
    sim_cluster_run(program);
    sim_cluster_stop();
    sim_stop();
}

static void barrier(struct larm_team *team)
{
    larm_barrier(&(struct larm_collective){"barrier", team, LARM_FOR_BARRIER});
}

/* The ranks below end that are multiples of step, from the highest. The caller is one. */
static struct larm_team *create_team(struct sim_rank *rank, int end, int step)
{
    int ranks[2 * FULL_NODE];
    int size = 0;

    for (int each = (end - 1) / step * step; each >= 0; each -= step)
        ranks[size++] = each;

    struct larm_members *members = larm_members_create(ranks, size);
    struct larm_team *team = larm_team_create("create", rank->world, members);

    larm_members_release(members);
    return team;
}

/* ---- Nobody passes early ---- */

/* Relaxed, so that only the barrier orders anything. */
static atomic_int arrivals[GROUPS];

static void pass_often(struct larm_team *team, atomic_int *count)
{
    for (int round = 1; round <= ROUNDS; round++) {
        if (sim_one_in(2))
            sim_compute(UINT64_C(1) << sim_below(21));
        atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
        barrier(team);
        SIM_CHECK(atomic_load_explicit(count, memory_order_relaxed) >= round * team->members->size,
                  "a rank has passed a barrier early");
    }
}

struct part {
    struct larm_team *team;
    atomic_int *count;
};

static void take_part(void *argument)
{
    const struct part *part = argument;

    pass_often(part->team, part->count);
}

/* The world, every second rank, and the first node's worth of ranks, each in a thread. */
static void pass_in_several_teams(struct sim_rank *rank)
{
    const int end = rank->topology.local_size;
    struct part parts[GROUPS] = {
        {rank->world, &arrivals[0]},
        {rank->rank % 2 == 0 ? create_team(rank, sim_cluster_size(), 2) : NULL, &arrivals[1]},
        {rank->rank < end ? create_team(rank, end, 1) : NULL, &arrivals[2]}};
    struct sim_thread *threads[GROUPS] = {0};

    for (size_t i = 0; i < GROUPS; i++)
        if (parts[i].team)
            threads[i] = sim_spawn(&rank->process, take_part, &parts[i]);
    for (size_t i = 0; i < GROUPS; i++) {
        if (threads[i])
            sim_join(threads[i]);
        if (i > 0 && parts[i].team)
            larm_team_destroy(parts[i].team);
    }
}

static void nobody_passes_before_all_have_come(void)
{
    static const int sizes[SEEDS] = {2, 3, 7, 8, 9, 9, 15, 16, 17, 18, 65, 66};

    for (size_t i = 0; i < SEEDS; i++) {
        for (size_t group = 0; group < GROUPS; group++)
            arrivals[group] = 0;
        run_job(tap_seed() * SEEDS + i,
                (struct sim_machine){
                    .nodes = 2, .ranks_per_node = sizes[i], .is_round_robin = i % 3 == 2},
                pass_in_several_teams);
        CHECK_EQ(arrivals[0], 2 * sizes[i] * ROUNDS);
    }
}

static void outnumber_the_gates(struct sim_rank *rank)
{
    enum { TEAMS = 300 };
    struct larm_team *teams[TEAMS];

    for (int i = 0; i < TEAMS; i++)
        teams[i] = create_team(rank, sim_cluster_size(), 1);
    CHECK(teams[0]->gate.shared && !teams[TEAMS - 1]->gate.shared);
    pass_often(teams[TEAMS - 1], &arrivals[0]);
    /* The next to have this gate makes the same first call, and finds these stamps. */
    barrier(teams[0]);

    const struct larm_shared_gate *used = teams[0]->gate.shared;

    for (int i = 0; i < TEAMS; i++)
        larm_team_destroy(teams[i]);
    teams[0] = create_team(rank, sim_cluster_size(), 1);
    CHECK(teams[0]->gate.shared == used);
    sim_compute(rank->rank == 0 ? LARM_MILLISECOND : 0);
    pass_often(teams[0], &arrivals[1]);
    larm_team_destroy(teams[0]);
}

static void teams_do_without_a_gate_until_one_is_free(void)
{
    arrivals[0] = arrivals[1] = 0;
    run_job(tap_seed(), (struct sim_machine){.nodes = 2, .ranks_per_node = 3}, outnumber_the_gates);
}

/* ---- Costs, on the first node ---- */

static struct trial {
    bool is_world; /* or a team of the first node */
    bool has_gate;
    int late_rank;
    size_t words;   /* of the gates, that changed */
    size_t packets; /* that the node's inboxes got */
    uint64_t came;  /* the late rank */
    _Atomic uint64_t left;
} trial;

static size_t count_packets(const struct larm_segment *segment)
{
    size_t packets = 0;

    for (int local = 0; local < FULL_NODE; local++)
        packets += larm_inbox_begun(&segment->neighbours[local].inbox);
    return packets;
}

static void compute_until(uint64_t time)
{
    sim_compute(time - sim_now());
}

/* The late rank looks before any other comes, and again after all have left. */
static void come_late(struct sim_rank *rank, struct larm_team *team, uint64_t start)
{
    const struct larm_segment *segment = rank->node.segment;
    const size_t bytes = larm_gates_bytes(FULL_NODE);
    uint64_t *before = sim_allocate(bytes);
    uint64_t *after = sim_allocate(bytes);

    compute_until(start - 1000);
    sim_copy(before, segment->gates, bytes);
    trial.packets = count_packets(segment);
    compute_until(start + 100 * LARM_MILLISECOND);
    trial.came = sim_now();
    barrier(team);
    compute_until(start + LARM_SECOND);
    sim_copy(after, segment->gates, bytes);
    trial.packets = count_packets(segment) - trial.packets;
    for (size_t i = 0; i < bytes / sizeof *before; i++)
        trial.words += before[i] != after[i];
    sim_free(before);
    sim_free(after);
}

static void wait_for_a_late_rank(struct sim_rank *rank)
{
    const uint64_t start = 2 * LARM_SECOND;

    if (!trial.is_world && rank->topology.node != 0)
        return;
    struct larm_team *team = create_team(rank, trial.is_world ? 2 * FULL_NODE : FULL_NODE, 1);

    if (!trial.has_gate)
        team->gate = (struct larm_gate){0};
    /* Makes the leaders' links. */
    barrier(team);
    if (rank->rank == trial.late_rank) {
        come_late(rank, team, start);
    } else {
        compute_until(start);
        barrier(team);
        if (rank->topology.node == 0)
            trial.left = larm_max(trial.left, sim_now());
        compute_until(start + 2 * LARM_SECOND);
    }
    larm_team_destroy(team);
}

/* Returns how many wake-ups' time passes from the late rank's coming until the last has left. */
static uint64_t run_trial(bool is_world, bool has_gate)
{
    trial = (struct trial){.is_world = is_world, .has_gate = has_gate, .late_rank = 21};
    run_job(tap_seed(), (struct sim_machine){.nodes = 2, .ranks_per_node = FULL_NODE},
            wait_for_a_late_rank);

    const uint64_t wakes = (trial.left - trial.came) / sim_steady_threads.wake_up;

    tap_note("%s, by %s: %zu words, %zu packets, %llu wake-ups in a row",
             is_world ? "two nodes" : "one node", has_gate ? "the gate" : "messages", trial.words,
             trial.packets, (unsigned long long)wakes);
    return wakes;
}

static void a_full_node_writes_twice_a_rank_and_chains_no_wakes(void)
{
    CHECK_EQ(run_trial(false, false), 7);
    CHECK(trial.packets >= (size_t)7 * FULL_NODE);
    CHECK_EQ(run_trial(false, true), 1);
    CHECK(trial.words >= FULL_NODE && trial.words <= (size_t)2 * FULL_NODE);
    CHECK_EQ(trial.packets, 0);
}

/* The last to come wakes the leader, and the leader the rest. */
static void other_nodes_add_one_wake_and_only_the_leaders_packets(void)
{
    CHECK(run_trial(true, false) > 2);
    CHECK_EQ(run_trial(true, true), 2);
    CHECK(trial.words <= (size_t)2 * FULL_NODE);
    CHECK_EQ(trial.packets, 1);
}

int main(void)
{
    TAP_RUN(nobody_passes_before_all_have_come);
    TAP_RUN(teams_do_without_a_gate_until_one_is_free);
    TAP_RUN(a_full_node_writes_twice_a_rank_and_chains_no_wakes);
    TAP_RUN(other_nodes_add_one_wake_and_only_the_leaders_packets);
    return tap_done();
}
