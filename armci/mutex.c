/* The world's mutexes. */
#include "api.h"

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
