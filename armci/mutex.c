#include "mutex.h"

#include "access/stopwatch.h"
#include "group.h"
#include "sync/mutex_set.h"

static struct larm_mutex_set *world_set;

void larm_forget_world_mutexes(void)
{
    world_set = NULL;
}

static struct larm_mutex_set *check_world_set(const char *call)
{
    larm_check_running(call);
    if (LARM_UNLIKELY(!world_set))
        larm_fatal(call, "no mutex exists; call ARMCI_Create_mutexes first");
    return world_set;
}

static struct larm_mutex_set *check_set(const char *call, armcix_mutex_hdl_t handle)
{
    struct larm_mutex_set *set = (struct larm_mutex_set *)handle;

    larm_check_running(call);
    if (!larm_mutex_set_is_live(set))
        larm_fatal(call,
                   "set is %p, but must come from ARMCIX_Create_mutexes_hdl and not have been "
                   "destroyed",
                   (void *)set);
    return set;
}

static bool lock(const char *call, const struct larm_mutex_set *set, int mutex, int proc,
                 bool may_wait)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank(call, "proc", proc);
    const bool acquired = larm_mutex_set_lock(call, set, mutex, proc, may_wait);

    larm_stopwatch_stop(start, LARM_ACTIVITY_LOCK, proc, 0);
    return acquired;
}

static void unlock(const char *call, const struct larm_mutex_set *set, int mutex, int proc)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank(call, "proc", proc);
    larm_mutex_set_unlock(call, set, mutex, proc);
    larm_stopwatch_stop(start, LARM_ACTIVITY_UNLOCK, proc, 0);
}

int PARMCI_Create_mutexes(int count)
{
    const char *call = "ARMCI_Create_mutexes";

    larm_check_running(call);
    larm_check_count(call, "count", count);
    if (world_set)
        larm_fatal(call, "a set of mutexes exists already; call ARMCI_Destroy_mutexes first");
    world_set = larm_mutex_set_create(call, larm_world, count);
    return world_set == NULL;
}
LARM_PROFILED(ARMCI_Create_mutexes);

int PARMCI_Destroy_mutexes(void)
{
    const char *call = "ARMCI_Destroy_mutexes";

    larm_mutex_set_destroy(call, check_world_set(call));
    world_set = NULL;
    return 0;
}
LARM_PROFILED(ARMCI_Destroy_mutexes);

void PARMCI_Lock(int mutex, int proc)
{
    lock("ARMCI_Lock", check_world_set("ARMCI_Lock"), mutex, proc, true);
}
LARM_PROFILED(ARMCI_Lock);

void PARMCI_Unlock(int mutex, int proc)
{
    unlock("ARMCI_Unlock", check_world_set("ARMCI_Unlock"), mutex, proc);
}
LARM_PROFILED(ARMCI_Unlock);

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group)
{
    struct larm_team *team = larm_team_of(__func__, "group", group);

    larm_check_count(__func__, "count", count);
    return (armcix_mutex_hdl_t)larm_mutex_set_create(__func__, team, count);
}

int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set)
{
    larm_mutex_set_destroy(__func__, check_set(__func__, set));
    return 0;
}

void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    lock(__func__, check_set(__func__, set), mutex, proc, true);
}

int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    return !lock(__func__, check_set(__func__, set), mutex, proc, false);
}

void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    unlock(__func__, check_set(__func__, set), mutex, proc);
}
