#include "access/access.h"

#include "access/locate.h"
#include "access/stopwatch.h"
#include "base/log.h"
#include "remote/rkeys.h"
#include "shape/segments.h"

struct larm_shortcut larm_shortcut;

void larm_access_start(void)
{
    if (!larm_profiling)
        larm_shortcut = (struct larm_shortcut){larm_bounds(), (unsigned)larm_topology.size};
}

void larm_access_stop(void)
{
    larm_shortcut = (struct larm_shortcut){0};
}

static void account(uint64_t start, const struct larm_transfer *transfer, size_t bytes)
{
    static const enum larm_activity activities[] = {[LARM_PUT] = LARM_ACTIVITY_PUT,
                                                    [LARM_GET] = LARM_ACTIVITY_GET,
                                                    [LARM_ACC] = LARM_ACTIVITY_ACC};

    larm_stopwatch_stop(start, activities[transfer->direction], transfer->target, bytes);
}

static void move_near_plane(const struct larm_transfer *transfer, char *local, char *remote,
                            const struct larm_rows *rows)
{
    if (transfer->direction == LARM_GET)
        larm_kernels.copy(local, rows->src_stride, remote, rows->dst_stride, rows->row, rows->rows);
    else if (transfer->direction == LARM_PUT)
        larm_kernels.copy(remote, rows->dst_stride, local, rows->src_stride, rows->row, rows->rows);
    else
        larm_accumulate_rows(transfer->scale, remote, local, rows);
}

/* Steps through the higher axes like an odometer, a plane of rows at a time. */
static void move_near_patch(const struct larm_transfer *transfer, char *local, char *remote,
                            const struct larm_shape *shape)
{
    struct larm_rows rows = {.row = shape->row, .rows = 1};
    uint64_t position[LARM_MAX_LEVELS] = {0};
    size_t level;

    if (shape->levels > 0)
        rows = (struct larm_rows){shape->remote[0].stride, shape->local[0].stride, shape->row,
                                  shape->local[0].count};
    do {
        move_near_plane(transfer, local, remote, &rows);
        for (level = 1; level < shape->levels; level++) {
            const bool wraps = ++position[level] == shape->local[level].count;
            const int64_t steps = wraps ? 1 - (int64_t)position[level] : 1;

            local += steps * shape->local[level].stride;
            remote += steps * shape->remote[level].stride;
            if (!wraps)
                break;
            position[level] = 0;
        }
    } while (level < shape->levels);
}

static void move_patch(const struct larm_transfer *transfer, void *local, void *remote,
                       const struct larm_shape *shape, const struct larm_argument *argument,
                       bool may_use_rdma)
{
    struct larm_patches patches = {.local = {local, shape->row, shape->levels, shape->local},
                                   .remote = {remote, shape->row, shape->levels, shape->remote}};

    if (!larm_layout_measure(&patches.local, &patches.local_span, &patches.bytes) ||
        !larm_layout_measure(&patches.remote, &patches.remote_span, &patches.bytes))
        larm_fatal(transfer->call, "count and stride reach over more than %s; check them",
                   larm_size_text(LARM_MAX_BYTES).text);
    const uint64_t key = larm_locate(argument, transfer->target, patches.remote_span).key;

    if (larm_is_near(transfer->target)) {
        larm_direct_order();
        move_near_patch(transfer, local, remote, shape);
    } else {
        larm_remote_patch(transfer, &patches, may_use_rdma ? key : LARM_NO_RKEY);
    }
}

void larm_access_patch(const struct larm_transfer *transfer, void *local, void *remote,
                       const struct larm_shape *shape)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_argument argument = {
        transfer->call, transfer->direction == LARM_GET ? "src" : "dst", SIZE_MAX, remote};
    size_t bytes = shape->row;

    move_patch(transfer, local, remote, shape, &argument, true);
    for (size_t level = 0; level < shape->levels; level++)
        bytes *= shape->local[level].count;
    account(start, transfer, bytes);
}

static struct larm_argument segment_argument(const struct larm_transfer *transfer,
                                             void *const *remote, size_t index)
{
    return (struct larm_argument){
        transfer->call, transfer->direction == LARM_GET ? "src_ptr_array" : "dst_ptr_array", index,
        remote[index]};
}

static void check_segments(const struct larm_transfer *transfer, void *const *remote, size_t bytes,
                           size_t count)
{
    struct larm_span known = {0};

    for (size_t i = 0; i < count; i++) {
        const struct larm_span span = {(uintptr_t)remote[i], bytes};

        if (!larm_span_contains(known, span)) {
            const struct larm_argument argument = segment_argument(transfer, remote, i);

            known = larm_locate(&argument, transfer->target, span).span;
        }
    }
}

static void move_near_segments(const struct larm_transfer *transfer, void *const *local,
                               void *const *remote, size_t bytes, size_t count)
{
    const struct larm_bounds bounds = larm_bounds();
    const struct larm_span span = larm_segments_span(remote, bytes, count);

    /* Segments mostly share one block, and then a single check covers them all. */
    if (!larm_bounds_hold(&bounds, span, transfer->target))
        check_segments(transfer, remote, bytes, count);
    larm_direct_order();
    if (transfer->direction == LARM_GET)
        larm_segments_copy(local, remote, bytes, count);
    else if (transfer->direction == LARM_PUT)
        larm_segments_copy(remote, local, bytes, count);
    else
        larm_accumulate_segments(span, transfer->scale, remote, local, bytes, count);
}

static void move_far_segments(const struct larm_transfer *transfer, void *const *local,
                              void *const *remote, size_t bytes, size_t count)
{
    const struct larm_shape shape = {.row = bytes};

    check_segments(transfer, remote, bytes, count);
    if (bytes <= LARM_LONGEST_SEGMENT) {
        larm_remote_segments(transfer, local, remote, bytes, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const struct larm_argument argument = segment_argument(transfer, remote, i);

        /* An RDMA read could land before an earlier segment that shares its destination. */
        move_patch(transfer, local[i], remote[i], &shape, &argument,
                   transfer->direction != LARM_GET);
    }
}

void larm_access_segments(const struct larm_transfer *transfer, void *const *local,
                          void *const *remote, size_t bytes, size_t count)
{
    const uint64_t start = larm_stopwatch_start();

    if (larm_is_near(transfer->target))
        move_near_segments(transfer, local, remote, bytes, count);
    else
        move_far_segments(transfer, local, remote, bytes, count);
    account(start, transfer, bytes * count);
}

void larm_access_check_word(const char *call, const char *argument, int target, const void *word,
                            size_t width)
{
    larm_locate(&(struct larm_argument){call, argument, SIZE_MAX, word}, target,
                (struct larm_span){(uintptr_t)word, width});
    if ((uintptr_t)word % width != 0)
        larm_fatal(call, "%s is %p, but must be a multiple of %zu to be updated atomically",
                   argument, word, width);
}

uint64_t larm_access_word(const char *call, const char *argument, int target, void *word,
                          struct larm_word_update update)
{
    const uint64_t start = larm_stopwatch_start();

    larm_access_check_word(call, argument, target, word, update.width);
    const uint64_t old = larm_is_near(target) ? larm_word_apply(word, update)
                                              : larm_remote_word(target, word, update);

    larm_stopwatch_stop(start, LARM_ACTIVITY_RMW, target, update.width);
    return old;
}

void larm_access_flag(int target, int32_t *flag, int32_t value)
{
    if (larm_is_near(target))
        larm_word_apply(flag,
                        (struct larm_word_update){LARM_SWAP, sizeof value, (uint32_t)value, 0});
    else
        larm_remote_flag(target, flag, value);
}

void larm_access_fence(int target)
{
    if (!larm_remote_is_idle() && (target == LARM_ALL_TARGETS || !larm_is_near(target)))
        larm_remote_fence(target);
    larm_fence_locally();
}
