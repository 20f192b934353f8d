/* The general paths of puts, gets and accumulates, and local copies of strided patches. */
#include <stdio.h>

#include "access/stopwatch.h"
#include "core/abi.h"
#include "remote/shortcut.h"

/* pending stands in for the call's handle until end. */
static struct larm_transfer begin(const struct larm_call *call, struct larm_handle *pending)
{
    larm_check_rank(call->name, "proc", call->proc);
    if (call->direction == LARM_ACC) {
        larm_check_range(call->name, "type", call->type, 0, LARM_ELEMENT_COUNT - 1);
        larm_check_pointer(call->name, "scale", call->scale);
    }
    *pending = call->handle ? larm_load_handle(call->handle) : (struct larm_handle){0};
    return (struct larm_transfer){call->name,     call->direction,
                                  call->proc,     {(enum larm_element)call->type, call->scale},
                                  call->blocking, call->handle ? pending : NULL};
}

static int end(const struct larm_call *call, struct larm_handle pending)
{
    if (call->handle)
        larm_store_handle(call->handle, pending);
    return 0;
}

static void check_whole_elements(const struct larm_transfer *transfer, const char *name,
                                 size_t bytes)
{
    const size_t element = transfer->direction == LARM_ACC ? larm_scale_unit(transfer->scale) : 1;

    if ((bytes & (element - 1)) != 0)
        larm_fatal(transfer->call, "%s is %zu, but must be a multiple of the element's %zu bytes",
                   name, bytes, element);
}

static void move(const struct larm_transfer *transfer, const void *src, void *dst,
                 const struct larm_shape *shape)
{
    const bool is_get = transfer->direction == LARM_GET;
    void *local = is_get ? dst : (void *)src;

    larm_check_pointer(transfer->call, is_get || src == dst ? "dst" : "src", local);
    larm_access_patch(&larm_access, transfer, local, is_get ? (void *)src : dst, shape);
}

LARM_INLINE void move_contiguous(const struct larm_transfer *transfer, const void *src, void *dst,
                                 size_t bytes)
{
    struct larm_shape shape;

    larm_check_range(transfer->call, "bytes", (int64_t)bytes, 0, (int64_t)LARM_MAX_BYTES);
    check_whole_elements(transfer, "bytes", bytes);
    shape.row = bytes;
    shape.levels = 0;
    if (bytes > 0)
        move(transfer, src, dst, &shape);
}

/* If so, the put or, with a scale, the accumulate has been made. */
LARM_INLINE bool continues_burst(const void *src, void *dst, size_t bytes, int proc,
                                 const struct larm_scale *scale)
{
    return bytes == sizeof(uint64_t) && (unsigned)proc < larm_shortcut.ranks && src &&
           larm_remote_append_word(&larm_access.remote, src, dst, proc, scale);
}

int larm_general_contiguous(const struct larm_call *call, const void *src, void *dst, size_t bytes)
{
    if (call->direction == LARM_ACC && larm_is_plain_scale(call->type, call->scale, bytes) &&
        continues_burst(src, dst, bytes, call->proc,
                        &(struct larm_scale){(enum larm_element)call->type, call->scale}))
        return 0;
    struct larm_handle pending;
    const struct larm_transfer transfer = begin(call, &pending);

    move_contiguous(&transfer, src, dst, bytes);
    return end(call, pending);
}

#define DEFINE_GENERAL_PATH(function, direction_, blocking_)                                       \
    int function(const void *src, void *dst, size_t bytes, int proc, void *handle,                 \
                 const char *call)                                                                 \
    {                                                                                              \
        if ((direction_) == LARM_PUT && continues_burst(src, dst, bytes, proc, NULL))              \
            return 0;                                                                              \
        return larm_general_contiguous(                                                            \
            &(struct larm_call){call, direction_, proc, blocking_, handle, 0, NULL}, src, dst,     \
            bytes);                                                                                \
    }

DEFINE_GENERAL_PATH(larm_general_put, LARM_PUT, true)
DEFINE_GENERAL_PATH(larm_general_get, LARM_GET, true)
DEFINE_GENERAL_PATH(larm_general_nb_put, LARM_PUT, false)
DEFINE_GENERAL_PATH(larm_general_nb_get, LARM_GET, false)

/* Checks levels and count, and returns the number of bytes that they describe. */
static size_t check_counts(const char *call, const int *count, int levels)
{
    static const char *const names[] = {"count[0]", "count[1]", "count[2]", "count[3]", "count[4]",
                                        "count[5]", "count[6]", "count[7]", "count[8]"};
    size_t bytes = 1;

    larm_check_range(call, "levels", levels, 0, LARM_MAX_LEVELS);
    larm_check_pointer(call, "count", count);
    for (int level = 0; level <= levels; level++)
        if (__builtin_mul_overflow(bytes, larm_check_count(call, names[level], count[level]),
                                   &bytes))
            bytes = SIZE_MAX;
    if (bytes > LARM_MAX_BYTES)
        larm_fatal(call, "count describes too many bytes; its product must be at most %s",
                   larm_size_text(LARM_MAX_BYTES).text);
    return bytes;
}

LARM_INLINE void move_strided(const struct larm_transfer *transfer, const void *src, void *dst,
                              const struct larm_strides *strides)
{
    const char *call = transfer->call;
    const int *local = transfer->direction == LARM_GET ? strides->dst : strides->src;
    const int *remote = transfer->direction == LARM_GET ? strides->src : strides->dst;
    struct larm_shape shape;

    if (check_counts(call, strides->count, strides->levels) == 0)
        return;
    shape.row = (size_t)strides->count[0];
    shape.levels = 0;
    check_whole_elements(transfer, "count[0]", shape.row);
    larm_check_buffer(call, "dst_stride", strides->dst, (size_t)strides->levels);
    larm_check_buffer(call, "src_stride", strides->src, (size_t)strides->levels);
    for (int level = 0; level < strides->levels; level++)
        larm_shape_add_axis(&shape, (size_t)strides->count[level + 1], local[level], remote[level]);
    move(transfer, src, dst, &shape);
}

int larm_general_strided(const struct larm_call *call, const void *src, void *dst,
                         const struct larm_strides *strides)
{
    struct larm_handle pending;
    const struct larm_transfer transfer = begin(call, &pending);

    move_strided(&transfer, src, dst, strides);
    return end(call, pending);
}

size_t larm_core_measure_patch(const char *call, const void *patch, int levels, const int *stride,
                               const int *count)
{
    const size_t bytes = check_counts(call, count, levels);

    larm_check_buffer(call, "patch", patch, bytes);
    larm_check_buffer(call, "stride", stride, (size_t)levels);
    return bytes;
}

void larm_core_copy_patch(const char *call, bool packs, void *patch, int levels, const int *stride,
                          const int *count, char *buffer)
{
    const size_t bytes = larm_core_measure_patch(call, patch, levels, stride, count);
    struct larm_shape shape = {.row = (size_t)count[0]};

    if (bytes == 0)
        return;
    larm_check_pointer(call, "buffer", buffer);
    for (int level = 0; level < levels; level++)
        larm_shape_add_axis(&shape, (size_t)count[level + 1], stride[level], stride[level]);

    const struct larm_layout layout = {patch, shape.row, shape.levels, shape.local};

    if (packs)
        larm_layout_pack(&layout, 0, buffer, bytes);
    else
        larm_layout_unpack(&layout, 0, buffer, bytes);
}

static void check_local_segments(const char *call, const char *array, void *const *segments,
                                 size_t count)
{
    char name[48];

    if (LARM_LIKELY(larm_kernels.extremes(segments, count).low > 0))
        return;
    for (size_t i = 0; i < count; i++) {
        if (LARM_UNLIKELY(!segments[i])) {
            snprintf(name, sizeof name, "%s[%zu]", array, i);
            larm_check_pointer(call, name, NULL);
        }
    }
}

static void move_segments(const struct larm_transfer *transfer, const struct larm_segments *entry)
{
    const char *call = transfer->call;
    const bool is_get = transfer->direction == LARM_GET;
    const bool swaps = larm_served_abi.swaps_vector_sizes;
    const size_t bytes = larm_check_count(call, "iov's bytes", swaps ? entry->count : entry->bytes);
    const size_t count =
        larm_check_count(call, "iov's ptr_array_len", swaps ? entry->bytes : entry->count);
    void *const *local = is_get ? entry->dst : entry->src;

    if (bytes == 0 || count == 0)
        return;
    check_whole_elements(transfer, "iov's bytes", bytes);
    larm_check_pointer(call, "dst_ptr_array", entry->dst);
    larm_check_pointer(call, "src_ptr_array", entry->src);
    check_local_segments(
        call, is_get || entry->src == entry->dst ? "dst_ptr_array" : "src_ptr_array", local, count);
    larm_access_segments(&larm_access, transfer, local, is_get ? entry->src : entry->dst, bytes,
                         count);
}

/* Even a blocking call has all its parts under way together. */
LARM_INLINE void move_vector(struct larm_transfer *transfer, struct larm_handle *pending,
                             const struct larm_segments *iov, int iov_len, bool has_source)
{
    const bool blocking = transfer->blocking;

    larm_check_buffer(transfer->call, "iov", iov,
                      larm_check_count(transfer->call, "iov_len", iov_len));
    if (blocking)
        transfer->handle = pending;
    transfer->blocking = false;
    for (int i = 0; i < iov_len; i++)
        move_segments(transfer, has_source ? &iov[i]
                                           : &(struct larm_segments){iov[i].dst, iov[i].dst,
                                                                     iov[i].bytes, iov[i].count});
    if (blocking && pending->slot != 0) {
        const uint64_t start = larm_stopwatch_start();

        larm_remote_wait(&larm_access.remote, *pending);
        larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, transfer->target, 0);
    }
}

int larm_core_vector(const struct larm_call *call, const void *iov, int iov_len)
{
    struct larm_handle pending;
    struct larm_transfer transfer = begin(call, &pending);

    move_vector(&transfer, &pending, iov, iov_len, true);
    return end(call, pending);
}

/* An accumulate with an operation, from begin_operation to end. */
struct operating {
    struct larm_transfer transfer;
    struct larm_operation operation;
    struct larm_handle pending;
    char *old;
    bool has_source; /* if not, the destination stands in for one, and is not read as such */
};

static void begin_operation(const struct larm_op_call *given, struct operating *state)
{
    struct larm_call call = given->call;

    call.scale = &state->operation;
    state->transfer = begin(&call, &state->pending);
    state->transfer.scale.element = LARM_BY_OPERATION;
    state->old = given->old;
    state->has_source = given->op != LARM_FETCH;
    larm_check_range(call.name, "op", given->op, 0, LARM_OP_COUNT - 1);
    state->operation = (struct larm_operation){
        (enum larm_op)given->op, (enum larm_element)call.type, given->old ? &state->old : NULL};
    if (!larm_op_suits(state->operation.op, state->operation.element))
        larm_fatal(call.name,
                   "op is %d and type is %d, but bitwise operations need integers, minima and "
                   "maxima need real numbers, and only atomics can compare and swap",
                   given->op, call.type);
    if (!state->has_source)
        larm_check_pointer(call.name, "old", given->old);
}

int larm_core_operate(const struct larm_op_call *call, const void *src, void *dst, size_t bytes)
{
    struct operating state;

    begin_operation(call, &state);
    move_contiguous(&state.transfer, state.has_source ? src : dst, dst, bytes);
    return end(&call->call, state.pending);
}

int larm_core_operate_strided(const struct larm_op_call *call, const void *src, void *dst,
                              struct larm_strides strides)
{
    struct operating state;

    begin_operation(call, &state);
    if (!state.has_source)
        strides.src = strides.dst;
    move_strided(&state.transfer, state.has_source ? src : dst, dst, &strides);
    return end(&call->call, state.pending);
}

int larm_core_operate_vector(const struct larm_op_call *call, const void *iov, int iov_len)
{
    struct operating state;

    begin_operation(call, &state);
    move_vector(&state.transfer, &state.pending, iov, iov_len, state.has_source);
    return end(&call->call, state.pending);
}
