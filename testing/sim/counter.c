/* Fetch-and-adds that a node sends as one: that they are linearizable, and what they save. */
#include <stdlib.h>

#include "base/counters.h"
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define OWNER 0
#define SEEDS 40
#define DRAWS 20
#define THREADS 2
#define RANKS_PER_NODE 6
#define MOST_DRAWS ((size_t)2 * RANKS_PER_NODE * THREADS * DRAWS)
/* The first two share a combiner. The last is narrow, and wraps. */
#define COUNTERS 3
#define NARROW 2
#define NARROW_START (UINT32_MAX - 100)

struct draw {
    size_t counter;
    uint64_t increment;
    uint64_t old; /* counted from the start */
    uint64_t called;
    uint64_t returned;
};

static const struct sim_array *array;
static struct draw draws[MOST_DRAWS];
static atomic_size_t draw_count;

/* Returns the requests that it took. */
static uint64_t run_job(uint64_t seed, int ranks_per_node, bool is_wayward,
                        void (*program)(struct sim_rank *rank))
{
    const uint32_t narrow_start = NARROW_START;

    sim_start(seed, sim_steady_threads);
    sim_set_time_limit(sim_now() + 100 * LARM_SECOND);
    sim_cluster_start(
        &(struct sim_machine){.nodes = 2,
                              .ranks_per_node = ranks_per_node,
                              .servers_per_node = 1,
                              .cores_per_node = ranks_per_node,
                              .most_links = SIZE_MAX,
                              .heap_bytes = COUNTERS * LARM_PAGE,
                              .fabric = is_wayward ? sim_wayward_fabric(seed % SIM_DECLARATIONS)
                                                   : sim_steady_fabric(SIM_ADAPTIVE_ROUTING)});
    array = sim_cluster_allocate(COUNTERS * LARM_PAGE, true);
    sim_copy(sim_block(array, OWNER) + NARROW * LARM_PAGE, &narrow_start, sizeof narrow_start);
    larm_counters_reset();
    draw_count = 0;
    sim_cluster_run(program);
    sim_cluster_stop();
    sim_stop();
    return larm_counter_value(LARM_COUNTER_REQUESTS);
}

static void draw_at_random(void *argument)
{
    const struct sim_rank *rank = argument;

    for (size_t i = 0; i < DRAWS; i++) {
        struct draw *draw = &draws[atomic_fetch_add_explicit(&draw_count, 1, memory_order_relaxed)];

        sim_compute(sim_below(10 * LARM_MICROSECOND));
        *draw = (struct draw){sim_below(COUNTERS), 1 + sim_below(9), .called = sim_now()};

        const bool is_narrow = draw->counter == NARROW;
        const uint64_t old = larm_access_word(
            &rank->access, "a fetch-and-add", "word", OWNER,
            sim_block(array, OWNER) + draw->counter * LARM_PAGE,
            (struct larm_word_update){LARM_FETCH_ADD, is_narrow ? 4 : 8, draw->increment, 0});

        SIM_CHECK(old <= UINT32_MAX, "a value is wider than its word");
        draw->old = is_narrow ? (uint32_t)(old - NARROW_START) : old;
        draw->returned = sim_now();
    }
}

static void draw_in_threads(struct sim_rank *rank)
{
    struct sim_thread *other = sim_spawn(&rank->process, draw_at_random, rank);

    draw_at_random(rank);
    sim_join(other);
}

static int by_value(const void *left, const void *right)
{
    const struct draw *a = left, *b = right;

    return (a->old > b->old) - (a->old < b->old);
}

/* In the order of their values, draws leave no gap, and none was over before an earlier began. */
static bool is_linearizable(void)
{
    uint64_t next[COUNTERS] = {0};
    uint64_t latest_call[COUNTERS] = {0};

    qsort(draws, draw_count, sizeof *draws, by_value);
    for (const struct draw *draw = draws; draw < draws + draw_count; draw++) {
        if (draw->old != next[draw->counter] || draw->returned < latest_call[draw->counter])
            return false;
        next[draw->counter] += draw->increment;
        latest_call[draw->counter] = larm_max(latest_call[draw->counter], draw->called);
    }
    return true;
}

static void combined_draws_are_linearizable(void)
{
    uint64_t requests = 0;

    for (uint64_t seed = tap_seed(); seed < tap_seed() + SEEDS; seed++) {
        requests += run_job(seed, RANKS_PER_NODE, true, draw_in_threads);
        CHECK_THAT(draw_count == MOST_DRAWS && is_linearizable(), "seed %llu",
                   (unsigned long long)seed);
    }
    CHECK(requests < SEEDS * MOST_DRAWS / 2);
}

/* Each far rank counts its accumulates in a byte of the word, above the draws. */
static void draw_after_accumulates(struct sim_rank *rank)
{
    const int shift = 16 + 8 * rank->topology.local_rank;
    uint64_t one = UINT64_C(1) << shift;
    uint64_t added = 0;

    for (size_t i = 0; rank->topology.node != 0 && i < DRAWS; i++) {
        if (sim_one_in(2)) {
            sim_move(rank, sim_transfer(LARM_ACC, OWNER, false, NULL), &one,
                     sim_block(array, OWNER), sizeof one);
            added++;
        }
        CHECK_EQ(sim_fetch_add(rank, OWNER, sim_block(array, OWNER), 1) >> shift & 0xff, added);
    }
}

static void a_draw_follows_its_own_ranks_writes(void)
{
    for (uint64_t seed = tap_seed(); seed < tap_seed() + SEEDS; seed++)
        run_job(seed, RANKS_PER_NODE, true, draw_after_accumulates);
}

static void draw_if_far(struct sim_rank *rank)
{
    for (size_t i = 0; rank->topology.node != 0 && i < DRAWS; i++)
        sim_fetch_add(rank, OWNER, sim_block(array, OWNER), 1);
}

static void a_full_node_sends_one_request_for_32_draws(void)
{
    const uint64_t requests = run_job(tap_seed(), 128, false, draw_if_far);

    tap_note("%d draws took %llu requests", 128 * DRAWS, (unsigned long long)requests);
    CHECK(requests > 0 && requests * 32 <= (uint64_t)128 * DRAWS);
}

static void draw_alone(struct sim_rank *rank)
{
    if (rank->topology.local_rank == 0)
        draw_if_far(rank);
}

static void a_lone_draw_is_one_request(void)
{
    CHECK_EQ(run_job(tap_seed(), RANKS_PER_NODE, false, draw_alone), DRAWS);
}

int main(void)
{
    TAP_RUN(combined_draws_are_linearizable);
    TAP_RUN(a_draw_follows_its_own_ranks_writes);
    TAP_RUN(a_full_node_sends_one_request_for_32_draws);
    TAP_RUN(a_lone_draw_is_one_request);
    return tap_done();
}
