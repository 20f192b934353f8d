/* Handles, waits and fences. Within a node every operation is complete when its call returns. */
#include "access/stopwatch.h"
#include "group.h"
#include "sync/message.h"
#include "transfer.h"

_Static_assert(sizeof(armci_hdl_t) == 8, "Global Arrays keeps its own data right behind a handle");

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

LARM_INLINE bool may_be_pending(const char *call, const armci_hdl_t *handle)
{
    larm_check_running(call);
    larm_check_pointer(call, "handle", handle);
    return LARM_UNLIKELY(handle->opaque[0] != 0) && !larm_remote_is_idle();
}

static LARM_NOINLINE int await_handle(const armci_hdl_t *handle)
{
    const uint64_t start = larm_stopwatch_start();

    larm_remote_wait(larm_handle_in(handle));
    larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, LARM_NO_PEER, 0);
    return 0;
}

int PARMCI_Wait(armci_hdl_t *handle)
{
    return may_be_pending("ARMCI_Wait", handle) ? await_handle(handle) : 0;
}
LARM_PROFILED(ARMCI_Wait);

int PARMCI_Test(armci_hdl_t *handle)
{
    return may_be_pending("ARMCI_Test", handle) && !larm_remote_test(larm_handle_in(handle));
}
LARM_PROFILED(ARMCI_Test);

static int await_target(int target)
{
    const uint64_t start = larm_stopwatch_start();

    if (!larm_remote_is_idle() && (target == LARM_ALL_TARGETS || !larm_is_near(target)))
        larm_remote_wait_target(target);
    larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, target, 0);
    return 0;
}

int PARMCI_WaitProc(int proc)
{
    larm_check_rank("ARMCI_WaitProc", "proc", proc);
    return await_target(proc);
}
LARM_PROFILED(ARMCI_WaitProc);

int PARMCI_WaitAll(void)
{
    larm_check_running("ARMCI_WaitAll");
    return await_target(LARM_ALL_TARGETS);
}
LARM_PROFILED(ARMCI_WaitAll);

static void fence(int target)
{
    const uint64_t start = larm_stopwatch_start();

    larm_access_fence(target);
    larm_stopwatch_stop(start, LARM_ACTIVITY_FENCE, target, 0);
}

static LARM_NOINLINE void check_and_fence(int proc)
{
    larm_check_rank("ARMCI_Fence", "proc", proc);
    fence(proc);
}

void PARMCI_Fence(int proc)
{
    if (LARM_LIKELY(larm_fence_is_local(proc)))
        larm_fence_locally();
    else
        check_and_fence(proc);
}
LARM_PROFILED(ARMCI_Fence);

void PARMCI_AllFence(void)
{
    larm_check_running("ARMCI_AllFence");
    fence(LARM_ALL_TARGETS);
}
LARM_PROFILED(ARMCI_AllFence);

/* Fencing all at once takes one round trip, where member by member would take many. */
void PARMCI_GroupFence(ARMCI_Group *group)
{
    larm_group_of("ARMCI_GroupFence", "group", group);
    fence(LARM_ALL_TARGETS);
}
LARM_PROFILED(ARMCI_GroupFence);

void ARMCIX_Progress(void)
{
    larm_check_running(__func__);
    larm_messages_progress();
    if (!larm_remote_is_idle())
        larm_remote_progress();
}
