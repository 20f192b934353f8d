/* Arenas, over a supplier that only keeps account, and the ordered set beneath them. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "node/arena.h"
#include "tap.h"

#define IDLE_LIMIT (4 * LARM_MIB)
#define SPACE (64 * LARM_GIB)
#define SMALLEST_PAGE (4 * LARM_KIB)

static uint64_t random_state;
static uintptr_t next_address;
static size_t held;
static size_t pins;
static size_t calls;
static size_t refills;
static bool registers;
/* By page: whether it has been released. An arena never touches its memory, so there is none. */
static bool is_released[SPACE / SMALLEST_PAGE];

static size_t below(size_t limit)
{
    return tap_random(&random_state) % limit;
}

static size_t released_in(struct larm_span span)
{
    size_t pages = 0;

    for (size_t page = span.start / SMALLEST_PAGE; page * SMALLEST_PAGE < span.start + span.bytes;
         page++)
        pages += is_released[page];
    return pages * SMALLEST_PAGE;
}

static void mark(struct larm_span span, bool released)
{
    memset(&is_released[span.start / SMALLEST_PAGE], released, span.bytes / SMALLEST_PAGE);
}

static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    calls++;
    if (chunk->bytes > LARM_GIB) {
        snprintf(why, LARM_WHY_BYTES, "too much");
        return false;
    }
    REQUIRE(next_address + chunk->bytes <= SPACE);
    chunk->base = (char *)next_address;
    chunk->rkey.region_start = registers ? next_address : 0;
    next_address += chunk->bytes;
    held += chunk->bytes;
    return true;
}

static void take_account(const struct larm_chunk *chunk)
{
    const struct larm_span span = {(uintptr_t)chunk->base, chunk->bytes};

    calls++;
    CHECK_EQ(chunk->released, released_in(span));
    held += chunk->released;
    mark(span, false);
}

static void give_back(const struct larm_chunk *chunk)
{
    CHECK_THAT(!chunk->pin, "a chunk goes back only once it is deregistered");
    take_account(chunk);
    held -= chunk->bytes;
}

static struct larm_arena arena;
static bool refills_fail;

static void release(struct larm_span pages)
{
    const struct larm_treap_entry *entry =
        larm_treap_ceiling(&arena.chunks, (struct larm_treap_key){0, pages.start + 1});
    const struct larm_chunk *chunk = LARM_CONTAINER_OF(entry, struct larm_chunk, in_chunks);

    calls++;
    CHECK_THAT(!chunk->pin && !larm_rkey_exists(chunk->rkey), "a registered chunk keeps its pages");
    CHECK((pages.start | pages.bytes) % (size_t)getpagesize() == 0 && released_in(pages) == 0);
    mark(pages, true);
    held -= pages.bytes;
}

// NOLINTNEXTLINE(readability-non-const-parameter): its type is the supplier's
static bool restore(const struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    (void)why;
    refills++;
    take_account(chunk);
    return !refills_fail;
}

static void *pin(void *address, size_t bytes)
{
    CHECK_EQ(released_in((struct larm_span){(uintptr_t)address, bytes}), 0);
    pins++;
    return address;
}

static void unpin(void *pinned)
{
    (void)pinned;
    pins--;
}

static void start(size_t idle_limit, bool is_registered)
{
    static const struct larm_supplier supplier = {obtain, give_back, release, restore};
    static const struct larm_pinner pinner = {pin, unpin};

    larm_arena_abandon(&arena);
    arena.supplier = &supplier;
    arena.idle_limit = idle_limit;
    larm_arena_set_pinner(&arena, &pinner);
    memset(is_released, 0, next_address / SMALLEST_PAGE);
    next_address = LARM_GIB;
    held = calls = refills = 0;
    registers = is_registered;
}

static struct larm_span allocate(size_t bytes)
{
    char why[LARM_WHY_BYTES];
    const struct larm_span block = {(uintptr_t)larm_arena_allocate(&arena, bytes, NULL, why),
                                    bytes};

    REQUIRE(block.start != 0);
    return block;
}

static void deallocate(struct larm_span block)
{
    const bool shrinks = larm_arena_would_shrink(&arena, block);
    const size_t before = held;

    CHECK_EQ(released_in(block), 0);
    CHECK(larm_arena_free(&arena, (void *)block.start));
    CHECK(shrinks || held == before);
}

static void renew_block(struct larm_span *blocks, size_t count)
{
    struct larm_span *block = &blocks[below(count)];
    void *pinned = NULL;

    if (block->bytes > 0) {
        deallocate(*block);
        CHECK(!larm_arena_free(&arena, (void *)block->start));
    }
    *block = allocate(1 + below((size_t)1 << below(25)));
    CHECK_EQ(block->start % arena.granule, 0);
    if (below(20) == 0)
        CHECK(larm_arena_pin(&arena, *block, &pinned) && pinned);
    for (size_t i = 0; i < count; i++)
        CHECK(&blocks[i] == block || !larm_spans_overlap(blocks[i], *block));
}

static void blocks_never_overlap_or_lose_pages_and_chunks_go_back(void)
{
    struct larm_span blocks[50] = {{0}};
    char why[LARM_WHY_BYTES];

    start(IDLE_LIMIT, false);
    for (size_t step = 0; step < 5000; step++)
        renew_block(blocks, COUNT_OF(blocks));
    CHECK(refills > 0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        deallocate(blocks[i]);
    CHECK(held <= IDLE_LIMIT);
    CHECK(!larm_arena_allocate(&arena, INT64_MAX, NULL, why));
    CHECK_TEXT(why, "too much");
    CHECK(held == 0 && pins == 0);
}

/* Allocates a survivor and then some victims, again and again, and frees the victims. */
static size_t live_after(size_t survivor, size_t victim, size_t victims_each)
{
    static struct larm_span victims[16384];
    const size_t survivors = larm_min(LARM_GIB / victim, COUNT_OF(victims)) / victims_each;

    for (size_t i = 0; i < survivors * victims_each; i++) {
        victims[i] = allocate(victim);
        if (i % victims_each == 0)
            allocate(survivor);
    }
    for (size_t i = 0; i < survivors * victims_each; i++)
        deallocate(victims[i]);
    return survivors * survivor;
}

static void small_survivors_hold_nothing_of_larger_blocks(void)
{
    static const size_t pairs[][2] = {{2 * LARM_MIB, 30 * LARM_MIB},
                                      {LARM_MIB, 29 * LARM_MIB},
                                      {4 * LARM_KIB, 1500 * LARM_KIB},
                                      {64, 7 * LARM_MIB},
                                      {20 * LARM_MIB, 221 * LARM_MIB}};

    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        start(IDLE_LIMIT, i % 2);

        const size_t live = live_after(pairs[i / 2][0], pairs[i / 2][1], 1);

        CHECK_THAT(held <= live + 4 * IDLE_LIMIT, "case %zu: %zu bytes held for %zu", i, held,
                   live);
    }
}

static void unregistered_survivors_hold_nothing_of_their_equals(void)
{
    static const size_t sizes[] = {64 * LARM_KIB, 300 * LARM_KIB, 2100 * LARM_KIB};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        start(IDLE_LIMIT, false);

        const size_t live = live_after(sizes[i], sizes[i], 7);

        CHECK_THAT(held <= live + live / 2 + IDLE_LIMIT, "case %zu: %zu bytes held for %zu", i,
                   held, live);
        /* Their gaps are used again before any new addresses are. */
        const uintptr_t end = next_address;

        for (size_t bytes = 0; bytes < 2 * live; bytes += sizes[i])
            CHECK_EQ(released_in(allocate(sizes[i])), 0);
        CHECK_EQ(next_address, end);
    }
}

static void a_refill_that_fails_keeps_no_pages(void)
{
    start(IDLE_LIMIT, false);
    live_after(300 * LARM_KIB, 300 * LARM_KIB, 7);
    refills_fail = true;
    for (const size_t before = refills; refills == before;) {
        const size_t held_before = held;
        const uintptr_t end = next_address;

        CHECK_EQ(released_in(allocate(300 * LARM_KIB)), 0);
        CHECK(held <= held_before + (next_address - end));
    }
    refills_fail = false;
}

static void blocks_of_any_one_size_waste_little(void)
{
    for (size_t bytes = 100 * LARM_KIB; bytes < 40 * LARM_MIB; bytes += bytes / 23) {
        start(IDLE_LIMIT, true);
        for (size_t i = 0; i < 200; i++)
            allocate(bytes);
        CHECK_THAT(held <= 250 * bytes, "200 blocks of %zu bytes take %zu", bytes, held);
    }
}

static void recycling_asks_nothing_of_the_supplier(void)
{
    struct larm_span blocks[8];

    start(256 * LARM_MIB, false);
    for (size_t round = 0; round < 20; round++) {
        if (round == 2)
            calls = 0;
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = allocate((size_t)3000 << 2 * i);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            deallocate(blocks[i]);
    }
    CHECK_EQ(calls, 0);
}

static void a_treap_finds_what_a_search_would(void)
{
    static struct larm_treap_entry entries[300];
    static bool is_member[COUNT_OF(entries)];
    struct larm_treap treap = {0};

    for (size_t step = 0; step < 10000; step++) {
        const size_t changed = below(COUNT_OF(entries));
        const struct larm_treap_key key = {below(11), below(COUNT_OF(entries))};
        const struct larm_treap_entry *lowest = NULL;

        if (is_member[changed])
            larm_treap_remove(&treap, &entries[changed]);
        else
            larm_treap_insert(&treap, &entries[changed],
                              (struct larm_treap_key){below(10), changed});
        is_member[changed] = !is_member[changed];
        for (size_t i = 0; i < COUNT_OF(entries); i++)
            if (is_member[i] && entries[i].key.major >= key.major + (i < key.minor) &&
                (!lowest || entries[i].key.major < lowest->key.major))
                lowest = &entries[i];
        CHECK(larm_treap_ceiling(&treap, key) == lowest);
    }
}

static struct larm_arena arena = LARM_ARENA_INITIALIZER(arena, NULL, 64, 0);

int main(void)
{
    random_state = tap_seed();
    TAP_RUN(a_treap_finds_what_a_search_would);
    TAP_RUN(blocks_never_overlap_or_lose_pages_and_chunks_go_back);
    TAP_RUN(small_survivors_hold_nothing_of_larger_blocks);
    TAP_RUN(unregistered_survivors_hold_nothing_of_their_equals);
    TAP_RUN(a_refill_that_fails_keeps_no_pages);
    TAP_RUN(blocks_of_any_one_size_waste_little);
    TAP_RUN(recycling_asks_nothing_of_the_supplier);
    larm_arena_abandon(&arena);
    return tap_done();
}
