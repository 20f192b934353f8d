/* Seeded random puts, gets, accumulates and atomics of every shape, against plain loops. */
#include "support/round.h"
#include "support/thread_model.h"

static void run_rounds(int rounds, size_t slice_bytes, int slices, int operations)
{
    ARMCI_Group world = world_group();

    /* Consecutive seeds move the slices round the ring. */
    for (int i = 0; i < rounds; i++)
        run_round(&world, (struct round){tap_seed() * 1000 + slice_bytes + (uint64_t)i + 1,
                                         slice_bytes, slices, operations, 1});
}

static void small_transfers(void)
{
    run_rounds(3, (size_t)4 * KIB, 8, scaled(3000));
}

static void medium_transfers(void)
{
    run_rounds(2, (size_t)160 * KIB, 4, scaled(600));
}

static void large_transfers(void)
{
    run_rounds(1, (size_t)(is_brief() ? 600 * KIB : 3 * MIB) + 16, 2, 10 + scaled(150));
}

static void on_random_groups(void)
{
    uint64_t state = tap_seed();

    for (int i = 0; i < 1 + scaled(6); i++) {
        ARMCI_Group group = random_group(&state);
        const struct round round = {tap_random(&state), (size_t)16 * KIB, 4, 10 + scaled(200), 1};

        if (rank_in(&group) >= 0)
            run_round(&group, round);
        ARMCI_Group_free(&group);
    }
}

static void threads_do_everything_at_once(void)
{
    run_thread_model(tap_seed(), scaled(20));
}

FAMILY(model, CASE(small_transfers, ANY_JOB), CASE(medium_transfers, ANY_JOB),
       CASE(large_transfers, ANY_JOB), CASE(on_random_groups, ANY_JOB),
       CASE(threads_do_everything_at_once, THREADED_MPI));
