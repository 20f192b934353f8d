/* Puts and gets that report identifiers through the origin's and the target's queues. */
#include "support/common.h"

enum { PIECES = 12, PIECE_BYTES = 24 * KIB };

static const uint64_t high_bits = (uint64_t)0xfedc << 48;

static armcix_completion_t take(int queue, bool by_probing)
{
    armcix_completion_t completion = {ARMCIX_NO_ID, -1};

    if (!by_probing)
        CHECK_EQ(ARMCIX_Wait_completion(queue, &completion), 0);
    while (by_probing && ARMCIX_Probe_completion(queue, &completion) != 1)
        sleep_ms(1);
    return completion;
}

static void check_queues_are_empty(void)
{
    armcix_completion_t completion;

    ARMCI_Barrier();
    CHECK_EQ(ARMCIX_Probe_completion(ARMCIX_QUEUE_ORIGIN, &completion), 0);
    CHECK_EQ(ARMCIX_Probe_completion(ARMCIX_QUEUE_TARGET, &completion), 0);
    ARMCI_Barrier();
}

static size_t length_of(int piece)
{
    return piece % 3 == 0 ? PIECE_BYTES : (size_t)(piece - 1) * 8;
}

static void *piece_of(void *buffer, int piece)
{
    return at(buffer, (size_t)piece * PIECE_BYTES);
}

/* Takes a completion from proc that is not yet in *seen, and returns the piece that it names. */
static int take_piece(int queue, int proc, unsigned *seen)
{
    const armcix_completion_t completion = take(queue, *seen & 2);
    const uint64_t piece = completion.id - (queue == ARMCIX_QUEUE_TARGET ? high_bits : 0);

    REQUIRE(piece < PIECES);
    CHECK_EQ(completion.proc, proc);
    CHECK(!(*seen & 1U << piece));
    *seen |= 1U << piece;
    return (int)piece;
}

static void puts_report_to_both_sides(void)
{
    void **blocks = allocate((size_t)PIECES * PIECE_BYTES);
    void *source = zeroed(PIECES, PIECE_BYTES);
    const int to = far_partner();
    const int from = rank_after(me - to);
    unsigned freed = 0;
    unsigned arrived = 0;

    for (int piece = 0; piece < PIECES; piece++) {
        fill(piece_of(source, piece), length_of(piece), me * PIECES + piece);
        CHECK_EQ(ARMCIX_Put_completion(piece_of(source, piece), piece_of(blocks[to], piece),
                                       length_of(piece), to, (uint64_t)piece,
                                       high_bits + (uint64_t)piece),
                 0);
    }
    for (int i = 0; i < PIECES; i++) {
        memset(piece_of(source, take_piece(ARMCIX_QUEUE_ORIGIN, to, &freed)), 0, PIECE_BYTES);

        const int piece = take_piece(ARMCIX_QUEUE_TARGET, from, &arrived);

        CHECK(is_filled(piece_of(blocks[me], piece), length_of(piece), from * PIECES + piece));
    }
    check_queues_are_empty();
    free(source);
    release(blocks);
}

static void gets_report_to_both_sides(void)
{
    void **blocks = allocate((size_t)PIECES * PIECE_BYTES);
    void *found = zeroed(PIECES, PIECE_BYTES);
    const int owner = far_partner();
    const int reader = rank_after(me - owner);
    unsigned filled = 0;
    unsigned read = 0;

    for (int piece = 0; piece < PIECES; piece++)
        fill(piece_of(blocks[me], piece), length_of(piece), me * PIECES + piece);
    ARMCI_Barrier();
    for (int piece = 0; piece < PIECES; piece++)
        CHECK_EQ(ARMCIX_Get_completion(piece_of(blocks[owner], piece), piece_of(found, piece),
                                       length_of(piece), owner, (uint64_t)piece,
                                       high_bits + (uint64_t)piece),
                 0);
    /* The owner may overwrite a piece as soon as it hears of it. */
    for (int i = 0; i < PIECES; i++)
        memset(piece_of(blocks[me], take_piece(ARMCIX_QUEUE_TARGET, reader, &read)), 0,
               PIECE_BYTES);
    for (int i = 0; i < PIECES; i++) {
        const int piece = take_piece(ARMCIX_QUEUE_ORIGIN, owner, &filled);

        CHECK(is_filled(piece_of(found, piece), length_of(piece), owner * PIECES + piece));
    }
    check_queues_are_empty();
    free(found);
    release(blocks);
}

static void no_id_enters_no_queue(void)
{
    void **blocks = allocate(2 * sizeof(int));
    const int proc = far_partner();
    int *remote = blocks[proc];
    int values[] = {5, 6, 0};

    ARMCIX_Put_completion(&values[0], remote, sizeof(int), proc, ARMCIX_NO_ID, ARMCIX_NO_ID);
    ARMCIX_Put_completion(&values[1], remote + 1, sizeof(int), proc, ARMCIX_NO_ID, 0);
    ARMCIX_Get_completion(remote, &values[2], sizeof(int), proc, ARMCIX_NO_ID - 1, ARMCIX_NO_ID);
    CHECK_EQ(take(ARMCIX_QUEUE_TARGET, false).id, 0);
    CHECK_EQ(((int *)blocks[me])[1], 6);
    CHECK(take(ARMCIX_QUEUE_ORIGIN, false).id == ARMCIX_NO_ID - 1);
    CHECK_EQ(values[2], 5);
    check_queues_are_empty();
    release(blocks);
}

static void collect_from_all(const long *words, int each)
{
    long *next = zeroed((size_t)nproc, sizeof *next);

    sleep_ms(100);
    for (int i = 0; i < each * (nproc - 1); i++) {
        const armcix_completion_t completion = take(ARMCIX_QUEUE_TARGET, false);

        REQUIRE(completion.proc > 0 && completion.proc < nproc);
        REQUIRE(completion.id == (uint64_t)next[completion.proc]++);
        CHECK_EQ(words[(size_t)completion.proc * (size_t)each + completion.id], completion.id + 1);
    }
    free(next);
}

static void a_slow_collector_loses_nothing(void)
{
    const int each = 300 + scaled(10000);
    void **blocks = allocate(me == 0 ? (size_t)nproc * (size_t)each * sizeof(long) : 0);
    long *values = zeroed((size_t)each, sizeof *values);
    long sum = 0;

    if (me == 0) {
        collect_from_all(blocks[0], each);
    } else {
        for (int i = 0; i < each; i++) {
            values[i] = i + 1;
            ARMCIX_Put_completion(&values[i], (long *)blocks[0] + (long)me * each + i, sizeof(long),
                                  0, (uint64_t)i, (uint64_t)i);
        }
        for (int i = 0; i < each; i++)
            sum += (long)take(ARMCIX_QUEUE_ORIGIN, false).id;
        CHECK_EQ(sum, (long)each * (each - 1) / 2);
    }
    check_queues_are_empty();
    free(values);
    release(blocks);
}

/* Every other round sends more than an inbox holds. */
static void a_barrier_completes_identifiers(void)
{
    void **blocks = allocate(sizeof(int));
    const int to = far_partner();
    armcix_completion_t completion;

    for (int round = 0; round < 2 + scaled(20); round++) {
        const uint64_t count = round % 2 ? 600 : 1;

        for (uint64_t id = 0; id < count; id++)
            ARMCIX_Put_completion(&round, blocks[to], sizeof round, to, ARMCIX_NO_ID, id);
        ARMCI_Barrier();
        for (uint64_t id = 0; id < count; id++)
            CHECK(ARMCIX_Probe_completion(ARMCIX_QUEUE_TARGET, &completion) == 1 &&
                  completion.id == id);
        check_queues_are_empty();
    }
    release(blocks);
}

FAMILY(completion, CASE(a_barrier_completes_identifiers, ANY_JOB),
       CASE(puts_report_to_both_sides, ANY_JOB), CASE(gets_report_to_both_sides, ANY_JOB),
       CASE(no_id_enters_no_queue, ANY_JOB), CASE(a_slow_collector_loses_nothing, TWO_RANKS));
