/* Copy and accumulate kernels. They assume no alignment, and take no lock. */
#ifndef LARM_SHAPE_KERNELS_H
#define LARM_SHAPE_KERNELS_H

#include <string.h>

#include "base/util.h"

/* The values are those of ARMCI_ACC_*, and travel on the wire. */
enum larm_element {
    LARM_INT32,
    LARM_INT64,
    LARM_FLOAT,
    LARM_DOUBLE,
    LARM_FLOAT_PAIR,
    LARM_DOUBLE_PAIR,
    LARM_ELEMENT_COUNT
};

#define LARM_LARGEST_ELEMENT 16

/* On a type that may lie anywhere and alias anything, as the program's data may. */
#define LARM_LOOSE __attribute__((aligned(1), may_alias))

static inline size_t larm_element_size(enum larm_element element)
{
    static const uint8_t sizes[LARM_ELEMENT_COUNT] = {4, 8, 4, 8, 8, 16};

    return sizes[element];
}

/* What an accumulate adds: scale, which points to one element, times the source. */
struct larm_scale {
    enum larm_element element;
    const void *value;
};

/* Rows are done in order, so overlapping destination rows give a defined result. */
typedef void larm_copy_kernel(char *dst, ptrdiff_t dst_stride, const char *src,
                              ptrdiff_t src_stride, size_t row, size_t rows);
/* Rows of dst += scale * src. The shape of dst travels in one pointer to keep it in registers. */
struct larm_rows {
    ptrdiff_t dst_stride;
    ptrdiff_t src_stride;
    size_t row;
    size_t rows;
};
typedef void larm_add_kernel(char *dst, const char *src, const struct larm_rows *rows,
                             const void *scale);
/* The same for segments of one length, whose addresses are listed. */
typedef void larm_scatter_kernel(void *const *dst, void *const *src, size_t bytes, size_t count,
                                 const void *scale);

/* The lowest and highest of some addresses, compared as signed because vector units do that. */
struct larm_extremes {
    intptr_t low;
    intptr_t high;
};

struct larm_kernels {
    const char *name;
    struct larm_extremes (*extremes)(void *const *addresses, size_t count);
    larm_copy_kernel *copy;
    larm_add_kernel *add[LARM_ELEMENT_COUNT];
    larm_scatter_kernel *scatter_add[LARM_ELEMENT_COUNT];
};

/* One source, built for each instruction set. All give the same bits. */
extern LARM_HIDDEN const struct larm_kernels larm_kernels_portable;
extern LARM_HIDDEN const struct larm_kernels larm_kernels_avx2;

/* The best that this processor runs, chosen when the library is loaded. */
extern LARM_HIDDEN struct larm_kernels larm_kernels;

/* Moves width to 2 * width bytes as two pieces that may overlap. width is a constant up to 32. */
LARM_INLINE void larm_move_ends(char *dst, const char *src, size_t bytes, size_t width)
{
    char head[32];
    char tail[32];

    memcpy(head, src, width);
    memcpy(tail, src + bytes - width, width);
    memcpy(dst, head, width);
    memcpy(dst + bytes - width, tail, width);
}

/* memmove, without the call for a word or two. */
LARM_INLINE void larm_move(void *dst, const void *src, size_t bytes)
{
    if (LARM_LIKELY(bytes == 8))
        memmove(dst, src, 8);
    else if (bytes - 8 <= 8)
        larm_move_ends(dst, src, bytes, 8);
    else if (bytes == 4)
        memmove(dst, src, 4);
    else
        memmove(dst, src, bytes);
}

#endif
