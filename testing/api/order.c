/* Program order on one target, and what fences, barriers and Unlock promise to third parties. */
#include "support/process.h"
#include "support/shapes.h"

enum { ROWS = 64, WORDS = 16 * KIB, BYTES = WORDS * sizeof(long) };

static long *words_of(long value)
{
    long *words = zeroed(WORDS, sizeof *words);

    for (int i = 0; i < WORDS; i++)
        words[i] = value;
    return words;
}

/* The last word first: it is the one most likely to be late. */
static bool all_are(const long *words, size_t count, long value)
{
    while (count > 0 && words[count - 1] == value)
        count--;
    return count == 0;
}

static void move(enum verb verb, int form, int row_bytes, long *local, void *remote, int proc)
{
    static struct shape shape;
    const struct transfer transfer = {.verb = verb,
                                      .type = ARMCI_ACC_LNG,
                                      .scale = make_element(ARMCI_ACC_LNG, 1, 0),
                                      .local = local,
                                      .remote = remote,
                                      .proc = proc,
                                      .blocking = true};

    dense_shape(&shape, (enum shape_form)(form % SHAPE_FORMS), ROWS, row_bytes);
    issue(&transfer, &shape);
}

/* Each change of form is a chance for RDMA and the server to pass one another. */
static void every_pair_of_forms_keeps_order(void)
{
    static const int row_sizes[] = {8, BYTES / ROWS};
    void **blocks = allocate(BYTES);
    long *ones = words_of(1);
    long *hundreds = words_of(100);
    long *found = words_of(0);
    const int proc = far_partner();

    for (size_t size = 0; size < COUNT_OF(row_sizes); size++) {
        const int row = row_sizes[size];

        for (int forms = 0; forms < SHAPE_FORMS * SHAPE_FORMS; forms++) {
            const int first = forms / SHAPE_FORMS;

            move(ACC, first, row, ones, blocks[proc], proc);
            move(PUT, forms, row, hundreds, blocks[proc], proc);
            move(ACC, first, row, ones, blocks[proc], proc);
            move(GET, forms, row, found, blocks[proc], proc);
            CHECK(all_are(found, (size_t)(ROWS * row) / sizeof(long), 101));
            move(PUT, first, row, hundreds, blocks[proc], proc);
            move(PUT, forms, row, ones, blocks[proc], proc);
            move(GET, first, row, found, blocks[proc], proc);
            CHECK(all_are(found, (size_t)(ROWS * row) / sizeof(long), 1));
        }
    }
    free(found);
    free(hundreds);
    free(ones);
    release(blocks);
}

static void small_operations_wait_behind_large_ones(void)
{
    void **blocks = allocate(BYTES);
    long *ones = words_of(1);
    long *found = words_of(0);

    for (int round = 0; round < nproc - 1 + scaled(8); round++) {
        const int proc = rank_after(round);
        long *last = (long *)blocks[proc] + WORDS - 1;

        ARMCI_Put(ones, blocks[proc], BYTES, proc);
        CHECK_EQ(ARMCIX_Fetch_add64(last, 10, proc), 1);
        move(ACC, STRIDED, BYTES / ROWS, ones, blocks[proc], proc);
        CHECK_EQ(ARMCI_GetValueLong(last, proc), 12);
        move(ACC, VECTOR, BYTES / ROWS, ones, blocks[proc], proc);
        ARMCI_PutValueLong(50, last, proc);
        ARMCI_NbGet(blocks[proc], found, BYTES, proc, NULL);
        ARMCI_PutValueLong(60, last, proc);
        ARMCI_WaitProc(proc);
        CHECK_EQ(found[WORDS - 1], 50);
        CHECK(all_are(found, WORDS - 1, 3));
        ARMCI_Barrier();
    }
    free(found);
    free(ones);
    release(blocks);
}

enum means { FENCE, ALL_FENCE, GROUP_FENCE, UNLOCK, MEANS };

static void write_and_complete(enum means means, int row_bytes, void *remote, int proc)
{
    ARMCI_Group world = world_group();
    long *ones = words_of(1);

    if (means == UNLOCK)
        ARMCI_Lock(0, me);
    move(ACC, STRIDED, row_bytes, ones, remote, proc);
    if (means == FENCE)
        ARMCI_Fence(proc);
    else if (means == ALL_FENCE)
        ARMCI_AllFence();
    else if (means == GROUP_FENCE)
        ARMCI_GroupFence(&world);
    else
        ARMCI_Unlock(0, me);
    free(ones);
}

/*
 * The writer fences, then tells the reader, who looks at the last rank's memory. Meanwhile that
 * rank's node is stopped, so the data is still on its way if the fence did not wait for it.
 */
static void a_third_rank_sees_fenced_data(void)
{
    const int writer = 0;
    const int owner = nproc - 1;
    int reader = is_near(writer) && !is_near(owner) && me != writer ? me : 1;
    void **blocks = allocate(BYTES);
    void **flags = allocate(2 * sizeof(long));

    /* A reader beside the writer hears from it at once. */
    armci_msg_igop(&reader, 1, "max");
    ARMCI_Create_mutexes(1);
    for (int round = 1; round <= MEANS * (1 + scaled(2)); round++) {
        /* A small write, which nothing but the fence holds up, or a large one. Both end at last. */
        const int row_bytes = (round - 1) / MEANS % 2 ? BYTES / ROWS : (int)sizeof(long);
        long *last = (long *)blocks[owner] + WORDS - 1;
        long ignored;

        ARMCI_Barrier();
        if (me == writer) {
            sleep_ms(20);
            write_and_complete((enum means)(round % MEANS), row_bytes,
                               at(blocks[owner], BYTES - (size_t)(ROWS * row_bytes)), owner);
            ARMCI_PutValueInt(round, flags[reader], reader);
        } else if (me == reader) {
            /* Puts the reader ahead of the writer among those waiting for the stopped server. */
            sleep_ms(10);
            ARMCI_NbGet((long *)flags[owner] + 1, &ignored, sizeof ignored, owner, NULL);
            spin_until(flags[me], round);
            CHECK_EQ(ARMCI_GetValueLong(last, owner), round);
            ARMCI_WaitAll();
        } else if (is_near(owner) && !is_near(writer)) {
            freeze_ms(50);
        }
    }
    ARMCI_Destroy_mutexes();
    release(flags);
    release(blocks);
}

static void barriers_complete_everyones_writes(void)
{
    ARMCI_Group world = world_group();
    void **blocks = allocate(BYTES);
    long *ones = words_of(1);

    for (int round = 1; round <= 3 * scaled(4); round++) {
        for (int i = 0; i < nproc; i++)
            move(ACC, round + i, BYTES / ROWS, ones, blocks[rank_after(i)], rank_after(i));
        if (round % 3 == 0)
            ARMCI_Barrier();
        else if (round % 3 == 1)
            armci_msg_barrier();
        else
            armci_msg_group_barrier(&world);
        CHECK(all_are(blocks[me], WORDS, (long)round * nproc));
        ARMCI_Barrier();
    }
    free(ones);
    release(blocks);
}

static void fences_complete_gets(void)
{
    ARMCI_Group world = world_group();
    void **blocks = allocate(BYTES);
    void *found = zeroed(BYTES, 1);
    armci_hdl_t handle;

    fill(blocks[me], BYTES, me);
    ARMCI_Barrier();
    for (int round = 0; round < 3 * nproc; round++) {
        const int proc = rank_after(round / 3);

        memset(found, 0, BYTES);
        ARMCI_INIT_HANDLE(&handle);
        ARMCI_NbGet(blocks[proc], found, BYTES, proc, round % 2 ? &handle : NULL);
        if (round % 3 == 0)
            ARMCI_Fence(proc);
        else if (round % 3 == 1)
            ARMCI_AllFence();
        else
            ARMCI_GroupFence(&world);
        CHECK(is_filled(found, BYTES, proc));
        CHECK_EQ(ARMCI_Test(&handle), 0);
    }
    free(found);
    release(blocks);
}

static void idle_fences_ask_for_nothing(void)
{
    ARMCI_AllFence();

    const uint64_t requests = counter("origin.ack_requests");
    const uint64_t waits = counter("origin.waits");

    for (int proc = 0; proc < nproc; proc++)
        ARMCI_Fence(proc);
    ARMCI_AllFence();
    CHECK_EQ(counter("origin.ack_requests"), requests);
    CHECK_EQ(counter("origin.waits"), waits);
}

FAMILY(order, CASE(every_pair_of_forms_keeps_order, ANY_JOB),
       CASE(small_operations_wait_behind_large_ones, ANY_JOB),
       CASE(a_third_rank_sees_fenced_data, THREE_RANKS),
       CASE(barriers_complete_everyones_writes, ANY_JOB), CASE(fences_complete_gets, ANY_JOB),
       CASE(idle_fences_ask_for_nothing, TWO_NODES));
