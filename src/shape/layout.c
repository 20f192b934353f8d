#include "shape/layout.h"

#include "shape/kernels.h"

static bool continues(const struct larm_axis *axis, int64_t stride)
{
    return (uint64_t)axis->stride * axis->count == (uint64_t)stride;
}

void larm_shape_add_axis(struct larm_shape *shape, size_t count, int64_t local_stride,
                         int64_t remote_stride)
{
    const size_t last = shape->levels - 1;

    if (count == 1)
        return;
    if (shape->levels == 0 && local_stride == (int64_t)shape->row &&
        remote_stride == local_stride) {
        shape->row *= count;
    } else if (shape->levels > 0 && continues(&shape->local[last], local_stride) &&
               continues(&shape->remote[last], remote_stride)) {
        shape->local[last].count *= count;
        shape->remote[last].count *= count;
    } else {
        shape->local[shape->levels] = (struct larm_axis){count, local_stride};
        shape->remote[shape->levels] = (struct larm_axis){count, remote_stride};
        shape->levels++;
    }
}

bool larm_layout_measure(const struct larm_layout *layout, struct larm_span *span, size_t *bytes)
{
    struct larm_span covered = {(uintptr_t)layout->base, layout->row};
    size_t total = layout->row;

    if (total == 0 || total > LARM_MAX_BYTES)
        return false;
    for (size_t level = 0; level < layout->levels; level++) {
        const struct larm_axis axis = layout->axes[level];
        const uint64_t step = axis.stride < 0 ? -(uint64_t)axis.stride : (uint64_t)axis.stride;
        uint64_t reach;

        if (axis.count == 0 || __builtin_mul_overflow(total, axis.count, &total) ||
            __builtin_mul_overflow(step, axis.count - 1, &reach) || total > LARM_MAX_BYTES ||
            reach > LARM_MAX_BYTES - covered.bytes)
            return false;
        covered.bytes += reach;
        if (axis.stride < 0)
            covered.start -= reach;
    }
    *span = covered;
    *bytes = total;
    return true;
}

struct larm_run larm_layout_run(const struct larm_layout *layout, size_t offset, size_t limit)
{
    if (layout->levels == 0)
        return (struct larm_run){layout->base + offset, 0, larm_min(limit, layout->row - offset),
                                 1};

    const struct larm_axis *axes = layout->axes;

    /* Most patches go whole, and then need none of the divisions. */
    if (offset == 0 && limit >= layout->row * axes[0].count)
        return (struct larm_run){layout->base, axes[0].stride, layout->row, axes[0].count};

    const size_t within_row = offset % layout->row;
    size_t index = offset / layout->row;
    const size_t rows_left = axes[0].count - index % axes[0].count;
    char *at = layout->base + within_row;

    for (size_t level = 0; index != 0; level++) {
        at += (int64_t)(index % axes[level].count) * axes[level].stride;
        index /= axes[level].count;
    }
    if (within_row != 0 || limit < layout->row)
        return (struct larm_run){at, 0, larm_min(limit, layout->row - within_row), 1};
    return (struct larm_run){at, axes[0].stride, layout->row,
                             larm_min(rows_left, limit / layout->row)};
}

void larm_layout_pack(const struct larm_layout *layout, size_t offset, void *packed, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const struct larm_run run = larm_layout_run(layout, offset + done, bytes - done);

        larm_kernels.copy((char *)packed + done, (ptrdiff_t)run.row, run.at, run.stride, run.row,
                          run.rows);
        done += run.row * run.rows;
    }
}

void larm_layout_unpack(const struct larm_layout *layout, size_t offset, const void *packed,
                        size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const struct larm_run run = larm_layout_run(layout, offset + done, bytes - done);

        larm_kernels.copy(run.at, run.stride, (const char *)packed + done, (ptrdiff_t)run.row,
                          run.row, run.rows);
        done += run.row * run.rows;
    }
}
