/*
 * deadlocks SCENE [--mpi|--own-mpi]: a job that can never finish, or one that only looks so for a
 * while. deadlocks.test has what each must print.
 */
#include <armcix.h>
#include <message.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "faults/helpers.h"
#include "tap.h"

#define MIB (1 << 20)
#define MAX_RANKS 16
/* Long enough for every detector to have run. */
#define DELAY_MS 3500

static int me;
static int last;
static int data[(size_t)3 * MIB / sizeof(int)];
static ARMCI_Group pair; /* of the first rank and the last */
static bool in_pair;

/* ---- Sizes. The last rank gives one, and the others another. ---- */

static void sum(int bytes, int last_bytes)
{
    armci_msg_igop(data, (me == last ? last_bytes : bytes) / (int)sizeof(int), "+");
}

static void broadcast(int bytes, int last_bytes)
{
    armci_msg_bcast(data, me == last ? last_bytes : bytes, 0);
}

static void longer_sum(void)
{
    sum(MIB, 2 * MIB);
}

static void shorter_sum(void)
{
    sum(3 * MIB, 2 * MIB);
}

static void empty_sum(void)
{
    sum(MIB, 0);
}

/* Half of the longer one is what a rank sends when it shares the work out. */
static void half_sum(void)
{
    sum(32 << 10, 16 << 10);
}

static void longer_broadcast(void)
{
    broadcast(MIB, 2 * MIB);
}

static void shorter_broadcast(void)
{
    broadcast(2 * MIB, MIB);
}

static void empty_broadcast(void)
{
    broadcast(8, 0);
}

static void broadcast_of_nothing(void)
{
    broadcast(0, 8);
}

/* ---- Circles ---- */

static void group_against_world(void)
{
    if (me == last)
        armci_msg_group_barrier(&pair);
    else
        ARMCI_Barrier();
}

/* The other ranks never come into the library again. */
static void circle_among_some(void)
{
    if (!in_pair)
        pause();
    armci_msg_rcv(1, data, 4, NULL, last - me);
}

static void lists_in_other_orders(void)
{
    int ranks[MAX_RANKS];
    ARMCI_Group group;

    for (int i = 0; i <= last; i++)
        ranks[i] = me == last ? last - i : i;
    ARMCI_Group_create(last + 1, ranks, &group);
}

static void lists_of_other_ranks(void)
{
    ARMCI_Group group;

    ARMCI_Group_create(2, (int[]){me, (me + 1) % (last + 1)}, &group);
}

static void sends_in_a_ring(void)
{
    armci_msg_snd(1, data, MIB, (me + 1) % (last + 1));
}

static void mutexes_in_other_orders(void)
{
    if (in_pair)
        ARMCI_Lock(0, me);
    ARMCI_Barrier();
    if (in_pair)
        ARMCI_Lock(0, last - me);
}

/* ---- Waits for a rank that has gone on ---- */

static void await_mutex_of(int owner)
{
    if (me == last)
        ARMCI_Lock(0, owner);
    ARMCI_Barrier();
    if (me != last) {
        ARMCI_Lock(0, owner);
        ARMCI_Unlock(0, owner);
    }
}

static void mutex_of_waiter(void)
{
    await_mutex_of(0);
}

static void mutex_of_holder(void)
{
    await_mutex_of(last);
}

static void mutex_against_barrier(void)
{
    await_mutex_of(last);
    ARMCI_Barrier();
}

static void notification(void)
{
    int count;

    if (me == 0)
        armci_notify_wait(last, &count);
}

static void message(void)
{
    if (me == 0)
        armci_msg_rcv(1, data, 4, NULL, last);
}

static void message_from_itself(void)
{
    if (me == last)
        armci_msg_rcv(1, data, 4, NULL, me);
}

/* Messages that were received, and one that never is, must not hide it. */
static void any_message(void)
{
    if (me != last) {
        armci_msg_snd(1, data, 4, last);
        armci_msg_snd(2, data, 4, last);
        return;
    }
    for (int i = 0; i <= last; i++)
        armci_msg_rcvany(1, data, 4, NULL);
}

static void any_message_on_two_ranks(void)
{
    if (in_pair)
        armci_msg_rcvany(1, data, 4, NULL);
}

static void any_message_against_barrier(void)
{
    if (me == last)
        armci_msg_rcvany(1, data, 4, NULL);
    ARMCI_Barrier();
}

static void await_completion(int queue)
{
    armcix_completion_t completion;

    if (me == 0)
        ARMCIX_Wait_completion(queue, &completion);
}

static void target_completion(void)
{
    await_completion(ARMCIX_QUEUE_TARGET);
}

static void origin_completion(void)
{
    await_completion(ARMCIX_QUEUE_ORIGIN);
}

/* ---- Correct programs ---- */

static void (*deferred)(void);
static pthread_barrier_t handover;

/* The thread is older than MPI and the library. It sleeps as a pool's would, and then as MPI's. */
static void *run_deferred(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&handover);
    if (deferred) {
        REQUIRE(poll(NULL, 0, DELAY_MS) == 0);
        deferred();
    }
    return NULL;
}

static void defer_on_last_rank(void (*call)(void))
{
    deferred = me == last ? call : NULL;
    pthread_barrier_wait(&handover);
}

static void pair_barrier(void)
{
    armci_msg_group_barrier(&pair);
}

static void thread_joins_the_group(void)
{
    defer_on_last_rank(pair_barrier);
    if (me == 0)
        pair_barrier();
    ARMCI_Barrier();
}

static void send_to_self(void)
{
    armci_msg_snd(1, data, 4, me);
}

static void thread_sends_to_its_rank(void)
{
    int word;

    defer_on_last_rank(send_to_self);
    if (me == last)
        REQUIRE(armci_msg_rcvany(1, &word, 4, NULL) == me);
}

static void unlock(void)
{
    ARMCI_Unlock(0, last);
}

static void thread_unlocks(void)
{
    defer_on_last_rank(unlock);
    mutex_against_barrier();
}

/* It ends between two of the waiter's looks at the mutex, of which the first saw it hold that. */
static void *hold_and_end(void *unused)
{
    (void)unused;
    ARMCI_Lock(0, last);
    ARMCI_Barrier();
    sleep_ms(1150);
    unlock();
    return NULL;
}

/* The last rank is left with one thread, while the mutex goes to one of the others. */
static void holding_thread_ends(void)
{
    const bool has_thread = me == last;
    pthread_t thread;

    if (has_thread) {
        REQUIRE(pthread_create(&thread, NULL, hold_and_end, NULL) == 0);
        armci_msg_rcv(1, data, 4, NULL, 0);
    } else {
        ARMCI_Barrier();
    }
    if (me == 0)
        armci_msg_snd(1, data, 4, last);
    ARMCI_Lock(0, last);
    sleep_ms(DELAY_MS / 4);
    unlock();
    if (has_thread)
        REQUIRE(pthread_join(thread, NULL) == 0);
}

/* Each rank in turn is the only one at work, while the others wait in every way. */
static void ranks_take_turns(void)
{
    int count;

    if (me == 0)
        sleep_ms(DELAY_MS / 2);
    else if (me % 2)
        REQUIRE(armci_msg_rcvany(1, data, MIB, NULL) == me - 1);
    else
        armci_notify_wait(me - 1, &count);
    sleep_ms(DELAY_MS / 8);
    if (me < last && me % 2)
        armci_notify(me + 1);
    else if (me < last)
        armci_msg_snd(1, data, me ? 4 : MIB, me + 1);
}

#define SCENE(function)                                                                            \
    {                                                                                              \
        (#function), function                                                                      \
    }

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {SCENE(longer_sum),
              SCENE(shorter_sum),
              SCENE(empty_sum),
              SCENE(half_sum),
              SCENE(longer_broadcast),
              SCENE(shorter_broadcast),
              SCENE(empty_broadcast),
              SCENE(broadcast_of_nothing),
              SCENE(group_against_world),
              SCENE(circle_among_some),
              SCENE(lists_in_other_orders),
              SCENE(lists_of_other_ranks),
              SCENE(sends_in_a_ring),
              SCENE(mutexes_in_other_orders),
              SCENE(mutex_of_waiter),
              SCENE(mutex_of_holder),
              SCENE(mutex_against_barrier),
              SCENE(notification),
              SCENE(message),
              SCENE(message_from_itself),
              SCENE(any_message),
              SCENE(any_message_on_two_ranks),
              SCENE(any_message_against_barrier),
              SCENE(target_completion),
              SCENE(origin_completion),
              SCENE(thread_joins_the_group),
              SCENE(thread_sends_to_its_rank),
              SCENE(thread_unlocks),
              SCENE(holding_thread_ends),
              SCENE(ranks_take_turns)};

int main(int argc, char **argv)
{
    size_t scene = 0;
    pthread_t thread;

    REQUIRE(argc >= 2);
    while (scene < COUNT_OF(scenes) && strcmp(scenes[scene].name, argv[1]) != 0)
        scene++;
    REQUIRE(scene < COUNT_OF(scenes));
    const bool defers = strncmp(argv[1], "thread_", strlen("thread_")) == 0;
    const bool has_thread = defers || getenv("TEST_IDLE_THREAD");

    if (has_thread)
        REQUIRE(pthread_barrier_init(&handover, NULL, 2) == 0 &&
                pthread_create(&thread, NULL, run_deferred, NULL) == 0);
#if LONGARM_HAVE_MPI
    if (argc > 2 && strcmp(argv[2], "--own-mpi") == 0)
        REQUIRE(MPI_Init(&argc, &argv) == MPI_SUCCESS);
#endif
    if (argc > 2)
        armci_msg_init(&argc, &argv);
    REQUIRE(ARMCI_Init() == 0 && ARMCI_Create_mutexes(1) == 0);
    me = armci_msg_me();
    last = armci_msg_nproc() - 1;
    REQUIRE(last >= 1 && last < MAX_RANKS);
    in_pair = me == 0 || me == last;
    ARMCI_Group_create(2, (int[]){0, last}, &pair);
    scenes[scene].play();
    if (defers)
        REQUIRE(pthread_join(thread, NULL) == 0);
    REQUIRE(ARMCI_Finalize() == 0);
    armci_msg_finalize();
    return EXIT_SUCCESS;
}
