/* What the heap maps and holds, and when. heap.test sets the scene for the cases run by name. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "support/common.h"
#include "support/process.h"

/* Long enough for the others to be waiting in a call. Nothing but a test's force depends on it. */
enum { HEAD_START_MS = 50 };

static void use_word(long *word, int proc)
{
    long one = 1;
    long fetched = 0;

    ARMCI_PutValueLong(5, word, proc);
    ARMCI_Acc(ARMCI_ACC_LNG, &one, &one, word, sizeof one, proc);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &fetched, word, 1, proc);
    CHECK_EQ(fetched, 6);
    CHECK_EQ(ARMCI_GetValueLong(word, proc), 7);
}

static void a_slow_rank_uses_blocks_until_it_frees(void)
{
    const size_t bytes = (size_t)3 * 4 * KIB;

    for (int slow = 0; slow < nproc; slow += nproc - 1) {
        void **blocks = allocate(bytes);

        if (me == slow) {
            sleep_ms(HEAD_START_MS);
            for (int proc = 0; proc < nproc; proc++)
                use_word(at(blocks[proc], bytes - sizeof(long)), proc);
        }
        CHECK(blocks[me]);
        release(blocks);
    }
}

/* Rank 1 keeps the free from ending until rank 0, which is no member, has used the last block. */
static void a_stranger_uses_a_block_until_all_members_free(void)
{
    ARMCI_Group group = ring_group(1, 1, nproc - 1);
    void **table = zeroed((size_t)nproc, sizeof *table);
    int done = 0;

    if (me > 0)
        REQUIRE(ARMCI_Malloc_group(table, 8, &group) == 0);
    armci_msg_bcast(&table[nproc - 2], sizeof *table, 1);
    if (me == 0) {
        sleep_ms(HEAD_START_MS);
        use_word(table[nproc - 2], nproc - 1);
        armci_msg_snd(1, &done, sizeof done, 1);
    } else {
        if (me == 1)
            armci_msg_rcv(1, &done, sizeof done, NULL, 0);
        CHECK_EQ(ARMCI_Free_group(table[me - 1], &group), 0);
    }
    ARMCI_Group_free(&group);
    free(table);
}

static void *free_after_use(void *group)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    REQUIRE(ARMCI_Malloc_group(table, 8, group) == 0);
    if (me == 0) {
        sleep_ms(2L * HEAD_START_MS);
        use_word(table[nproc - 1], nproc - 1);
    }
    CHECK_EQ(ARMCI_Free_group(table[me], group), 0);
    free(table);
    return NULL;
}

/* More than a rank has records of closing blocks for. */
static void many_threads_free_at_once(void)
{
    enum { THREADS = 20 };
    ARMCI_Group groups[THREADS];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        groups[i] = ring_group(0, 1, nproc);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, free_after_use, &groups[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        ARMCI_Group_free(&groups[i]);
}

static void recycling_takes_one_round_and_no_memory(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);
    int sum = 0;

    release(allocate(MIB));

    const uint64_t held = counter("heap.bytes");
    const uint64_t start = counter("message.eager");

    armci_msg_igop(&sum, 1, "+");

    const uint64_t in_one_round = counter("message.eager") - start;

    REQUIRE(ARMCI_Malloc(table, MIB) == 0);

    const uint64_t before_free = counter("message.eager");

    release(table);
    CHECK_EQ(counter("message.eager") - before_free, in_one_round);
    CHECK_EQ(counter("heap.bytes"), held);
}

struct note {
    armci_meminfo_t block;
    int is_written;
};

/* Rank 0 reads the note from its own memory, and so hears nothing through the library. */
static armci_meminfo_t pass_note(void **notes, const armci_meminfo_t *block, int from, int number)
{
    struct note *note = notes[0];

    if (me == from)
        ARMCI_Put_flag((void *)block, &note->block, sizeof *block, &note->is_written, number, 0);
    if (me != 0)
        return *block;
    spin_until(&note->is_written, number);
    return note->block;
}

/* Each is larger than the last and stays live, so that it is likely to need a new chunk. */
static void a_new_memget_block_is_reached_by_the_first_call(void)
{
    void **notes = allocate(sizeof(struct note));
    armci_meminfo_t blocks[2] = {{0}};
    const int owner = nproc - 1;

    for (int i = 0; i < 2; i++) {
        const size_t bytes = (size_t)(i + 1) * 2 * MIB;

        if (me == owner) {
            ARMCI_Memget(bytes, &blocks[i], 0);
            *(long *)at(blocks[i].addr, bytes - sizeof(long)) = 9;
        }
        blocks[i] = pass_note(notes, &blocks[i], owner, i + 1);
        if (me == 0 && i == 0 && is_near(owner))
            CHECK_EQ(*(long *)ARMCI_Memat(&blocks[i], (long)(bytes - sizeof(long))), 9);
        if (me == 0)
            use_word(at(blocks[i].armci_addr, bytes - sizeof(long)), owner);
        ARMCI_Barrier();
    }
    for (int i = 0; me == owner && i < 2; i++)
        ARMCI_Memctl(&blocks[i]);
    release(notes);
}

static void load_from_another_group(size_t bytes, bool after_barrier)
{
    void **notes = allocate(sizeof(struct note));
    ARMCI_Group group;
    armci_meminfo_t block = {0};

    /* Only a member need make the call. Rank 0 is out of the library before the block exists. */
    if (me == 1)
        group = ring_group(1, 1, 1);
    ARMCI_Barrier();
    if (me == 0)
        ARMCI_PutValueInt(1, &((struct note *)notes[1])->is_written, 1);
    if (me == 1) {
        spin_until(&((struct note *)notes[1])->is_written, 1);
        REQUIRE(ARMCI_Malloc_group((void **)&block.addr, (armci_size_t)bytes, &group) == 0);
        *(long *)at(block.addr, bytes - sizeof(long)) = 3;
    }
    block = pass_note(notes, &block, 1, 1);
    if (after_barrier)
        ARMCI_Barrier();
    if (me == 0 && is_near(1))
        ++*(long *)at(block.addr, bytes - sizeof(long));
    ARMCI_Barrier();
    if (me == 1) {
        CHECK_EQ(*(long *)at(block.addr, bytes - sizeof(long)), is_near(0) ? 4 : 3);
        ARMCI_Free_group(block.addr, &group);
        ARMCI_Group_free(&group);
    }
    release(notes);
}

static void a_block_of_another_group_is_a_plain_pointer(void)
{
    load_from_another_group((size_t)knob("TEST_GROUP_MIB", 6) * MIB, false);
}

/* Run under ulimit -v, so that the block reaches beyond what is mapped ahead. */
static void after_a_barrier_any_block_is_a_plain_pointer(void)
{
    load_from_another_group((size_t)300 * MIB, true);
}

static void **reserve(long bytes)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    REQUIRE(ARMCI_Malloc(table, bytes) == 0);
    return table;
}

/* Run with a heap of 32 MiB for each rank of a node, and 8 MiB more. */
static void small_survivors_leave_room_for_a_large_block(void)
{
    enum { PAIRS = 4, SMALL = 100 * KIB };
    void **large[PAIRS];
    void **small[PAIRS];
    const int proc = far_partner();

    for (int i = 0; i < PAIRS; i++) {
        large[i] = reserve(6L * MIB - SMALL);
        small[i] = reserve(SMALL);
        fill(small[i][me], SMALL, i);
    }
    for (int i = 0; i < PAIRS; i++)
        release(large[i]);
    CHECK(counter("heap.bytes") <= (uint64_t)6 * MIB);
    large[0] = reserve(12L * MIB);
    use_word(at(large[0][proc], (size_t)11 * MIB), proc);
    release(large[0]);
    for (int i = 0; i < PAIRS; i++) {
        CHECK(is_filled(small[i][me], SMALL, i));
        release(small[i]);
    }
}

/* Run with the same heap. */
static void survivors_among_their_equals_keep_their_bytes(void)
{
    enum { BLOCKS = 96, BYTES = 256 * KIB };
    void **tables[BLOCKS];
    const int proc = far_partner();
    const bool is_registered = strcmp(ARMCIX_Path(proc), "verbs") == 0;
    char *found = zeroed(BYTES, 1);

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            if (round == 0 || i % 8 != 0) {
                tables[i] = reserve(BYTES);
                fill(tables[i][me], BYTES, i);
            }
        }
        ARMCI_Barrier();
        for (int i = 0; i < BLOCKS; i++) {
            if (i % 4 == 0) {
                ARMCI_Get(tables[i][proc], found, BYTES, proc);
                CHECK(is_filled(found, BYTES, i));
            }
            if (round == 1 || i % 8 != 0)
                release(tables[i]);
        }
        CHECK(is_registered || counter("heap.bytes") <= (uint64_t)9 * MIB);
    }
    free(found);
}

/* The heap's own structures, and a chunk or two for each rank. */
#define SLACK (32L * MIB)

/* Run with a heap of 1 GiB, so that the large blocks go back to the system. */
static void virtual_size_follows_the_live_blocks(void)
{
    const long before = status_bytes("VmSize:");
    void **large = reserve(me == nproc - 1 ? 200L * MIB : 0);
    void **small = reserve(8);

    CHECK(!is_near(nproc - 1) || mapped_bytes("memfd:longarm") >= 200L * MIB);
    release(large);
    CHECK(mapped_bytes("memfd:longarm") < SLACK);
    CHECK(status_bytes("VmPeak:") < before + 512L * MIB);
    release(small);
}

/* Run under ulimit -v and -f, without which a fault here would take all the machine's memory. */
static void locking_memory_commits_only_live_blocks(void)
{
    void **large = reserve(me == nproc - 1 ? 200L * MIB : 0);
    void **small = reserve(4L * MIB);

    release(large);

    int error = mlockall(MCL_CURRENT | MCL_FUTURE) != 0;

    armci_msg_igop(&error, 1, "max");
    if (error) {
        skip_case("ulimit -l is too low to lock a process");
    } else {
        release(allocate(MIB));
        CHECK(status_bytes("RssShmem:") < SLACK);
    }
    munlockall();
    release(small);
}

static void mapping_ahead_commits_nothing_under_mlockall(void)
{
    ARMCI_Group group = ring_group(0, 1, 1);
    int error = mlockall(MCL_CURRENT | MCL_FUTURE) != 0;

    armci_msg_igop(&error, 1, "max");
    if (error)
        skip_case("ulimit -l is too low to lock a process");
    else
        CHECK(mapped_bytes("memfd:longarm") > 2 * SLACK && status_bytes("RssShmem:") < SLACK);
    munlockall();
    ARMCI_Group_free(&group);
}

/* Takes the addresses that ulimit -v leaves, but for some. NULL if it cannot. */
static void *take_addresses(long spared, size_t *bytes)
{
    struct rlimit limit;

    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY);
    *bytes = limit.rlim_cur - (size_t)(status_bytes("VmSize:") + spared);

    void *taken = mmap(NULL, *bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return taken == MAP_FAILED ? NULL : taken;
}

/* Run under a ulimit -v of 1.5 GiB. */
static void the_program_and_its_arrays_share_the_addresses(void)
{
    for (int round = 0; round < 2; round++) {
        void *work = malloc((size_t)900 * MIB);

        CHECK(work);
        free(work);
        if (round == 0)
            release(reserve(me == nproc - 1 ? 900L * MIB : 0));
    }
}

/* Run under ulimit -v. Only rank 0 is short of addresses, and it asks for nothing. */
static void a_rank_that_cannot_map_its_neighbours_fails_the_call(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);
    size_t bytes = 0;
    void *taken = me == 0 ? take_addresses(8L * MIB, &bytes) : NULL;

    REQUIRE(me != 0 || taken);
    CHECK(ARMCI_Malloc(table, me == 1 ? 14L * MIB : 0) != 0);
    if (taken)
        REQUIRE(munmap(taken, bytes) == 0);
    release(allocate((size_t)14 * MIB));
    free(table);
}

/* Run under ulimit -v. */
static void a_rank_needs_no_room_for_blocks_that_it_never_uses(void)
{
    void **blocks = allocate(8);
    armci_meminfo_t unused = {0};
    size_t bytes = 0;
    void *taken = me == 0 ? take_addresses(8L * MIB, &bytes) : NULL;

    ARMCI_Barrier();
    if (me == 1)
        ARMCI_Memget((size_t)50 * MIB, &unused, 0);
    ARMCI_Barrier();
    use_word(blocks[rank_after(1)], rank_after(1));
    release(allocate(8));
    if (taken)
        REQUIRE(munmap(taken, bytes) == 0);
    if (me == 1)
        ARMCI_Memctl(&unused);
    release(blocks);
}

/* heap.test counts this function's instructions. */
__attribute__((noinline)) static void renew_among_holes(void **blocks, size_t count)
{
    uint64_t state = tap_seed();

    for (int step = 0; step < 1000; step++) {
        void **block = &blocks[random_below(&state, count / 2) * 2];

        ARMCI_Free_local(*block);
        *block = ARMCI_Malloc_local(step % 2 ? 64 : 512);
        CHECK(*block);
    }
}

static void local_blocks_among_holes(void)
{
    const size_t count = (size_t)knob("TEST_BLOCKS", 1000);
    void **blocks = zeroed(count, sizeof *blocks);

    for (size_t i = 0; i < count; i++)
        blocks[i] = ARMCI_Malloc_local(64);
    for (size_t i = 1; i < count; i += 2)
        ARMCI_Free_local(blocks[i]);
    renew_among_holes(blocks, count);
    for (size_t i = 0; i < count; i += 2)
        ARMCI_Free_local(blocks[i]);
    free(blocks);
}

/* Run under a ulimit -l of 4 MiB that binds. */
static void more_than_can_be_locked(void)
{
    void *block = NULL;

    REQUIRE(mlockall(MCL_FUTURE) == 0);
    CHECK(ARMCI_Malloc(&block, 10L * MIB) != 0);
    munlockall();
    release(allocate((size_t)10 * MIB));
}

static void too_much_private_memory(void)
{
    CHECK(!ARMCI_Malloc_local(2048L * MIB));
}

FAMILY(heap, CASE(a_slow_rank_uses_blocks_until_it_frees, TWO_RANKS),
       CASE(a_stranger_uses_a_block_until_all_members_free, THREE_RANKS),
       CASE(many_threads_free_at_once, TWO_RANKS | THREADED_MPI),
       CASE(recycling_takes_one_round_and_no_memory, BY_NAME),
       CASE(a_new_memget_block_is_reached_by_the_first_call, TWO_RANKS),
       CASE(a_block_of_another_group_is_a_plain_pointer, TWO_RANKS),
       CASE(after_a_barrier_any_block_is_a_plain_pointer, BY_NAME),
       CASE(small_survivors_leave_room_for_a_large_block, BY_NAME),
       CASE(survivors_among_their_equals_keep_their_bytes, BY_NAME),
       CASE(virtual_size_follows_the_live_blocks, BY_NAME),
       CASE(locking_memory_commits_only_live_blocks, BY_NAME),
       CASE(mapping_ahead_commits_nothing_under_mlockall, BY_NAME),
       CASE(the_program_and_its_arrays_share_the_addresses, BY_NAME),
       CASE(a_rank_that_cannot_map_its_neighbours_fails_the_call, BY_NAME),
       CASE(a_rank_needs_no_room_for_blocks_that_it_never_uses, BY_NAME),
       CASE(local_blocks_among_holes, BY_NAME), CASE(more_than_can_be_locked, BY_NAME),
       CASE(too_much_private_memory, BY_NAME));
