/*
 * Counts the locks and the heap memory that small operations between nodes take. It runs on two
 * or three nodes of two ranks: rank 1, which serves nobody, works on rank 3, whose server is
 * rank 2.
 */
#include <pthread.h>

#include "mallocs.h"
#include "support/common.h"

enum {
    ORIGIN = 1,
    SERVER = 2,
    TARGET = 3,
    OTHER_TARGET = 5,
    WORDS = 128,
    LONG_BYTES = 32768,
    MOST_LOCKS = 8
};

static _Thread_local const pthread_mutex_t *locks[MOST_LOCKS];
static _Thread_local size_t lock_count;

/* The linker's --wrap sends the library's calls here. */
int real_lock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_lock");
int real_trylock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_trylock");
int noted_lock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_lock");
int noted_trylock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_trylock");

static pthread_mutex_t *noted(pthread_mutex_t *mutex)
{
    size_t place = 0;

    while (place < lock_count && locks[place] != mutex)
        place++;
    if (place == lock_count && place < MOST_LOCKS)
        locks[lock_count++] = mutex;
    return mutex;
}

int noted_lock(pthread_mutex_t *mutex)
{
    return real_lock(noted(mutex));
}

int noted_trylock(pthread_mutex_t *mutex)
{
    return real_trylock(noted(mutex));
}

static void make_small_calls(long *remote, int target)
{
    long local[WORDS] = {0};
    long one = 1;
    int rows[] = {6 * sizeof(long), 6};
    int packed = rows[0];
    int spaced = 16 * sizeof(long);
    armci_giov_t vector = {.src_ptr_array = (void *[]){local, local + 8},
                           .dst_ptr_array = (void *[]){remote + 8, remote},
                           .ptr_array_len = 2,
                           .bytes = 16};
    armci_hdl_t handle;

    ARMCI_INIT_HANDLE(&handle);
    ARMCI_Put(local, remote, sizeof(long), target);
    ARMCI_Put(local, remote, 256, target);
    ARMCI_Get(remote, local, 256, target);
    ARMCI_AccS(ARMCI_ACC_LNG, &one, local, &packed, remote, &spaced, rows, 1, target);
    ARMCI_NbGetS(remote, &spaced, local, &packed, rows, 1, target, &handle);
    ARMCI_Wait(&handle);
    ARMCI_PutV(&vector, 1, target);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, local, remote, 1, target);
    ARMCI_Put_flag(local, remote, 64, (int *)(remote + 8), 1, target);
    ARMCI_Fence(target);
    /* With nothing outstanding, this one goes through the node's combiner. */
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, local, remote, 1, target);
}

/* The others stay outside the library, so that they send nothing, until the origin's flag comes. */
static void run_phase(void **blocks, int phase, int rounds)
{
    if (me != ORIGIN) {
        spin_until((int *)((long *)blocks[me] + WORDS), phase);
        return;
    }
    for (int round = 0; round < rounds; round++)
        make_small_calls(blocks[TARGET], TARGET);
    for (int rank = 0; rank < nproc; rank++)
        ARMCI_Put_flag(&phase, blocks[rank], 0, (int *)((long *)blocks[rank] + WORDS), phase, rank);
}

/* Pools grow with the deepest queue so far, which depends on timing, so a quiet phase is sought. */
static void small_calls_take_one_lock_and_no_heap_memory(void)
{
    enum { MOST_PHASES = 20 };
    void **blocks = allocate((WORDS + 1) * sizeof(long));
    long taken = 0;

    REQUIRE(nproc == 4 && is_near(me ^ 1) && !is_near(me ^ 2));
    for (int phase = 1; phase <= 2 || (phase <= MOST_PHASES && taken > 0); phase++) {
        taken = -(long)malloc_calls();
        lock_count = 0;
        run_phase(blocks, phase, 10 + scaled(40));
        taken += (long)malloc_calls();
        /* The first phase makes the links. */
        CHECK(me != ORIGIN || phase == 1 || lock_count == 1);
        if (me != ORIGIN && me != SERVER)
            taken = 0;
        /* Nobody may send to the origin before it has counted. */
        armci_msg_bcast(&phase, sizeof phase, ORIGIN);
        armci_msg_lgop(&taken, 1, "+");
    }
    CHECK_EQ(taken, 0);
    release(blocks);
}

/* Returns the one lock that the calls take once they are warm. The long ones go by RDMA if any do.
 */
static const pthread_mutex_t *lock_on_the_way(void **blocks, char *buffer, int target)
{
    for (int round = 0; round < 2; round++) {
        lock_count = 0;
        make_small_calls(blocks[target], target);
        ARMCI_Put(buffer, blocks[target], LONG_BYTES, target);
        ARMCI_Get(blocks[target], buffer, LONG_BYTES, target);
        ARMCI_Fence(target);
    }
    CHECK_EQ(lock_count, 1);
    return locks[0];
}

/* Needs three nodes, and ARMCI_ORIGINS=2. */
static void calls_to_different_servers_share_no_lock(void)
{
    void **blocks = allocate(LONG_BYTES + sizeof(int));
    char *buffer = ARMCI_Malloc_local(LONG_BYTES);

    REQUIRE(nproc == 6 && counter("origin.endpoints") == 2);
    memset(buffer, 0, LONG_BYTES);
    if (me == ORIGIN) {
        CHECK(lock_on_the_way(blocks, buffer, TARGET) !=
              lock_on_the_way(blocks, buffer, OTHER_TARGET));
        for (int rank = 0; rank < nproc; rank++)
            ARMCI_Put_flag(buffer, blocks[rank], 0, (int *)((char *)blocks[rank] + LONG_BYTES), 1,
                           rank);
    }
    spin_until((int *)((char *)blocks[me] + LONG_BYTES), 1);
    ARMCI_Free_local(buffer);
    release(blocks);
}

FAMILY(far_path, CASE(small_calls_take_one_lock_and_no_heap_memory, TWO_NODES),
       CASE(calls_to_different_servers_share_no_lock, BY_NAME));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *[]){&far_path_family}, 1);
}
