/* Waits for targets, and fences. */
#include "api.h"

/* Every handle collects any number of operations, and bursts of them are always coalesced. */
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
}

int PARMCI_WaitProc(int proc)
{
    return larm_core_wait_for("ARMCI_WaitProc", proc);
}
LARM_PROFILED(ARMCI_WaitProc);

int PARMCI_WaitAll(void)
{
    return larm_core_wait_for_all("ARMCI_WaitAll");
}
LARM_PROFILED(ARMCI_WaitAll);

void PARMCI_Fence(int proc)
{
    larm_core_fence("ARMCI_Fence", proc);
}
LARM_PROFILED(ARMCI_Fence);

void PARMCI_AllFence(void)
{
    larm_core_fence_all("ARMCI_AllFence");
}
LARM_PROFILED(ARMCI_AllFence);
