/* Ways to tell a target that data has come: flags, notifications and completion identifiers. */
#include "api.h"

int PARMCI_Put_flag(const void *src, void *dst, int bytes, int *flag, int value, int proc)
{
    return larm_core_put_and_flag("ARMCI_Put_flag", src, dst, bytes,
                                  (struct larm_flag){flag, value, proc});
}
LARM_PROFILED(ARMCI_Put_flag);

int PARMCI_PutS_flag(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                     const int count[], int levels, int *flag, int value, int proc)
{
    return larm_core_strided_and_flag("ARMCI_PutS_flag", src, dst,
                                      &(struct larm_strides){src_stride, dst_stride, count, levels},
                                      (struct larm_flag){flag, value, proc});
}
LARM_PROFILED(ARMCI_PutS_flag);

int PARMCI_PutS_flag_dir(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                         const int count[], int levels, int *flag, int value, int proc)
{
    return larm_core_strided_and_flag("ARMCI_PutS_flag_dir", src, dst,
                                      &(struct larm_strides){src_stride, dst_stride, count, levels},
                                      (struct larm_flag){flag, value, proc});
}
LARM_PROFILED(ARMCI_PutS_flag_dir);

int parmci_notify(int proc)
{
    return larm_core_notify("armci_notify", proc);
}
LARM_WEAK_NAME(armci_notify, parmci_notify);

int parmci_notify_wait(int proc, int *awaited)
{
    return larm_core_await_notification("armci_notify_wait", proc, awaited);
}
LARM_WEAK_NAME(armci_notify_wait, parmci_notify_wait);

int ARMCIX_Put_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return larm_core_transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_PUT, .proc = proc}, src, dst, bytes,
        (struct larm_ids){origin_id, target_id});
}

int ARMCIX_Get_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return larm_core_transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_GET, .proc = proc}, src, dst, bytes,
        (struct larm_ids){origin_id, target_id});
}

static bool take_id(const char *call, int queue, bool may_wait, armcix_completion_t *completion)
{
    struct larm_queued_id taken;

    larm_check_running(call);
    larm_check_range(call, "queue", queue, ARMCIX_QUEUE_ORIGIN, ARMCIX_QUEUE_TARGET);
    larm_check_pointer(call, "completion", completion);
    if (!larm_core_take_id(call, queue == ARMCIX_QUEUE_TARGET, may_wait, &taken))
        return false;
    *completion = (armcix_completion_t){taken.id, taken.proc};
    return true;
}

int ARMCIX_Probe_completion(int queue, armcix_completion_t *completion)
{
    return take_id(__func__, queue, false, completion);
}

int ARMCIX_Wait_completion(int queue, armcix_completion_t *completion)
{
    take_id(__func__, queue, true, completion);
    return 0;
}
