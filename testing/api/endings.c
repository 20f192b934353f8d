/*
 * endings NAME: jobs that must not end well, and that take more than one bad call to set up.
 * bad-input.test has what each must print. Returning from one is success, and so fails the test.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/common.h"
#include "support/process.h"

static bool is_last(void)
{
    return me == nproc - 1;
}

static void error_on_one_rank(void)
{
    if (is_last()) {
        ARMCI_Cleanup();
        ARMCI_Error("the matrix is 100%singular", 7);
    }
}

static void error_with_code_zero(void)
{
    if (is_last())
        ARMCI_Error("no code", 0);
}

static void abort_on_one_rank(void)
{
    if (is_last())
        armci_msg_abort(9);
}

static void barrier_against_finalize(void)
{
    if (is_last())
        ARMCI_Finalize();
}

static void barrier_against_malloc(void)
{
    if (is_last())
        allocate(8);
}

static void free_against_malloc(void)
{
    void **blocks = allocate(8);

    if (me == 0)
        ARMCI_Free(blocks[me]);
    else
        allocate(8);
}

static void gop_against_broadcast(void)
{
    int x = 1;

    if (is_last())
        armci_msg_igop(&x, 1, "+");
    else
        armci_msg_bcast(&x, sizeof x, 0);
}

static void gops_of_different_lengths(void)
{
    armci_msg_igop((int[]){1, 2}, 1 + is_last(), "+");
}

static void gather_blocks(int (*call)(const void *, void *, size_t, const ARMCI_Group *),
                          size_t bytes)
{
    static char src[8 * KIB], dst[8 * KIB];
    const ARMCI_Group world = world_group();

    call(src, dst, bytes, &world);
}

static void gathers_of_different_lengths(void)
{
    gather_blocks(ARMCIX_Allgather, is_last() ? 8 : 16);
}

/* Over nodes the shorter goes through the leaders, and the longer does not. */
static void all_to_alls_of_different_lengths(void)
{
    gather_blocks(ARMCIX_Alltoall, is_last() ? 64 : 256);
}

static void gather_against_all_to_all(void)
{
    gather_blocks(is_last() ? ARMCIX_Allgather : ARMCIX_Alltoall, 8);
}

static void gops_with_different_operators(void)
{
    armci_msg_igop((int[]){1}, 1, is_last() ? "max" : "+");
}

static void broadcasts_of_different_lengths(void)
{
    armci_msg_bcast((int[]){1, 2}, is_last() ? 4 : 8, 0);
}

static void frees_of_different_allocations(void)
{
    void **tables[] = {allocate(8), allocate(8)};

    ARMCI_Free(tables[is_last()][me]);
}

static void frees_out_of_turn_with_an_empty_block(void)
{
    void **tables[] = {allocate(is_last() ? 0 : 8), allocate(8)};

    ARMCI_Free(tables[is_last()][me]);
}

static void second_free_out_of_turn(void)
{
    void **tables[] = {allocate(8), allocate(8)};

    ARMCI_Free(tables[is_last()][me]);
    ARMCI_Free(tables[is_last()][me]);
}

static void get_after_frees_out_of_turn(void)
{
    void **tables[] = {allocate(8), allocate(8)};

    ARMCI_Free(tables[is_last()][me]);
    ARMCI_Free(tables[!is_last()][me]);
    ARMCI_GetValueInt(tables[0][0], 0);
}

static void free_of_null_in_place_of_a_block(void)
{
    void **blocks = allocate(8);

    ARMCI_Free(is_last() ? NULL : blocks[me]);
}

static void free_on_the_wrong_group(void)
{
    ARMCI_Group self = ring_group(me, 1, 1);
    void **blocks = allocate(8);

    if (is_last())
        ARMCI_Free_group(blocks[me], &self);
}

static void address_of_another_rank(void)
{
    void **blocks = allocate(me == 0 ? 64 : 0);

    if (me == 0)
        ARMCI_PutValueInt(1, blocks[0], nproc - 1);
}

static void burst_past_a_block(void)
{
    void **blocks = allocate(8000);

    for (long i = 0; me == 0 && i <= 1000; i++)
        ARMCI_Put(&i, (long *)blocks[nproc - 1] + i, sizeof i, nproc - 1);
}

static void put_past_a_memget_block(void)
{
    armci_meminfo_t block = {0};

    if (is_last())
        ARMCI_Memget(64, &block, 0);
    armci_msg_bcast(&block, sizeof block, nproc - 1);
    if (me == 0)
        ARMCI_PutValueLong(1, block.armci_addr + 60, nproc - 1);
}

static void put_to_a_freed_memget_block(void)
{
    armci_meminfo_t block = {0};

    if (is_last())
        ARMCI_Memget(64, &block, 0);
    armci_msg_bcast(&block, sizeof block, nproc - 1);
    ARMCI_PutValueLong(1, block.armci_addr, nproc - 1);
    ARMCI_Barrier();
    if (is_last())
        ARMCI_Memctl((armci_meminfo_t[]){block});
    ARMCI_Barrier();
    if (me == 0)
        ARMCI_PutValueLong(1, block.armci_addr, nproc - 1);
}

static volatile int *is_held_up;

static void hold_up(int signal_number)
{
    (void)signal_number;
    *is_held_up = 1;
    sleep(3);
}

/*
 * The last rank is held up in the free, having said all that it has to, until the first has left
 * it and used its block. If a busy machine shifts these times the get must be refused all the same.
 */
static void get_after_free_in(ARMCI_Group *group)
{
    void **flags = allocate(sizeof(int));
    void **table = zeroed((size_t)nproc, sizeof *table);
    const int place = rank_in(group);

    if (place < 0)
        return;
    REQUIRE(ARMCI_Malloc_group(table, 8, group) == 0);
    is_held_up = flags[me];
    if (is_last()) {
        REQUIRE(signal(SIGALRM, hold_up) != SIG_ERR);
        REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200000}, NULL) == 0);
    }
    while (me == 0 && !ARMCI_GetValueInt(flags[nproc - 1], nproc - 1))
        sleep_ms(10);
    ARMCI_Free_group(table[place], group);
    if (me == 0)
        ARMCI_GetValueLong(table[size_of(group) - 1], nproc - 1);
}

static void get_straight_after_free(void)
{
    get_after_free_in((ARMCI_Group[]){world_group()});
}

static void get_straight_after_free_in_a_group(void)
{
    get_after_free_in((ARMCI_Group[]){ring_group(0, nproc - 1, 2)});
}

/* Rank 0 has to map the block, for itself on one node and as the server on two. */
static void get_with_no_room_to_map(void)
{
    armci_meminfo_t block = {0};
    const int getter = nproc == 2 ? 0 : nproc - 1;
    const rlim_t limit = (rlim_t)(status_bytes("VmSize:") + 20L * MIB);

    if (me == 0)
        REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    ARMCI_Barrier();
    if (me == 1)
        ARMCI_Memget((size_t)40 * MIB, &block, 0);
    armci_msg_bcast(&block, sizeof block, 1);
    if (me == getter)
        ARMCI_GetS(block.armci_addr, (int[]){39 * MIB}, (long[2]){0}, (int[]){8}, (int[]){8, 2}, 1,
                   1);
}

/* For Valgrind, which then searches a heap with a hole in it and addresses mapped ahead. */
static void exit_after_a_large_free(void)
{
    void **large = zeroed((size_t)nproc, sizeof *large);

    ring_group(0, 1, 1);
    REQUIRE(ARMCI_Malloc(large, is_last() ? 200L * MIB : 0) == 0);
    allocate(MIB);
    release(large);
    ARMCI_Barrier();
    /* Any error would have the launcher kill the others before their searches. */
    _exit(EXIT_SUCCESS);
}

static void large_message_too_long(void)
{
    void *buffer = zeroed(MIB, 1);

    if (me == 0)
        armci_msg_snd(1, buffer, MIB, nproc - 1);
    else if (is_last())
        armci_msg_rcv(1, buffer, MIB - 1, NULL, 0);
    free(buffer);
}

static void unlock_of_anothers_mutex(void)
{
    ARMCI_Create_mutexes(1);
    if (is_last())
        ARMCI_Lock(0, me);
    ARMCI_Barrier();
    if (me == 0)
        ARMCI_Unlock(0, nproc - 1);
}

static void second_set_of_mutexes(void)
{
    ARMCI_Create_mutexes(1);
    ARMCI_Create_mutexes(1);
}

static void lock_with_no_mutexes(void)
{
    ARMCI_Lock(0, 0);
}

static void destroy_with_no_mutexes(void)
{
    ARMCI_Destroy_mutexes();
}

static void repeated_member(void)
{
    ARMCI_Group group;

    if (me == 0)
        ARMCI_Group_create(2, (int[]){0, 0}, &group);
}

static void collective_from_outside_the_group(void)
{
    ARMCI_Group group = ring_group(0, 1, 1);

    if (is_last())
        armci_msg_group_barrier(&group);
}

static void root_outside_the_group(void)
{
    ARMCI_Group group = ring_group(0, 1, 1);

    if (me == 0)
        armci_msg_group_bcast_scope(SCOPE_ALL, (int[]){0}, sizeof(int), nproc - 1, &group);
}

static void bad_thread_level(void)
{
    ARMCI_Init_thread(99);
}

#if LONGARM_HAVE_MPI
static void null_communicator(void)
{
    ARMCI_Finalize();
    MPI_Init(NULL, NULL);
    ARMCI_Init_mpi_comm(MPI_COMM_NULL);
}

static void communicator_without_mpi(void)
{
    ARMCI_Finalize();
    ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, MPI_COMM_WORLD);
}
#endif

static const struct test_case endings[] = {
#if LONGARM_HAVE_MPI
    CASE(null_communicator, 0),
    CASE(communicator_without_mpi, 0),
#endif
    CASE(error_on_one_rank, 0),
    CASE(error_with_code_zero, 0),
    CASE(abort_on_one_rank, 0),
    CASE(barrier_against_finalize, 0),
    CASE(barrier_against_malloc, 0),
    CASE(free_against_malloc, 0),
    CASE(gop_against_broadcast, 0),
    CASE(gops_of_different_lengths, 0),
    CASE(gops_with_different_operators, 0),
    CASE(gathers_of_different_lengths, 0),
    CASE(all_to_alls_of_different_lengths, 0),
    CASE(gather_against_all_to_all, 0),
    CASE(broadcasts_of_different_lengths, 0),
    CASE(frees_of_different_allocations, 0),
    CASE(frees_out_of_turn_with_an_empty_block, 0),
    CASE(second_free_out_of_turn, 0),
    CASE(get_after_frees_out_of_turn, 0),
    CASE(free_of_null_in_place_of_a_block, 0),
    CASE(free_on_the_wrong_group, 0),
    CASE(address_of_another_rank, 0),
    CASE(burst_past_a_block, 0),
    CASE(put_past_a_memget_block, 0),
    CASE(put_to_a_freed_memget_block, 0),
    CASE(get_straight_after_free, 0),
    CASE(get_straight_after_free_in_a_group, 0),
    CASE(get_with_no_room_to_map, 0),
    CASE(exit_after_a_large_free, 0),
    CASE(large_message_too_long, 0),
    CASE(unlock_of_anothers_mutex, 0),
    CASE(second_set_of_mutexes, 0),
    CASE(lock_with_no_mutexes, 0),
    CASE(destroy_with_no_mutexes, 0),
    CASE(repeated_member, 0),
    CASE(collective_from_outside_the_group, 0),
    CASE(root_outside_the_group, 0),
    CASE(bad_thread_level, 0)};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < COUNT_OF(endings); i++) {
        if (strcmp(argv[1], endings[i].name) != 0)
            continue;
        REQUIRE(ARMCI_Init() == 0);
        me = armci_msg_me();
        nproc = armci_msg_nproc();
        endings[i].run();
        if (ARMCI_Initialized())
            ARMCI_Barrier();
        return ARMCI_Finalize();
    }
    fprintf(stderr, "usage: endings NAME\n");
    return EXIT_FAILURE;
}
