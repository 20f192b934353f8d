/* The extensions that take an operation: atomics, accumulates and signals; and the wait for one. */
#include "api.h"

_Static_assert((int)ARMCIX_OP_SET == (int)LARM_SWAP && (int)ARMCIX_OP_FETCH == (int)LARM_FETCH &&
                   (int)ARMCIX_OP_MAX == (int)LARM_FETCH_MAX &&
                   (int)ARMCIX_OP_XOR == (int)LARM_FETCH_XOR,
               "an operation is passed on as it is");

/* Each takes the rest from its function's arguments. */
#define CALL(blocking, handle, old)                                                                \
    ((struct larm_op_call){{__func__, LARM_ACC, proc, blocking, handle, type, NULL}, op, old})
#define SIGNALLING(blocking, handle)                                                               \
    ((struct larm_op_call){{__func__, LARM_PUT, proc, blocking, handle, 0, NULL}, op, NULL})

int64_t ARMCIX_Atomic(int op, int type, void *remote, int64_t operand, int64_t expected, int proc)
{
    return larm_core_atomic(CALL(true, NULL, NULL), remote, operand, expected);
}

int ARMCIX_NbAtomic(int op, int type, void *remote, int64_t operand, int64_t expected, void *old,
                    int proc, armci_hdl_t *handle)
{
    return (int)larm_core_atomic(CALL(false, handle, old), remote, operand, expected);
}

int ARMCIX_AtomicV(int op, int type, void *const remotes[], const void *operands,
                   const void *expected, void *old, int count, int proc)
{
    return larm_core_atomics(&CALL(true, NULL, old), remotes, operands, expected, count);
}

int ARMCIX_NbAtomicV(int op, int type, void *const remotes[], const void *operands,
                     const void *expected, void *old, int count, int proc, armci_hdl_t *handle)
{
    return larm_core_atomics(&CALL(false, handle, old), remotes, operands, expected, count);
}

int ARMCIX_AccOp(int op, int type, const void *src, void *dst, size_t bytes, void *old, int proc)
{
    return larm_core_operate(&CALL(true, NULL, old), src, dst, bytes);
}

int ARMCIX_NbAccOp(int op, int type, const void *src, void *dst, size_t bytes, void *old, int proc,
                   armci_hdl_t *handle)
{
    return larm_core_operate(&CALL(false, handle, old), src, dst, bytes);
}

int ARMCIX_AccOpS(int op, int type, const void *src, const int src_stride[], void *dst,
                  const int dst_stride[], const int count[], int levels, void *old, int proc)
{
    return larm_core_operate_strided(&CALL(true, NULL, old), src, dst,
                                     (struct larm_strides){src_stride, dst_stride, count, levels});
}

int ARMCIX_NbAccOpS(int op, int type, const void *src, const int src_stride[], void *dst,
                    const int dst_stride[], const int count[], int levels, void *old, int proc,
                    armci_hdl_t *handle)
{
    return larm_core_operate_strided(&CALL(false, handle, old), src, dst,
                                     (struct larm_strides){src_stride, dst_stride, count, levels});
}

int ARMCIX_AccOpV(int op, int type, const armci_giov_t *iov, int iov_len, void *old, int proc)
{
    return larm_core_operate_vector(&CALL(true, NULL, old), iov, iov_len);
}

int ARMCIX_NbAccOpV(int op, int type, const armci_giov_t *iov, int iov_len, void *old, int proc,
                    armci_hdl_t *handle)
{
    return larm_core_operate_vector(&CALL(false, handle, old), iov, iov_len);
}

int ARMCIX_Put_signal(const void *src, void *dst, size_t bytes, int64_t *flag, int op,
                      int64_t value, int proc)
{
    return larm_core_put_and_signal(&SIGNALLING(true, NULL), src, dst, bytes, flag, value);
}

int ARMCIX_NbPut_signal(const void *src, void *dst, size_t bytes, int64_t *flag, int op,
                        int64_t value, int proc, armci_hdl_t *handle)
{
    return larm_core_put_and_signal(&SIGNALLING(false, handle), src, dst, bytes, flag, value);
}

int64_t ARMCIX_Wait_until(int type, const void *word, int comparison, int64_t value)
{
    return larm_core_await_word(__func__, type, word, comparison, value);
}
