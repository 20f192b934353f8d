/* The parts of an origin that need no transport: handles, and the directory of far blocks. */
#include "remote/origin/directory.h"
#include "remote/origin/handle.h"
#include "tap.h"

enum { LISTINGS = 200, SPACING = 1000, BYTES = 600, RANK = 7 };

static uint64_t state;
static struct larm_listing listings[LISTINGS];
static struct larm_block blocks[LISTINGS][2];

static size_t below(size_t limit)
{
    return tap_random(&state) % limit;
}

static void handles_count_and_go_stale(void)
{
    struct larm_handles table = {0};
    struct larm_handle first = {0};
    struct larm_handle garbage = {0xdeadbeef, 7};

    CHECK(!larm_handle_is_pending(&table, first) && !larm_handle_is_pending(&table, garbage));
    const uint32_t slot = larm_handle_add(&table, &first);

    CHECK_EQ(larm_handle_add(&table, &first), slot);
    larm_handle_finish_one(&table, slot);
    CHECK(larm_handle_is_pending(&table, first));
    larm_handle_finish_one(&table, slot);
    CHECK(!larm_handle_is_pending(&table, first));
    CHECK_EQ(larm_handle_add(&table, &garbage), slot);
    CHECK(larm_handle_is_pending(&table, garbage) && !larm_handle_is_pending(&table, first));
    larm_handles_clear(&table);
}

static struct larm_handle add_short(struct larm_handles *table, uint32_t word)
{
    struct larm_handle handle = larm_handle_widen(word);

    larm_handle_add(table, &handle);
    return larm_handle_widen(larm_handle_shorten(handle));
}

static void short_handles_name_only_their_own_kind(void)
{
    enum { GENERATIONS = 1 << LARM_SHORT_GENERATION_BITS, MOST = 1 << 20 };
    struct larm_handles table = {0};
    struct larm_handle handle = add_short(&table, UINT32_MAX);
    int wrong = 0;

    for (int turn = 0; turn < 2 * GENERATIONS; turn++) {
        struct larm_handle full = {0};

        wrong += !larm_handle_is_pending(&table, handle);
        larm_handle_finish_one(&table, handle.slot);
        wrong += larm_handle_add(&table, &full) != handle.slot;
        wrong += larm_handle_is_pending(&table, larm_handle_widen(larm_handle_shorten(full)));
        larm_handle_finish_one(&table, full.slot);

        const struct larm_handle next = add_short(&table, larm_handle_shorten(handle));

        wrong += larm_handle_is_pending(&table, handle);
        handle = next;
    }
    for (uint32_t slot = 2; slot <= MOST; slot++) {
        handle = add_short(&table, 0);
        wrong += handle.slot != slot || !larm_handle_is_pending(&table, handle);
    }
    CHECK_EQ(wrong, 0);
    larm_handles_clear(&table);
}

static struct larm_span block_span(size_t i)
{
    return (struct larm_span){(i + 1) * SPACING, BYTES};
}

static struct larm_members *list_all(struct larm_directory *directory)
{
    struct larm_members *members = larm_members_create((const int[]){RANK, 3}, 2);

    larm_directory_init(directory);
    for (size_t i = 0; i < LISTINGS; i++) {
        blocks[i][0] = (struct larm_block){block_span(i), {i, SPACING}};
        listings[i] = (struct larm_listing){.members = members, .blocks = blocks[i]};
        larm_directory_add(directory, &listings[i]);
    }
    return members;
}

/* Enough lookups, among enough listings, that the index takes over from the search. */
static void the_directory_finds_exactly_the_live_blocks(void)
{
    struct larm_directory directory;
    struct larm_members *members = list_all(&directory);
    bool is_freed[LISTINGS] = {false};

    for (size_t trial = 0; trial < 20000; trial++) {
        const size_t i = below(LISTINGS);
        const struct larm_span span = {(i + 1) * SPACING + below(SPACING), 1 + below(100)};
        const struct larm_block *found = larm_directory_find(&directory, RANK, span);

        CHECK(found ==
              (!is_freed[i] && larm_span_contains(block_span(i), span) ? blocks[i] : NULL));
        CHECK(!larm_directory_find(&directory, trial % 2 ? 3 : 5, span));
        if (below(20) == 0) {
            (is_freed[i] ? larm_directory_add : larm_directory_remove)(&directory, &listings[i]);
            is_freed[i] = !is_freed[i];
        }
    }
    larm_directory_destroy(&directory);
    larm_members_release(members);
}

static void allocating_and_freeing_bring_no_new_search(void)
{
    struct larm_directory directory;
    struct larm_members *members = list_all(&directory);

    for (size_t trial = 0; trial < 5000; trial++) {
        struct larm_listing *churned = &listings[below(LISTINGS)];

        larm_directory_remove(&directory, churned);
        larm_directory_add(&directory, churned);
        CHECK(larm_directory_find(&directory, RANK, block_span(below(LISTINGS))));
    }
    CHECK_THAT(directory.steps < 20 * LISTINGS, "%llu listings were searched",
               (unsigned long long)directory.steps);
    larm_directory_destroy(&directory);
    larm_members_release(members);
}

/* One thread has listed a new block before another has removed the freed one that lay there. */
static void a_new_block_hides_one_that_is_being_freed(void)
{
    struct larm_directory directory;
    struct larm_members *members = list_all(&directory);
    const struct larm_block reused[2] = {{block_span(5), {LISTINGS, SPACING}}};
    struct larm_listing listing = {.members = members, .blocks = reused};

    for (size_t round = 0; round < 3; round++) {
        for (size_t trial = 0; trial < 200; trial++)
            CHECK(larm_directory_find(&directory, RANK, block_span(6 + below(LISTINGS - 6))));
        CHECK(larm_directory_find(&directory, RANK, block_span(5)) ==
              (round == 0 ? blocks[5] : reused));
        if (round == 0)
            larm_directory_add(&directory, &listing);
        else if (round == 1)
            larm_directory_remove(&directory, &listings[5]);
    }
    larm_directory_destroy(&directory);
    larm_members_release(members);
}

static void any_number_of_blocks_is_remembered(void)
{
    enum { REMEMBERED = 5000 };
    const struct larm_span merged = {SPACING + BYTES - 1, SPACING - 100};
    struct larm_directory directory;

    larm_directory_init(&directory);
    for (size_t i = 0; i < REMEMBERED; i++)
        larm_directory_remember(&directory, RANK, block_span(i));
    /* It lies where the first two did, so they have been freed. */
    larm_directory_remember(&directory, RANK, merged);
    for (size_t i = 0; i < REMEMBERED; i++) {
        const struct larm_block *found = larm_directory_find(&directory, RANK, block_span(i));

        CHECK_EQ(found && !larm_rkey_exists(found->rkey), i >= 2);
        CHECK(!larm_directory_find(&directory, RANK + 1, block_span(i)));
    }
    CHECK(larm_directory_find(&directory, RANK, merged));
    larm_directory_destroy(&directory);
}

static void a_freed_block_is_not_taken_for_one_that_lay_there_before(void)
{
    struct larm_directory directory;
    struct larm_members *members = list_all(&directory);

    larm_directory_remember(&directory, RANK, block_span(5));
    larm_directory_remember(&directory, RANK, block_span(LISTINGS));
    larm_directory_remove(&directory, &listings[5]);
    CHECK(!larm_directory_find(&directory, RANK, block_span(5)));
    CHECK(larm_directory_find(&directory, RANK, block_span(LISTINGS)));
    larm_directory_destroy(&directory);
    larm_members_release(members);
}

int main(void)
{
    state = tap_seed();
    TAP_RUN(handles_count_and_go_stale);
    TAP_RUN(short_handles_name_only_their_own_kind);
    TAP_RUN(the_directory_finds_exactly_the_live_blocks);
    TAP_RUN(allocating_and_freeing_bring_no_new_search);
    TAP_RUN(a_new_block_hides_one_that_is_being_freed);
    TAP_RUN(any_number_of_blocks_is_remembered);
    TAP_RUN(a_freed_block_is_not_taken_for_one_that_lay_there_before);
    return tap_done();
}
