/* Commits that overlap in time, as neighbours' do. None takes any memory. */
#include <string.h>
#include <unistd.h>

#include "base/settings.h"
#include "node/budget.h"
#include "tap.h"

#define RANKS 128

static uint64_t available;
static char why[LARM_WHY_BYTES];

static void memory_that_came_back_can_be_taken_again(void)
{
    enum { ROUNDS = 32 };
    struct larm_commit slow;
    struct larm_commit quick;
    size_t rounds = 0;

    REQUIRE(larm_budget_begin(&slow, LARM_CHUNK_UNIT, why));
    for (; rounds < ROUNDS && larm_budget_begin(&quick, available / 8, why); rounds++)
        larm_budget_end(&quick);
    CHECK_EQ(rounds, ROUNDS);
    larm_budget_end(&slow);
}

static void memory_that_is_about_to_be_taken_cannot(void)
{
    struct larm_commit first;
    struct larm_commit second;

    REQUIRE(larm_budget_begin(&first, available / 2, why));
    CHECK(!larm_budget_begin(&second, available / 8 * 7, why));
    larm_budget_end(&first);
}

/* As much of the heap as needs that much of page tables, over all the ranks. */
static int64_t heap_that_needs(uint64_t tables)
{
    return (int64_t)(tables / sizeof(uint64_t) / RANKS * (uint64_t)getpagesize());
}

static void page_tables_for_small_pages_are_set_aside(void)
{
    const uint64_t on_node = larm_capacity("").available;
    const int64_t heap = heap_that_needs(on_node / 3 * 2);
    struct larm_commit commit;

    larm_budget_count_small_pages(heap);
    CHECK(larm_budget_covers_page_tables(why));
    CHECK(larm_budget_allows(on_node / 8, why));
    CHECK(!larm_budget_allows(on_node / 2, why) && strstr(why, "set aside for page tables"));
    CHECK(!larm_budget_begin(&commit, on_node / 2, why));
    larm_budget_count_small_pages(heap);
    CHECK(!larm_budget_covers_page_tables(why) && strstr(why, "128 ranks"));
    larm_settings.overcommits_page_tables = true;
    CHECK(larm_budget_covers_page_tables(why) && larm_budget_allows(on_node / 2, why));
    larm_settings.overcommits_page_tables = false;
    larm_budget_count_small_pages(-2 * heap);
    CHECK(larm_budget_allows(on_node / 2, why));
}

int main(void)
{
    struct larm_numa_nodes nodes = larm_numa_policy();

    available = larm_capacity("").available;
    if (larm_numa_is_bound("", &nodes))
        available = larm_min(available, larm_numa_capacity("", &nodes).available);
    larm_topology_build(&larm_topology, 0, RANKS, (const int[RANKS]){0});
    larm_segment_map(larm_segment_create(), larm_segment_proposal());
    larm_budget_start();
    TAP_RUN(memory_that_came_back_can_be_taken_again);
    TAP_RUN(memory_that_is_about_to_be_taken_cannot);
    TAP_RUN(page_tables_for_small_pages_are_set_aside);
    larm_segment_unmap();
    larm_topology_destroy(&larm_topology);
    return tap_done();
}
