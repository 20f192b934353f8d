/* What one rank of a large job may send without asking. */
#include "sync/matching.h"
#include "tap.h"

enum { RANKS_PER_NODE = 128, RANKS = 256 * RANKS_PER_NODE };

static size_t count_eager(struct larm_matcher *matcher, int to, size_t bytes)
{
    size_t count = 0;

    while (larm_matching_take_credit(matcher, LARM_CLASS_COLLECTIVE, to, bytes))
        count++;
    return count;
}

static void only_far_ranks_get_less_credit_in_a_large_job(void)
{
    static int leader_of[RANKS];
    static struct larm_neighbour self;
    const struct larm_segment segment = {.neighbours = &self};
    struct larm_topology topology = {0};
    const struct larm_node node = {.topology = &topology, .segment = &segment};
    const struct larm_access access = {.node = &node};
    struct larm_matcher matcher;

    for (int rank = 0; rank < RANKS; rank++)
        leader_of[rank] = rank - rank % RANKS_PER_NODE;
    larm_topology_build(&topology, 0, RANKS, leader_of);
    larm_matcher_init(&matcher, &access);
    CHECK(count_eager(&matcher, RANKS_PER_NODE - 1, 8 * LARM_KIB) >= 30);
    CHECK_EQ(count_eager(&matcher, RANKS_PER_NODE, 2 * LARM_KIB), 0);
    CHECK_EQ(count_eager(&matcher, RANKS_PER_NODE, LARM_KIB), 3);
    larm_matcher_destroy(&matcher);
    larm_topology_destroy(&topology);
}

int main(void)
{
    TAP_RUN(only_far_ranks_get_less_credit_in_a_large_job);
    return tap_done();
}
