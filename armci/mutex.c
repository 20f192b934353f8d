/* Mutexes. */
#include "api.h"

static struct larm_mutex_set *check_set(const char *call, armcix_mutex_hdl_t handle)
{
    struct larm_mutex_set *set = (struct larm_mutex_set *)handle;

    larm_check_running(call);
    if (!larm_core_mutexes_are_live(set))
        larm_fatal(call,
                   "set is %p, but must come from ARMCIX_Create_mutexes_hdl and not have been "
                   "destroyed",
                   (void *)set);
    return set;
}

int PARMCI_Create_mutexes(int count)
{
    return !larm_core_create_world_mutexes("ARMCI_Create_mutexes", count);
}
LARM_PROFILED(ARMCI_Create_mutexes);

int PARMCI_Destroy_mutexes(void)
{
    larm_core_destroy_mutexes("ARMCI_Destroy_mutexes", LARM_WORLD_MUTEXES);
    return 0;
}
LARM_PROFILED(ARMCI_Destroy_mutexes);

void PARMCI_Lock(int mutex, int proc)
{
    larm_core_lock("ARMCI_Lock", LARM_WORLD_MUTEXES, mutex, proc, true);
}
LARM_PROFILED(ARMCI_Lock);

void PARMCI_Unlock(int mutex, int proc)
{
    larm_core_unlock("ARMCI_Unlock", LARM_WORLD_MUTEXES, mutex, proc);
}
LARM_PROFILED(ARMCI_Unlock);

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, const ARMCI_Group *group)
{
    return (armcix_mutex_hdl_t)larm_core_create_mutexes(
        __func__, larm_own_group_of(__func__, "group", group), count);
}

int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set)
{
    larm_core_destroy_mutexes(__func__, check_set(__func__, set));
    return 0;
}

void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    larm_core_lock(__func__, check_set(__func__, set), mutex, proc, true);
}

int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    return !larm_core_lock(__func__, check_set(__func__, set), mutex, proc, false);
}

void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    larm_core_unlock(__func__, check_set(__func__, set), mutex, proc);
}
