/* Sets of mutexes that have names. */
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
