/* Handles, waits and fences. */
#include "api.h"

#undef ARMCI_INIT_HANDLE
void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
    *handle = (armci_hdl_t){{0, 0}};
}

/* Every handle collects any number of operations, and bursts of them are always coalesced. */
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
}

int PARMCI_Wait(armci_hdl_t *handle)
{
    return larm_core_wait("ARMCI_Wait", handle);
}
LARM_PROFILED(ARMCI_Wait);

int PARMCI_Test(armci_hdl_t *handle)
{
    return larm_core_is_pending("ARMCI_Test", handle);
}
LARM_PROFILED(ARMCI_Test);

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

/* Fencing all at once takes one round trip, where member by member would take many. */
void PARMCI_GroupFence(const ARMCI_Group *group)
{
    larm_group_of("ARMCI_GroupFence", "group", group);
    larm_core_fence_all("ARMCI_GroupFence");
}
LARM_PROFILED(ARMCI_GroupFence);

void ARMCIX_Progress(void)
{
    larm_core_progress(__func__);
}
