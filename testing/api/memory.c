/* Collective, local and Memget memory. */
#include <limits.h>

#include "support/common.h"

static bool holds_pattern(void *remote, size_t bytes, int proc, int label)
{
    void *found = zeroed(bytes, 1);

    ARMCIX_Get(remote, found, bytes, proc);

    const bool holds = is_filled(found, bytes, label);

    free(found);
    return holds;
}

static size_t uneven_size(int proc, int round)
{
    static const size_t sizes[] = {0, 1, 4096, 0, 100003, 24, 0};

    return round == 0 ? 0 : sizes[(size_t)(proc + round) % COUNT_OF(sizes)];
}

static void sizes_differ_and_may_be_zero(void)
{
    void **table = zeroed((size_t)nproc + 1, sizeof *table);

    for (int round = 0; round < 8; round++) {
        memset(table, 0xee, ((size_t)nproc + 1) * sizeof *table);
        REQUIRE(ARMCI_Malloc(table, (armci_size_t)uneven_size(me, round)) == 0);
        CHECK(is_all(&table[nproc], sizeof *table, 0xee));
        CHECK_EQ((uintptr_t)table[me] % 16, 0);
        if (table[me])
            fill(table[me], uneven_size(me, round), me);
        ARMCI_Barrier();
        for (int proc = 0; proc < nproc; proc++)
            if (CHECK_EQ(table[proc] != NULL, uneven_size(proc, round) > 0) && table[proc])
                CHECK(holds_pattern(table[proc], uneven_size(proc, round), proc, proc));
        CHECK_EQ(ARMCI_Free(table[me]), 0);
    }
    free(table);
}

/* Ranks with nothing in an allocation pass NULL, so only the others can say which is meant. */
static void allocations_are_freed_in_any_order(void)
{
    enum { LIVE = 24 };
    void **tables[LIVE] = {NULL};
    size_t sizes[LIVE] = {0};
    uint64_t state = tap_seed();

    for (int round = 0; round < LIVE + scaled(150); round++) {
        const int slot = round < LIVE ? round : (int)random_below(&state, LIVE);
        const int owner = slot % nproc;

        if (tables[slot]) {
            CHECK(holds_pattern(tables[slot][owner], sizes[slot], owner, slot));
            release(tables[slot]);
        }
        sizes[slot] = 1 + random_size(&state, (size_t)100 * KIB);
        tables[slot] = allocate(me == owner || (me + slot) % 3 == 0 ? sizes[slot] : 0);
        if (me == owner)
            fill(tables[slot][me], sizes[slot], slot);
        ARMCI_Barrier();
    }
    for (int slot = 0; slot < LIVE; slot++)
        release(tables[slot]);
}

/* As TAMM destroys its arrays. An allocation serves each rank until that rank has freed it. */
static void each_rank_frees_in_its_own_order(void)
{
    enum { LIVE = 6, BYTES = 40 * KIB };
    ARMCI_Group reversed = ring_group(-1, -1, nproc);
    void **in_group[] = {zeroed((size_t)nproc, sizeof(void *)),
                         zeroed((size_t)nproc, sizeof(void *))};
    const int place = rank_in(&reversed), proc = far_partner();
    uint64_t state = tap_seed() + (uint64_t)me;

    for (int round = 0; round < 3 + scaled(10); round++) {
        void **tables[LIVE];
        int order[LIVE];

        for (int i = 0; i < LIVE; i++) {
            const int other = (int)random_below(&state, (size_t)i + 1);

            tables[i] = allocate(BYTES);
            fill(tables[i][me], BYTES, i);
            order[i] = i;
            order[i] = order[other];
            order[other] = i;
        }
        for (int i = 0; i < 2; i++)
            REQUIRE(ARMCI_Malloc_group(in_group[i], BYTES, &reversed) == 0);
        ARMCI_Barrier();
        /* Frees in another group, and frees in step, come between. */
        CHECK_EQ(ARMCI_Free_group(in_group[me % 2][place], &reversed), 0);
        for (int i = 0; i < LIVE; i++) {
            release(allocate(BYTES));
            CHECK(holds_pattern(tables[order[i]][proc], BYTES, proc, order[i]));
            release(tables[order[i]]);
        }
        CHECK_EQ(ARMCI_Free_group(in_group[1 - me % 2][place], &reversed), 0);
    }
    free(in_group[0]);
    free(in_group[1]);
    ARMCI_Group_free(&reversed);
}

/* A write that is still on its way must not land in whatever takes the block's place. */
static void free_waits_for_writes_in_flight(void)
{
    enum { BYTES = 128 * KIB };
    const int proc = far_partner();
    int *ones = zeroed(BYTES, 1);

    memset(ones, 1, BYTES);
    for (int round = 0; round < 1 + scaled(10); round++) {
        void **blocks = allocate(BYTES);

        CHECK(is_all(blocks[me], BYTES, 0));
        ARMCI_Barrier();
        ARMCI_NbAcc(ARMCI_ACC_INT, &(int){1}, ones, blocks[proc], BYTES, proc, NULL);
        release(blocks);
    }
    free(ones);
}

/* Returned memory must not stay registered with a device under its old pages. */
static void large_blocks_come_and_go(void)
{
    const int proc = far_partner();

    for (int round = 0; round < 3; round++) {
        const size_t bytes = (size_t)(round == 1 ? 9 + scaled(60) : 5) * MIB;
        void **table = zeroed((size_t)nproc, sizeof *table);

        REQUIRE(ARMCI_Malloc(table, (armci_size_t)bytes) == 0);
        fill(table[me], KIB, round);
        ARMCI_Barrier();
        CHECK(holds_pattern(table[proc], KIB, proc, round));
        ARMCI_PutValueInt(round + 1, at(table[proc], bytes - sizeof(int)), proc);
        ARMCI_Barrier();
        CHECK_EQ(*(int *)at(table[me], bytes - sizeof(int)), round + 1);
        release(table);
    }
}

/* Leaving out each rank in turn also leaves out whichever one is its node's server. */
static void group_tables_are_indexed_by_group_rank(void)
{
    const int size = nproc > 1 ? nproc - 1 : 1;
    void **table = zeroed((size_t)size + 1, sizeof *table);

    for (int first = 0; first < nproc; first++) {
        ARMCI_Group group = ring_group(first, -1, size);
        const int rank = rank_in(&group);

        if (rank >= 0) {
            REQUIRE((first % 2 ? ARMCI_Malloc_group_memdev(table, 100 + rank, &group, "dram")
                               : ARMCI_Malloc_group(table, 100 + rank, &group)) == 0);
            CHECK(!table[size]);
            fill(table[rank], 100 + (size_t)rank, me);
            armci_msg_group_barrier(&group);
            for (int i = 0; i < size; i++) {
                const int proc = ARMCI_Absolute_id(&group, i);

                CHECK(holds_pattern(table[i], 100 + (size_t)i, proc, proc));
            }
            CHECK_EQ(ARMCI_Free_group(table[rank], &group), 0);
        }
        ARMCI_Group_free(&group);
    }
    free(table);
}

static void memdev_and_access_calls(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);
    const int proc = far_partner();

    REQUIRE(ARMCI_Malloc_memdev(table, 64, "any device") == 0);
    ARMCI_Access_begin(table[me]);
    fill(table[me], 64, me);
    ARMCI_Access_end(table[me]);
    ARMCI_Barrier();
    CHECK(holds_pattern(table[proc], 64, proc, proc));
    CHECK_EQ(ARMCI_Free_memdev(table[me]), 0);
    free(table);
}

static void size_hints_change_nothing(void)
{
    ARMCI_Group world = world_group();

    ARMCI_Set_shm_limit(1);
    release(allocate(MIB));
    CHECK(ARMCI_Uses_shm() == 0 || ARMCI_Uses_shm() == 1);
    CHECK_EQ(ARMCI_Uses_shm_grp(&world), ARMCI_Uses_shm());
}

static void local_blocks_do_not_overlap(void)
{
    enum { LIVE = 40 };
    void *blocks[LIVE] = {NULL};
    size_t sizes[LIVE] = {0};
    uint64_t state = tap_seed() + (uint64_t)me;

    for (int round = 0; round < LIVE + scaled(400); round++) {
        const int slot = round < LIVE ? round : (int)random_below(&state, LIVE);

        if (blocks[slot]) {
            CHECK(is_filled(blocks[slot], sizes[slot], slot));
            CHECK_EQ(ARMCI_Free_local(blocks[slot]), 0);
        }
        sizes[slot] = 1 + random_size(&state, (size_t)200 * KIB);
        blocks[slot] = ARMCI_Malloc_local((armci_size_t)sizes[slot]);
        REQUIRE(blocks[slot]);
        CHECK_EQ((uintptr_t)blocks[slot] % 16, 0);
        fill(blocks[slot], sizes[slot], slot);
    }
    for (int slot = 0; slot < LIVE; slot++)
        ARMCI_Free_local(blocks[slot]);
    CHECK_EQ(ARMCI_Free_local(ARMCI_Malloc_local(0)), 0);
}

static void use_memget_block(armci_meminfo_t *block, int owner)
{
    long *tail = at(block->armci_addr, block->size - sizeof(long));
    long one = 1;

    CHECK_EQ(block->cpid, owner);
    CHECK(holds_pattern(block->armci_addr, block->size - sizeof(long), owner, owner));
    ARMCI_Acc(ARMCI_ACC_LNG, &one, &one, tail, sizeof one, owner);
    if (ARMCI_Same_node(owner)) {
        const void *attached = ARMCI_Memat(block, 0);

        CHECK(attached && is_filled(attached, block->size - sizeof(long), owner));
        ARMCI_Memdt(block, 0);
    }
}

static void memget_blocks_are_reached_by_any_rank(void)
{
    for (int owner = 0; owner < nproc; owner++) {
        const size_t bytes = 1000 + (size_t)owner * 8 * KIB;
        armci_meminfo_t block = {0};

        if (me == owner) {
            ARMCI_Memget(bytes, &block, 0);
            REQUIRE(block.addr && block.size == bytes && ARMCI_Memat(&block, 0) == block.addr);
            memset(block.addr, 0, bytes);
            fill(block.addr, bytes - sizeof(long), owner);
        }
        armci_msg_bcast(&block, sizeof block, owner);
        use_memget_block(&block, owner);
        ARMCI_Barrier();
        if (me == owner) {
            CHECK_EQ(*(long *)at(block.addr, bytes - sizeof(long)), nproc);
            ARMCI_Memctl(&block);
        }
    }
}

static void a_far_memget_block_is_asked_for_only_once(void)
{
    enum { BLOCKS = 100, OWNER = 0 };
    armci_meminfo_t *blocks = zeroed(BLOCKS, sizeof *blocks);
    uint64_t waits = 0;

    for (int i = 0; me == OWNER && i < BLOCKS; i++)
        ARMCI_Memget(sizeof(long), &blocks[i], 0);
    armci_msg_bcast(blocks, BLOCKS * sizeof *blocks, OWNER);
    for (long round = 0; round < 2; round++) {
        waits = counter("origin.waits");
        for (int i = 0; i < BLOCKS && !is_near(OWNER); i++)
            ARMCI_NbPutValueLong(round, blocks[i].armci_addr, OWNER, NULL);
    }
    CHECK_EQ(counter("origin.waits"), waits);
    ARMCI_Barrier();
    for (int i = 0; me == OWNER && i < BLOCKS; i++) {
        CHECK_EQ(*(long *)blocks[i].addr, 1);
        ARMCI_Memctl(&blocks[i]);
    }
    free(blocks);
}

static void failure_is_returned_on_every_rank(void)
{
    static const armci_size_t too_much[] = {1L << 50, LONG_MAX};
    ARMCI_Group reversed = ring_group(-1, -1, nproc);
    void **table = zeroed((size_t)nproc, sizeof *table);
    void **earlier = allocate(64);
    const int proc = far_partner();

    fill(earlier[me], 64, me);
    CHECK(ARMCI_Malloc(table, too_much[0]) != 0);
    CHECK(ARMCI_Malloc(table, me == nproc - 1 ? too_much[1] : 64) != 0);
    CHECK(ARMCI_Malloc_group(table, me == 0 ? too_much[0] : 0, &reversed) != 0);
    CHECK(!ARMCI_Malloc_local(too_much[me % 2]));

    void **later = allocate(64);

    CHECK(holds_pattern(earlier[proc], 64, proc, proc));
    CHECK_EQ(ARMCI_GetValueLong(later[proc], proc), 0);
    release(earlier);
    release(later);
    free(table);
    ARMCI_Group_free(&reversed);
}

FAMILY(memory, CASE(sizes_differ_and_may_be_zero, ANY_JOB),
       CASE(allocations_are_freed_in_any_order, ANY_JOB),
       CASE(each_rank_frees_in_its_own_order, BY_NAME),
       CASE(free_waits_for_writes_in_flight, ANY_JOB), CASE(large_blocks_come_and_go, ANY_JOB),
       CASE(group_tables_are_indexed_by_group_rank, ANY_JOB),
       CASE(memdev_and_access_calls, ANY_JOB), CASE(size_hints_change_nothing, ANY_JOB),
       CASE(local_blocks_do_not_overlap, ANY_JOB),
       CASE(memget_blocks_are_reached_by_any_rank, ANY_JOB),
       CASE(a_far_memget_block_is_asked_for_only_once, TWO_NODES),
       CASE(failure_is_returned_on_every_rank, ANY_JOB));
