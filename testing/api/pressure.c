/* Running out of requests or buffers means waiting. */
#include "support/common.h"
#include "support/process.h"

static void a_million_operations_before_any_wait(void)
{
    enum { WORDS = 1000 };
    const int count = me == 0 ? WORDS * scaled(1100) : 0;
    void **blocks = allocate((WORDS + 1) * sizeof(int));
    const int proc = nproc - 1;
    int *remote = blocks[proc];
    int *found = zeroed((size_t)count, sizeof *found);
    int one = 1;
    int wrong = 0;

    for (int i = 0; i < WORDS; i++)
        ((int *)blocks[me])[i] = i + 1;
    ARMCI_Barrier();
    for (int i = 0; i < count; i++) {
        ARMCI_NbGet(&remote[i % WORDS], &found[i], sizeof(int), proc, NULL);
        ARMCI_NbAcc(ARMCI_ACC_INT, &one, &one, &remote[WORDS], sizeof(int), proc, NULL);
    }
    CHECK_EQ(ARMCI_WaitAll(), 0);
    for (int i = 0; i < count; i++)
        wrong += found[i] != i % WORDS + 1;
    CHECK_EQ(wrong, 0);
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueInt(&remote[WORDS], proc), WORDS * scaled(1100));
    free(found);
    release(blocks);
}

static void a_handle_for_each_of_many_operations(void)
{
    const int count = me == nproc - 1 ? scaled(200000) : 0;
    void **blocks = allocate(sizeof(int));
    armci_hdl_t *handles = zeroed((size_t)count, sizeof *handles);
    int *found = zeroed((size_t)count, sizeof *found);
    int wrong = 0;

    *(int *)blocks[me] = me + 1;
    ARMCI_Barrier();
    for (int i = 0; i < count; i++) {
        ARMCI_INIT_HANDLE(&handles[i]);
        ARMCI_NbGet(blocks[i % nproc], &found[i], sizeof(int), i % nproc, &handles[i]);
    }
    for (int i = count - 1; i >= 0; i--)
        wrong += ARMCI_Wait(&handles[i]) != 0 || found[i] != i % nproc + 1;
    CHECK_EQ(wrong, 0);
    free(found);
    free(handles);
    release(blocks);
}

/* Returns the most that the caller's memory grew. */
static long flood(void *remote, int proc, int *ones, int bytes, int rounds)
{
    const long before = private_bytes();
    long growth = 0;

    for (int round = 0; round < rounds; round++) {
        ARMCI_Acc(ARMCI_ACC_INT, ones, ones, remote, bytes, proc);
        if (round % 64 == 63) {
            const long now = private_bytes() - before;

            growth = now > growth ? now : growth;
        }
    }
    return growth;
}

/* Each sender offers 64 MiB, in blocking calls whose data the library would have to keep. */
static void flooding_a_stopped_node_keeps_memory_flat(void)
{
    enum { BYTES = 16 * KIB, WORDS = BYTES / sizeof(int) };
    const int rounds = 64 + scaled(4032);
    void **blocks = allocate(BYTES);
    int *ones = zeroed(WORDS, sizeof *ones);
    int senders = !is_near(0);
    long growth = 0;

    for (int i = 0; i < WORDS; i++)
        ones[i] = 1;
    armci_msg_igop(&senders, 1, "+");
    if (is_near(0)) {
        growth = -private_bytes();
        freeze_ms(300);
        ARMCI_Barrier();
        growth += private_bytes();
    } else {
        growth = flood(blocks[0], 0, ones, BYTES, rounds);
        ARMCI_Barrier();
    }
    CHECK_THAT(growth < 16L * MIB, "memory grew by %ld KiB", growth / KIB);
    ARMCI_Get(blocks[0], ones, BYTES, 0);
    CHECK_EQ(ones[0], rounds * senders);
    CHECK_EQ(ones[WORDS - 1], rounds * senders);
    free(ones);
    release(blocks);
}

/* Both directions of every link are full at once, with requests and with replies. */
static void all_to_all_floods_do_not_deadlock(void)
{
    enum { BYTES = 256 * KIB };
    const int rounds = 2 + scaled(20);
    void **blocks = allocate((size_t)BYTES * 2);
    void *found = zeroed((size_t)nproc, BYTES);
    int *ones = zeroed(BYTES, 1);

    ones[0] = ones[BYTES / sizeof(int) - 1] = 1;
    fill(blocks[me], BYTES, me);
    ARMCI_Barrier();
    for (int i = 0; i < rounds * nproc; i++) {
        const int proc = rank_after(i);

        ARMCI_NbGet(blocks[proc], at(found, (size_t)proc * BYTES), BYTES, proc, NULL);
        ARMCI_NbAcc(ARMCI_ACC_INT, ones, ones, at(blocks[proc], BYTES), BYTES, proc, NULL);
    }
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++)
        CHECK(is_filled(at(found, (size_t)proc * BYTES), BYTES, proc));
    CHECK_EQ(*(int *)at(blocks[me], BYTES), rounds * nproc);
    CHECK_EQ(*(int *)at(blocks[me], (size_t)BYTES * 2 - sizeof(int)), rounds * nproc);
    free(ones);
    free(found);
    release(blocks);
}

FAMILY(pressure, CASE(a_million_operations_before_any_wait, ANY_JOB),
       CASE(a_handle_for_each_of_many_operations, ANY_JOB),
       CASE(flooding_a_stopped_node_keeps_memory_flat, TWO_NODES),
       CASE(all_to_all_floods_do_not_deadlock, TWO_RANKS));
