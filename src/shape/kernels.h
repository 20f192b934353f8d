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
    LARM_ELEMENT_COUNT,
    LARM_BY_OPERATION = LARM_ELEMENT_COUNT /* see struct larm_scale */
};

/* What an atomic or an accumulate does. The values are ARMCIX_OP_*'s, and travel on the wire. */
enum larm_op {
    LARM_FETCH_ADD,
    LARM_SWAP,
    LARM_COMPARE_SWAP, /* atomics only */
    LARM_FETCH,
    LARM_FETCH_MIN, /* this and the next: not pairs */
    LARM_FETCH_MAX,
    LARM_FETCH_AND, /* this and the rest: integers only */
    LARM_FETCH_OR,
    LARM_FETCH_XOR,
    LARM_OP_COUNT
};

#define LARM_LARGEST_ELEMENT 16

/* On a type that may lie anywhere and alias anything, as the program's data may. */
#define LARM_LOOSE __attribute__((aligned(1), may_alias))

static inline size_t larm_element_size(enum larm_element element)
{
    static const uint8_t sizes[LARM_ELEMENT_COUNT] = {4, 8, 4, 8, 8, 16};

    return sizes[element];
}

/*
 * What an accumulate adds: value, which points to one element, times the source. But if element is
 * LARM_BY_OPERATION, value points to a struct larm_operation.
 */
struct larm_scale {
    enum larm_element element;
    const void *value;
};

/* An accumulate that has an operation in place of a scale. LARM_FETCH reads no source. */
struct larm_operation {
    enum larm_op op;
    enum larm_element element;
    /* If not NULL, each part's old values go to *old, which advances. So parts must go in order. */
    char **old;
};

/* NULL if the accumulate is a scaled sum. */
static inline const struct larm_operation *larm_operation_of(struct larm_scale scale)
{
    return scale.element == LARM_BY_OPERATION ? scale.value : NULL;
}

static inline size_t larm_scale_unit(struct larm_scale scale)
{
    if (scale.element >= LARM_BY_OPERATION)
        return larm_element_size(((const struct larm_operation *)scale.value)->element);
    return larm_element_size(scale.element);
}

/* Whether an accumulate can do that to such elements. */
static inline bool larm_op_suits(enum larm_op op, enum larm_element element)
{
    if (op >= LARM_FETCH_MIN)
        return op < LARM_OP_COUNT && element <= (op < LARM_FETCH_AND ? LARM_DOUBLE : LARM_INT64);
    return op != LARM_COMPARE_SWAP;
}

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
    larm_add_kernel *add[LARM_BY_OPERATION + 1];
    larm_scatter_kernel *scatter_add[LARM_BY_OPERATION + 1];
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
