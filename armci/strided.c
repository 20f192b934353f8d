/* Strided puts, gets and accumulates. The shortcut takes vectors and matrices within a node. */
#include "transfer.h"

/* Fills rows if the arguments describe one or two dimensions that the caller can reach directly. */
LARM_INLINE bool find_direct_rows(const struct larm_call *call, const void *src, const void *dst,
                                  const struct larm_strides *strides, struct larm_rows *rows)
{
    const bool is_get = call->direction == LARM_GET;
    const int *count = strides->count;

    if (LARM_UNLIKELY((unsigned)strides->levels > 1 || !count || count[0] <= 0 ||
                      !(is_get ? dst : src)))
        return false;
    *rows = (struct larm_rows){.row = (size_t)count[0], .rows = 1};
    if (strides->levels == 1) {
        if (LARM_UNLIKELY(!strides->src || !strides->dst || count[1] <= 0))
            return false;
        *rows = (struct larm_rows){*strides->dst, *strides->src, rows->row, (size_t)count[1]};
    }
    if (call->direction == LARM_ACC && !larm_is_plain_scale(call->type, call->scale, rows->row))
        return false;
    if (rows->dst_stride == count[0] && rows->src_stride == count[0])
        *rows = (struct larm_rows){.row = rows->row * rows->rows, .rows = 1};
    return larm_is_direct(larm_rows_span(is_get ? src : dst,
                                         is_get ? rows->src_stride : rows->dst_stride, rows->row,
                                         rows->rows),
                          call->proc);
}

/* The structures are passed by value, so that only the general path has to build them in memory. */
LARM_INLINE int transfer(struct larm_call call, const void *src, void *dst,
                         struct larm_strides strides)
{
    struct larm_rows rows;

    if (LARM_UNLIKELY(!find_direct_rows(&call, src, dst, &strides, &rows))) {
        const struct larm_call general_call = call;
        const struct larm_strides general_strides = strides;

        return larm_transfer_strided(&general_call, src, dst, &general_strides);
    }
    larm_direct_order();
    if (call.direction == LARM_ACC)
        larm_accumulate_rows((struct larm_scale){(enum larm_element)call.type, call.scale}, dst,
                             src, &rows);
    else
        larm_kernels.copy(dst, rows.dst_stride, src, rows.src_stride, rows.row, rows.rows);
    return 0;
}

int PARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return transfer((struct larm_call){"ARMCI_PutS", LARM_PUT, proc, true, NULL, 0, NULL}, src, dst,
                    (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_PutS);

int PARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return transfer((struct larm_call){"ARMCI_GetS", LARM_GET, proc, true, NULL, 0, NULL}, src, dst,
                    (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_GetS);

int PARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                int count[], int levels, int proc)
{
    return transfer((struct larm_call){"ARMCI_AccS", LARM_ACC, proc, true, NULL, type, scale}, src,
                    dst, (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_AccS);

int PARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return transfer((struct larm_call){"ARMCI_NbPutS", LARM_PUT, proc, false, handle, 0, NULL}, src,
                    dst, (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbPutS);

int PARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return transfer((struct larm_call){"ARMCI_NbGetS", LARM_GET, proc, false, handle, 0, NULL}, src,
                    dst, (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbGetS);

int PARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                  int count[], int levels, int proc, armci_hdl_t *handle)
{
    return transfer((struct larm_call){"ARMCI_NbAccS", LARM_ACC, proc, false, handle, type, scale},
                    src, dst, (struct larm_strides){src_stride, dst_stride, count, levels});
}
LARM_PROFILED(ARMCI_NbAccS);
