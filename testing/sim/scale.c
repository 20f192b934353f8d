/*
 * The traffic of large jobs, on the simulated cluster with the cost model of doc/simulation.md.
 *
 *     scale [NODES RANKS_PER_NODE [PATTERN]]
 *
 * Each pattern runs twice on a new cluster, first with no links, and its result is checked. Counts
 * are facts about the protocol. Times are the model's.
 */
#include <stdio.h>
#include <stdlib.h>

#include "mallocs.h"
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define RUNS 2
#define RANKS_PER_SERVER 32
#define BARRIERS 10
#define DRAWS 4
#define INCAST_WORDS ((size_t)1024)
#define EXCHANGED_WORDS ((size_t)2)
/* A Fock build: each task reads six patches of one matrix, computes, and adds to six of another. */
#define TASKS_PER_RANK 8
#define PATCHES 6
#define PATCH_SIDE ((size_t)6)
#define MATRIX_SIDE ((size_t)32)
#define TASK_TIME (2 * LARM_MILLISECOND)

struct pattern {
    const char *name;
    size_t (*words)(size_t ranks); /* of each rank's block */
    void (*run)(struct sim_rank *rank);
    bool (*is_right)(size_t ranks);
};

static const struct pattern *pattern;
static const struct sim_array *array;
static const struct sim_array *counters;
static uint64_t run;
static int nodes = 8;
static int ranks_per_node = 8;

/* All that is allocated, less the simulator's. */
static size_t library_bytes(void)
{
    return malloc_bytes_held() - sim_allocated();
}

/* ---- The patterns ---- */

static uint64_t *words_at(int rank)
{
    return (uint64_t *)(void *)sim_block(array, rank);
}

static uint64_t draw(struct sim_rank *rank)
{
    return sim_fetch_add(rank, 0, sim_block(counters, 0) + run * sizeof(uint64_t), 1);
}

static size_t one_word(size_t ranks)
{
    (void)ranks;
    return 1;
}

/* Each rank counts its barriers, and finds that a distant one has entered each that it has left. */
static void meet(struct sim_rank *rank)
{
    const int distant = (rank->rank + sim_cluster_size() / 2 + 1) % sim_cluster_size();

    for (size_t i = 1; i < BARRIERS; i++) {
        const uint64_t entered = run * BARRIERS + i;
        uint64_t seen;

        sim_copy(words_at(rank->rank), &entered, sizeof entered);
        sim_barrier(rank);
        sim_copy(&seen, words_at(distant), sizeof seen);
        SIM_CHECK(seen >= entered, "rank %d leaves a barrier too soon", rank->rank);
    }
}

static bool all_have_met(size_t ranks)
{
    return *words_at((int)ranks - 1) == RUNS * BARRIERS - 1;
}

static void draw_from_the_counter(struct sim_rank *rank)
{
    for (size_t i = 0; i < DRAWS; i++)
        *words_at(rank->rank) += draw(rank);
}

static uint64_t sum_of_all(size_t ranks, size_t first, size_t words)
{
    uint64_t sum = 0;

    for (size_t rank = 0; rank < ranks; rank++)
        for (size_t i = first; i < first + words; i++)
            sum += words_at((int)rank)[i];
    return sum;
}

static bool each_value_was_drawn_once(size_t ranks)
{
    return sum_of_all(ranks, 0, 1) == RUNS * (DRAWS * ranks) * (DRAWS * ranks - 1) / 2;
}

static size_t incast_words(size_t ranks)
{
    (void)ranks;
    return INCAST_WORDS;
}

static void accumulate_to_one(struct sim_rank *rank)
{
    uint64_t terms[INCAST_WORDS];

    for (size_t i = 0; i < INCAST_WORDS; i++)
        terms[i] = i;
    sim_move(rank, sim_transfer(LARM_ACC, 0, true, NULL), terms, words_at(0), sizeof terms);
}

static bool all_were_added(size_t ranks)
{
    return sum_of_all(1, 0, INCAST_WORDS) == RUNS * ranks * INCAST_WORDS * (INCAST_WORDS - 1) / 2;
}

static size_t exchanged_words(size_t ranks)
{
    return ranks * EXCHANGED_WORDS;
}

static void put_to_all(struct sim_rank *rank)
{
    const int size = sim_cluster_size();

    for (int step = 0; step < size; step++) {
        const int target = (rank->rank + step) % size;
        uint64_t words[EXCHANGED_WORDS] = {run + 1, (uint64_t)target};

        sim_move(rank, sim_transfer(LARM_PUT, target, true, NULL), words,
                 words_at(target) + (size_t)rank->rank * EXCHANGED_WORDS, sizeof words);
        /* A thread's turn would otherwise last until it had to wait. */
        if (step % 8 == 0)
            sim_compute(0);
    }
}

static bool all_have_come(size_t ranks)
{
    return sum_of_all(ranks, 0, exchanged_words(ranks)) ==
           ranks * (RUNS * ranks + ranks * (ranks - 1) / 2);
}

static size_t matrix_words(size_t ranks)
{
    (void)ranks;
    return 2 * MATRIX_SIDE * MATRIX_SIDE;
}

/* Gets are from the first matrix, and accumulates to the second. */
static void move_patch(struct sim_rank *rank, enum larm_direction direction, uint64_t dice,
                       uint64_t *patch)
{
    const int target = (int)(dice % (uint64_t)sim_cluster_size());
    const size_t corner = (dice >> 32) % (MATRIX_SIDE - PATCH_SIDE) * (MATRIX_SIDE + 1);
    const struct larm_transfer transfer = sim_transfer(direction, target, true, NULL);
    const struct larm_shape shape = {
        8 * PATCH_SIDE, 1, {{PATCH_SIDE, 8 * PATCH_SIDE}}, {{PATCH_SIDE, 8 * MATRIX_SIDE}}};

    larm_access_patch(
        &rank->access, &transfer, patch,
        words_at(target) + (direction == LARM_ACC) * MATRIX_SIDE * MATRIX_SIDE + corner, &shape);
}

static void build_fock_matrix(struct sim_rank *rank)
{
    uint64_t patch[PATCH_SIDE * PATCH_SIDE];

    for (uint64_t task; (task = draw(rank)) < TASKS_PER_RANK * (uint64_t)sim_cluster_size();) {
        for (uint64_t i = 0; i < PATCHES; i++)
            move_patch(rank, LARM_GET, larm_mix(task, i), patch);
        sim_compute(TASK_TIME / 2 + larm_mix(task, PATCHES) % TASK_TIME);
        for (size_t i = 0; i < COUNT_OF(patch); i++)
            patch[i]++;
        for (uint64_t i = 0; i < PATCHES; i++)
            move_patch(rank, LARM_ACC, larm_mix(~task, i), patch);
    }
}

static bool every_task_was_done_once(size_t ranks)
{
    return sum_of_all(ranks, 0, matrix_words(ranks)) ==
           RUNS * TASKS_PER_RANK * ranks * PATCHES * PATCH_SIDE * PATCH_SIDE;
}

/* The exchange in ARMCI_Malloc. Each leader counts the right entries of its table. */
static void gather_blocks(struct sim_rank *rank)
{
    const size_t ranks = (size_t)sim_cluster_size();
    struct larm_block *table =
        rank->world->node.place == 0 ? larm_calloc(ranks, sizeof *table) : NULL;

    larm_gather_to_leaders(&(struct larm_collective){"an allocation", rank->world, LARM_FOR_MALLOC},
                           &array->blocks[rank->rank], sizeof *table, table);
    for (size_t i = 0; table && i < ranks; i++)
        *words_at(rank->rank) += table[i].span.start == array->blocks[i].span.start;
    free(table);
}

/* A node sends the table once, or twice if it has a guest, and headers for each step. */
static bool each_node_got_one_table(size_t ranks)
{
    const size_t tables = (nodes & (nodes - 1)) == 0 ? 1 : 2;
    const uint64_t sent = sim_fabric_traffic(0)->bytes;

    tap_note("the first node sends %llu bytes", (unsigned long long)sent);
    return sum_of_all(ranks, 0, 1) == RUNS * (size_t)nodes * ranks &&
           sent < tables * ranks * sizeof(struct larm_block) * 21 / 20 + 2 * LARM_KIB;
}

static const struct pattern patterns[] = {
    {"barrier", one_word, meet, all_have_met},
    {"malloc", one_word, gather_blocks, each_node_got_one_table},
    {"counter", one_word, draw_from_the_counter, each_value_was_drawn_once},
    {"incast", incast_words, accumulate_to_one, all_were_added},
    {"fock", matrix_words, build_fock_matrix, every_task_was_done_once},
    {"all-to-all", exchanged_words, put_to_all, all_have_come}};

/* ---- Measuring ---- */

static void run_rank(struct sim_rank *rank)
{
    pattern->run(rank);
    sim_barrier(rank);
}

static void measure_run(size_t bytes_before)
{
    const uint64_t started = sim_now();
    const uint64_t woken = sim_cluster_wake_ups();
    uint64_t most_links = 0;

    for (int node = 0; node < nodes; node++)
        *sim_fabric_traffic(node) = (struct sim_traffic){.links = sim_fabric_traffic(node)->links};
    sim_cluster_run(run_rank);
    for (int node = 0; node < nodes; node++)
        most_links = larm_max(most_links, sim_fabric_traffic(node)->links);

    const struct sim_traffic traffic = sim_cluster_traffic();
    const size_t state = (library_bytes() - bytes_before) / (size_t)nodes;

    tap_note("%-10s %-4s %6llu %6llu %9llu %9llu %7llu %7llu %9llu %6llu %9zu %11.3f",
             pattern->name, run == 0 ? "cold" : "warm", (unsigned long long)most_links,
             (unsigned long long)traffic.links_made, (unsigned long long)traffic.messages,
             (unsigned long long)traffic.datagrams, (unsigned long long)traffic.lost,
             (unsigned long long)traffic.transfers,
             (unsigned long long)(sim_cluster_wake_ups() - woken),
             (unsigned long long)traffic.deepest_queue, state / LARM_KIB,
             (double)(sim_now() - started) / (double)LARM_MILLISECOND);
}

static void measure_pattern(void)
{
    const size_t ranks = (size_t)nodes * (size_t)ranks_per_node;
    const size_t bytes = pattern->words(ranks) * sizeof(uint64_t);
    const size_t bytes_before = library_bytes();
    const struct sim_machine machine = {
        .nodes = nodes,
        .ranks_per_node = ranks_per_node,
        .servers_per_node = (int)larm_max(2, (uint64_t)ranks_per_node / RANKS_PER_SERVER),
        .cores_per_node = ranks_per_node,
        .most_links = SIZE_MAX,
        .heap_bytes = bytes + 2 * LARM_PAGE,
        .fabric = sim_steady_fabric(SIM_DATAGRAMS)};

    sim_start(1, sim_steady_threads);
    sim_set_time_limit(sim_now() + 100 * LARM_SECOND);
    sim_cluster_start(&machine);
    counters = sim_cluster_allocate(RUNS * sizeof(uint64_t), true);
    array = sim_cluster_allocate(bytes, true);
    for (run = 0; run < RUNS; run++)
        measure_run(bytes_before);
    CHECK(pattern->is_right(ranks));
    sim_cluster_stop();
    sim_stop();
    CHECK_EQ(library_bytes(), bytes_before);
}

static int count_in(const char *text, long least)
{
    char *end;
    const long count = strtol(text, &end, 10);

    REQUIRE(*end == '\0' && count >= least && count <= 4096);
    return (int)count;
}

int main(int argc, char **argv)
{
    bool has_run = false;

    REQUIRE(argc == 1 || argc == 3 || argc == 4);
    if (argc > 1) {
        nodes = count_in(argv[1], 2);
        ranks_per_node = count_in(argv[2], 1);
    }
    tap_note("%d nodes of %d ranks. Links and state are a node's, the rest the job's.", nodes,
             ranks_per_node);
    tap_note("%-15s %6s %6s %9s %9s %7s %7s %9s %6s %9s %11s", "", "links", "made", "messages",
             "datagrams", "lost", "RDMA", "wake-ups", "queue", "state KiB", "modelled ms");
    for (pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        if (argc < 4 || strcmp(argv[3], pattern->name) == 0) {
            tap_run(pattern->name, measure_pattern);
            has_run = true;
        }
    }
    REQUIRE(has_run);
    return tap_done();
}
