/* Two-sided messages. */
#include <limits.h>

#include "support/common.h"

enum { LARGEST = 2 * MIB + 3, SPARE = 16, LARGE = 300 * KIB };

static void send_pattern(int tag, int bytes, int label, int to)
{
    void *buffer = zeroed((size_t)bytes, 1);

    fill(buffer, (size_t)bytes, label);
    armci_msg_snd(tag, buffer, bytes, to);
    explicit_bzero(buffer, (size_t)bytes);
    free(buffer);
}

static void receive_pattern(int tag, int bytes, int label, int from)
{
    void *buffer = zeroed((size_t)bytes + SPARE, 1);
    int received = -1;

    armci_msg_rcv(tag, buffer, bytes + (label % 2 ? SPARE : 0), &received, from);
    CHECK_EQ(received, bytes);
    CHECK_THAT(is_filled(buffer, (size_t)bytes, label), "%d bytes from %d are wrong", bytes, from);
    CHECK(is_all(at(buffer, (size_t)bytes), SPARE, 0));
    free(buffer);
}

/* Rank 0 starts, so the ring cannot deadlock even if every send waits for its receiver. */
static void pass_round_the_ring(int bytes)
{
    if (me == 0)
        send_pattern(7, bytes, bytes + me, rank_after(1));
    receive_pattern(7, bytes, bytes + rank_after(-1), rank_after(-1));
    if (me != 0)
        send_pattern(7, bytes, bytes + me, rank_after(1));
}

static void every_size_passes_round_a_ring(void)
{
    uint64_t state = tap_seed();

    pass_round_the_ring(0);
    for (int bytes = 1; bytes <= 64 * KIB; bytes *= 4)
        pass_round_the_ring(bytes);
    for (int i = 0; i < scaled(60); i++)
        pass_round_the_ring((int)random_size(&state, LARGE));
    pass_round_the_ring(is_brief() ? LARGE : LARGEST);
}

static void small_ones_are_eager_and_large_ones_wait(void)
{
    const int last = nproc - 1;
    const uint64_t eager = counter("message.eager");
    const uint64_t rendezvous = counter("message.rendezvous");

    if (me == 0) {
        send_pattern(1, 100, 1, last);
        CHECK_EQ(counter("message.eager") - eager, 1);
        CHECK_EQ(counter("message.rendezvous") - rendezvous, 0);
        send_pattern(2, MIB, 2, last);
        CHECK_EQ(counter("message.rendezvous") - rendezvous, 1);
    } else if (me == last) {
        receive_pattern(2, MIB, 2, 0);
        receive_pattern(1, 100, 1, 0);
    }
}

static void matched_by_tag_and_source_in_order(void)
{
    static const int tags[] = {0, 1, 32768, INT_MAX};
    const int count = (int)COUNT_OF(tags);

    for (int proc = 0; proc < nproc; proc++)
        for (int i = 0; i < 2 * count; i++)
            send_pattern(tags[i % count], 10 + i, me * 100 + i, proc);
    /* A collective in between must neither take nor disturb them. */
    ARMCI_Barrier();
    for (int i = count - 1; i >= 0; i--) {
        for (int proc = nproc - 1; proc >= 0; proc--) {
            receive_pattern(tags[i], 10 + i, proc * 100 + i, proc);
            receive_pattern(tags[i], 10 + count + i, proc * 100 + count + i, proc);
        }
    }
}

static int flood_size(int number)
{
    return number % 97 == 5 ? 70 * KIB : 1 + number % 200;
}

/* Rank 0 starts late, so senders run out of room; small and large messages must stay in order. */
static void any_source_takes_a_flood_in_order(void)
{
    const int each = 100 + scaled(3000);
    int *next = zeroed((size_t)nproc, sizeof *next);
    void *buffer = zeroed(LARGE, 1);

    for (int i = 0; me != 0 && i < each; i++)
        send_pattern(3, flood_size(i), me * each + i, 0);
    if (me == 0)
        sleep_ms(100);
    for (int i = 0; me == 0 && i < each * (nproc - 1); i++) {
        int received = -1;
        const int from = armci_msg_rcvany(3, buffer, LARGE, &received);

        REQUIRE(from > 0 && from < nproc && received == flood_size(next[from]));
        CHECK(is_filled(buffer, (size_t)received, from * each + next[from]++));
    }
    free(buffer);
    free(next);
}

/* The others are stuck in their sends until rank 0 has heard from the last rank and used it. */
static void a_flood_blocks_no_other_traffic(void)
{
    const int each = 200 + scaled(2000);
    const int last = nproc - 1;
    void **blocks = allocate(sizeof(long));

    if (me == last) {
        sleep_ms(100);
        ARMCIX_Fetch_add64(blocks[0], 9, 0);
        send_pattern(2, LARGE, 0, 0);
    } else if (me != 0) {
        for (int i = 0; i < each; i++)
            send_pattern(1, 500, i, 0);
    } else {
        receive_pattern(2, LARGE, 0, last);
        CHECK_EQ(ARMCIX_Fetch_add64(blocks[0], 0, 0), 9);
        for (int proc = last - 1; proc > 0; proc--)
            for (int i = 0; i < each; i++)
                receive_pattern(1, 500, i, proc);
    }
    release(blocks);
}

static void the_length_need_not_be_asked_for(void)
{
    int value = me;

    armci_msg_snd(4, &value, sizeof value, rank_after(1));
    armci_msg_snd(5, &value, sizeof value, rank_after(-1));
    armci_msg_rcv(4, &value, sizeof value, NULL, rank_after(-1));
    CHECK_EQ(value, rank_after(-1));
    CHECK_EQ(armci_msg_rcvany(5, &value, sizeof value, NULL), rank_after(1));
    CHECK_EQ(value, rank_after(1));
}

static void the_timer_counts_seconds(void)
{
    const double start = armci_timer();

    sleep_ms(20);

    const double elapsed = armci_timer() - start;

    CHECK(elapsed >= 0.019 && elapsed < 19);
}

FAMILY(messages, CASE(every_size_passes_round_a_ring, TWO_RANKS),
       CASE(small_ones_are_eager_and_large_ones_wait, TWO_RANKS),
       CASE(matched_by_tag_and_source_in_order, ANY_JOB),
       CASE(any_source_takes_a_flood_in_order, TWO_RANKS),
       CASE(a_flood_blocks_no_other_traffic, THREE_RANKS),
       CASE(the_length_need_not_be_asked_for, ANY_JOB), CASE(the_timer_counts_seconds, ANY_JOB));
