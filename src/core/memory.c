/* Collective, private and single-owner allocation. */
#include "access/stopwatch.h"
#include "base/settings.h"
#include "core/abi.h"
#include "core/state.h"
#include "node/heap.h"
#include "node/private_heap.h"
#include "sync/allocation.h"

bool larm_core_allocate(const char *call, const struct larm_group *group, void **table,
                        int64_t bytes)
{
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_of(call, group);

    larm_check_pointer(call, "table", table);
    larm_check_range(call, "bytes", bytes, 0, INT64_MAX);
    const bool done = larm_allocate(call, team, (size_t)bytes, table);

    larm_stopwatch_stop(start, LARM_ACTIVITY_MALLOC, LARM_NO_PEER, done ? (size_t)bytes : 0);
    return done;
}

void larm_core_free(const char *call, const struct larm_group *group, void *block)
{
    const uint64_t start = larm_stopwatch_start();

    larm_deallocate(call, larm_team_of(call, group), block,
                    larm_served_abi.frees_in_any_order || larm_settings.frees_in_any_order);
    larm_stopwatch_stop(start, LARM_ACTIVITY_FREE, LARM_NO_PEER, 0);
}

void *larm_core_allocate_private(const char *call, int64_t bytes)
{
    char why[LARM_WHY_BYTES];

    larm_check_range(call, "bytes", bytes, 0, INT64_MAX);
    /* Programs take NULL for failure, so even an empty block gets an address. */
    void *block = larm_arena_allocate(&larm_private_arena, larm_max((size_t)bytes, 1), NULL, why);

    if (!block)
        larm_warn("%s: fails, since it needs %s and %s", call, larm_size_text((size_t)bytes).text,
                  why);
    return block;
}

void larm_core_free_private(const char *call, void *ptr)
{
    if (ptr && !larm_arena_free(&larm_private_arena, ptr))
        larm_fatal(call, "ptr is %p, but must come from ARMCI_Malloc_local and not have been freed",
                   ptr);
}

void *larm_core_allocate_alone(const char *call, size_t bytes)
{
    char why[LARM_WHY_BYTES];

    larm_check_running(call);
    larm_check_range(call, "bytes", (int64_t)bytes, 1, (int64_t)LARM_MAX_BYTES);

    char *block = larm_heap_allocate(bytes, NULL, why);

    if (!block)
        larm_fatal(call, "bytes is %zu, and %s", bytes, why);
    return block;
}

bool larm_core_may_be_live(const void *block, int owner)
{
    if (owner < 0 || owner >= larm_topology.size)
        return false;
    return !larm_is_near(&larm_topology, owner) ||
           larm_bounds_admit(&larm_segment,
                             larm_bounds_block(&larm_segment, (uintptr_t)block, owner).span, owner);
}

bool larm_core_free_alone(void *block, int owner)
{
    /* A get into the block may still be under way. */
    larm_access_fence(&larm_access, LARM_ALL_TARGETS);
    return owner != larm_topology.rank || (!larm_members_of_block(block) && larm_heap_free(block));
}

/* The heap is always coherent, so there is nothing to copy. */
void larm_core_order_own_access(const char *call, void *ptr)
{
    larm_check_running(call);
    if (ptr)
        larm_access_check_word(&larm_access, call, "ptr", larm_topology.rank, ptr, 1);
    larm_fence_locally();
}
