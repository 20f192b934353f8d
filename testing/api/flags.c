/* Flags, signals and notifications: the target learns of data only once all of it is there. */
#include "support/common.h"

enum { ROWS = 32, LARGEST = 256 * KIB };

static void put_with_flag(int round, void *source, void *remote, int bytes, int *flag, int proc)
{
    /* The even rows, then the odd ones. */
    const int row = bytes / ROWS;
    int stride[] = {2 * row, row};
    int count[] = {row, ROWS / 2, 2};

    if (round % 3 == 0)
        CHECK_EQ(ARMCI_Put_flag(source, remote, bytes, flag, round, proc), 0);
    else if (round % 3 == 1)
        CHECK_EQ(ARMCI_PutS_flag(source, stride, remote, stride, count, 2, flag, round, proc), 0);
    else
        CHECK_EQ(ARMCI_PutS_flag_dir(source, stride, remote, stride, count, 2, flag, round, proc),
                 0);
}

/* Between its put and its spin a rank calls nothing, so the put must also leave by itself. */
static void flags_follow_their_data_to_a_spinning_rank(void)
{
    static const int sizes[] = {ROWS, 0, 4 * KIB, LARGEST};
    void **blocks = allocate(LARGEST);
    void **flags = allocate(2 * sizeof(int));
    const int to = far_partner();
    const int from = rank_after(me - to);
    void *source = zeroed(LARGEST, 1);

    for (int round = 1; round <= 12 * scaled(4); round++) {
        const int bytes = sizes[round % 4];

        fill(source, (size_t)bytes, round * nproc + me);
        put_with_flag(round, source, blocks[to], bytes, flags[to], to);
        memset(source, 0, (size_t)bytes);
        spin_until(flags[me], round);
        CHECK(is_filled(blocks[me], (size_t)bytes, round * nproc + from));
        CHECK_EQ(*(int *)flags[me], round);
        ARMCI_Put_flag(source, blocks[from], 0, (int *)flags[from] + 1, round, from);
        spin_until((int *)flags[me] + 1, round);
    }
    free(source);
    release(flags);
    release(blocks);
}

/* Run in bursts, since it is the later operations of a burst that a library may hold back. */
static void small_operations_leave_with_no_further_call(void)
{
    void **blocks = allocate(2 * sizeof(int));
    const int to = far_partner();
    int one = 1;

    for (int round = 1; round <= 2 + scaled(20); round++) {
        for (int i = 0; i < 10; i++)
            ARMCI_NbAcc(ARMCI_ACC_INT, &one, &one, blocks[to], sizeof one, to, NULL);
        ARMCI_Put_flag(&one, blocks[to], 0, (int *)blocks[to] + 1, round, to);
        spin_until((int *)blocks[me] + 1, round);
        CHECK_EQ(*(int *)blocks[me], 10 * round);
        ARMCI_Barrier();
    }
    release(blocks);
}

static void notifications_follow_earlier_puts(void)
{
    void **blocks = allocate(LARGEST);
    const int to = far_partner();
    const int from = rank_after(me - to);
    void *source = zeroed(LARGEST, 1);
    int first_sent = 0;
    int first_awaited = 0;

    for (int round = 0; round < 4 + scaled(16); round++) {
        const size_t bytes = round % 2 ? LARGEST : 40;
        int awaited = -1;

        fill(source, bytes, round * nproc + me);
        if (round % 4 < 2)
            ARMCI_Put(source, blocks[to], (int)bytes, to);
        else
            ARMCI_NbPut(source, blocks[to], (int)bytes, to, NULL);

        const int sent = armci_notify(to);
        const int received = armci_notify_wait(from, &awaited);

        CHECK(is_filled(blocks[me], bytes, round * nproc + from));
        first_sent = round ? first_sent : sent;
        first_awaited = round ? first_awaited : awaited;
        CHECK_EQ(sent, first_sent + round);
        CHECK_EQ(awaited, first_awaited + round);
        CHECK_EQ(received, awaited);
        ARMCI_Barrier();
    }
    free(source);
    release(blocks);
}

/* Starts ARMCI afresh, so that the counts start at 1. */
static void notifications_are_counted_for_each_pair(void)
{
    REQUIRE(ARMCI_Finalize() == 0 && ARMCI_Init() == 0);
    for (int proc = 0; proc < nproc; proc++)
        for (int i = 1; i <= me + 2 * proc + 1; i++)
            CHECK_EQ(armci_notify(proc), i);
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++) {
        for (int i = 1; i <= proc + 2 * me + 1; i++) {
            int awaited = 0;

            CHECK_EQ(armci_notify_wait(proc, &awaited), proc + 2 * me + 1);
            CHECK_EQ(awaited, i);
        }
    }
}

/* Sent last and in bulk, so that a barrier which did not wait for them would overtake them. */
static void a_barrier_completes_notifications(void)
{
    enum { NOTIFICATIONS = 50 };
    const int to = far_partner();
    const int from = rank_after(me - to);

    for (int round = 0; round < 4 + scaled(20); round++) {
        int awaited = 0;

        for (int i = 0; i < NOTIFICATIONS; i++)
            armci_notify(to);
        ARMCI_Barrier();

        const int received = armci_notify_wait(from, &awaited);

        CHECK_EQ(received, awaited + NOTIFICATIONS - 1);
        for (int i = 1; i < NOTIFICATIONS; i++)
            armci_notify_wait(from, NULL);
        ARMCI_Barrier();
    }
}

/* As Global Arrays' ghost updates do. */
static void a_put_of_one_word_follows_earlier_puts(void)
{
    static const int sizes[] = {8, 40, 4 * KIB, LARGEST};
    void **blocks = allocate(LARGEST);
    void **flags = allocate(sizeof(int));
    const int to = far_partner();
    const int from = rank_after(me - to);
    void *source = zeroed(LARGEST, 1);

    for (int round = 1; round <= 12 * scaled(4); round++) {
        const int bytes = sizes[round % 4];

        fill(source, (size_t)bytes, round * nproc + me);
        ARMCI_NbPut(source, blocks[to], bytes, to, NULL);
        ARMCI_Put(&round, flags[to], sizeof round, to);
        spin_until(flags[me], round);
        CHECK(is_filled(blocks[me], (size_t)bytes, round * nproc + from));
        ARMCI_Barrier();
    }
    free(source);
    release(flags);
    release(blocks);
}

/* The get is more than a link holds, and its source is overwritten from the end. */
static void signals_follow_earlier_gets(void)
{
    const size_t bytes = is_brief() ? MIB : 16 * MIB;
    void **blocks = allocate(bytes);
    void **flags = allocate(sizeof(int));
    const int to = far_partner();
    const int from = rank_after(me - to);
    void *found = zeroed(bytes, 1);

    for (int round = 1; round <= 4; round++) {
        fill(blocks[me], bytes, round * nproc + me);
        ARMCI_Barrier();
        ARMCI_NbGet(blocks[to], found, (int)bytes, to, NULL);
        if (round % 2) {
            ARMCI_Put_flag(&round, flags[to], 0, flags[to], round, to);
            spin_until(flags[me], round);
        } else {
            armci_notify(to);
            armci_notify_wait(from, NULL);
        }
        for (size_t end = bytes; end > 0; end -= 64 * KIB)
            memset(at(blocks[me], end - 64 * KIB), 0, 64 * KIB);
        ARMCI_WaitAll();
        CHECK(is_filled(found, bytes, round * nproc + to));
    }
    free(found);
    release(flags);
    release(blocks);
}

static void signals_follow_their_data_to_a_waiting_rank(void)
{
    static const size_t sizes[] = {8, 0, 4 * KIB, LARGEST, 40};
    void **blocks = allocate(LARGEST);
    void **flags = allocate(2 * sizeof(int64_t));
    const int to = far_partner();
    const int from = rank_after(me - to);
    const int64_t step = INT64_C(1) << 33;
    void *source = zeroed(LARGEST, 1);

    for (int round = 1; round <= 20 * scaled(3); round++) {
        const size_t bytes = sizes[round % 5];
        const int op = round % 2 ? ARMCIX_OP_ADD : ARMCIX_OP_SET;
        const int64_t value = op == ARMCIX_OP_ADD ? step : round * step;
        armci_hdl_t handle = {{0}};

        fill(source, bytes, round * nproc + me);
        if (round % 4 < 2)
            ARMCIX_Put_signal(source, blocks[to], bytes, flags[to], op, value, to);
        else
            ARMCIX_NbPut_signal(source, blocks[to], bytes, flags[to], op, value, to, &handle);
        ARMCI_Wait(&handle);
        memset(source, 0, bytes);
        CHECK_EQ(ARMCIX_Wait_until(ARMCI_ACC_LNG, flags[me], ARMCIX_CMP_GT, (round - 1) * step),
                 round * step);
        CHECK(is_filled(blocks[me], bytes, round * nproc + from));
        ARMCIX_NbPut_signal(NULL, NULL, 0, (int64_t *)flags[from] + 1, ARMCIX_OP_ADD, -1, from,
                            NULL);
        ARMCIX_Wait_until(ARMCI_ACC_LNG, (int64_t *)flags[me] + 1, ARMCIX_CMP_EQ, -round);
    }
    free(source);
    release(flags);
    release(blocks);
}

static void signals_from_all_ranks_add_up(void)
{
    void **blocks = allocate((size_t)nproc * sizeof(int));
    void **flags = allocate(sizeof(int64_t));
    const int rank_plus_one = me + 1;

    ARMCIX_Put_signal(&rank_plus_one, (int *)blocks[0] + me, sizeof(int), flags[0], ARMCIX_OP_ADD,
                      1, 0);
    if (me == 0) {
        ARMCIX_Wait_until(ARMCI_ACC_LNG, flags[0], ARMCIX_CMP_EQ, nproc);
        for (int proc = 0; proc < nproc; proc++)
            CHECK_EQ(((int *)blocks[0])[proc], proc + 1);
    }
    release(flags);
    release(blocks);
}

static void change_word(int means, int type, void *word, long from, long to)
{
    const size_t bytes = type == ARMCI_ACC_INT ? sizeof(int) : sizeof(long);
    const long difference = to - from;

    if (means == 0)
        ARMCIX_NbAtomic(ARMCIX_OP_SET, type, word, to, 0, NULL, 0, NULL);
    else if (means == 1)
        ARMCIX_Put(&to, word, bytes, 0);
    else if (means == 2)
        ARMCIX_Acc(type, &(long){1}, &difference, word, bytes, 0);
    else
        ARMCI_Rmw(type == ARMCI_ACC_INT ? ARMCI_SWAP : ARMCI_SWAP_LONG, &to, word, 0, 0);
}

/* The word starts just short of the condition, and is changed when the waiter is likely asleep. */
static void a_wait_ends_on_its_condition_however_the_word_changes(void)
{
    static const struct {
        int comparison;
        long before, after;
    } steps[] = {{ARMCIX_CMP_EQ, -1, 0}, {ARMCIX_CMP_EQ, 1, 0},  {ARMCIX_CMP_NE, 0, -1},
                 {ARMCIX_CMP_NE, 0, 1},  {ARMCIX_CMP_LT, 0, -1}, {ARMCIX_CMP_LE, 1, 0},
                 {ARMCIX_CMP_LE, 1, -1}, {ARMCIX_CMP_GT, 0, 1},  {ARMCIX_CMP_GE, -1, 0},
                 {ARMCIX_CMP_GE, -1, 1}};
    void **blocks = allocate(sizeof(long));

    for (int i = 0; i < 2 * (int)COUNT_OF(steps); i++) {
        const int type = i % 2 ? ARMCI_ACC_INT : ARMCI_ACC_LNG;

        if (me == 0)
            *(long *)blocks[0] = steps[i / 2].before;
        ARMCI_Barrier();
        if (me == 0) {
            CHECK_EQ(ARMCIX_Wait_until(type, blocks[0], steps[i / 2].comparison, 0),
                     steps[i / 2].after);
        } else if (me == nproc - 1) {
            sleep_ms(2);
            change_word(i / 2 % 4, type, blocks[0], steps[i / 2].before, steps[i / 2].after);
        }
        ARMCI_Barrier();
    }
    release(blocks);
}

/* Under a cap on links, a goodbye could be counted too. */
static void a_put_and_its_signal_share_a_message_over_tcp(void)
{
    enum { ROUNDS = 6, WORDS = 32 };
    void **blocks = allocate((WORDS + 2) * sizeof(int64_t));
    const int proc = far_partner();
    int64_t *remote = blocks[proc];
    int64_t data[WORDS] = {0};

    for (int round = 0; round < ROUNDS; round++) {
        /* Makes the link. */
        ARMCI_Get(remote, data, sizeof *data, proc);
        ARMCI_Fence(proc);
        const uint64_t before = counter("origin.sends");

        if (round % 2)
            ARMCIX_Put_signal(data, remote, sizeof data, remote + WORDS, ARMCIX_OP_ADD, 1, proc);
        else
            ARMCI_Put_flag(data, remote, sizeof data, (int *)(remote + WORDS + 1), 1, proc);
        if (strcmp(ARMCIX_Path(proc), "tcp") == 0 && knob("ARMCI_MAX_CONNECTIONS", 0) == 0)
            CHECK_EQ(counter("origin.sends") - before, 1);
    }
    CHECK_EQ(ARMCIX_Fetch_add64(remote + WORDS, 0, proc), ROUNDS / 2);
    release(blocks);
}

FAMILY(flags, CASE(a_put_and_its_signal_share_a_message_over_tcp, TWO_NODES),
       CASE(signals_follow_their_data_to_a_waiting_rank, ANY_JOB),
       CASE(signals_from_all_ranks_add_up, ANY_JOB),
       CASE(a_wait_ends_on_its_condition_however_the_word_changes, TWO_RANKS),
       CASE(a_put_of_one_word_follows_earlier_puts, ANY_JOB),
       CASE(signals_follow_earlier_gets, ANY_JOB),
       CASE(flags_follow_their_data_to_a_spinning_rank, ANY_JOB),
       CASE(small_operations_leave_with_no_further_call, ANY_JOB),
       CASE(notifications_follow_earlier_puts, ANY_JOB),
       CASE(notifications_are_counted_for_each_pair, ANY_JOB),
       CASE(a_barrier_completes_notifications, ANY_JOB));
