/* Waits and fences. */
#include "access/stopwatch.h"
#include "core/abi.h"
#include "core/runtime.h"
#include "sync/message.h"

int larm_general_wait(void *handle)
{
    if (!larm_remote_is_idle(&larm_access.remote)) {
        const uint64_t start = larm_stopwatch_start();

        larm_remote_wait(&larm_access.remote, larm_load_handle(handle));
        larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, LARM_NO_PEER, 0);
    }
    larm_retire_handle(handle);
    return 0;
}

bool larm_general_is_pending(void *handle)
{
    if (!larm_remote_is_idle(&larm_access.remote) &&
        !larm_remote_test(&larm_access.remote, larm_load_handle(handle)))
        return true;
    larm_retire_handle(handle);
    return false;
}

static int await_target(int target)
{
    const uint64_t start = larm_stopwatch_start();

    if (!larm_remote_is_idle(&larm_access.remote) &&
        (target == LARM_ALL_TARGETS || !larm_is_near(&larm_topology, target)))
        larm_remote_wait_target(&larm_access.remote, target);
    larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, target, 0);
    return 0;
}

int larm_general_wait_for(int proc, const char *call)
{
    larm_check_rank(call, "proc", proc);
    return await_target(proc);
}

int larm_general_wait_for_all(const char *call)
{
    larm_check_running(call);
    return await_target(LARM_ALL_TARGETS);
}

static void fence(int target)
{
    const uint64_t start = larm_stopwatch_start();

    larm_access_fence(&larm_access, target);
    larm_stopwatch_stop(start, LARM_ACTIVITY_FENCE, target, 0);
}

void larm_general_fence(int proc, const char *call)
{
    larm_check_rank(call, "proc", proc);
    fence(proc);
}

void larm_general_fence_all(const char *call)
{
    larm_check_running(call);
    fence(LARM_ALL_TARGETS);
}

void larm_core_progress(const char *call)
{
    larm_check_running(call);
    larm_messages_progress(larm_runtime.messenger);
    if (!larm_remote_is_idle(&larm_access.remote))
        larm_remote_poll(&larm_access.remote);
}
