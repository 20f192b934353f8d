/* Vector puts, gets and accumulates. */
#include "api.h"

_Static_assert(sizeof(armci_giov_t) == sizeof(struct larm_segments) &&
                   offsetof(armci_giov_t, src_ptr_array) == offsetof(struct larm_segments, src) &&
                   offsetof(armci_giov_t, dst_ptr_array) == offsetof(struct larm_segments, dst),
               "a vector is passed on as it is");

int PARMCI_PutV(const armci_giov_t *iov, int iov_len, int proc)
{
    const struct larm_call call = {"ARMCI_PutV", LARM_PUT, proc, true, NULL, 0, NULL};

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_PutV);

int PARMCI_GetV(const armci_giov_t *iov, int iov_len, int proc)
{
    const struct larm_call call = {"ARMCI_GetV", LARM_GET, proc, true, NULL, 0, NULL};

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_GetV);

int PARMCI_AccV(int type, const void *scale, const armci_giov_t *iov, int iov_len, int proc)
{
    const struct larm_call call = larm_accumulate_call("ARMCI_AccV", proc, true, NULL, type, scale);

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_AccV);

int PARMCI_NbPutV(const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle)
{
    const struct larm_call call = {"ARMCI_NbPutV", LARM_PUT, proc, false, handle, 0, NULL};

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_NbPutV);

int PARMCI_NbGetV(const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle)
{
    const struct larm_call call = {"ARMCI_NbGetV", LARM_GET, proc, false, handle, 0, NULL};

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_NbGetV);

int PARMCI_NbAccV(int type, const void *scale, const armci_giov_t *iov, int iov_len, int proc,
                  armci_hdl_t *handle)
{
    const struct larm_call call =
        larm_accumulate_call("ARMCI_NbAccV", proc, false, handle, type, scale);

    return larm_core_vector(&call, iov, iov_len);
}
LARM_PROFILED(ARMCI_NbAccV);
