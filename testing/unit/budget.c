/* Commits that overlap in time, as neighbours' do. None takes any memory. */
#include "node/budget.h"
#include "tap.h"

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

int main(void)
{
    struct larm_numa_nodes nodes = larm_numa_policy();

    available = larm_capacity("").available;
    if (larm_numa_is_bound("", &nodes))
        available = larm_min(available, larm_numa_capacity("", &nodes).available);
    larm_topology_build(&larm_topology, 0, 1, (const int[]){0});
    larm_segment_map(larm_segment_create(), larm_segment_proposal());
    TAP_RUN(memory_that_came_back_can_be_taken_again);
    TAP_RUN(memory_that_is_about_to_be_taken_cannot);
    larm_segment_unmap();
    larm_topology_destroy(&larm_topology);
    return tap_done();
}
