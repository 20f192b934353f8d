/*
 * Every kind of operation, on groups and allocations that come and go, against models, for
 * TEST_SOAK_SECONDS (default 2) with TEST_SOAK_ALLOCATIONS (default 20) alive. Memory must stay
 * flat.
 */
#include "support/process.h"
#include "support/round.h"

/* Bounds the live blocks' total, so that the heap has a size at which it can settle. */
enum { LARGEST_WORDS = 2 * KIB, LARGEST_LANE = 128 * KIB };

/* A long-lived allocation, in which every word of every block holds the same total. */
struct resident {
    ARMCI_Group group;
    void **blocks; /* NULL outside the group */
    size_t words;
    long total;
};

static void create(struct resident *resident, uint64_t *state)
{
    *resident = (struct resident){.group = random_group(state)};
    resident->words = 1 + random_size(state, LARGEST_WORDS - 1);

    const int rank = rank_in(&resident->group);
    const size_t bytes = resident->words * sizeof(long);

    if (rank < 0)
        return;
    resident->blocks = zeroed((size_t)size_of(&resident->group), sizeof(void *));
    REQUIRE(ARMCI_Malloc_group(resident->blocks, (armci_size_t)bytes, &resident->group) == 0);
    memset(resident->blocks[rank], 0, bytes);
    armci_msg_group_barrier(&resident->group);
}

static void destroy(struct resident *resident)
{
    if (resident->blocks) {
        long *own = resident->blocks[rank_in(&resident->group)];
        size_t wrong = 0;

        for (size_t i = 0; i < resident->words; i++)
            wrong += own[i] != resident->total;
        CHECK_EQ(wrong, 0);
        CHECK_EQ(ARMCI_Free_group(own, &resident->group), 0);
        free(resident->blocks);
    }
    ARMCI_Group_free(&resident->group);
}

/* The member that many places on, and its block. */
struct target {
    int proc;
    long *block;
};

static struct target target_after(struct resident *resident, int places)
{
    const int rank = (rank_in(&resident->group) + places) % size_of(&resident->group);

    return (struct target){ARMCI_Absolute_id(&resident->group, rank), resident->blocks[rank]};
}

static long *words_of(long value, size_t count)
{
    long *words = zeroed(count, sizeof *words);

    for (size_t i = 0; i < count; i++)
        words[i] = value;
    return words;
}

static void accumulate_together(struct resident *resident, uint64_t state)
{
    long *ones = words_of(1, resident->words);

    for (long scale = 1; scale <= 4; scale++) {
        const struct target target = target_after(resident, (int)random_below(&state, 1000));

        ARMCIX_NbAcc(ARMCI_ACC_LNG, &scale, ones, target.block, resident->words * sizeof(long),
                     target.proc, NULL);
        resident->total += scale;
    }
    armci_msg_group_barrier(&resident->group);
    free(ones);
}

static void increment_under_mutexes(struct resident *resident, uint64_t state)
{
    const int size = size_of(&resident->group);
    const size_t bytes = resident->words * sizeof(long);
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(1, &resident->group);
    long *words = words_of(0, resident->words);

    for (int round = 0; round < 2; round++) {
        const int places = (int)random_below(&state, 1000);
        /* Two blocks share each mutex. */
        const int host =
            ARMCI_Absolute_id(&resident->group, (rank_in(&resident->group) + places) % size / 2);
        const struct target target = target_after(resident, places);

        ARMCIX_Lock_hdl(set, 0, host);
        ARMCIX_Get(target.block, words, bytes, target.proc);
        for (size_t i = 0; i < resident->words; i++)
            words[i]++;
        ARMCIX_Put(words, target.block, bytes, target.proc);
        ARMCIX_Unlock_hdl(set, 0, host);
        resident->total++;
    }
    ARMCIX_Destroy_mutexes_hdl(set);
    free(words);
}

static void overwrite_and_signal(struct resident *resident, uint64_t state)
{
    const struct target next = target_after(resident, 1);
    const struct target previous = target_after(resident, size_of(&resident->group) - 1);
    const size_t bytes = resident->words * sizeof(long);
    long *words = words_of(++resident->total, resident->words);
    armcix_completion_t completion;

    if (one_in(&state, 2)) {
        ARMCIX_Put(words, next.block, bytes, next.proc);
        armci_notify(next.proc);
        armci_notify_wait(previous.proc, &(int){0});
    } else {
        ARMCIX_Put_completion(words, next.block, bytes, next.proc, 1, state >> 1);
        ARMCIX_Wait_completion(ARMCIX_QUEUE_TARGET, &completion);
        CHECK(completion.id == state >> 1 && completion.proc == previous.proc);
        ARMCIX_Wait_completion(ARMCIX_QUEUE_ORIGIN, &completion);
    }
    CHECK_BYTES(target_after(resident, 0).block, words, bytes);
    free(words);
}

static void exchange_messages(struct resident *resident, uint64_t state)
{
    const int size = size_of(&resident->group);
    const int rank = rank_in(&resident->group);
    const int count = 1 + (int)random_size(&state, 20000);
    const int bytes = count * (int)sizeof(long);
    const int root = ARMCI_Absolute_id(&resident->group, (int)random_below(&state, (size_t)size));
    long *words = words_of(me, (size_t)count);

    armci_msg_group_bcast_scope(SCOPE_ALL, words, bytes, root, &resident->group);
    armci_msg_group_lgop(words, count, "+", &resident->group);
    CHECK(words[0] == (long)root * size && words[count - 1] == words[0]);
    if (rank % 2) {
        fill(words, (size_t)bytes, me);
        armci_msg_snd(count, words, bytes, target_after(resident, size - 1).proc);
    } else if (rank + 1 < size) {
        armci_msg_rcv(count, words, bytes, NULL, target_after(resident, 1).proc);
        CHECK(is_filled(words, (size_t)bytes, target_after(resident, 1).proc));
    }
    free(words);
}

static void run_the_model(struct resident *resident, uint64_t state)
{
    const size_t lane_bytes = one_in(&state, 8) ? LARGEST_LANE : LARGEST_LANE / 16;
    const int threads = one_in(&state, 4) ? 2 : 1;

    run_round(&resident->group, (struct round){tap_random(&state), lane_bytes, 3, 100, threads});
}

/* Every rank draws the same numbers, member or not. */
static void step(struct resident *resident, uint64_t *state)
{
    static void (*const activities[])(struct resident *, uint64_t) = {
        accumulate_together, increment_under_mutexes, overwrite_and_signal, exchange_messages,
        run_the_model};
    const size_t choice = random_below(state, COUNT_OF(activities) + 1);
    const uint64_t seed = tap_random(state);

    if (choice == COUNT_OF(activities)) {
        destroy(resident);
        create(resident, state);
    } else if (resident->blocks) {
        /* Keeps a quick rank's next activity from reaching one still in its last. */
        armci_msg_group_barrier(&resident->group);
        activities[choice](resident, seed);
        armci_msg_group_barrier(&resident->group);
    }
}

static long footprint(void)
{
    return private_bytes() + (long)counter("heap.bytes");
}

/* Returns the caller's largest footprint in that time, and adds to *steps. */
static long run_for(double seconds, struct resident *residents, size_t count, uint64_t *state,
                    long *steps)
{
    const double end = armci_timer() + seconds;
    long peak = 0;

    for (int more = 1; more; armci_msg_igop(&more, 1, "min")) {
        for (int i = 0; i < 10; i++, ++*steps)
            step(&residents[random_below(state, count)], state);

        const long now = footprint();

        peak = now > peak ? now : peak;
        more = armci_timer() < end;
    }
    return peak;
}

static void everything_at_once(void)
{
    enum { QUARTERS = 4 };
    const double seconds = (double)knob("TEST_SOAK_SECONDS", 2);
    const size_t count = (size_t)knob("TEST_SOAK_ALLOCATIONS", 20);
    struct resident *residents = zeroed(count, sizeof *residents);
    uint64_t state = tap_seed();
    ARMCI_Group world = world_group();
    long peaks[QUARTERS];
    long steps = 0;

    for (size_t i = 0; i < count; i++)
        create(&residents[i], &state);
    /* The largest round comes first, or its memory would look like growth whenever it came. */
    run_round(&world, (struct round){tap_seed(), LARGEST_LANE, 3, 10 + scaled(100), 2});
    for (int i = 0; i < QUARTERS; i++)
        peaks[i] = run_for(seconds / QUARTERS, residents, count, &state, &steps);
    /* Pools may still be growing in a short run, so that allows more. */
    CHECK_THAT(peaks[3] - peaks[1] <= (seconds < 60 ? 64L : 4L) * MIB,
               "memory grew from %ld KiB to %ld KiB", peaks[1] / KIB, peaks[3] / KIB);
    armci_msg_lgop(peaks, QUARTERS, "max");
    if (me == 0)
        tap_note("%ld steps; the largest rank in each quarter: %ld, %ld, %ld and %ld KiB", steps,
                 peaks[0] / KIB, peaks[1] / KIB, peaks[2] / KIB, peaks[3] / KIB);
    for (size_t i = 0; i < count; i++)
        destroy(&residents[i]);
    free(residents);
}

FAMILY(soak, CASE(everything_at_once, ANY_JOB));
