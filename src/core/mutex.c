/* Sets of mutexes, and the one of them that needs no name. */
#include "access/stopwatch.h"
#include "core/state.h"
#include "sync/mutex_set.h"

static struct larm_mutex_set *world_set;

static struct larm_mutex_set *find_set(const char *call, struct larm_mutex_set *set)
{
    larm_check_running(call);
    if (set != LARM_WORLD_MUTEXES)
        return set;
    if (LARM_UNLIKELY(!world_set))
        larm_fatal(call, "no mutex exists; call ARMCI_Create_mutexes first");
    return world_set;
}

struct larm_mutex_set *larm_core_create_mutexes(const char *call, const struct larm_group *group,
                                                int count)
{
    struct larm_team *team = larm_team_of(call, group);

    larm_check_count(call, "count", count);
    return larm_mutex_set_create(call, team, count);
}

void larm_core_destroy_mutexes(const char *call, struct larm_mutex_set *set)
{
    larm_mutex_set_destroy(call, find_set(call, set));
    if (set == LARM_WORLD_MUTEXES)
        world_set = NULL;
}

bool larm_core_mutexes_are_live(const struct larm_mutex_set *set)
{
    return larm_mutex_set_is_live(set);
}

bool larm_core_create_world_mutexes(const char *call, int count)
{
    if (world_set)
        larm_fatal(call, "a set of mutexes exists already; call ARMCI_Destroy_mutexes first");
    world_set = larm_core_create_mutexes(call, LARM_WORLD, count);
    return world_set != NULL;
}

void larm_forget_world_mutexes(void)
{
    world_set = NULL;
}

bool larm_core_lock(const char *call, struct larm_mutex_set *set, int mutex, int proc,
                    bool may_wait)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank(call, "proc", proc);
    const bool acquired = larm_mutex_set_lock(call, find_set(call, set), mutex, proc, may_wait);

    larm_stopwatch_stop(start, LARM_ACTIVITY_LOCK, proc, 0);
    return acquired;
}

void larm_core_unlock(const char *call, struct larm_mutex_set *set, int mutex, int proc)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank(call, "proc", proc);
    larm_mutex_set_unlock(call, find_set(call, set), mutex, proc);
    larm_stopwatch_stop(start, LARM_ACTIVITY_UNLOCK, proc, 0);
}
