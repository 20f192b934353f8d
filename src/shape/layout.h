/* Where the bytes of a contiguous or strided patch lie, and how to walk them in packed order. */
#ifndef LARM_SHAPE_LAYOUT_H
#define LARM_SHAPE_LAYOUT_H

#include "base/util.h"

#define LARM_MAX_LEVELS 8
/* No patch is larger, so sums of a few sizes and addresses cannot overflow. */
#define LARM_MAX_BYTES ((size_t)1 << 56)

struct larm_axis {
    uint64_t count; /* at least 1 */
    int64_t stride; /* bytes, of either sign */
};

/* Rows of equal length, repeated along each axis, the first of which varies fastest. */
struct larm_layout {
    char *base;
    size_t row; /* at least 1 */
    size_t levels;
    const struct larm_axis *axes;
};

/* Rows at one stride: the unit that kernels work on. */
struct larm_run {
    char *at;
    ptrdiff_t stride;
    size_t row;
    size_t rows;
};

/* The addresses from a patch's lowest byte to its highest. */
struct larm_span {
    uintptr_t start;
    size_t bytes;
};

/* Both sides of a strided transfer, which have the same rows and counts. */
struct larm_shape {
    size_t row;
    size_t levels;
    struct larm_axis local[LARM_MAX_LEVELS];
    struct larm_axis remote[LARM_MAX_LEVELS];
};

/* Appends an axis, dropping or merging it where both sides allow. The caller has ruled out
 * overflow. */
void larm_shape_add_axis(struct larm_shape *shape, size_t count, int64_t local_stride,
                         int64_t remote_stride);

/* Finds the span and the packed size. False if either passes LARM_MAX_BYTES, or a count is 0. */
bool larm_layout_measure(const struct larm_layout *layout, struct larm_span *span, size_t *bytes);

/* Whether its bytes lie one after another from its base, in packed order. */
static inline bool larm_layout_is_packed(const struct larm_layout *layout)
{
    size_t extent = layout->row;

    for (size_t level = 0; level < layout->levels; level++) {
        if (layout->axes[level].stride != (int64_t)extent)
            return false;
        extent *= layout->axes[level].count;
    }
    return true;
}

/* The longest run of at most limit bytes that starts offset bytes into the packed order. */
struct larm_run larm_layout_run(const struct larm_layout *layout, size_t offset, size_t limit);

/* Copy part of the packed order, from offset on, out of or into the patch. */
void larm_layout_pack(const struct larm_layout *layout, size_t offset, void *packed, size_t bytes);
void larm_layout_unpack(const struct larm_layout *layout, size_t offset, const void *packed,
                        size_t bytes);

static inline bool larm_spans_overlap(struct larm_span a, struct larm_span b)
{
    return a.bytes != 0 && b.bytes != 0 && a.start < b.start + b.bytes &&
           b.start < a.start + a.bytes;
}

static inline bool larm_span_contains(struct larm_span outer, struct larm_span inner)
{
    const size_t offset = inner.start - outer.start;

    return offset < outer.bytes && inner.bytes <= outer.bytes - offset;
}

/* The smallest span that covers both. An empty span adds nothing. */
static inline struct larm_span larm_spans_join(struct larm_span a, struct larm_span b)
{
    if (a.bytes == 0 || b.bytes == 0)
        return a.bytes == 0 ? b : a;
    const uintptr_t start = larm_min(a.start, b.start);

    return (struct larm_span){start, larm_max(a.start + a.bytes, b.start + b.bytes) - start};
}

/* The span of rows whose length, number and stride each fit in 31 bits, or are already measured. */
static inline struct larm_span larm_rows_span(const void *at, ptrdiff_t stride, size_t row,
                                              size_t rows)
{
    const ptrdiff_t reach = stride * (ptrdiff_t)(rows - 1);

    if (LARM_UNLIKELY(reach < 0))
        return (struct larm_span){(uintptr_t)at + (uintptr_t)reach, row + (size_t)-reach};
    return (struct larm_span){(uintptr_t)at, row + (size_t)reach};
}

#endif
