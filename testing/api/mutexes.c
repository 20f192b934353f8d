/* The world's mutexes, and ARMCIX's sets of them on groups. */
#include "support/common.h"

/* Not atomic, and with no fence: only the mutex keeps the count right. */
static void increment(void *word, int proc)
{
    ARMCI_PutValueLong(ARMCI_GetValueLong(word, proc) + 1, word, proc);
}

static void one_mutex_guards_data_on_other_ranks(void)
{
    const int rounds = 2 + scaled(100);
    const int last = nproc - 1;
    void **blocks = allocate(2 * sizeof(long));

    CHECK_EQ(ARMCI_Create_mutexes(me == nproc / 2), 0);
    for (int round = 0; round < rounds; round++) {
        ARMCI_Lock(0, nproc / 2);
        increment(blocks[0], 0);
        increment((long *)blocks[last] + 1, last);
        ARMCI_Unlock(0, nproc / 2);
    }
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueLong(blocks[0], 0), rounds * nproc);
    CHECK_EQ(ARMCI_GetValueLong((long *)blocks[last] + 1, last), rounds * nproc);
    release(blocks);
}

static void counts_differ_by_rank(void)
{
    void **blocks = allocate((size_t)me * sizeof(long));

    CHECK_EQ(ARMCI_Create_mutexes(0), 0);
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    CHECK_EQ(ARMCI_Create_mutexes(me), 0);
    for (int proc = 0; proc < nproc; proc++) {
        for (int mutex = 0; mutex < proc; mutex++) {
            ARMCI_Lock(mutex, proc);
            increment((long *)blocks[proc] + mutex, proc);
            ARMCI_Unlock(mutex, proc);
        }
    }
    ARMCI_Barrier();
    for (int mutex = 0; mutex < me; mutex++)
        CHECK_EQ(((long *)blocks[me])[mutex], nproc);
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    release(blocks);
}

/* All hold their own mutex on every rank at once, which ends only if each is independent. */
static void mutexes_are_independent(void)
{
    CHECK_EQ(ARMCI_Create_mutexes(nproc), 0);
    for (int proc = 0; proc < nproc; proc++)
        ARMCI_Lock(me, proc);
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++)
        ARMCI_Unlock(me, proc);
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
}

static void waiters_do_not_block_the_holder(void)
{
    const int host = nproc - 1;
    void **blocks = allocate(sizeof(long));

    ARMCI_Create_mutexes(1);
    if (me == 0)
        ARMCI_Lock(0, host);
    ARMCI_Barrier();
    if (me == 0) {
        sleep_ms(50);
        for (int i = 0; i < 20; i++)
            increment(blocks[host], host);
        CHECK_EQ(ARMCI_GetValueLong(blocks[host], host), 20);
    } else {
        ARMCI_Lock(0, host);
        CHECK(ARMCI_GetValueLong(blocks[host], host) >= 20);
        increment(blocks[host], host);
    }
    ARMCI_Unlock(0, host);
    ARMCI_Destroy_mutexes();
    release(blocks);
}

static void trylock_succeeds_for_exactly_one(void)
{
    ARMCI_Group world = world_group();
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(2, &world);

    REQUIRE(set);
    for (int proc = 0; proc < nproc; proc++) {
        const bool won = ARMCIX_Trylock_hdl(set, 1, proc) == 0;
        int winners = won;

        armci_msg_igop(&winners, 1, "+");
        CHECK_EQ(winners, 1);
        if (won)
            ARMCIX_Unlock_hdl(set, 1, proc);
        ARMCI_Barrier();
        if (me == proc && CHECK_EQ(ARMCIX_Trylock_hdl(set, 1, proc), 0))
            ARMCIX_Unlock_hdl(set, 1, proc);
    }
    CHECK_EQ(ARMCIX_Destroy_mutexes_hdl(set), 0);
}

static void unlock_is_not_overtaken_by_destroy(void)
{
    const int rounds = 2 + scaled(60);
    void **blocks = allocate(sizeof(long));

    for (int round = 0; round < rounds; round++) {
        ARMCI_Create_mutexes(1 + round % 3);
        ARMCI_Lock(round % 3, round % nproc);
        increment(blocks[0], 0);
        ARMCI_Unlock(round % 3, round % nproc);
        CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    }
    CHECK_EQ(ARMCI_GetValueLong(blocks[0], 0), rounds * nproc);
    release(blocks);
}

/* Two sets live at once, on overlapping groups whose ranks are permuted. */
static void sets_come_and_go_on_overlapping_groups(void)
{
    void **blocks = allocate(2 * sizeof(long));
    uint64_t state = tap_seed();
    long expected[2] = {0};

    for (int round = 0; round < 2 + scaled(15); round++) {
        ARMCI_Group groups[2];
        armcix_mutex_hdl_t sets[2] = {NULL};

        for (int i = 0; i < 2; i++) {
            groups[i] = random_group(&state);
            expected[i] += size_of(&groups[i]);
            if (rank_in(&groups[i]) >= 0)
                sets[i] = ARMCIX_Create_mutexes_hdl(1 + rank_in(&groups[i]), &groups[i]);
        }
        for (int i = 0; i < 2; i++) {
            const int last = size_of(&groups[i]) - 1;

            if (sets[i]) {
                const int host = ARMCI_Absolute_id(&groups[i], last);

                ARMCIX_Lock_hdl(sets[i], last, host);
                increment((long *)blocks[0] + i, 0);
                ARMCIX_Unlock_hdl(sets[i], last, host);
                CHECK_EQ(ARMCIX_Destroy_mutexes_hdl(sets[i]), 0);
            }
            ARMCI_Group_free(&groups[i]);
        }
        ARMCI_Barrier();
    }
    if (me == 0)
        CHECK_BYTES(blocks[0], expected, sizeof expected);
    release(blocks);
}

/* Quick rounds have a release wait for the next request. After the last, none comes. */
static void a_release_leaves_with_no_further_call(void)
{
    const int last = nproc - 1;
    void **blocks = allocate(sizeof(int));

    CHECK_EQ(ARMCI_Create_mutexes(me == last), 0);
    if (me == 0) {
        for (int round = 0; round < 20; round++) {
            ARMCI_Lock(0, last);
            ARMCI_Unlock(0, last);
        }
        ARMCI_Lock(0, last);
        ARMCI_Put_flag(blocks[me], blocks[last], 0, blocks[last], 1, last);
        ARMCI_Unlock(0, last);
        spin_until(blocks[0], 2);
    } else if (me == last) {
        spin_until(blocks[last], 1);
        ARMCI_Lock(0, last);
        ARMCI_Put_flag(blocks[me], blocks[0], 0, blocks[0], 2, 0);
        ARMCI_Unlock(0, last);
    }
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    release(blocks);
}

FAMILY(mutexes, CASE(one_mutex_guards_data_on_other_ranks, ANY_JOB),
       CASE(counts_differ_by_rank, ANY_JOB), CASE(mutexes_are_independent, ANY_JOB),
       CASE(waiters_do_not_block_the_holder, TWO_RANKS),
       CASE(a_release_leaves_with_no_further_call, TWO_RANKS),
       CASE(trylock_succeeds_for_exactly_one, ANY_JOB),
       CASE(unlock_is_not_overtaken_by_destroy, ANY_JOB),
       CASE(sets_come_and_go_on_overlapping_groups, ANY_JOB));
