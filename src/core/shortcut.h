/*
 * The end of core.h: shortcuts for the commonest calls within a node, inlined into each entry
 * point. One test of the remote address stands for all the checks. What fails it takes the general
 * path, which checks every argument and reaches any rank.
 */
#ifndef LARM_CORE_SHORTCUT_H
#define LARM_CORE_SHORTCUT_H

#ifndef LARM_CORE_CORE_H
#error "include core/core.h instead"
#endif

/* Arguments in the entry points' order and in registers, so that a shortcut needs no stack frame.
 */
typedef int larm_general_path(const void *src, void *dst, size_t bytes, int proc, void *handle,
                              const char *call);

larm_general_path larm_general_put, larm_general_get, larm_general_nb_put, larm_general_nb_get;
int larm_general_contiguous(const struct larm_call *call, const void *src, void *dst, size_t bytes);
int larm_general_strided(const struct larm_call *call, const void *src, void *dst,
                         const struct larm_strides *strides);
uint64_t larm_general_update(const char *call, void *remote, int proc,
                             struct larm_word_update change);
int64_t larm_general_atomic(const struct larm_op_call *call, void *remote, int64_t operand,
                            int64_t expected);
int larm_general_wait(void *handle);
bool larm_general_is_pending(void *handle);
int larm_general_wait_for(int proc, const char *call);
int larm_general_wait_for_all(const char *call);
void larm_general_fence(int proc, const char *call);
void larm_general_fence_all(const char *call);
struct larm_place larm_place_before_init(void);

LARM_INLINE int larm_core_put(const char *call, const void *src, void *dst, size_t bytes, int proc,
                              bool blocking, void *handle)
{
    if (LARM_UNLIKELY(!src || !larm_is_direct((struct larm_span){(uintptr_t)dst, bytes}, proc)))
        return (blocking ? larm_general_put : larm_general_nb_put)(src, dst, bytes, proc, handle,
                                                                   call);
    larm_begin_direct(LARM_PUT);
    larm_move(dst, src, bytes);
    return 0;
}

LARM_INLINE int larm_core_get(const char *call, const void *src, void *dst, size_t bytes, int proc,
                              bool blocking, void *handle)
{
    if (LARM_UNLIKELY(!dst || !larm_is_direct((struct larm_span){(uintptr_t)src, bytes}, proc)))
        return (blocking ? larm_general_get : larm_general_nb_get)(src, dst, bytes, proc, handle,
                                                                   call);
    larm_begin_direct(LARM_GET);
    larm_move(dst, src, bytes);
    larm_end_direct(LARM_GET);
    return 0;
}

/* Whether the arguments of an accumulate, with rows of the given length, need no closer look. */
LARM_INLINE bool larm_is_plain_scale(int type, const void *scale, size_t row)
{
    return (unsigned)type < LARM_ELEMENT_COUNT && scale &&
           (row & (larm_element_size((enum larm_element)type) - 1)) == 0;
}

/* Structures come by value, so that only the general path has to build them in memory. */
LARM_INLINE int larm_core_accumulate(struct larm_call call, const void *src, void *dst,
                                     size_t bytes)
{
    if (LARM_UNLIKELY(!src || !larm_is_plain_scale(call.type, call.scale, bytes) ||
                      !larm_is_direct((struct larm_span){(uintptr_t)dst, bytes}, call.proc)))
        return larm_general_contiguous(&(struct larm_call){call.name, LARM_ACC, call.proc,
                                                           call.blocking, call.handle, call.type,
                                                           call.scale},
                                       src, dst, bytes);
    larm_begin_direct(LARM_ACC);
    if (bytes == sizeof(double) && call.type == LARM_DOUBLE &&
        (uintptr_t)dst % sizeof(double) == 0 &&
        larm_accumulate_double(&larm_segment, call.scale, dst, src))
        return 0;
    larm_accumulate_rows(&larm_node, (struct larm_scale){(enum larm_element)call.type, call.scale},
                         dst, src, &(struct larm_rows){.row = bytes, .rows = 1});
    return 0;
}

/* Fills rows if the arguments describe one or two dimensions that the caller can reach directly. */
LARM_INLINE bool larm_find_direct_rows(const struct larm_call *call, const void *src,
                                       const void *dst, const struct larm_strides *strides,
                                       struct larm_rows *rows)
{
    const bool is_get = call->direction == LARM_GET;
    const int *count = strides->count;

    if (LARM_UNLIKELY((unsigned)strides->levels > 1 || !count || count[0] <= 0 ||
                      !(is_get ? dst : src)))
        return false;
    *rows = (struct larm_rows){.row = (size_t)count[0], .rows = 1};
    if (LARM_LIKELY(strides->levels == 1)) {
        if (LARM_UNLIKELY(!strides->src || !strides->dst || count[1] <= 0))
            return false;
        *rows = (struct larm_rows){*strides->dst, *strides->src, rows->row, (size_t)count[1]};
    }
    if (call->direction == LARM_ACC && !larm_is_plain_scale(call->type, call->scale, rows->row))
        return false;
    if (LARM_UNLIKELY(rows->dst_stride == count[0] && rows->src_stride == count[0]))
        *rows = (struct larm_rows){.row = rows->row * rows->rows, .rows = 1};
    return larm_is_direct(larm_rows_span(is_get ? src : dst,
                                         is_get ? rows->src_stride : rows->dst_stride, rows->row,
                                         rows->rows),
                          call->proc);
}

LARM_INLINE int larm_core_strided(struct larm_call call, const void *src, void *dst,
                                  struct larm_strides strides)
{
    struct larm_rows rows;

    if (LARM_UNLIKELY(!larm_find_direct_rows(&call, src, dst, &strides, &rows))) {
        const struct larm_call general_call = call;
        const struct larm_strides general_strides = strides;

        return larm_general_strided(&general_call, src, dst, &general_strides);
    }
    larm_begin_direct(call.direction);
    if (call.direction == LARM_ACC)
        larm_accumulate_rows(&larm_node,
                             (struct larm_scale){(enum larm_element)call.type, call.scale}, dst,
                             src, &rows);
    else
        larm_kernels.copy(dst, rows.dst_stride, src, rows.src_stride, rows.row, rows.rows);
    larm_end_direct(call.direction);
    return 0;
}

LARM_INLINE uint64_t larm_core_update(const char *call, void *remote, int proc,
                                      struct larm_word_update change)
{
    const struct larm_span word = {(uintptr_t)remote, change.width};

    if (LARM_LIKELY(word.start % change.width == 0 && larm_is_direct(word, proc)))
        return larm_word_apply(remote, change);
    return larm_general_update(call, remote, proc, change);
}

LARM_INLINE int64_t larm_apply_atomic(struct larm_op_call call, void *remote, size_t width,
                                      int64_t operand, int64_t expected)
{
    const uint64_t old =
        larm_word_apply_and_wake(larm_neighbour(&larm_node, call.call.proc), remote,
                                 (struct larm_word_update){(enum larm_op)call.op, width,
                                                           (uint64_t)operand, (uint64_t)expected});

    if (call.call.blocking)
        return larm_word_signed(old, width);
    if (call.old)
        larm_word_copy_out(call.old, old, width);
    return 0;
}

LARM_INLINE int64_t larm_core_atomic(struct larm_op_call call, void *remote, int64_t operand,
                                     int64_t expected)
{
    const size_t width = call.call.type == LARM_INT32 ? sizeof(int32_t) : sizeof(int64_t);
    const struct larm_span word = {(uintptr_t)remote, width};

    if (LARM_UNLIKELY((unsigned)call.op >= LARM_OP_COUNT || (unsigned)call.call.type > LARM_INT64 ||
                      (word.start & (width - 1)) != 0 || !larm_is_direct(word, call.call.proc))) {
        const struct larm_op_call general_call = call;

        return larm_general_atomic(&general_call, remote, operand, expected);
    }
    return larm_apply_atomic(call, remote, width, operand, expected);
}

/* Within a node every operation is complete when its call returns. */
LARM_INLINE bool larm_may_be_pending(const char *call, const void *handle)
{
    uint32_t head; /* a full handle's slot, or all of a short one */

    larm_check_running(call);
    larm_check_pointer(call, "handle", handle);
    memcpy(&head, handle, sizeof head);
    return LARM_UNLIKELY(head != 0);
}

LARM_INLINE int larm_core_wait(const char *call, void *handle)
{
    return larm_may_be_pending(call, handle) ? larm_general_wait(handle) : 0;
}

LARM_INLINE bool larm_core_is_pending(const char *call, void *handle)
{
    return larm_may_be_pending(call, handle) && larm_general_is_pending(handle);
}

LARM_INLINE int larm_core_wait_for(const char *call, int proc)
{
    return LARM_LIKELY(larm_is_direct_target(proc)) ? 0 : larm_general_wait_for(proc, call);
}

LARM_INLINE int larm_core_wait_for_all(const char *call)
{
    return LARM_LIKELY(larm_nothing_is_outstanding()) ? 0 : larm_general_wait_for_all(call);
}

LARM_INLINE void larm_core_fence(const char *call, int proc)
{
    if (LARM_LIKELY(larm_is_direct_target(proc)))
        larm_fence_locally();
    else
        larm_general_fence(proc, call);
}

LARM_INLINE void larm_core_fence_all(const char *call)
{
    if (LARM_LIKELY(larm_nothing_is_outstanding()))
        larm_fence_locally();
    else
        larm_general_fence_all(call);
}

/* Global Arrays asks these two on the way to every transfer. */
LARM_INLINE struct larm_place larm_core_place(void)
{
    if (LARM_UNLIKELY(!larm_core_is_running()))
        return larm_place_before_init();
    return (struct larm_place){larm_topology.rank, larm_topology.size};
}

LARM_INLINE int larm_core_domain_size(const char *call)
{
    larm_check_running(call);
    return larm_topology.domain_size;
}

#endif
