#include "round.h"

#include <pthread.h>

#include "driver.h"

/* A slice's header holds the digest of its origin's copy and guards its neighbour. */
enum { HEADER_BYTES = 48, HEADER_FILL = 0x5c, MAX_THREADS = 8 };

struct layout {
    struct round round;
    ARMCI_Group *group;
    int rank;
    int size;
    void **blocks;
};

static void *header_of(const struct layout *layout, int owner, int slot)
{
    return at(layout->blocks[owner], (size_t)slot * (HEADER_BYTES + layout->round.slice_bytes));
}

/* Gives a slice its first contents, on which its owner and its origin agree without a word. */
static enum slice_kind start_slice(const struct layout *layout, int owner, int slot, void *contents)
{
    uint64_t state = layout->round.seed + 1000003U * (uint64_t)(owner * 64 + slot);
    const enum slice_kind kind = (enum slice_kind)random_below(&state, SLICE_KINDS);

    random_values(kind, contents, layout->round.slice_bytes, &state);
    return kind;
}

static uint64_t digest(const void *contents, size_t bytes)
{
    uint64_t sum = 0;

    for (size_t offset = 0; offset < bytes; offset += sizeof sum) {
        uint64_t word;

        memcpy(&word, (const char *)contents + offset, sizeof word);
        sum = (sum ^ word ^ (sum >> 29)) * 0x9e3779b97f4a7c15U;
    }
    return sum;
}

static struct driver make_driver(const struct layout *layout, int thread, int pending_limit,
                                 void *global_buffers)
{
    const struct round *round = &layout->round;
    struct driver driver = {.state = round->seed ^ ((uint64_t)(me * MAX_THREADS + thread) << 32),
                            .operations = round->operations,
                            .pending_limit = pending_limit,
                            .slice_bytes = round->slice_bytes,
                            .slice_count = round->slices,
                            .global_buffers = global_buffers};

    for (int i = 0; i < round->slices; i++) {
        const int shift = (int)(round->seed % (uint64_t)layout->size);
        const int owner = (layout->rank + shift + i) % layout->size;
        const int slot = thread * round->slices + i;
        void *copy = zeroed(round->slice_bytes, 1);

        driver.slices[i] = (struct slice){start_slice(layout, owner, slot, copy),
                                          ARMCI_Absolute_id(layout->group, owner),
                                          at(header_of(layout, owner, slot), HEADER_BYTES), copy};
    }
    return driver;
}

static void *drive_and_sign(void *argument)
{
    struct driver *driver = argument;

    drive(driver);
    for (int i = 0; i < driver->slice_count; i++) {
        const struct slice *slice = &driver->slices[i];
        uint64_t sum = digest(slice->copy, driver->slice_bytes);

        CHECK_EQ(ARMCI_Put(&sum, (char *)slice->remote - HEADER_BYTES, sizeof sum, slice->proc), 0);
    }
    return NULL;
}

static void drive_all(struct driver drivers[], int count)
{
    pthread_t threads[MAX_THREADS];

    for (int i = 1; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, drive_and_sign, &drivers[i]) == 0);
    drive_and_sign(&drivers[0]);
    for (int i = 1; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void check_as_owner(const struct layout *layout, int slot)
{
    uint64_t *header = header_of(layout, layout->rank, slot);

    CHECK_THAT(*header == digest(at(header, HEADER_BYTES), layout->round.slice_bytes),
               "slice %d differs from its origin's copy in the round of seed %llu", slot,
               (unsigned long long)layout->round.seed);
    CHECK(is_all(header + 1, HEADER_BYTES - sizeof *header, HEADER_FILL));
}

static void check_as_origin(struct driver *driver)
{
    void *contents = zeroed(driver->slice_bytes, 1);

    for (int i = 0; i < driver->slice_count; i++) {
        const struct slice *slice = &driver->slices[i];

        CHECK_EQ(ARMCIX_Get(slice->remote, contents, driver->slice_bytes, slice->proc), 0);
        CHECK_BYTES(contents, slice->copy, driver->slice_bytes);
        free(slice->copy);
    }
    free(contents);
}

static void **allocate_in(ARMCI_Group *group, size_t bytes)
{
    void **table = zeroed((size_t)size_of(group), sizeof *table);

    REQUIRE(ARMCI_Malloc_group(table, (armci_size_t)bytes, group) == 0);
    return table;
}

static void release_in(ARMCI_Group *group, void **table)
{
    CHECK_EQ(ARMCI_Free_group(table[rank_in(group)], group), 0);
    free(table);
}

void run_round(ARMCI_Group *group, struct round round)
{
    const int slots = round.threads * round.slices;
    const int pending_limit = round.slice_bytes > MIB ? 3 : MAX_PENDING;
    const size_t buffer_bytes = (size_t)pending_limit * (round.slice_bytes + BUFFER_MARGIN);
    void **blocks = allocate_in(group, (size_t)slots * (HEADER_BYTES + round.slice_bytes));
    void **buffers = allocate_in(group, (size_t)round.threads * buffer_bytes);
    const struct layout layout = {round, group, rank_in(group), size_of(group), blocks};
    struct driver drivers[MAX_THREADS];

    REQUIRE(round.threads >= 1 && round.threads <= MAX_THREADS && round.slices <= MAX_SLICES);
    for (int slot = 0; slot < slots; slot++) {
        void *header = header_of(&layout, layout.rank, slot);

        memset(header, HEADER_FILL, HEADER_BYTES);
        start_slice(&layout, layout.rank, slot, at(header, HEADER_BYTES));
    }
    for (int i = 0; i < round.threads; i++)
        drivers[i] = make_driver(&layout, i, pending_limit,
                                 at(buffers[layout.rank], (size_t)i * buffer_bytes));
    armci_msg_group_barrier(group);
    drive_all(drivers, round.threads);
    armci_msg_group_barrier(group);
    for (int slot = 0; slot < slots; slot++)
        check_as_owner(&layout, slot);
    for (int i = 0; i < round.threads; i++)
        check_as_origin(&drivers[i]);
    release_in(group, buffers);
    release_in(group, blocks);
}
