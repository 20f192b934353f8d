/* Nobody is held up for long by a lock or a link that another rank keeps taking, or holds. */
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "tap.h"

#define WORDS (LARM_STRIPE / sizeof(uint64_t))
#define SECTION (3 * LARM_MICROSECOND)
#define LONG_TIME (50 * LARM_MILLISECOND)

/* Ranks 0 and 1 share a node, whose server is rank 0, and so do 2 and 3. */
enum { OWNER, HOLDER, SENDER, BYSTANDER };

static const struct sim_array *array;
static size_t accumulates;
static _Atomic uint64_t longest_wait; /* over all ranks */

static uint64_t *words(void)
{
    return (uint64_t *)(void *)sim_block(array, OWNER);
}

static struct larm_spinlock *first_lock(void)
{
    return larm_stripe_lock(sim_cluster_rank(OWNER)->node.segment, (uintptr_t)words());
}

static struct sim_machine usual_machine(void)
{
    return (struct sim_machine){.nodes = 2,
                                .ranks_per_node = 2,
                                .servers_per_node = 1,
                                .cores_per_node = 2,
                                .most_links = SIZE_MAX,
                                .heap_bytes = 2 * LARM_STRIPE,
                                .fabric = sim_steady_fabric(SIM_ADAPTIVE_ROUTING)};
}

static void run_job_on(struct sim_machine machine, void (*program)(struct sim_rank *rank))
{
    longest_wait = 0;
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + 10 * LARM_SECOND);
    sim_cluster_start(&machine);
    array = sim_cluster_allocate(2 * LARM_STRIPE, true);
    sim_cluster_run(program);
    CHECK_EQ(words()[WORDS - 1], accumulates);
    sim_cluster_stop();
    sim_stop();
}

static void run_job(void (*program)(struct sim_rank *rank))
{
    run_job_on(usual_machine(), program);
}

static void accumulate(struct sim_rank *rank)
{
    static uint64_t terms[WORDS] = {[WORDS - 1] = 1};

    sim_move(rank, sim_transfer(LARM_ACC, OWNER, true, NULL), terms, words(), sizeof terms);
}

static void time_call(struct sim_rank *rank, void (*call)(struct sim_rank *rank))
{
    sim_compute(100 * LARM_MICROSECOND);

    const uint64_t started = sim_now();

    call(rank);
    larm_access_fence(&rank->access, OWNER);
    longest_wait = larm_max(longest_wait, sim_now() - started);
}

static void draw(struct sim_rank *rank)
{
    sim_fetch_add(rank, OWNER, words() + WORDS, 1);
}

static int victim;

static void take_the_lock_again_and_again(struct sim_rank *rank)
{
    draw(rank);
    sim_barrier(rank);
    for (const uint64_t end = sim_now() + LONG_TIME; rank->rank == HOLDER && sim_now() < end;) {
        if (!larm_spinlock_try(first_lock()))
            larm_spinlock_await(&rank->waiting, first_lock());
        sim_compute(SECTION);
        larm_spinlock_release(first_lock());
    }
    for (size_t i = 0; rank->rank == victim && i < accumulates; i++)
        time_call(rank, accumulate);
}

static void check_turn_comes(int rank)
{
    victim = rank;
    accumulates = 20;
    run_job(take_the_lock_again_and_again);
    CHECK_THAT(longest_wait < LARM_MILLISECOND, "it waits %llu modelled ns",
               (unsigned long long)longest_wait);
}

static void a_neighbour_gets_its_turn(void)
{
    check_turn_comes(OWNER);
}

static void a_server_gets_its_turn(void)
{
    check_turn_comes(SENDER);
}

static size_t deferred_bytes(void)
{
    size_t bytes;

    sim_copy(&bytes, &sim_cluster_rank(OWNER)->server->deferred_bytes, sizeof bytes);
    return bytes;
}

static void stop_while_holding_the_lock(struct sim_rank *rank)
{
    draw(rank);
    if (rank->rank == HOLDER)
        REQUIRE(larm_spinlock_try(first_lock()));
    sim_barrier(rank);
    if (rank->rank == HOLDER) {
        sim_compute(LONG_TIME);
        CHECK(deferred_bytes() > 0 && deferred_bytes() < LARM_MOST_DEFERRED_BYTES + LARM_MIB);
        larm_spinlock_release(first_lock());
    }
    for (size_t i = 0; rank->rank == SENDER && i < accumulates; i++)
        accumulate(rank);
    for (size_t i = 0; rank->rank == BYSTANDER && i < 100; i++)
        time_call(rank, draw);
    larm_access_fence(&rank->access, OWNER);
}

static void a_server_serves_others_while_a_holder_is_away(void)
{
    accumulates = 10;
    run_job(stop_while_holding_the_lock);
    CHECK_THAT(longest_wait < LARM_MILLISECOND, "a counter waits %llu modelled ns",
               (unsigned long long)longest_wait);
}

static void what_a_server_keeps_meanwhile_is_bounded(void)
{
    accumulates = LARM_MOST_DEFERRED_BYTES / LARM_STRIPE * 5 / 4;
    run_job(stop_while_holding_the_lock);
}

static atomic_bool is_sending;

static void hold_the_lock_once(struct sim_rank *rank)
{
    draw(rank);
    if (rank->rank == HOLDER) {
        REQUIRE(larm_spinlock_try(first_lock()));
        is_sending = true;
    }
    sim_barrier(rank);
    if (rank->rank == HOLDER) {
        sim_compute(LARM_MILLISECOND);
        CHECK(deferred_bytes() > 0);
        larm_spinlock_release(first_lock());
        sim_compute(4 * LARM_MILLISECOND);
        CHECK(is_sending);
        CHECK_EQ(deferred_bytes(), 0);
    }
    if (rank->rank == SENDER) {
        for (size_t i = 0; i < accumulates; i++)
            accumulate(rank);
        is_sending = false;
    }
    larm_access_fence(&rank->access, OWNER);
}

static void a_server_catches_up_with_a_client_that_keeps_sending(void)
{
    struct sim_machine machine = usual_machine();

    /* So that each poll finds several messages. */
    machine.fabric.costs.poll = 50 * LARM_MICROSECOND;
    accumulates = 1000;
    run_job_on(machine, hold_the_lock_once);
}

/* Each computes while it holds the server's only slot, which the other then needs. */
static void draw_in_turns(struct sim_rank *rank)
{
    const uint64_t started = sim_now();

    for (int turn = 0; rank->rank != OWNER && turn < 10; turn++) {
        sim_sleep_until(started + (uint64_t)(3 * turn + rank->rank) * 3 * LONG_TIME +
                        LONG_TIME / 2);
        if (turn < 2)
            draw(rank);
        else
            time_call(rank, draw);
    }
}

static void an_idle_rank_soon_gives_its_link_back(void)
{
    struct sim_machine machine = usual_machine();

    machine.nodes = 3;
    machine.ranks_per_node = 1;
    machine.most_links = 1;
    accumulates = 0;
    run_job_on(machine, draw_in_turns);
    CHECK_THAT(longest_wait > 0 && longest_wait < 5 * LARM_MILLISECOND, "it waits %llu modelled ns",
               (unsigned long long)longest_wait);
}

int main(void)
{
    TAP_RUN(a_neighbour_gets_its_turn);
    TAP_RUN(a_server_gets_its_turn);
    TAP_RUN(a_server_serves_others_while_a_holder_is_away);
    TAP_RUN(what_a_server_keeps_meanwhile_is_bounded);
    TAP_RUN(a_server_catches_up_with_a_client_that_keeps_sending);
    TAP_RUN(an_idle_rank_soon_gives_its_link_back);
    return tap_done();
}
