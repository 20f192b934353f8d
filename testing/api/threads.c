/* One-sided calls from several threads at once, and any call from any thread in turn. */
#include <pthread.h>

#include "support/round.h"

enum { THREADS = 3 };

static void in_threads(int count, void *(*body)(void *), void *argument)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, body, argument) == 0);
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void the_model_holds_for_each_thread(void)
{
    ARMCI_Group world = world_group();

    run_round(&world, (struct round){tap_seed(), (size_t)4 * KIB, 4, scaled(1000), THREADS});
    run_round(&world, (struct round){tap_seed() + 1, (size_t)96 * KIB, 3, scaled(200), THREADS});
}

enum { ADDED = 32, COUNTED = ADDED, GUARDED, WORDS };

static void *update_shared_words(void *table)
{
    void **blocks = table;
    long ones[ADDED];
    long fetched;

    for (int i = 0; i < ADDED; i++)
        ones[i] = 1;
    for (int round = 0; round < nproc * scaled(40); round++) {
        const int proc = round % nproc;
        long *words = blocks[proc];

        ARMCI_Acc(ARMCI_ACC_LNG, ones, ones, words, sizeof ones, proc);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &fetched, &words[COUNTED], 1, proc);
        ARMCI_Lock(0, proc);
        ARMCI_PutValueLong(ARMCI_GetValueLong(&words[GUARDED], proc) + 1, &words[GUARDED], proc);
        ARMCI_Unlock(0, proc);
    }
    return NULL;
}

static void threads_share_accumulates_counters_and_mutexes(void)
{
    void **blocks = allocate(WORDS * sizeof(long));

    ARMCI_Create_mutexes(1);
    in_threads(THREADS, update_shared_words, blocks);
    ARMCI_Barrier();
    for (int i = 0; i < WORDS; i++)
        CHECK_EQ(((long *)blocks[me])[i], THREADS * nproc * scaled(40));
    ARMCI_Destroy_mutexes();
    release(blocks);
}

enum { STREAMED = 4096 };

struct streams {
    long *remote;
    int proc;
    int next_thread;
};

/* Each thread has words of its own, but the threads' bursts share messages and end each other's. */
static void *stream_words(void *argument)
{
    struct streams *streams = argument;
    const long thread = __atomic_fetch_add(&streams->next_thread, 1, __ATOMIC_RELAXED);
    long *words = streams->remote + thread * STREAMED;
    long *found = zeroed(STREAMED, sizeof(long));
    uint64_t state = tap_seed() + (uint64_t)thread;
    int wrong = 0;

    for (long round = 0; round < scaled(60); round++) {
        const long count = 1 + (long)random_size(&state, STREAMED - 1);

        for (long i = 0; i < count; i++) {
            ARMCI_Put(&(long){round * i}, &words[i], sizeof(long), streams->proc);
            if (i % 16 == 0)
                ARMCI_Acc(ARMCI_ACC_LNG, &(long){1}, &round, &words[i], sizeof(long),
                          streams->proc);
        }
        ARMCI_Get(words, found, (int)(count * (long)sizeof(long)), streams->proc);
        for (long i = 0; i < count; i++)
            wrong += found[i] != round * (i + (i % 16 == 0));
    }
    CHECK_EQ(wrong, 0);
    free(found);
    return NULL;
}

static void threads_stream_words_to_one_target(void)
{
    void **blocks = allocate(THREADS * STREAMED * sizeof(long));
    const int proc = far_partner();

    in_threads(THREADS, stream_words, &(struct streams){blocks[proc], proc, 0});
    release(blocks);
}

struct handover {
    void **blocks;
    int proc;
    armci_hdl_t handle;
    char found[64 * KIB];
};

static void *allocate_and_start_get(void *argument)
{
    struct handover *handover = argument;

    handover->blocks = allocate(sizeof handover->found);
    handover->proc = far_partner();
    fill(handover->blocks[me], sizeof handover->found, me);
    ARMCI_Barrier();
    ARMCI_INIT_HANDLE(&handover->handle);
    ARMCI_NbGet(handover->blocks[handover->proc], handover->found, sizeof handover->found,
                handover->proc, &handover->handle);
    return NULL;
}

static void *finish_get_and_free(void *argument)
{
    struct handover *handover = argument;

    ARMCI_Wait(&handover->handle);
    CHECK(is_filled(handover->found, sizeof handover->found, handover->proc));
    release(handover->blocks);
    return NULL;
}

static void one_thread_finishes_what_another_began(void)
{
    static struct handover handover;

    in_threads(1, allocate_and_start_get, &handover);
    in_threads(1, finish_get_and_free, &handover);
}

struct reader {
    void **blocks;
    int stop;
};

static void *read_until_stopped(void *argument)
{
    struct reader *reader = argument;

    /* Relaxed: the flag carries no data. */
    for (int i = 0; !__atomic_load_n(&reader->stop, __ATOMIC_RELAXED); i++) {
        CHECK_EQ(ARMCI_GetValueInt(reader->blocks[i % nproc], i % nproc), i % nproc + 1);
        if (i % 64 == 63)
            sleep_ms(1);
    }
    return NULL;
}

static void transfers_go_on_beside_collectives(void)
{
    struct reader reader = {allocate(sizeof(int)), 0};
    void **tables[40];
    const size_t count = is_brief() ? 4 : COUNT_OF(tables);
    pthread_t thread;

    *(int *)reader.blocks[me] = me + 1;
    ARMCI_Barrier();
    REQUIRE(pthread_create(&thread, NULL, read_until_stopped, &reader) == 0);
    for (int round = 0; round < scaled(3); round++) {
        int sum = 1;

        for (size_t i = 0; i < count; i++)
            tables[i] = allocate(100 * i + 1);
        armci_msg_igop(&sum, 1, "+");
        CHECK_EQ(sum, nproc);
        for (size_t i = 0; i < count; i++)
            release(tables[i]);
    }
    __atomic_store_n(&reader.stop, 1, __ATOMIC_RELAXED);
    REQUIRE(pthread_join(thread, NULL) == 0);
    release(reader.blocks);
}

struct founder {
    ARMCI_Group parent;
    long number;
    int *turn;
};

static void check_sum_over(ARMCI_Group *group, long term)
{
    long sum = term;

    armci_msg_group_lgop(&sum, 1, "+", group);
    CHECK_EQ(sum, term * size_of(group));
    ARMCI_Group_free(group);
}

/* Each rank starts its threads in another order, so that different parents' calls meet. */
static void *found_groups(void *argument)
{
    struct founder *founder = argument;
    const int place = (int)(founder->number + me) % THREADS;
    ARMCI_Group child;

    spin_until(founder->turn, place);
    sleep_ms(10);
    __atomic_store_n(founder->turn, place + 1, __ATOMIC_RELEASE);
    for (int round = 0; round < scaled(10); round++) {
        ARMCIX_Group_dup(&founder->parent, &child);
        check_sum_over(&child, 1000 * founder->number + 1);
        ARMCIX_Group_split(&founder->parent, me / 2, -me, &child);
        check_sum_over(&child, 1000 * founder->number + 2);
    }
    return NULL;
}

static void threads_make_groups_from_their_own_parents(void)
{
    ARMCI_Group world = world_group();
    struct founder founders[THREADS];
    pthread_t threads[THREADS];
    int turn = 0;

    for (int i = 0; i < THREADS; i++) {
        founders[i] = (struct founder){.number = i, .turn = &turn};
        ARMCIX_Group_dup(&world, &founders[i].parent);
    }
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, found_groups, &founders[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        ARMCI_Group_free(&founders[i].parent);
}

enum { MESSAGE_BYTES = KIB, MESSAGES = 600 }; /* more than an inbox holds */

static void send_numbered(int number)
{
    char message[MESSAGE_BYTES];

    fill(message, sizeof message, number);
    armci_msg_snd(1, message, sizeof message, 1);
}

/* Relaxed: nothing but the receiver is to order the two senders. */
static void *send_one(void *sent)
{
    send_numbered(1);
    __atomic_store_n((int *)sent, 1, __ATOMIC_RELAXED);
    return NULL;
}

/* Under ThreadSanitizer, this shows whether it can follow that order. */
static void one_thread_sends_through_the_room_that_another_used(void)
{
    char message[MESSAGE_BYTES];
    pthread_t thread;
    void **flags = allocate(sizeof(int));
    int sent = 0;

    /* Waking the receiver would order the senders too, so it first stays out of the library. */
    if (me == 1) {
        ARMCI_PutValueInt(1, flags[0], 0);
        spin_until(flags[1], 1);
    } else if (me == 0) {
        spin_until(flags[0], 1);
        send_numbered(0);
        REQUIRE(pthread_create(&thread, NULL, send_one, &sent) == 0);
        while (!__atomic_load_n(&sent, __ATOMIC_RELAXED))
            sleep_ms(1);
        ARMCI_PutValueInt(1, flags[1], 1);
        for (int i = 2; i < MESSAGES; i++)
            send_numbered(i);
        REQUIRE(pthread_join(thread, NULL) == 0);
    }
    for (int i = 0; me == 1 && i < MESSAGES; i++) {
        armci_msg_rcv(1, message, sizeof message, NULL, 0);
        CHECK(is_filled(message, sizeof message, i));
    }
    release(flags);
}

FAMILY(threads, CASE(the_model_holds_for_each_thread, ANY_JOB),
       CASE(threads_share_accumulates_counters_and_mutexes, ANY_JOB),
       CASE(threads_stream_words_to_one_target, ANY_JOB),
       CASE(one_thread_finishes_what_another_began, ANY_JOB),
       CASE(transfers_go_on_beside_collectives, ANY_JOB),
       CASE(one_thread_sends_through_the_room_that_another_used, TWO_RANKS | ONE_NODE),
       CASE(threads_make_groups_from_their_own_parents, THREADED_MPI));
