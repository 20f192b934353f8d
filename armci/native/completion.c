/* The calls on handles, the fence on a group, and the order of a rank's own accesses. */
#include "api.h"

#undef ARMCI_INIT_HANDLE
void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    larm_check_pointer(__func__, "handle", handle);
    *handle = (armci_hdl_t){{0, 0}};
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

void PARMCI_Access_begin(void *ptr)
{
    larm_core_order_own_access("ARMCI_Access_begin", ptr);
}
LARM_PROFILED(ARMCI_Access_begin);

void PARMCI_Access_end(void *ptr)
{
    larm_core_order_own_access("ARMCI_Access_end", ptr);
}
LARM_PROFILED(ARMCI_Access_end);
