/* Contiguous puts, gets and accumulates, of buffers and of single values. */
#include "api.h"

/* A negative int becomes a size that the general path reports with its sign. */
LARM_INLINE size_t widen(int bytes)
{
    return (size_t)(int64_t)bytes;
}

int PARMCI_Put(const void *src, void *dst, int bytes, int proc)
{
    return larm_core_put("ARMCI_Put", src, dst, widen(bytes), proc, true, NULL);
}
LARM_PROFILED(ARMCI_Put);

int PARMCI_Get(const void *src, void *dst, int bytes, int proc)
{
    return larm_core_get("ARMCI_Get", src, dst, widen(bytes), proc, true, NULL);
}
LARM_PROFILED(ARMCI_Get);

int PARMCI_Acc(int type, const void *scale, const void *src, void *dst, int bytes, int proc)
{
    return larm_core_accumulate(larm_accumulate_call("ARMCI_Acc", proc, true, NULL, type, scale),
                                src, dst, widen(bytes));
}
LARM_PROFILED(ARMCI_Acc);

int PARMCI_NbPut(const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return larm_core_put("ARMCI_NbPut", src, dst, widen(bytes), proc, false, handle);
}
LARM_PROFILED(ARMCI_NbPut);

int PARMCI_NbGet(const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return larm_core_get("ARMCI_NbGet", src, dst, widen(bytes), proc, false, handle);
}
LARM_PROFILED(ARMCI_NbGet);

int PARMCI_NbAcc(int type, const void *scale, const void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle)
{
    return larm_core_accumulate(
        larm_accumulate_call("ARMCI_NbAcc", proc, false, handle, type, scale), src, dst,
        widen(bytes));
}
LARM_PROFILED(ARMCI_NbAcc);

/* The non-blocking put may point at its own argument, because the network copies so short a one. */
#define DEFINE_VALUE_CALLS(Name, type)                                                             \
    int PARMCI_PutValue##Name(type value, void *dst, int proc)                                     \
    {                                                                                              \
        return larm_core_put("ARMCI_PutValue" #Name, &value, dst, sizeof value, proc, true, NULL); \
    }                                                                                              \
    LARM_PROFILED(ARMCI_PutValue##Name);                                                           \
                                                                                                   \
    int PARMCI_NbPutValue##Name(type value, void *dst, int proc, armci_hdl_t *handle)              \
    {                                                                                              \
        return larm_core_put("ARMCI_NbPutValue" #Name, &value, dst, sizeof value, proc, false,     \
                             handle);                                                              \
    }                                                                                              \
    LARM_PROFILED(ARMCI_NbPutValue##Name);                                                         \
                                                                                                   \
    type PARMCI_GetValue##Name(const void *src, int proc)                                          \
    {                                                                                              \
        type value = 0;                                                                            \
                                                                                                   \
        larm_core_get("ARMCI_GetValue" #Name, src, &value, sizeof value, proc, true, NULL);        \
        return value;                                                                              \
    }                                                                                              \
    LARM_PROFILED(ARMCI_GetValue##Name)

DEFINE_VALUE_CALLS(Int, int);
DEFINE_VALUE_CALLS(Long, long);
DEFINE_VALUE_CALLS(Float, float);
DEFINE_VALUE_CALLS(Double, double);
