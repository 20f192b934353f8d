/* What keeping order costs, counted on two simulated nodes: nothing, unless spans overlap. */
#include <stdio.h>

#include "base/counters.h"
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define TARGET 1
#define PIECE ((size_t)64)
#define PIECES ((size_t)1000)
#define BLOCK (2 * PIECES * PIECE)
#define BURST ((size_t)24) /* within the link's credits */

static enum sim_declaration declaration;
static const struct sim_array *array;
static void (*body)(struct sim_rank *rank);
static char buffer[BLOCK];

static uint64_t count(enum larm_counter counter)
{
    return larm_counter_value(counter);
}

/* Pieces lie all over the block, in no order, so that no one span could stand for them. */
static void start(struct sim_rank *rank, enum larm_direction direction, size_t piece, size_t side)
{
    const size_t offset = (2 * (piece * 617 % PIECES) + side) * PIECE;

    sim_move(rank, sim_transfer(direction, TARGET, false, NULL), buffer + offset,
             sim_block(array, TARGET) + offset, PIECE);
}

static void wait_all(struct sim_rank *rank)
{
    larm_remote_wait_target(&rank->access.remote, TARGET);
}

static void disjoint_transfers_all_leave_at_once(struct sim_rank *rank)
{
    for (size_t i = 0; i < BURST; i++)
        start(rank, i % 2 ? LARM_GET : LARM_PUT, i, 0);
    CHECK_EQ(count(LARM_COUNTER_RDMA_WRITES) + count(LARM_COUNTER_RDMA_READS), BURST);
    wait_all(rank);
    CHECK_EQ(count(LARM_COUNTER_SENDS), 0);
}

static void gets_between_any_number_of_accumulates_are_rdma(struct sim_rank *rank)
{
    for (size_t i = 0; i < PIECES; i++) {
        start(rank, LARM_ACC, i, 0);
        start(rank, LARM_GET, i, 1);
    }
    wait_all(rank);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), PIECES);
    CHECK_EQ(count(LARM_COUNTER_REQUESTS), PIECES);
    CHECK(count(LARM_COUNTER_ACK_REQUESTS) <= PIECES / 64);
}

static void a_burst_of_accumulates_needs_no_requests_and_leaves_by_itself(struct sim_rank *rank)
{
    const int64_t *sums = (const int64_t *)(void *)sim_block(array, TARGET);
    int64_t one = 1;
    int64_t sum;

    for (size_t i = 0; i < BURST; i++)
        sim_move(rank, sim_transfer(LARM_ACC, TARGET, true, NULL), &one, (void *)sums, sizeof one);
    sim_compute(10 * LARM_MILLISECOND);
    sim_copy(&sum, sums, sizeof sum);
    CHECK_EQ(sum, BURST);
    CHECK_EQ(count(LARM_COUNTER_APPENDED), BURST - 3);
    CHECK_EQ(count(LARM_COUNTER_SENDS), 3);
}

static void appended_accumulates_claim_no_other_bytes(struct sim_rank *rank)
{
    for (size_t i = 0; i < BURST; i++)
        start(rank, LARM_ACC, i, 0);
    for (size_t i = 0; i < BURST / 2; i++)
        start(rank, LARM_GET, i, 1);
    wait_all(rank);
    CHECK(count(LARM_COUNTER_APPENDED) > 0);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), BURST / 2);
}

static void patches_side_by_side_all_leave_at_once(struct sim_rank *rank)
{
    enum { ROW = 4096, COLUMNS = 4, ROWS = 3 };
    const struct larm_shape shape = {ROW, 1, {{ROWS, ROW}}, {{ROWS, COLUMNS * ROW}}};

    for (size_t i = 0; i < COLUMNS; i++) {
        const struct larm_transfer transfer =
            sim_transfer(i < COLUMNS / 2 ? LARM_PUT : LARM_GET, TARGET, false, NULL);

        larm_access_patch(&rank->access, &transfer, buffer + i * ROWS * ROW,
                          sim_block(array, TARGET) + i * ROW, &shape);
    }
    CHECK_EQ(count(LARM_COUNTER_RDMA_WRITES) + count(LARM_COUNTER_RDMA_READS), COLUMNS * ROWS);
}

static void a_get_of_accumulated_bytes_does_not_wait(struct sim_rank *rank)
{
    start(rank, LARM_ACC, 1, 0);
    start(rank, LARM_GET, 1, 0);
    CHECK_EQ(count(LARM_COUNTER_REQUESTS), 2);
    wait_all(rank);
    CHECK_EQ(count(LARM_COUNTER_ACK_REQUESTS), 0);
    start(rank, LARM_GET, 1, 0);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), 1);
}

static void a_put_that_is_over_holds_nothing_up(struct sim_rank *rank)
{
    for (size_t i = 0; i < BURST; i++) {
        start(rank, LARM_PUT, 1, 0);
        sim_compute(LARM_MILLISECOND);
    }
    /* Where only an answer can prove a write, each second one brings that answer. */
    if (sim_steady_fabric(declaration).traits.completion == LARM_NET_SENT)
        CHECK(count(LARM_COUNTER_RDMA_WRITES) >= BURST / 2);
    else
        CHECK_EQ(count(LARM_COUNTER_RDMA_WRITES), BURST);
}

static void a_fence_asks_once_at_most(struct sim_rank *rank)
{
    const enum larm_net_completion completion = sim_steady_fabric(declaration).traits.completion;

    for (size_t i = 0; i < BURST; i++)
        start(rank, LARM_PUT, i, 0);
    larm_access_fence(&rank->access, TARGET);
    larm_access_fence(&rank->access, LARM_ALL_TARGETS);
    CHECK_EQ(count(LARM_COUNTER_SENDS), completion == LARM_NET_SENT);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), completion == LARM_NET_RECEIVED);
    CHECK(larm_remote_is_idle(&rank->access.remote));
}

static void a_fence_after_an_accumulate_asks_the_server(struct sim_rank *rank)
{
    start(rank, LARM_ACC, 0, 0);
    start(rank, LARM_PUT, 1, 0);
    larm_access_fence(&rank->access, TARGET);
    CHECK_EQ(count(LARM_COUNTER_ACK_REQUESTS), 1);
    CHECK_EQ(count(LARM_COUNTER_RDMA_READS), 0);
}

static void a_burst_of_gets_shares_a_doorbell(struct sim_rank *rank)
{
    const uint64_t before = sim_fabric_traffic(0)->doorbells;

    for (size_t i = 0; i < BURST; i++)
        start(rank, LARM_GET, i, 0);
    wait_all(rank);
    CHECK_EQ(sim_fabric_traffic(0)->doorbells - before, 3);
}

static void get_rows(struct sim_rank *rank, size_t rows)
{
    const struct larm_shape shape = {PIECE, 1, {{rows, PIECE}}, {{rows, 2 * PIECE}}};
    const struct larm_transfer transfer = sim_transfer(LARM_GET, TARGET, true, NULL);

    larm_access_patch(&rank->access, &transfer, buffer, sim_block(array, TARGET), &shape);
}

static void a_get_of_few_short_rows_needs_no_server(struct sim_rank *rank)
{
    const size_t most = sim_steady_fabric(declaration).traits.costs.most_short_rows;
    const uint64_t before = sim_fabric_traffic(0)->doorbells;

    get_rows(rank, most);
    CHECK_EQ(count(LARM_COUNTER_REQUESTS), 0);
    CHECK_EQ(sim_fabric_traffic(0)->doorbells - before, 1);
    get_rows(rank, most + 1);
    CHECK_EQ(count(LARM_COUNTER_REQUESTS), 1);
}

static void with_no_proof_puts_go_to_the_server_without_a_wait(struct sim_rank *rank)
{
    for (size_t i = 0; i < BURST; i++)
        start(rank, LARM_PUT, 1, 0);
    CHECK_EQ(count(LARM_COUNTER_REQUESTS), BURST);
    CHECK_EQ(count(LARM_COUNTER_RDMA_WRITES) + count(LARM_COUNTER_ACK_REQUESTS), 0);
}

static void an_endpoint_that_cannot_sleep_is_seldom_polled_when_idle(struct sim_rank *rank)
{
    const uint64_t before = sim_cluster_wake_ups();

    (void)rank;
    sim_compute(LARM_SECOND);
    CHECK(sim_cluster_wake_ups() - before <= (uint64_t)sim_cluster_size() * 1100);
}

static int ticks_until_dozing(struct larm_progress *progress)
{
    int ticks = 1;

    larm_endpoint_lock(&progress->origin->endpoint);
    while (ticks < 100 && !larm_progress_watch_idle_origin(progress))
        ticks++;
    larm_endpoint_unlock(&progress->origin->endpoint);
    return ticks;
}

/* A lost packet is repeated at a tick, so a put that needs nothing else must bring those back. */
static void a_lone_put_ends_the_threads_doze(struct sim_rank *rank)
{
    struct larm_progress *progress = rank->origins.progress[0];

    for (int round = 0; round < 2; round++) {
        sim_compute(10 * LARM_MILLISECOND);
        CHECK_EQ(ticks_until_dozing(progress), 5);
        start(rank, LARM_PUT, 1, 0);
        larm_progress_enter(progress);
        CHECK(progress->is_called);
        larm_progress_leave(progress);
    }
}

static void an_idle_job_wakes_nobody(struct sim_rank *rank)
{
    sim_compute(LARM_MILLISECOND);

    const uint64_t before = sim_cluster_wake_ups();

    (void)rank;
    sim_compute(LARM_SECOND);
    CHECK_EQ(sim_cluster_wake_ups(), before);
}

static void run_rank(struct sim_rank *rank)
{
    if (rank->rank == TARGET)
        return;
    start(rank, LARM_GET, 0, 0);
    wait_all(rank);
    larm_counters_reset();
    body(rank);
    larm_access_fence(&rank->access, TARGET);
}

static void run_job(void)
{
    const struct sim_machine machine = {.nodes = 2,
                                        .ranks_per_node = 1,
                                        .servers_per_node = 1,
                                        .cores_per_node = 1,
                                        .most_links = SIZE_MAX,
                                        .heap_bytes = BLOCK,
                                        .fabric = sim_steady_fabric(declaration)};

    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 10 * LARM_SECOND);
    sim_cluster_start(&machine);
    array = sim_cluster_allocate(BLOCK, true);
    sim_cluster_run(run_rank);
    sim_cluster_stop();
    sim_stop();
}

static void run_case(const char *name, void (*chosen)(struct sim_rank *rank))
{
    char title[256];

    snprintf(title, sizeof title, "%s: %s", sim_declaration_name(declaration), name);
    body = chosen;
    tap_run(title, run_job);
}
#define RUN_CASE(function) run_case(#function, function)

int main(void)
{
    for (declaration = 0; declaration < SIM_ANY_TRAITS; declaration++) {
        const struct larm_net_traits traits = sim_steady_fabric(declaration).traits;

        if (traits.rkey_bits > 0) {
            RUN_CASE(gets_between_any_number_of_accumulates_are_rdma);
            RUN_CASE(appended_accumulates_claim_no_other_bytes);
            RUN_CASE(a_get_of_accumulated_bytes_does_not_wait);
            RUN_CASE(a_burst_of_gets_shares_a_doorbell);
            RUN_CASE(a_get_of_few_short_rows_needs_no_server);
        }
        if (traits.rkey_bits > 0 && declaration != SIM_NOTHING_ORDERED_SENT) {
            RUN_CASE(disjoint_transfers_all_leave_at_once);
            RUN_CASE(patches_side_by_side_all_leave_at_once);
            RUN_CASE(a_put_that_is_over_holds_nothing_up);
            RUN_CASE(a_fence_asks_once_at_most);
            RUN_CASE(a_fence_after_an_accumulate_asks_the_server);
        } else {
            RUN_CASE(with_no_proof_puts_go_to_the_server_without_a_wait);
        }
        RUN_CASE(a_burst_of_accumulates_needs_no_requests_and_leaves_by_itself);
        if (traits.can_sleep) {
            RUN_CASE(an_idle_job_wakes_nobody);
            RUN_CASE(a_lone_put_ends_the_threads_doze);
        } else {
            RUN_CASE(an_endpoint_that_cannot_sleep_is_seldom_polled_when_idle);
        }
    }
    return tap_done();
}
