/*
 * Linked into armci-info in place of the library's calls, so that each test of its deep check has
 * something to find. TEST_FAULT is "puts", "fence", "races", "death" or "latency".
 */
#include <armci.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define TURN_OF_FENCE 3

static bool has_fault(const char *name)
{
    const char *fault = getenv("TEST_FAULT");

    return fault && strcmp(fault, name) == 0;
}

int ARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    if (has_fault("latency") && armci_msg_me() == 0)
        larm_sleep(12 * LARM_MILLISECOND);
    return PARMCI_Get(src, dst, bytes, proc);
}

/* Rank 0's non-blocking puts are lost. */
int ARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                 int proc, armci_hdl_t *handle)
{
    if (has_fault("puts") && armci_msg_me() == 0)
        return 0;
    return PARMCI_NbPutS(src, src_stride, dst, dst_stride, count, levels, proc, handle);
}

/* Or only the last word of the first that a fence follows. */
int ARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    static int calls;
    const bool is_lost = has_fault("puts") || (has_fault("fence") && ++calls == TURN_OF_FENCE);

    return PARMCI_NbPut(src, dst, bytes - (is_lost && armci_msg_me() == 0 ? 8 : 0), proc, handle);
}

/* Whether this is the first call of its kind, which is made to race with all other ranks'. */
static bool races(bool *has_raced)
{
    const bool is_first = !*has_raced;

    *has_raced = true;
    return is_first && has_fault("races");
}

int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc)
{
    static bool has_swapped;
    static bool has_added;
    const long operand = *(long *)local;

    if (op == ARMCI_SWAP_LONG ? !races(&has_swapped) : !has_swapped || !races(&has_added))
        return PARMCI_Rmw(op, local, remote, increment, proc);
    *(long *)local = PARMCI_GetValueLong(remote, proc);
    PARMCI_Barrier();
    PARMCI_PutValueLong(op == ARMCI_SWAP_LONG ? operand : *(long *)local + increment, remote, proc);
    PARMCI_Barrier();
    return 0;
}

/* The first word is added twice. */
int ARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                armci_hdl_t *handle)
{
    static bool has_raced;

    if (races(&has_raced))
        PARMCI_Acc(type, scale, src, dst, sizeof(double), proc);
    return PARMCI_NbAcc(type, scale, src, dst, bytes, proc, handle);
}

void ARMCI_Lock(int mutex, int proc)
{
    if (has_fault("death"))
        ARMCI_Error("the fabric is gone", EXIT_FAILURE);
    if (!has_fault("races"))
        PARMCI_Lock(mutex, proc);
}

void ARMCI_Unlock(int mutex, int proc)
{
    if (!has_fault("races"))
        PARMCI_Unlock(mutex, proc);
}

int ARMCI_PutValueLong(long value, void *dst, int proc)
{
    static bool has_raced;

    if (races(&has_raced))
        PARMCI_Barrier();
    return PARMCI_PutValueLong(value, dst, proc);
}
