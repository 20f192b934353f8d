#include "sim/program.h"

#include <stdlib.h>

#include "base/settings.h"
#include "base/system.h"
#include "sim/handover.h"
#include "sync/all_to_all.h"

#define MOST_RANKS 12
#define MOST_THREADS 2 /* that work in each rank, beside the one that makes collective calls */
#define MOST_WORKERS (MOST_RANKS * MOST_THREADS)
#define RANGES 2 /* of each worker */
#define ROUNDS 8
#define TERMS 64
#define COLLECTIVES 4
#define LONGEST_COLLECTIVE (40 * LARM_KIB)
#define TIME_LIMIT (6 * LARM_SECOND)

/* What all workers update, each member on some rank of its own. */
struct common {
    struct larm_mutex mutex;
    uint64_t guarded;
    uint64_t counter;
    uint64_t sums[TERMS];
    uint64_t name; /* every rank's, and constant */
};

/* Lies before each range. */
struct range_head {
    struct larm_mutex mutex;
    int64_t signal;
    int32_t flag;
    uint8_t ticker;
};

struct worker {
    struct sim_rank *rank;
    struct range ranges[RANGES];
    struct handover handovers[RANGES];
    uint64_t drawn[ROUNDS]; /* from the counter */
    size_t draws;
    uint64_t additions;
    uint64_t increments; /* under the mutex */
};

static struct job {
    int size;
    int threads;
    size_t range_bytes;
    uint64_t collective_seed;
    const struct sim_array *common;
    int mutex_owner;
    int guarded_owner;
    int counter_owner;
    int sums_owner;
    struct worker workers[MOST_WORKERS];
} job;

static int random_rank(void)
{
    return (int)sim_below((uint64_t)job.size);
}

static struct common *common_at(int rank)
{
    return (struct common *)(void *)sim_block(job.common, rank);
}

static void increment_under_mutex(struct worker *worker)
{
    const struct larm_access *access = &worker->rank->access;
    struct larm_mutex *mutex = &common_at(job.mutex_owner)->mutex;
    uint64_t *guarded = &common_at(job.guarded_owner)->guarded;
    uint64_t value;

    if (!larm_access_lock(access, job.mutex_owner, mutex, !sim_one_in(4), NULL))
        return;
    sim_move(worker->rank, sim_transfer(LARM_GET, job.guarded_owner, true, NULL), &value, guarded,
             sizeof value);
    value++;
    sim_move(worker->rank, sim_transfer(LARM_PUT, job.guarded_owner, false, NULL), &value, guarded,
             sizeof value);
    larm_access_unlock(access, job.mutex_owner, mutex);
    worker->increments++;
}

static uint64_t name_of(int rank)
{
    return larm_mix(job.collective_seed, (uint64_t)rank);
}

/* One handle collects operations on several servers, which end while others are still issued. */
static void call_the_roll(struct sim_rank *rank)
{
    const struct larm_remote *remote = &rank->access.remote;
    struct larm_handle handle = {0};
    uint64_t names[MOST_RANKS] = {0};

    for (int target = 0; target < job.size; target++) {
        sim_move(rank, sim_transfer(LARM_GET, target, false, &handle), &names[target],
                 &common_at(target)->name, sizeof *names);
        if (sim_one_in(4))
            sim_compute(UINT64_C(1) << sim_below(18));
    }
    if (sim_one_in(2))
        larm_remote_wait(remote, handle);
    else
        for (uint64_t pause = 100; !larm_remote_test(remote, handle); pause += pause / 2)
            sim_compute(pause);
    for (int target = 0; target < job.size; target++)
        SIM_CHECK(names[target] == name_of(target),
                  "a handle is complete before its get from rank %d", target);
}

static void update_common(struct worker *worker)
{
    uint64_t terms[TERMS];

    switch (sim_below(4)) {
    case 0:
        worker->drawn[worker->draws++] = sim_fetch_add(worker->rank, job.counter_owner,
                                                       &common_at(job.counter_owner)->counter, 1);
        break;
    case 1:
        for (size_t i = 0; i < TERMS; i++)
            terms[i] = i;
        sim_move(worker->rank, sim_transfer(LARM_ACC, job.sums_owner, true, NULL), terms,
                 common_at(job.sums_owner)->sums, sizeof terms);
        worker->additions++;
        break;
    case 2:
        call_the_roll(worker->rank);
        break;
    default:
        increment_under_mutex(worker);
    }
}

static void work(void *argument)
{
    struct worker *worker = argument;

    for (size_t round = 0; round < ROUNDS; round++) {
        for (uint64_t steps = sim_below(4); steps > 0; steps--)
            range_step(&worker->ranges[sim_below(RANGES)]);
        handover_run(&worker->handovers[sim_below(RANGES)]);
        if (sim_one_in(2))
            update_common(worker);
    }
    for (size_t i = 0; i < RANGES; i++)
        range_finish(&worker->ranges[i]);
}

/* Every rank draws the same sizes and roots. */
static void run_collective(struct sim_rank *rank, uint64_t dice)
{
    const struct larm_reduction sum = larm_reduction_of(LARM_SUM, LARM_INT64);
    const size_t words = 1 + (LONGEST_COLLECTIVE / 8 >> dice % 16) * (dice >> 8 & 3) / 3;
    const int root = (int)((dice >> 16) % (uint64_t)job.size);
    const bool reduces = dice >> 32 & 1;
    const size_t size = (size_t)job.size;
    uint64_t *data = larm_malloc(words * sizeof *data);

    for (size_t i = 0; i < words; i++)
        data[i] = i + (size_t)rank->rank;
    if (reduces)
        larm_allreduce(&(struct larm_collective){"a reduction", rank->world, LARM_FOR_REDUCTION},
                       data, words * sizeof *data, &sum);
    else
        larm_broadcast(&(struct larm_collective){"a broadcast", rank->world, LARM_FOR_BROADCAST},
                       data, words * sizeof *data, root);
    for (size_t i = 0; i < words; i++)
        SIM_CHECK(data[i] == (reduces ? size * i + size * (size - 1) / 2 : i + (size_t)root),
                  "a collective gives rank %d the wrong result", rank->rank);
    free(data);
}

static void run_gather(struct sim_rank *rank, uint64_t dice)
{
    const bool leads = rank->world->node.place == 0;
    const uint64_t own = larm_mix(dice, (uint64_t)rank->rank);
    uint64_t *table = leads ? larm_calloc((size_t)job.size, sizeof *table) : NULL;

    larm_gather_to_leaders(&(struct larm_collective){"a gather", rank->world, LARM_FOR_MALLOC},
                           &own, sizeof own, table);
    for (int i = 0; leads && i < job.size; i++)
        SIM_CHECK(table[i] == larm_mix(dice, (uint64_t)i), "rank %d gathers a wrong entry",
                  rank->rank);
    free(table);
}

/* A word tells its sender, its place and, unless all get the same block, its receiver. */
static void run_all_to_all(struct sim_rank *rank, uint64_t dice)
{
    const size_t words = (size_t)1 << dice % 6 * 2;
    const bool each = dice >> 8 & 1;
    const size_t own = (size_t)rank->rank;
    const size_t total = words * (size_t)job.size;
    uint64_t *src = larm_malloc(2 * total * sizeof *src);
    uint64_t *dst = src + total;

    for (size_t i = 0; i < total; i++)
        src[i] = own << 32 | i;
    if (each)
        larm_all_to_all(
            &(struct larm_collective){"an all-to-all", rank->world, LARM_FOR_ALL_TO_ALL},
            (char *)src, (char *)dst, words * sizeof *src);
    else
        larm_gather_to_all(&(struct larm_collective){"an all-gather", rank->world, LARM_FOR_GATHER},
                           src, dst, words * sizeof *src);
    for (size_t i = 0; i < total; i++)
        SIM_CHECK(dst[i] == ((i / words) << 32 | ((each ? own * words : 0) + i % words)),
                  "rank %d is given a wrong block", rank->rank);
    free(src);
}

static void run_rank(struct sim_rank *rank)
{
    struct sim_thread *threads[MOST_THREADS];
    const int count = job.threads;

    for (int i = 0; i < count; i++)
        threads[i] = sim_spawn(&rank->process, work, &job.workers[rank->rank * count + i]);
    for (uint64_t i = 0; i < COLLECTIVES; i++) {
        sim_compute(sim_below(200 * LARM_MICROSECOND));
        run_collective(rank, larm_mix(job.collective_seed, i));
    }
    run_gather(rank, job.collective_seed);
    run_all_to_all(rank, job.collective_seed);
    for (int i = 0; i < count; i++)
        sim_join(threads[i]);
    /* It completes what the other threads issued too. */
    sim_barrier(rank);
    for (int i = 0; i < job.size * count; i++)
        for (size_t j = 0; j < RANGES; j++)
            if (job.workers[i].ranges[j].target == rank->rank)
                range_check_target(&job.workers[i].ranges[j], "a barrier");
}

static void check_common(void)
{
    bool is_drawn[MOST_WORKERS * ROUNDS] = {false};
    uint64_t draws = 0;
    uint64_t additions = 0;
    uint64_t increments = 0;

    for (const struct worker *w = job.workers; w < job.workers + job.size * job.threads; w++) {
        for (size_t i = 0; i < w->draws; i++) {
            SIM_CHECK(w->drawn[i] < LARM_COUNT_OF(is_drawn) && !is_drawn[w->drawn[i]],
                      "a counter gives one value twice");
            is_drawn[w->drawn[i]] = true;
        }
        draws += w->draws;
        additions += w->additions;
        increments += w->increments;
    }
    SIM_CHECK(common_at(job.counter_owner)->counter == draws, "a fetch-and-add is lost");
    SIM_CHECK(common_at(job.guarded_owner)->guarded == increments,
              "an update under a mutex is lost");
    for (size_t i = 0; i < TERMS; i++)
        SIM_CHECK(common_at(job.sums_owner)->sums[i] == i * additions, "an accumulate is lost");
}

static size_t range_stride(void)
{
    return sizeof(struct range_head) + job.range_bytes;
}

static size_t range_count(void)
{
    return (size_t)(job.size * job.threads) * RANGES;
}

static size_t buffer_bytes(void)
{
    return RANGE_SLOTS * job.range_bytes;
}

static void place_ranges(void)
{
    const struct sim_array *listed = sim_cluster_allocate(range_count() * range_stride(), true);
    const struct sim_array *unlisted = sim_cluster_allocate(range_count() * range_stride(), false);
    const struct sim_array *buffers =
        sim_cluster_allocate(MOST_THREADS * RANGES * buffer_bytes(), true);
    bool notifies[MOST_RANKS][MOST_RANKS] = {{false}};
    bool identifies[MOST_RANKS] = {false};

    for (size_t i = 0; i < range_count(); i++) {
        const int origin = (int)(i / RANGES) / job.threads;
        const int target = random_rank();
        const int owner = sim_one_in(2) ? target : random_rank();
        const struct sim_array *array = sim_one_in(8) ? unlisted : listed;
        struct range_head *head = (void *)(sim_block(array, target) + i * range_stride());
        struct range_head *owners = (void *)(sim_block(listed, owner) + i * range_stride());
        struct worker *worker = &job.workers[i / RANGES];
        struct range *range = &worker->ranges[i % RANGES];

        worker->rank = sim_cluster_rank(origin);
        *range = (struct range){.origin = worker->rank,
                                .target = target,
                                .remote = (char *)(head + 1),
                                .bytes = job.range_bytes,
                                .heap_buffers = sim_block(buffers, origin) +
                                                i % ((size_t)job.threads * RANGES) * buffer_bytes(),
                                .ticker = &head->ticker};
        range_open(range);
        worker->handovers[i % RANGES] = (struct handover){.range = range,
                                                          .flag = &head->flag,
                                                          .signal = &head->signal,
                                                          .mutex = &owners->mutex,
                                                          .mutex_owner = owner,
                                                          .may_notify = !notifies[origin][target],
                                                          .may_identify = !identifies[target]};
        notifies[origin][target] = identifies[target] = true;
    }
}

static struct sim_machine draw_machine(enum sim_declaration declaration)
{
    struct sim_machine machine = {.fabric = sim_wayward_fabric(declaration)};

    machine.nodes = 2 + (int)sim_below(3);
    machine.ranks_per_node = 1 + (int)sim_below(3);
    machine.servers_per_node = 1 + (int)sim_below(2);
    /* Crowded, full, or with cores left for the servers. */
    machine.cores_per_node = machine.ranks_per_node - 1 + (int)sim_below(4);
    machine.is_round_robin = sim_one_in(3);
    machine.most_links = sim_one_in(3) ? 1 + sim_below(3) : SIZE_MAX;
    machine.origins = sim_one_in(2) ? 1 : 2 + (int)sim_below(3);
    return machine;
}

uint64_t run_random_program(uint64_t seed)
{
    sim_start(seed, (struct sim_thread_costs){UINT64_C(100) << larm_mix(seed, 2) % 9, 50});
    sim_set_time_limit(sim_now() + TIME_LIMIT);
    larm_settings.stall_time = TIME_LIMIT * 2 / 3;

    struct sim_machine machine = draw_machine(declaration_of(seed));

    job = (struct job){.size = machine.nodes * machine.ranks_per_node};
    job.threads = 1 + (int)sim_below(MOST_THREADS);
    /* The longest take several messages. */
    job.range_bytes = sim_one_in(8) ? 40 * LARM_KIB : (size_t)512 << sim_below(4);
    job.collective_seed = sim_random();
    job.mutex_owner = random_rank();
    job.guarded_owner = random_rank();
    job.counter_owner = random_rank();
    job.sums_owner = random_rank();
    machine.heap_bytes =
        2 * range_count() * range_stride() + MOST_THREADS * RANGES * buffer_bytes() + 5 * LARM_PAGE;
    sim_cluster_start(&machine);
    job.common = sim_cluster_allocate(sizeof(struct common), true);
    for (int rank = 0; rank < job.size; rank++)
        common_at(rank)->name = name_of(rank);
    place_ranges();
    sim_cluster_run(run_rank);
    check_common();
    sim_cluster_stop();
    for (size_t i = 0; i < range_count(); i++)
        range_close(&job.workers[i / RANGES].ranges[i % RANGES]);
    sim_stop();
    return sim_digest();
}
