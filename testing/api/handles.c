/* Non-blocking operations: explicit, implicit, aggregate and stale handles. */
#include "support/shapes.h"

enum { SLOTS = 256, SLOT_BYTES = 520, BYTES = SLOTS * SLOT_BYTES };

/* Each rank's block holds a pattern for each slot. */
static void **patterned_blocks(void)
{
    void **blocks = allocate(BYTES);

    for (int slot = 0; slot < SLOTS; slot++)
        fill(at(blocks[me], (size_t)slot * SLOT_BYTES), SLOT_BYTES, me * SLOTS + slot);
    ARMCI_Barrier();
    return blocks;
}

static void start_get(void **blocks, void *buffer, int slot, armci_hdl_t *handle)
{
    const size_t offset = (size_t)slot * SLOT_BYTES;
    const int proc = slot % nproc;

    memset(at(buffer, offset), 0, SLOT_BYTES);
    CHECK_EQ(ARMCI_NbGet(at(blocks[proc], offset), at(buffer, offset), SLOT_BYTES, proc, handle),
             0);
}

static bool has_arrived(void *buffer, int slot)
{
    return is_filled(at(buffer, (size_t)slot * SLOT_BYTES), SLOT_BYTES,
                     slot % nproc * SLOTS + slot);
}

/* Laid out as in Global Arrays, whose list pointers follow each handle. */
static void many_handles_complete_in_any_order(void)
{
    struct {
        armci_hdl_t handle;
        char neighbour[24];
    } slots[SLOTS];
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);

    memset(slots, 0xee, sizeof slots);
    for (int slot = 0; slot < SLOTS; slot++) {
        ARMCI_INIT_HANDLE(&slots[slot].handle);
        start_get(blocks, buffer, slot, &slots[slot].handle);
    }
    for (int i = 0; i < SLOTS; i++) {
        const int slot = (SLOTS - 1) - i * 37 % SLOTS;

        CHECK_EQ(ARMCI_Wait(&slots[slot].handle), 0);
        CHECK(has_arrived(buffer, slot));
        CHECK(is_all(slots[slot].neighbour, sizeof slots[slot].neighbour, 0xee));
    }
    free(buffer);
    release(blocks);
}

static void testing_alone_completes(void)
{
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);
    armci_hdl_t handle;

    for (int slot = 0; slot < 2 * nproc; slot++) {
        ARMCI_INIT_HANDLE(&handle);
        start_get(blocks, buffer, slot, &handle);
        while (ARMCI_Test(&handle) != 0)
            if (slot >= nproc)
                ARMCIX_Progress();
        CHECK(has_arrived(buffer, slot));
    }
    free(buffer);
    release(blocks);
}

static void implicit_handles_complete_by_rank_or_all(void)
{
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);
    const int proc = far_partner();

    for (int slot = 0; slot < SLOTS; slot++)
        start_get(blocks, buffer, slot, NULL);
    CHECK_EQ(ARMCI_WaitProc(proc), 0);
    for (int slot = proc; slot < SLOTS; slot += nproc)
        CHECK(has_arrived(buffer, slot));
    CHECK_EQ(ARMCI_WaitAll(), 0);
    for (int slot = 0; slot < SLOTS; slot++)
        CHECK(has_arrived(buffer, slot));
    free(buffer);
    release(blocks);
}

static void one_handle_collects_many_operations(void)
{
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);
    armci_hdl_t handle;

    ARMCI_INIT_HANDLE(&handle);
    for (int round = 0; round < 4; round++) {
        if (round == 1)
            ARMCI_SET_AGGREGATE_HANDLE(&handle);
        for (int slot = 0; slot < SLOTS; slot++)
            start_get(blocks, buffer, slot, &handle);
        if (round == 2)
            ARMCI_UNSET_AGGREGATE_HANDLE(&handle);
        CHECK_EQ(ARMCI_Wait(&handle), 0);
        for (int slot = SLOTS - 1; slot >= 0; slot--)
            CHECK(has_arrived(buffer, slot));
    }
    free(buffer);
    release(blocks);
}

static void stale_handles_disturb_nothing(void)
{
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);
    armci_hdl_t stale[4];
    armci_hdl_t live[SLOTS];

    for (int i = 0; i < 4; i++)
        ARMCI_INIT_HANDLE(&stale[i]);
    start_get(blocks, buffer, rank_after(1), &stale[0]);
    ARMCI_Wait(&stale[0]);
    start_get(blocks, buffer, rank_after(2), &stale[1]);
    while (ARMCI_Test(&stale[1]) != 0)
        continue;
    start_get(blocks, buffer, rank_after(-1), &stale[2]);
    ARMCI_AllFence();
    ARMCI_WaitAll();
    /* The new operations take over whatever the old ones used. */
    for (int slot = 0; slot < SLOTS; slot++) {
        ARMCI_INIT_HANDLE(&live[slot]);
        start_get(blocks, buffer, slot, &live[slot]);
        CHECK_EQ(ARMCI_Test(&stale[slot % 4]), 0);
        CHECK_EQ(ARMCI_Wait(&stale[(slot + 2) % 4]), 0);
    }
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
        ARMCI_Wait(&live[slot]);
        CHECK(has_arrived(buffer, slot));
    }
    free(buffer);
    release(blocks);
}

static void handles_can_be_moved_and_dropped(void)
{
    void **blocks = patterned_blocks();
    void *buffer = zeroed(BYTES, 1);

    for (int slot = 0; slot < 4 * nproc; slot += 2) {
        armci_hdl_t *first = zeroed(2, sizeof *first);

        ARMCI_INIT_HANDLE(&first[0]);
        ARMCI_INIT_HANDLE(&first[1]);
        start_get(blocks, buffer, slot + 1, &first[1]);
        start_get(blocks, buffer, slot, &first[0]);

        armci_hdl_t copies[] = {first[0], first[0]};

        explicit_bzero(first, 2 * sizeof *first);
        free(first);
        CHECK_EQ(ARMCI_Wait(&copies[0]), 0);
        CHECK(has_arrived(buffer, slot));
        CHECK_EQ(ARMCI_Test(&copies[1]), 0);
    }
    ARMCI_AllFence();
    for (int slot = 0; slot < 4 * nproc; slot++)
        CHECK(has_arrived(buffer, slot));
    free(buffer);
    release(blocks);
}

static void wait_frees_the_source(void)
{
    static struct shape shape;
    void **blocks = allocate(BYTES);
    const int proc = far_partner();
    void *sources[] = {zeroed(BYTES, 1), ARMCI_Malloc_local(BYTES)};
    void *found = zeroed(BYTES, 1);
    armci_hdl_t handle;

    REQUIRE(sources[1]);
    for (int round = 0; round < 2 * SHAPE_FORMS; round++) {
        void *source = sources[round % 2];

        dense_shape(&shape, (enum shape_form)(round / 2), 2, BYTES / 2);
        fill(source, BYTES, round);
        ARMCI_INIT_HANDLE(&handle);
        issue(&(struct transfer){.verb = PUT,
                                 .local = source,
                                 .remote = blocks[proc],
                                 .proc = proc,
                                 .handle = &handle},
              &shape);
        ARMCI_Wait(&handle);
        memset(source, 0, BYTES);
        ARMCI_Get(blocks[proc], found, BYTES, proc);
        CHECK(is_filled(found, BYTES, round));
    }
    free(found);
    ARMCI_Free_local(sources[1]);
    free(sources[0]);
    release(blocks);
}

FAMILY(handles, CASE(many_handles_complete_in_any_order, ANY_JOB),
       CASE(testing_alone_completes, ANY_JOB),
       CASE(implicit_handles_complete_by_rank_or_all, ANY_JOB),
       CASE(one_handle_collects_many_operations, ANY_JOB),
       CASE(stale_handles_disturb_nothing, ANY_JOB),
       CASE(handles_can_be_moved_and_dropped, ANY_JOB), CASE(wait_frees_the_source, ANY_JOB));
