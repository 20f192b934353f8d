/* Which connections get links where there are datagrams, and what the others cost. */
#include <string.h>

#include "base/counters.h"
#include "base/settings.h"
#include "sim/child.h"
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define NODES 12
#define ACTOR 1 /* neither serves nor keeps a watch */
#define BLOCK (128 * LARM_KIB)
#define OPERATIONS 200
#define SLICE 16 /* ranks for each server of a large node */
#define ROW ((size_t)48)

static const struct sim_array *array;
static void (*body)(struct sim_rank *rank);
static char buffer[BLOCK];

static uint64_t count(enum larm_counter counter)
{
    return larm_counter_value(counter);
}

static int target_on(int node)
{
    return 2 * node + 1;
}

static bool has_link(struct sim_rank *rank, int node)
{
    sim_compute(10 * LARM_MILLISECOND);
    larm_progress_enter(rank->origins.progress[0]);

    const bool has = larm_connection_is_open_on_link(
        larm_origin_connection(larm_origin_at(&rank->origins, 0), target_on(node)));

    larm_progress_leave(rank->origins.progress[0]);
    return has;
}

static void get(struct sim_rank *rank, int node, size_t bytes)
{
    sim_move(rank, sim_transfer(LARM_GET, target_on(node), true, NULL), buffer,
             sim_block(array, target_on(node)), bytes);
}

static void get_often(struct sim_rank *rank, int node, size_t bytes, int times)
{
    for (int i = 0; i < times; i++)
        get(rank, node, bytes);
}

static void run_rank(struct sim_rank *rank)
{
    /* The watches are set up meanwhile. */
    sim_compute(10 * LARM_MILLISECOND);
    if (rank->rank == ACTOR) {
        larm_counters_reset();
        body(rank);
    }
    larm_access_fence(&rank->access, LARM_ALL_TARGETS);
}

static struct sim_machine machine_with(size_t most_links)
{
    return (struct sim_machine){.nodes = NODES,
                                .ranks_per_node = 2,
                                .servers_per_node = 1,
                                .cores_per_node = 2,
                                .most_links = most_links,
                                .heap_bytes = BLOCK,
                                .fabric = sim_steady_fabric(SIM_DATAGRAMS)};
}

static void run_job(struct sim_machine machine, void (*chosen)(struct sim_rank *rank))
{
    body = chosen;
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 100 * LARM_SECOND);
    sim_cluster_start(&machine);
    array = sim_cluster_allocate(BLOCK, true);
    sim_cluster_run(run_rank);
    sim_cluster_stop();
    sim_stop();
}

/* ---- The cost of a small operation ---- */

enum operation { GET_PATCH, ACCUMULATE_PATCH, FETCH_ADD, FENCED_PUT, KINDS };

static struct cost {
    uint64_t packets;
    uint64_t wake_ups;
    uint64_t longest;
} costs[KINDS];

static void operate(struct sim_rank *rank, enum operation operation, int target)
{
    const struct larm_shape shape = {ROW, 1, {{6, ROW}}, {{6, 8 * ROW}}};
    const struct larm_transfer transfer = sim_transfer(operation == GET_PATCH          ? LARM_GET
                                                       : operation == ACCUMULATE_PATCH ? LARM_ACC
                                                                                       : LARM_PUT,
                                                       target, true, NULL);

    if (operation == FETCH_ADD)
        sim_fetch_add(rank, target, sim_block(array, target), 1);
    else
        larm_access_patch(&rank->access, &transfer, buffer, sim_block(array, target), &shape);
    if (operation == FENCED_PUT)
        larm_access_fence(&rank->access, target);
}

static uint64_t packets(void)
{
    return sim_cluster_traffic().messages + sim_cluster_traffic().datagrams;
}

/* Where there are links, they are made first. Lanes are measured from their first datagram. */
static void measure_operations(struct sim_rank *rank)
{
    for (int node = 1; larm_origin_at(&rank->origins, 0)->has_slot_for_all && node < NODES; node++)
        get(rank, node, 8);
    for (enum operation operation = 0; operation < KINDS; operation++) {
        sim_compute(LARM_MILLISECOND);
        costs[operation] = (struct cost){packets(), sim_cluster_wake_ups(), 0};
        for (int node = 1; node < NODES; node++) {
            const uint64_t started = sim_now();

            operate(rank, operation, target_on(node));
            costs[operation].longest = larm_max(costs[operation].longest, sim_now() - started);
            sim_compute(LARM_MILLISECOND / 2);
        }
        costs[operation].packets = packets() - costs[operation].packets;
        costs[operation].wake_ups = sim_cluster_wake_ups() - costs[operation].wake_ups;
    }
}

static void a_small_operation_costs_what_it_does_on_a_link(void)
{
    static const char *const names[KINDS] = {"get 6x6", "accumulate 6x6", "fetch-and-add",
                                             "put 6x6 and fence"};
    /* On a link the device acknowledges a request that gets no answer. */
    static const uint64_t acknowledgements[KINDS] = {[ACCUMULATE_PATCH] = 1, [FENCED_PUT] = 1};
    struct cost linked[KINDS];
    struct sim_machine with_links = machine_with(SIZE_MAX);

    /* Requests are compared. By RDMA, which a lane lacks, the get would need none. */
    with_links.fabric.traits.costs.most_short_rows = 0;
    run_job(with_links, measure_operations);
    for (size_t i = 0; i < KINDS; i++)
        linked[i] = costs[i];
    run_job(machine_with(1), measure_operations);
    CHECK_EQ(count(LARM_COUNTER_CONNECTS), 0);
    for (size_t i = 0; i < KINDS; i++) {
        tap_note("%d of %s, by link and by lane: %d and %d packets, %d and %d wake-ups, each "
                 "within a modelled %.1f and %.1f us",
                 NODES - 1, names[i], (int)linked[i].packets, (int)costs[i].packets,
                 (int)linked[i].wake_ups, (int)costs[i].wake_ups, (double)linked[i].longest / 1e3,
                 (double)costs[i].longest / 1e3);
        CHECK(costs[i].packets <= linked[i].packets + (NODES - 1) * acknowledgements[i]);
        CHECK(costs[i].wake_ups <= linked[i].wake_ups);
        CHECK(costs[i].longest < linked[i].longest + LARM_MICROSECOND);
    }
}

/* ---- Who gets a link ---- */

static void spread_small_gets(struct sim_rank *rank)
{
    uint64_t made_when_warm = 0;

    for (int half = 0; half < 2; half++) {
        made_when_warm = count(LARM_COUNTER_CONNECTS);
        for (size_t i = 0; i < (size_t)3 * OPERATIONS * NODES; i++)
            get(rank, 1 + (int)sim_below(NODES - 1), 64);
    }
    CHECK_EQ(count(LARM_COUNTER_CONNECTS), made_when_warm);
    CHECK(made_when_warm <= larm_origin_at(&rank->origins, 0)->cap);
    CHECK_EQ(count(LARM_COUNTER_EVICTIONS), 0);
}

static void small_operations_make_no_links_once_warm(void)
{
    static const size_t caps[] = {1, 2, 3, 8, NODES - 2, NODES - 1};

    for (size_t i = 0; i < COUNT_OF(caps); i++)
        run_job(machine_with(caps[i]), spread_small_gets);
}

static void favour_servers(struct sim_rank *rank)
{
    for (int node = 3; node <= 5; node++) {
        get_often(rank, node, 64, 2 * OPERATIONS);
        CHECK_EQ(has_link(rank, node), node < 5);
    }
    CHECK(count(LARM_COUNTER_RDMA_READS) > 0);
    CHECK_EQ(count(LARM_COUNTER_EVICTIONS), 0);
    /* Bulk takes the slot that has been idle longest. */
    get_often(rank, 6, BLOCK, 16);
    CHECK(has_link(rank, 6) && has_link(rank, 4) && !has_link(rank, 3));
    get(rank, 3, 64);
    CHECK_EQ(count(LARM_COUNTER_CONNECTS), 3);
}

static void much_used_servers_take_free_slots_and_bulk_takes_others(void)
{
    run_job(machine_with(2), favour_servers);
}

static void spread_bulk(struct sim_rank *rank)
{
    for (int i = 0; i < OPERATIONS; i++)
        get(rank, 1 + i % (NODES - 1), BLOCK);
    CHECK_EQ(count(LARM_COUNTER_CONNECTS), 0);
}

static void bulk_that_is_spread_thin_does_not_churn_links(void)
{
    run_job(machine_with(2), spread_bulk);
}

static void get_long(struct sim_rank *rank)
{
    for (int node = 1; node < NODES; node++)
        get(rank, node, BLOCK);
    CHECK_EQ(count(LARM_COUNTER_CONNECTS), NODES - 1);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), NODES - 1);
}

static void a_long_transfer_waits_for_a_link(void)
{
    struct sim_machine machine = machine_with(2);

    machine.fabric.traits.costs.largest_unlinked = BLOCK / 2;
    run_job(machine, get_long);
}

/* Each server's only slot is taken by the previous node's watch. */
static void press_a_full_server(struct sim_rank *rank)
{
    get_often(rank, 5, 64, 10 * OPERATIONS);
    CHECK(!has_link(rank, 5));
    CHECK_EQ(count(LARM_COUNTER_REFUSALS), 1);
    CHECK_EQ(count(LARM_COUNTER_CONNECTS) + count(LARM_COUNTER_EVICTIONS), 0);
}

static void a_full_server_refuses_once_and_evicts_nobody(void)
{
    run_job(machine_with(1), press_a_full_server);
}

static void meet_a_refusing_device(struct sim_rank *rank)
{
    for (int round = 0; round < 3; round++)
        for (int node = 1; node < NODES; node++)
            get_often(rank, node, BLOCK, 8);
    CHECK_EQ(larm_origin_at(&rank->origins, 0)->cap, 3);
    CHECK_EQ(count(LARM_COUNTER_REFUSALS), 1);
    CHECK(count(LARM_COUNTER_CONNECTIONS) == 3 && count(LARM_COUNTER_EVICTIONS) > 0);
}

static void a_device_that_refuses_a_link_lowers_the_cap(void)
{
    struct sim_machine machine = machine_with(SIZE_MAX);

    machine.fabric.granted_links = 3;
    machine.fabric.traits.costs.largest_unlinked = BLOCK / 2;
    run_job(machine, meet_a_refusing_device);
}

/* ---- Silence ---- */

#define SILENT 7

static struct sim_machine machine_with_witnesses(void)
{
    struct sim_machine machine = machine_with(1);

    machine.servers_per_node = 2;
    return machine;
}

static void get_from_a_stopped_server(struct sim_rank *rank)
{
    sim_background_pause(sim_cluster_rank(target_on(SILENT))->background,
                         3 * larm_settings.timeout);
    get(rank, SILENT, 64);
    CHECK(sim_now() > 3 * larm_settings.timeout);
}

static void a_stopped_server_is_excused_by_its_neighbour(void)
{
    run_job(machine_with_witnesses(), get_from_a_stopped_server);
}

static void get_from_a_server_that_is_cut_off(struct sim_rank *rank)
{
    sim_endpoint_cut_off(sim_cluster_rank(target_on(SILENT))->server->endpoint.transport.endpoint);
    get(rank, SILENT, 64);
}

static void run_with_a_server_cut_off(uint64_t seed)
{
    (void)seed;
    run_job(machine_with_witnesses(), get_from_a_server_that_is_cut_off);
}

static void one_that_runs_but_is_cut_off_is_reported(void)
{
    char output[512];
    const int status = sim_run_in_child(run_with_a_server_cut_off, 0, output, sizeof output);

    CHECK_THAT(status != 0 && strstr(output, "lost rank 15 ") && strstr(output, "datagrams"), "%s",
               output);
}

/* ---- A large node ---- */

static void idle(struct sim_rank *rank)
{
    (void)rank;
    sim_compute(500 * LARM_MILLISECOND);
}

static void put_to_every_server(struct sim_rank *rank)
{
    const int size = sim_cluster_size();

    for (int target = rank->rank % SLICE; target < size; target += SLICE)
        for (int i = 0; i < 2; i++)
            sim_move(rank, sim_transfer(LARM_PUT, target, true, NULL), &target,
                     sim_block(array, target) + (size_t)rank->rank * sizeof target, sizeof target);
    sim_barrier(rank);
}

/* Links cost nothing here, so that every rank wants more than its share. */
static void a_node_of_128_ranks_holds_under_8000_queue_pairs(void)
{
    struct sim_machine machine = machine_with(SIZE_MAX);

    machine.nodes = 5;
    machine.ranks_per_node = machine.cores_per_node = 128;
    machine.servers_per_node = machine.ranks_per_node / SLICE;
    machine.heap_bytes = 2 * LARM_PAGE;
    machine.fabric.traits.costs.link_price = 1;
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 10 * LARM_SECOND);
    sim_cluster_start(&machine);
    array = sim_cluster_allocate(LARM_PAGE, true);
    sim_cluster_run(put_to_every_server);
    sim_cluster_run(idle);
    for (int node = 0; node < machine.nodes; node++) {
        /* One for datagrams at each endpoint. */
        const uint64_t pairs = sim_fabric_traffic(node)->links + 128 + 128 / SLICE;

        CHECK_THAT(pairs > 6000 && pairs <= 8000, "a node has %d", (int)pairs);
    }
    sim_cluster_stop();
    sim_stop();
}

/* ---- An incast ---- */

#define OWNER 0
#define INCAST_TIME (100 * LARM_MILLISECOND)
#define INCAST_NODES 17
#define INCAST_RANKS 64

static uint64_t incast_end;
static uint64_t draws_in_incast;
static uint64_t longest_draw;

/* The last rank draws, while all others accumulate to its owner as fast as they can. */
static void draw_in_an_incast(struct sim_rank *rank)
{
    static const uint64_t terms[LARM_KIB];
    const bool draws_here = rank->rank == sim_cluster_size() - 1;

    while (rank->topology.node != 0 && sim_now() < incast_end) {
        const uint64_t started = sim_now();

        if (draws_here) {
            SIM_CHECK(sim_fetch_add(rank, OWNER, sim_block(array, OWNER) + sizeof terms, 1) ==
                          draws_in_incast++,
                      "a draw is lost");
            longest_draw = larm_max(longest_draw, sim_now() - started);
        } else {
            sim_move(rank, sim_transfer(LARM_ACC, OWNER, true, NULL), (void *)terms,
                     sim_block(array, OWNER), sizeof terms);
        }
        sim_compute(0);
    }
    sim_barrier(rank);
}

static void a_draw_gets_through_an_incast_of_accumulates(void)
{
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 100 * LARM_SECOND);
    sim_cluster_start(&(struct sim_machine){.nodes = INCAST_NODES,
                                            .ranks_per_node = INCAST_RANKS,
                                            .servers_per_node = 1,
                                            .cores_per_node = INCAST_RANKS,
                                            .most_links = 8,
                                            .heap_bytes = 3 * LARM_PAGE,
                                            .fabric = sim_steady_fabric(SIM_DATAGRAMS)});
    array = sim_cluster_allocate(3 * LARM_PAGE, true);
    incast_end = sim_now() + INCAST_TIME;
    sim_cluster_run(draw_in_an_incast);
    tap_note("%d draws, the longest in a modelled %.1f ms; %d of %d datagrams were lost",
             (int)draws_in_incast, (double)longest_draw / 1e6, (int)sim_cluster_traffic().lost,
             (int)sim_cluster_traffic().datagrams);
    CHECK(sim_cluster_traffic().lost > 0 && longest_draw < 20 * LARM_MILLISECOND);
    sim_cluster_stop();
    sim_stop();
}

int main(void)
{
    TAP_RUN(a_small_operation_costs_what_it_does_on_a_link);
    TAP_RUN(small_operations_make_no_links_once_warm);
    TAP_RUN(much_used_servers_take_free_slots_and_bulk_takes_others);
    TAP_RUN(bulk_that_is_spread_thin_does_not_churn_links);
    TAP_RUN(a_long_transfer_waits_for_a_link);
    TAP_RUN(a_full_server_refuses_once_and_evicts_nobody);
    TAP_RUN(a_device_that_refuses_a_link_lowers_the_cap);
    TAP_RUN(a_stopped_server_is_excused_by_its_neighbour);
    TAP_RUN(one_that_runs_but_is_cut_off_is_reported);
    TAP_RUN(a_node_of_128_ranks_holds_under_8000_queue_pairs);
    TAP_RUN(a_draw_gets_through_an_incast_of_accumulates);
    return tap_done();
}
