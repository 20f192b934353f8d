/* Ways to tell a target that data has come: flags and notifications. */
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
