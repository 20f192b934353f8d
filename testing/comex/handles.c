/* Handles that are ints, and that programs never set. */
#include <limits.h>
#include <pthread.h>

#include "client.h"

enum { WORDS = 1 << 17, THREADS = 3 };

static struct blocks numbers;

static int number(int rank, int i)
{
    return 1 + i + rank * WORDS;
}

static void start_get(int *dst, int rank, int first, int count, int *handle)
{
    CHECK_EQ(
        ARMCI_NbGet((int *)numbers.of[rank] + first, dst, count * (int)sizeof *dst, rank, handle),
        0);
}

/* Looks at the end first, which is the last to come. */
static bool has_come(const int *dst, int rank, int first, int count)
{
    for (int i = count - 1; i >= 0; i--)
        if (dst[i] != number(rank, first + i))
            return false;
    return true;
}

static void a_new_handle_may_hold_anything(void)
{
    static const int odd[] = {0, 1, -1, INT_MIN, INT_MAX, 1 << 11, 1 << 11 | 1, 2 << 11 | 2};
    uint64_t state = tap_seed();

    for (int i = 0; i < 200; i++) {
        const int garbage = i < (int)COUNT_OF(odd) ? odd[i] : (int)tap_random(&state) >> i % 24;
        int handles[] = {garbage, garbage, garbage};
        int words[2] = {0};

        start_get(&words[0], partner(), i, 1, &handles[0]);
        start_get(&words[1], me, i, 1, &handles[1]);
        for (int j = 2; j >= 0; j--)
            CHECK_EQ(ARMCI_Wait(&handles[j]), 0);
        CHECK(words[0] == number(partner(), i) && words[1] == number(me, i));
    }
}

/* The long get comes first, so that a handle which kept only its last operation would not do. */
static void a_handle_collects_operations_and_may_be_copied(void)
{
    for (int marked = 0; marked <= 1; marked++) {
        int *far = zeroed(WORDS, sizeof *far);
        int own = 0;
        int handle = -1;

        if (marked)
            ARMCI_SET_AGGREGATE_HANDLE(&handle);
        start_get(far, partner(), 0, WORDS, &handle);
        start_get(&own, me, 5, 1, &handle);

        int copy = handle;

        CHECK_EQ(ARMCI_Wait(&copy), 0);
        CHECK(has_come(far, partner(), 0, WORDS) && own == number(me, 5));
        CHECK_EQ(ARMCI_Test(&handle), 0);
        if (marked)
            ARMCI_UNSET_AGGREGATE_HANDLE(&handle);
        free(far);
    }
}

/* More often than a short handle has generations. */
static void testing_alone_completes_a_handle_again_and_again(void)
{
    int handle = -1;

    for (int i = 0; i < 2200; i++) {
        int word = 0;

        start_get(&word, partner(), i, 1, &handle);
        if (i % 100 != 0)
            ARMCI_Wait(&handle);
        while (ARMCI_Test(&handle) != 0)
            continue;
        CHECK_EQ(word, number(partner(), i));
    }
}

static void there_may_be_any_number_of_handles(void)
{
    int *handles = zeroed(WORDS, sizeof *handles);
    int *words = zeroed(WORDS, sizeof *words);
    int wrong = 0;

    for (int i = 0; i < WORDS; i++)
        start_get(&words[i], partner(), i, 1, &handles[i]);
    for (int i = WORDS - 1; i >= 0; i--)
        wrong += ARMCI_Wait(&handles[i]) != 0 || words[i] != number(partner(), i);
    CHECK_EQ(wrong, 0);
    free(words);
    free(handles);
}

static void complete_in_some_way(int way)
{
    int group_of_global_arrays = -1;

    if (way == 0)
        ARMCI_WaitProc(partner());
    else if (way == 1)
        ARMCI_WaitAll();
    else if (way == 2)
        ARMCI_Wait(NULL);
    else if (way == 3)
        CHECK_EQ(ARMCI_Test(NULL), 0);
    else if (way == 4)
        ARMCI_AllFence();
    else
        ARMCI_GroupFence(&group_of_global_arrays);
}

/* A sanitizer would see a later use of the handle. */
static void a_handle_may_be_dropped_or_absent(void)
{
    for (int way = 0; way < 12; way++) {
        int *far = zeroed(WORDS, sizeof *far);
        int *handle = way % 2 ? zeroed(1, sizeof *handle) : NULL;

        start_get(far, partner(), 0, WORDS, handle);
        free(handle);
        complete_in_some_way(way / 2);
        CHECK(has_come(far, partner(), 0, WORDS));
        free(far);
    }
}

/* Each begins with a copy of the same live handle, as if its stack had last held that. */
static void *get_in_thread(void *live)
{
    for (int i = 0; i < 300; i++) {
        int handle = *(const int *)live;
        int words[16] = {0};

        start_get(words, partner(), i, 16, &handle);
        ARMCI_Wait(&handle);
        CHECK(has_come(words, partner(), i, 16));
    }
    return NULL;
}

static void threads_use_handles_at_once(void)
{
    pthread_t threads[THREADS];
    int *far = zeroed(WORDS, sizeof *far);
    int live = -1;

    start_get(far, partner(), 0, WORDS, &live);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, get_in_thread, &live) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    ARMCI_Wait(&live);
    CHECK(has_come(far, partner(), 0, WORDS));
    free(far);
}

void run_handles(void)
{
    numbers = allocate(WORDS * sizeof(int));
    for (int i = 0; i < WORDS; i++)
        ((int *)numbers.of[me])[i] = number(me, i);
    ARMCI_Barrier();
    RUN(a_new_handle_may_hold_anything);
    RUN(a_handle_collects_operations_and_may_be_copied);
    RUN(testing_alone_completes_a_handle_again_and_again);
    RUN(there_may_be_any_number_of_handles);
    RUN(a_handle_may_be_dropped_or_absent);
    RUN(threads_use_handles_at_once);
    REQUIRE(ARMCI_Free(numbers.of[me]) == 0);
}
