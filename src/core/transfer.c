/* The general paths of puts, gets, accumulates and atomics, and local copies of strided patches. */
#include <stdio.h>

#include "core/abi.h"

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
    const size_t element =
        transfer->direction == LARM_ACC ? larm_element_size(transfer->scale.element) : 1;

    if ((bytes & (element - 1)) != 0)
        larm_fatal(transfer->call, "%s is %zu, but must be a multiple of the element's %zu bytes",
                   name, bytes, element);
}

static void move(const struct larm_transfer *transfer, const void *src, void *dst,
                 const struct larm_shape *shape)
{
    const bool is_get = transfer->direction == LARM_GET;
    void *local = is_get ? dst : (void *)src;

    larm_check_pointer(transfer->call, is_get ? "dst" : "src", local);
    larm_access_patch(&larm_access, transfer, local, is_get ? (void *)src : dst, shape);
}

int larm_general_contiguous(const struct larm_call *call, const void *src, void *dst, size_t bytes)
{
    struct larm_handle pending;
    const struct larm_transfer transfer = begin(call, &pending);
    struct larm_shape shape;

    larm_check_range(call->name, "bytes", (int64_t)bytes, 0, (int64_t)LARM_MAX_BYTES);
    check_whole_elements(&transfer, "bytes", bytes);
    shape.row = bytes;
    shape.levels = 0;
    if (bytes > 0)
        move(&transfer, src, dst, &shape);
    return end(call, pending);
}

#define DEFINE_GENERAL_PATH(function, direction_, blocking_)                                       \
    int function(const void *src, void *dst, size_t bytes, int proc, void *handle,                 \
                 const char *call)                                                                 \
    {                                                                                              \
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

int larm_general_strided(const struct larm_call *call, const void *src, void *dst,
                         const struct larm_strides *strides)
{
    struct larm_handle pending;
    const struct larm_transfer transfer = begin(call, &pending);
    const int *local = call->direction == LARM_GET ? strides->dst : strides->src;
    const int *remote = call->direction == LARM_GET ? strides->src : strides->dst;
    struct larm_shape shape;

    if (check_counts(call->name, strides->count, strides->levels) == 0)
        return 0;
    shape.row = (size_t)strides->count[0];
    shape.levels = 0;
    check_whole_elements(&transfer, "count[0]", shape.row);
    larm_check_buffer(call->name, "src_stride", strides->src, (size_t)strides->levels);
    larm_check_buffer(call->name, "dst_stride", strides->dst, (size_t)strides->levels);
    for (int level = 0; level < strides->levels; level++)
        larm_shape_add_axis(&shape, (size_t)strides->count[level + 1], local[level], remote[level]);
    move(&transfer, src, dst, &shape);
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
    larm_check_pointer(call, "src_ptr_array", entry->src);
    larm_check_pointer(call, "dst_ptr_array", entry->dst);
    check_local_segments(call, is_get ? "dst_ptr_array" : "src_ptr_array", local, count);
    larm_access_segments(&larm_access, transfer, local, is_get ? entry->src : entry->dst, bytes,
                         count);
}

int larm_core_vector(const struct larm_call *call, const void *iov, int iov_len)
{
    struct larm_handle pending;
    struct larm_transfer transfer = begin(call, &pending);

    larm_check_buffer(call->name, "iov", iov, larm_check_count(call->name, "iov_len", iov_len));
    /* Even a blocking call has all its parts under way together. */
    if (call->blocking)
        transfer.handle = &pending;
    transfer.blocking = false;
    for (int i = 0; i < iov_len; i++)
        move_segments(&transfer, (const struct larm_segments *)iov + i);
    if (call->blocking && pending.slot != 0)
        larm_remote_wait(&larm_access.remote, pending);
    return end(call, pending);
}

uint64_t larm_general_update(const char *call, void *remote, int proc,
                             struct larm_word_update change)
{
    larm_check_rank(call, "proc", proc);
    return larm_access_word(&larm_access, call, "remote", proc, remote, change);
}
