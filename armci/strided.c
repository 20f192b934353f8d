/* Strided puts, gets and accumulates. */
#include "api.h"

int PARMCI_PutS(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                const int count[], int levels, int proc)
{
    return larm_core_strided((struct larm_call){"ARMCI_PutS", LARM_PUT, proc, true, NULL, 0, NULL},
                             src, dst,
                             (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_PutS);

int PARMCI_GetS(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                const int count[], int levels, int proc)
{
    return larm_core_strided((struct larm_call){"ARMCI_GetS", LARM_GET, proc, true, NULL, 0, NULL},
                             src, dst,
                             (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_GetS);

int PARMCI_AccS(int type, const void *scale, const void *src, const int src_stride[], void *dst,
                const int dst_stride[], const int count[], int levels, int proc)
{
    return larm_core_strided(larm_accumulate_call("ARMCI_AccS", proc, true, NULL, type, scale), src,
                             dst, (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_AccS);

int PARMCI_NbPutS(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                  const int count[], int levels, int proc, armci_hdl_t *handle)
{
    return larm_core_strided(
        (struct larm_call){"ARMCI_NbPutS", LARM_PUT, proc, false, handle, 0, NULL}, src, dst,
        (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbPutS);

int PARMCI_NbGetS(const void *src, const int src_stride[], void *dst, const int dst_stride[],
                  const int count[], int levels, int proc, armci_hdl_t *handle)
{
    return larm_core_strided(
        (struct larm_call){"ARMCI_NbGetS", LARM_GET, proc, false, handle, 0, NULL}, src, dst,
        (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbGetS);

int PARMCI_NbAccS(int type, const void *scale, const void *src, const int src_stride[], void *dst,
                  const int dst_stride[], const int count[], int levels, int proc,
                  armci_hdl_t *handle)
{
    return larm_core_strided(larm_accumulate_call("ARMCI_NbAccS", proc, false, handle, type, scale),
                             src, dst,
                             (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbAccS);
