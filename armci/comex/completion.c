/* The calls on handles, and the fence on a group. */
#include "api.h"

/* ComEx's default port accepts NULL, for the operations that were given none. */
int PARMCI_Wait(armci_hdl_t *handle)
{
    return handle ? larm_core_wait("ARMCI_Wait", handle) : larm_core_wait_for_all("ARMCI_Wait");
}
LARM_PROFILED(ARMCI_Wait);

int PARMCI_Test(armci_hdl_t *handle)
{
    return handle ? larm_core_is_pending("ARMCI_Test", handle)
                  : larm_core_wait_for_all("ARMCI_Test");
}
LARM_PROFILED(ARMCI_Test);

/* Global Arrays can be built to pass its own numbers for groups, so any is accepted. */
void PARMCI_GroupFence(const ARMCI_Group *group)
{
    larm_check_pointer("ARMCI_GroupFence", "group", group);
    larm_core_fence_all("ARMCI_GroupFence");
}
LARM_PROFILED(ARMCI_GroupFence);
