/* The parts of an origin that need no transport: their number, handles, and the directory. */
#include "base/settings.h"
#include "remote/origins.h"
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
    struct larm_handles table = {.origins = 1};
    struct larm_handle first = {0};
    struct larm_handle garbage = {0xdeadbeef, 7};

    CHECK(!larm_handle_origins(&table, first) && !larm_handle_origins(&table, garbage));
    struct larm_handle_slot *slot = larm_handle_add(&table, 0, &first);

    CHECK(larm_handle_add(&table, 0, &first) == slot);
    larm_handle_finish_one(&table, 0, slot);
    CHECK(larm_handle_origins(&table, first));
    larm_handle_finish_one(&table, 0, slot);
    CHECK(!larm_handle_origins(&table, first));
    CHECK(larm_handle_add(&table, 0, &garbage) == slot);
    CHECK(larm_handle_origins(&table, garbage) && !larm_handle_origins(&table, first));
    larm_handles_clear(&table);
}

static void a_handle_is_complete_when_all_origins_are(void)
{
    struct larm_handles table = {.origins = LARM_MOST_ORIGINS};
    struct larm_handle handle = {0};
    struct larm_handle_slot *slot = larm_handle_add(&table, 15, &handle);

    CHECK(larm_handle_add(&table, 2, &handle) == slot &&
          larm_handle_add(&table, 2, &handle) == slot);
    CHECK_EQ(larm_handle_origins(&table, handle), 1 << 15 | 1 << 2);
    larm_handle_finish_one(&table, 15, slot);
    larm_handle_finish_one(&table, 2, slot);
    CHECK_EQ(larm_handle_origins(&table, handle), 1 << 2);
    larm_handle_finish_one(&table, 2, slot);
    CHECK_EQ(larm_handle_origins(&table, handle), 0);
    CHECK(larm_handle_add(&table, 0, &(struct larm_handle){0}) == slot);
    CHECK_EQ(larm_handle_origins(&table, handle), 0);
    larm_handles_clear(&table);
}

enum { RACERS = 4, TURNS = 20000, HELD = 40 };

struct racer {
    pthread_t thread;
    struct larm_handles *table;
    size_t origin;
    int wrong;
};

static void *use_handles(void *argument)
{
    struct racer *racer = argument;
    struct larm_handle handles[HELD] = {{0}};
    struct larm_handle_slot *slots[HELD] = {NULL};

    for (size_t turn = 0; turn < TURNS; turn++) {
        const size_t i = turn % HELD;

        if (slots[i]) {
            racer->wrong += larm_handle_origins(racer->table, handles[i]) != 1U << racer->origin;
            larm_handle_finish_one(racer->table, racer->origin, slots[i]);
            racer->wrong += larm_handle_origins(racer->table, handles[i]) != 0;
        }
        slots[i] = larm_handle_add(racer->table, racer->origin, &handles[i]);
    }
    return NULL;
}

static void origins_share_the_table_without_a_lock(void)
{
    struct larm_handles table = {.origins = RACERS};
    struct racer racers[RACERS];

    for (size_t i = 0; i < RACERS; i++) {
        racers[i] = (struct racer){.table = &table, .origin = i};
        REQUIRE(pthread_create(&racers[i].thread, NULL, use_handles, &racers[i]) == 0);
    }
    for (size_t i = 0; i < RACERS; i++) {
        REQUIRE(pthread_join(racers[i].thread, NULL) == 0);
        CHECK_EQ(racers[i].wrong, 0);
    }
    CHECK(table.made <= RACERS * HELD);
    larm_handles_clear(&table);
}

static void only_a_threaded_rank_with_cores_gets_several_origins(void)
{
    struct larm_node_entry own = {.first_server = 4, .servers = 4};
    struct larm_topology t = {
        .servers = 1024, .host_size = 16, .host_cores = 128, .node_entries = &own};

    CHECK_EQ(larm_origins_wanted(&t, LARM_AUTO, false), 1);
    CHECK_EQ(larm_origins_wanted(&t, LARM_AUTO, true), 8);
    CHECK_EQ(larm_origins_wanted(&t, 3, false), 3);
    t.host_size = 256;
    CHECK_EQ(larm_origins_wanted(&t, LARM_AUTO, true), 1);
    t.host_size = 1;
    CHECK_EQ(larm_origins_wanted(&t, LARM_AUTO, true), LARM_MOST_ORIGINS);
    t.servers = 12;
    CHECK_EQ(larm_origins_wanted(&t, LARM_AUTO, true), 8);
    for (int far = 0; far < 8; far++)
        CHECK_EQ(larm_origin_for(&t, 8, far < 4 ? far : far + 4), far);
}

static struct larm_handle_slot *last_added;

static struct larm_handle add_short(struct larm_handles *table, uint32_t word)
{
    struct larm_handle handle = larm_handle_widen(word);

    last_added = larm_handle_add(table, 0, &handle);
    return larm_handle_widen(larm_handle_shorten(handle));
}

static void short_handles_name_only_their_own_kind(void)
{
    enum { GENERATIONS = 1 << LARM_SHORT_GENERATION_BITS, MOST = 1 << 20 };
    struct larm_handles table = {.origins = 1};
    struct larm_handle handle = add_short(&table, UINT32_MAX);
    int wrong = 0;

    for (int turn = 0; turn < 2 * GENERATIONS; turn++) {
        struct larm_handle full = {0};

        wrong += !larm_handle_origins(&table, handle);
        larm_handle_finish_one(&table, 0, last_added);
        wrong += larm_handle_add(&table, 0, &full) != last_added;
        wrong += larm_handle_origins(&table, larm_handle_widen(larm_handle_shorten(full))) != 0;
        larm_handle_finish_one(&table, 0, last_added);

        const struct larm_handle next = add_short(&table, larm_handle_shorten(handle));

        wrong += larm_handle_origins(&table, handle) != 0;
        handle = next;
    }
    for (uint32_t slot = 2; slot <= MOST; slot++) {
        handle = add_short(&table, 0);
        wrong += handle.slot != slot || !larm_handle_origins(&table, handle);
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
    TAP_RUN(a_handle_is_complete_when_all_origins_are);
    TAP_RUN(origins_share_the_table_without_a_lock);
    TAP_RUN(only_a_threaded_rank_with_cores_gets_several_origins);
    TAP_RUN(short_handles_name_only_their_own_kind);
    TAP_RUN(the_directory_finds_exactly_the_live_blocks);
    TAP_RUN(allocating_and_freeing_bring_no_new_search);
    TAP_RUN(a_new_block_hides_one_that_is_being_freed);
    TAP_RUN(any_number_of_blocks_is_remembered);
    TAP_RUN(a_freed_block_is_not_taken_for_one_that_lay_there_before);
    return tap_done();
}
