/* Contiguous puts, gets and accumulates, of buffers and of single values. */
#include "transfer.h"

/* Out of line and with few arguments, so that the shortcuts need no stack frame. */
#define DEFINE_GENERAL_PATH(function, direction_, blocking_)                                       \
    static LARM_NOINLINE int function(const void *src, void *dst, size_t bytes, int proc,          \
                                      armci_hdl_t *handle, const char *name)                       \
    {                                                                                              \
        const struct larm_call call = {name, direction_, proc, blocking_, handle, 0, NULL};        \
                                                                                                   \
        return larm_transfer_contiguous(&call, src, dst, bytes);                                   \
    }

DEFINE_GENERAL_PATH(general_put, LARM_PUT, true)
DEFINE_GENERAL_PATH(general_get, LARM_GET, true)
DEFINE_GENERAL_PATH(general_nb_put, LARM_PUT, false)
DEFINE_GENERAL_PATH(general_nb_get, LARM_GET, false)

/* A negative int becomes a size that the general path reports with its sign. */
LARM_INLINE size_t widen(int bytes)
{
    return (size_t)(int64_t)bytes;
}

LARM_INLINE int put(const char *name, const void *src, void *dst, size_t bytes, int proc,
                    bool blocking, armci_hdl_t *handle)
{
    if (LARM_UNLIKELY(!src || !larm_is_direct((struct larm_span){(uintptr_t)dst, bytes}, proc)))
        return (blocking ? general_put : general_nb_put)(src, dst, bytes, proc, handle, name);
    larm_direct_order();
    larm_move(dst, src, bytes);
    return 0;
}

LARM_INLINE int get(const char *name, const void *src, void *dst, size_t bytes, int proc,
                    bool blocking, armci_hdl_t *handle)
{
    if (LARM_UNLIKELY(!dst || !larm_is_direct((struct larm_span){(uintptr_t)src, bytes}, proc)))
        return (blocking ? general_get : general_nb_get)(src, dst, bytes, proc, handle, name);
    larm_direct_order();
    larm_move(dst, src, bytes);
    return 0;
}

LARM_INLINE int accumulate(const char *name, int type, const void *scale, const void *src,
                           void *dst, size_t bytes, int proc, bool blocking, armci_hdl_t *handle)
{
    if (LARM_UNLIKELY(!src || !larm_is_plain_scale(type, scale, bytes) ||
                      !larm_is_direct((struct larm_span){(uintptr_t)dst, bytes}, proc)))
        return larm_transfer_contiguous(
            &(struct larm_call){name, LARM_ACC, proc, blocking, handle, type, scale}, src, dst,
            bytes);
    larm_direct_order();
    if (type == ARMCI_ACC_DBL && bytes == sizeof(double) && (uintptr_t)dst % sizeof(double) == 0 &&
        larm_accumulate_double(scale, dst, src))
        return 0;
    larm_accumulate_rows((struct larm_scale){(enum larm_element)type, scale}, dst, src,
                         &(struct larm_rows){.row = bytes, .rows = 1});
    return 0;
}

int PARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return put("ARMCI_Put", src, dst, widen(bytes), proc, true, NULL);
}
LARM_PROFILED(ARMCI_Put);

int PARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    return get("ARMCI_Get", src, dst, widen(bytes), proc, true, NULL);
}
LARM_PROFILED(ARMCI_Get);

int PARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
    return accumulate("ARMCI_Acc", type, scale, src, dst, widen(bytes), proc, true, NULL);
}
LARM_PROFILED(ARMCI_Acc);

int PARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return put("ARMCI_NbPut", src, dst, widen(bytes), proc, false, handle);
}
LARM_PROFILED(ARMCI_NbPut);

int PARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return get("ARMCI_NbGet", src, dst, widen(bytes), proc, false, handle);
}
LARM_PROFILED(ARMCI_NbGet);

int PARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle)
{
    return accumulate("ARMCI_NbAcc", type, scale, src, dst, widen(bytes), proc, false, handle);
}
LARM_PROFILED(ARMCI_NbAcc);

int ARMCIX_Put(const void *src, void *dst, size_t bytes, int proc)
{
    return put(__func__, src, dst, bytes, proc, true, NULL);
}

int ARMCIX_Get(const void *src, void *dst, size_t bytes, int proc)
{
    return get(__func__, src, dst, bytes, proc, true, NULL);
}

int ARMCIX_Acc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc)
{
    return accumulate(__func__, type, scale, src, dst, bytes, proc, true, NULL);
}

int ARMCIX_NbPut(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle)
{
    return put(__func__, src, dst, bytes, proc, false, handle);
}

int ARMCIX_NbGet(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle)
{
    return get(__func__, src, dst, bytes, proc, false, handle);
}

int ARMCIX_NbAcc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc,
                 armci_hdl_t *handle)
{
    return accumulate(__func__, type, scale, src, dst, bytes, proc, false, handle);
}

/* The non-blocking put may point at its own argument, because the network copies so short a one. */
#define DEFINE_VALUE_CALLS(Name, type)                                                             \
    int PARMCI_PutValue##Name(type value, void *dst, int proc)                                     \
    {                                                                                              \
        return put("ARMCI_PutValue" #Name, &value, dst, sizeof value, proc, true, NULL);           \
    }                                                                                              \
    LARM_PROFILED(ARMCI_PutValue##Name);                                                           \
                                                                                                   \
    int PARMCI_NbPutValue##Name(type value, void *dst, int proc, armci_hdl_t *handle)              \
    {                                                                                              \
        return put("ARMCI_NbPutValue" #Name, &value, dst, sizeof value, proc, false, handle);      \
    }                                                                                              \
    LARM_PROFILED(ARMCI_NbPutValue##Name);                                                         \
                                                                                                   \
    type PARMCI_GetValue##Name(void *src, int proc)                                                \
    {                                                                                              \
        type value = 0;                                                                            \
                                                                                                   \
        get("ARMCI_GetValue" #Name, src, &value, sizeof value, proc, true, NULL);                  \
        return value;                                                                              \
    }                                                                                              \
    LARM_PROFILED(ARMCI_GetValue##Name)

DEFINE_VALUE_CALLS(Int, int);
DEFINE_VALUE_CALLS(Long, long);
DEFINE_VALUE_CALLS(Float, float);
DEFINE_VALUE_CALLS(Double, double);
