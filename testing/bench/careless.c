/* Faulty calls that take the place of the library's, to show that armci-bench notices each. */
#include <armci.h>

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return PARMCI_Put(src, dst, bytes - (int)sizeof(double), proc);
}

/* Writes one element past the first line, once the patch itself is in place. */
int ARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
               int proc)
{
    PARMCI_PutS(src, src_stride, dst, dst_stride, count, levels, proc);
    return PARMCI_Put(src, (char *)dst + count[0], sizeof(double), proc);
}

int ARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    return PARMCI_Get((double *)src + 1, dst, bytes, proc);
}

/* Loses a single accumulate. */
int ARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
    static long calls;

    return ++calls == 2 ? 0 : PARMCI_Acc(type, scale, src, dst, bytes, proc);
}

int ARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                 int proc, armci_hdl_t *handle)
{
    int narrower[] = {count[0] - (int)sizeof(double), count[1]};

    return PARMCI_NbGetS(src, src_stride, dst, dst_stride, narrower, levels, proc, handle);
}

int ARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
               int count[], int levels, int proc)
{
    static long calls;

    return ++calls == 2
               ? 0
               : PARMCI_AccS(type, scale, src, src_stride, dst, dst_stride, count, levels, proc);
}

int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc)
{
    return PARMCI_Rmw(op, local, remote, 2 * increment, proc);
}
