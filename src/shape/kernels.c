/* Compiled once as it is, and again with wider instructions under another LARM_KERNEL_SET. */
#include "shape/kernels.h"

#ifndef LARM_KERNEL_SET
#define LARM_KERNEL_SET portable
#endif
#define PASTE(a, b) a##b
#define TABLE_NAME(set) PASTE(larm_kernels_, set)
#define QUOTE(word) #word
#define SET_NAME(set) QUOTE(set)

#define VECTOR_BYTES ((size_t)32)
/* From here on the C library's copy repays its call. */
#define LONG_ROW ((size_t)1024)

#define LOOSE_VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
#define LOOSE_HALF __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias))

typedef char LOOSE_VECTOR byte_vector;

LARM_INLINE void copy_two_vectors(char *dst, const char *src, size_t bytes)
{
    const byte_vector head = *(const byte_vector *)src;
    const byte_vector tail = *(const byte_vector *)(src + bytes - VECTOR_BYTES);

    *(byte_vector *)dst = head;
    *(byte_vector *)(dst + bytes - VECTOR_BYTES) = tail;
}

LARM_INLINE void copy_two_pairs(char *dst, const char *src, size_t bytes)
{
    const size_t pair = 2 * VECTOR_BYTES;

    copy_two_vectors(dst, src, pair);
    copy_two_vectors(dst + bytes - pair, src + bytes - pair, pair);
}

LARM_INLINE void copy_vectors(char *dst, const char *src, size_t bytes)
{
    const size_t pair = 2 * VECTOR_BYTES;
    const size_t last = bytes - pair;
    size_t at = 0;

    do {
        copy_two_vectors(dst + at, src + at, pair);
        at += pair;
    } while (at < last);
    copy_two_vectors(dst + last, src + last, pair);
}

#define FOR_EACH_ROW for (; rows > 0; rows--, dst += dst_stride, src += src_stride)

/* Apart, so that the rows that need no call need no stack frame either. */
static LARM_NOINLINE void copy_by_calls(char *dst, ptrdiff_t dst_stride, const char *src,
                                        ptrdiff_t src_stride, size_t row, size_t rows)
{
    FOR_EACH_ROW memmove(dst, src, row);
}

/* Chooses by length once, so that each loop has no branch but its own. */
static void copy(char *dst, ptrdiff_t dst_stride, const char *src, ptrdiff_t src_stride, size_t row,
                 size_t rows)
{
    if (row - 32 <= 32)
        FOR_EACH_ROW copy_two_vectors(dst, src, row);
    else if (row == 8)
        FOR_EACH_ROW memmove(dst, src, 8);
    else if (row - 64 <= 64)
        FOR_EACH_ROW copy_two_pairs(dst, src, row);
    else if (row - 64 < LONG_ROW - 64)
        FOR_EACH_ROW copy_vectors(dst, src, row);
    else if (row - 16 < 16)
        FOR_EACH_ROW larm_move_ends(dst, src, row, 16);
    else if (row - 8 < 8)
        FOR_EACH_ROW larm_move_ends(dst, src, row, 8);
    else if (row == 4)
        FOR_EACH_ROW memmove(dst, src, 4);
    else if (row - 4 < 4)
        FOR_EACH_ROW larm_move_ends(dst, src, row, 4);
    else
        copy_by_calls(dst, dst_stride, src, src_stride, row, rows);
}

typedef intptr_t LOOSE_VECTOR address_vector;

#define ADDRESS_LANES (VECTOR_BYTES / sizeof(void *))
#define CHOOSE(mask, a, b) (((mask) & (a)) | (~(mask) & (b)))

LARM_INLINE void widen_extremes(struct larm_extremes *found, intptr_t low, intptr_t high)
{
    found->low = low < found->low ? low : found->low;
    found->high = high > found->high ? high : found->high;
}

/* Takes two vectors a turn, and orders them against each other first, to shorten the chains. */
static struct larm_extremes extremes(void *const *addresses, size_t count)
{
    struct larm_extremes found = {INTPTR_MAX, INTPTR_MIN};
    address_vector low = (address_vector){0} + found.low;
    address_vector high = (address_vector){0} + found.high;
    size_t done = 0;

    for (; done + 2 * ADDRESS_LANES <= count; done += 2 * ADDRESS_LANES) {
        const address_vector a = *(const address_vector *)(addresses + done);
        const address_vector b = *(const address_vector *)(addresses + done + ADDRESS_LANES);
        const address_vector lower = CHOOSE(a < b, a, b);
        const address_vector higher = a ^ b ^ lower;

        low = CHOOSE(lower < low, lower, low);
        high = CHOOSE(higher > high, higher, high);
    }
    for (size_t lane = 0; done > 0 && lane < ADDRESS_LANES; lane++)
        widen_extremes(&found, low[lane], high[lane]);
    for (; done < count; done++)
        widen_extremes(&found, (intptr_t)addresses[done], (intptr_t)addresses[done]);
    return found;
}

/* Integers are unsigned here, so that they wrap. */
typedef uint32_t LARM_LOOSE int32_scalar;
typedef uint64_t LARM_LOOSE int64_scalar;
typedef float LARM_LOOSE float_scalar;
typedef double LARM_LOOSE double_scalar;
typedef uint32_t LOOSE_VECTOR int32_vector;
typedef uint64_t LOOSE_VECTOR int64_vector;
typedef float LOOSE_VECTOR float_vector;
typedef double LOOSE_VECTOR double_vector;
typedef uint32_t LOOSE_HALF int32_half;
typedef uint64_t LOOSE_HALF int64_half;
typedef float LOOSE_HALF float_half;
typedef double LOOSE_HALF double_half;

/* NAME_row adds one row. A factor that is the constant 1 folds away. */
#define DEFINE_REAL_ROW(name)                                                                      \
    typedef struct {                                                                               \
        name##_scalar real;                                                                        \
    } name##_factor;                                                                               \
                                                                                                   \
    LARM_INLINE bool name##_is_one(name##_factor factor)                                           \
    {                                                                                              \
        return factor.real == 1;                                                                   \
    }                                                                                              \
                                                                                                   \
    LARM_INLINE void name##_row(char *dst, const char *src, size_t bytes, name##_factor factor)    \
    {                                                                                              \
        size_t at = 0;                                                                             \
                                                                                                   \
        for (; at + 2 * VECTOR_BYTES <= bytes; at += 2 * VECTOR_BYTES) {                           \
            name##_vector *to = (name##_vector *)(dst + at);                                       \
            const name##_vector *from = (const name##_vector *)(src + at);                         \
                                                                                                   \
            to[0] += factor.real * from[0];                                                        \
            to[1] += factor.real * from[1];                                                        \
        }                                                                                          \
        if (bytes & VECTOR_BYTES) {                                                                \
            *(name##_vector *)(dst + at) += factor.real * *(const name##_vector *)(src + at);      \
            at += VECTOR_BYTES;                                                                    \
        }                                                                                          \
        if (at == bytes)                                                                           \
            return;                                                                                \
        if (bytes & VECTOR_BYTES / 2) {                                                            \
            *(name##_half *)(dst + at) += factor.real * *(const name##_half *)(src + at);          \
            at += VECTOR_BYTES / 2;                                                                \
        }                                                                                          \
        for (; at < bytes; at += sizeof factor)                                                    \
            *(name##_scalar *)(dst + at) += factor.real * *(const name##_scalar *)(src + at);      \
    }

/* The arguments are initialisers: v with each pair exchanged, and v's signs for a product. */
#define DEFINE_COMPLEX_ROW(name, part, exchanged, signs)                                           \
    typedef struct {                                                                               \
        part##_scalar real;                                                                        \
        part##_scalar imaginary;                                                                   \
    } name##_factor;                                                                               \
                                                                                                   \
    LARM_INLINE bool name##_is_one(name##_factor factor)                                           \
    {                                                                                              \
        return factor.real == 1 && factor.imaginary == 0;                                          \
    }                                                                                              \
                                                                                                   \
    LARM_INLINE void name##_row(char *dst, const char *src, size_t bytes, name##_factor factor)    \
    {                                                                                              \
        if (factor.imaginary == 0) {                                                               \
            part##_row(dst, src, bytes, (part##_factor){factor.real});                             \
            return;                                                                                \
        }                                                                                          \
        const part##_vector cross = factor.imaginary * (part##_vector){signs};                     \
        size_t at = 0;                                                                             \
                                                                                                   \
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {                                   \
            const part##_vector v = *(const part##_vector *)(src + at);                            \
                                                                                                   \
            *(part##_vector *)(dst + at) += factor.real * v + cross * (part##_vector){exchanged};  \
        }                                                                                          \
        for (; at < bytes; at += sizeof factor) {                                                  \
            part##_scalar *to = (part##_scalar *)(dst + at);                                       \
            const part##_scalar real = ((const part##_scalar *)(src + at))[0];                     \
            const part##_scalar imaginary = ((const part##_scalar *)(src + at))[1];                \
                                                                                                   \
            to[0] += factor.real * real - factor.imaginary * imaginary;                            \
            to[1] += factor.real * imaginary + factor.imaginary * real;                            \
        }                                                                                          \
    }

#define DEFINE_KERNELS(name)                                                                       \
    static void name##_add(char *dst, const char *src, const struct larm_rows *shape,              \
                           const void *scale)                                                      \
    {                                                                                              \
        const ptrdiff_t dst_stride = shape->dst_stride;                                            \
        const ptrdiff_t src_stride = shape->src_stride;                                            \
        const size_t row = shape->row;                                                             \
        size_t rows = shape->rows;                                                                 \
        name##_factor factor;                                                                      \
                                                                                                   \
        memcpy(&factor, scale, sizeof factor);                                                     \
        if (row == sizeof factor)                                                                  \
            FOR_EACH_ROW name##_row(dst, src, sizeof factor, factor);                              \
        else if (name##_is_one(factor))                                                            \
            FOR_EACH_ROW name##_row(dst, src, row, (name##_factor){.real = 1});                    \
        else                                                                                       \
            FOR_EACH_ROW name##_row(dst, src, row, factor);                                        \
    }                                                                                              \
                                                                                                   \
    static void name##_scatter_add(void *const *dst, void *const *src, size_t bytes, size_t count, \
                                   const void *scale)                                              \
    {                                                                                              \
        name##_factor factor;                                                                      \
                                                                                                   \
        memcpy(&factor, scale, sizeof factor);                                                     \
        if (bytes == sizeof factor)                                                                \
            for (size_t i = 0; i < count; i++)                                                     \
                name##_row(dst[i], src[i], sizeof factor, factor);                                 \
        else                                                                                       \
            for (size_t i = 0; i < count; i++)                                                     \
                name##_row(dst[i], src[i], bytes, factor);                                         \
    }

#define FLOATS_EXCHANGED v[1], v[0], v[3], v[2], v[5], v[4], v[7], v[6]
#define FLOAT_SIGNS -1, 1, -1, 1, -1, 1, -1, 1
#define DOUBLES_EXCHANGED v[1], v[0], v[3], v[2]
#define DOUBLE_SIGNS -1, 1, -1, 1

DEFINE_REAL_ROW(int32)
DEFINE_REAL_ROW(int64)
DEFINE_REAL_ROW(float)
DEFINE_REAL_ROW(double)
DEFINE_COMPLEX_ROW(float_pair, float, FLOATS_EXCHANGED, FLOAT_SIGNS)
DEFINE_COMPLEX_ROW(double_pair, double, DOUBLES_EXCHANGED, DOUBLE_SIGNS)

DEFINE_KERNELS(int32)
DEFINE_KERNELS(int64)
DEFINE_KERNELS(float)
DEFINE_KERNELS(double)
DEFINE_KERNELS(float_pair)
DEFINE_KERNELS(double_pair)

typedef void row_operation(char *dst, const char *src, size_t bytes);

typedef int32_t LARM_LOOSE signed32_scalar;
typedef int64_t LARM_LOOSE signed64_scalar;
typedef int32_t LOOSE_VECTOR signed32_vector;
typedef int64_t LOOSE_VECTOR signed64_vector;

/* Steps by vectors, then by scalars. The sign makes a mask of what a comparison gives each. */
#define DEFINE_OPERATION(function, bits, step, ...)                                                \
    static void function(char *dst, const char *src, size_t bytes)                                 \
    {                                                                                              \
        const char *const end = dst + bytes;                                                       \
                                                                                                   \
        for (; (size_t)(end - dst) >= VECTOR_BYTES; dst += VECTOR_BYTES, src += VECTOR_BYTES)      \
            step(bits, vector, +, __VA_ARGS__);                                                    \
        for (; dst < end; dst += sizeof(bits##_scalar), src += sizeof(bits##_scalar))              \
            step(bits, scalar, -, __VA_ARGS__);                                                    \
    }

#define AS(type, part, place) (*(type##_##part *)(place))
/* Chooses between the bits, so that neither a NaN nor a subnormal is ever altered. */
#define KEEP_BETTER(bits, part, sign, type, beats)                                                 \
    AS(bits, part, dst) = CHOOSE(sign(AS(const type, part, src) beats AS(type, part, dst)),        \
                                 AS(const bits, part, src), AS(bits, part, dst))
#define MERGE_BITS(bits, part, sign, assignment)                                                   \
    AS(bits, part, dst) assignment AS(const bits, part, src)

DEFINE_OPERATION(int32_min, signed32, KEEP_BETTER, signed32, <)
DEFINE_OPERATION(int32_max, signed32, KEEP_BETTER, signed32, >)
DEFINE_OPERATION(int64_min, signed64, KEEP_BETTER, signed64, <)
DEFINE_OPERATION(int64_max, signed64, KEEP_BETTER, signed64, >)
DEFINE_OPERATION(float_min, signed32, KEEP_BETTER, float, <)
DEFINE_OPERATION(float_max, signed32, KEEP_BETTER, float, >)
DEFINE_OPERATION(double_min, signed64, KEEP_BETTER, double, <)
DEFINE_OPERATION(double_max, signed64, KEEP_BETTER, double, >)
DEFINE_OPERATION(bits_and, int32, MERGE_BITS, &=)
DEFINE_OPERATION(bits_or, int32, MERGE_BITS, |=)
DEFINE_OPERATION(bits_xor, int32, MERGE_BITS, ^=)

#define DEFINE_SUM(name)                                                                           \
    static void name##_sum(char *dst, const char *src, size_t bytes)                               \
    {                                                                                              \
        name##_row(dst, src, bytes, (name##_factor){1});                                           \
    }

DEFINE_SUM(int32)
DEFINE_SUM(int64)
DEFINE_SUM(float)
DEFINE_SUM(double)

static void replace(char *dst, const char *src, size_t bytes)
{
    larm_move(dst, src, bytes);
}

LARM_INLINE void operate_on_row(const struct larm_operation *operation, char *dst, const char *src,
                                size_t bytes)
{
    static row_operation *const rows[LARM_OP_COUNT][LARM_ELEMENT_COUNT] = {
        [LARM_FETCH_ADD] = {int32_sum, int64_sum, float_sum, double_sum, float_sum, double_sum},
        [LARM_SWAP] = {replace, replace, replace, replace, replace, replace},
        [LARM_FETCH_MIN] = {int32_min, int64_min, float_min, double_min},
        [LARM_FETCH_MAX] = {int32_max, int64_max, float_max, double_max},
        [LARM_FETCH_AND] = {bits_and, bits_and},
        [LARM_FETCH_OR] = {bits_or, bits_or},
        [LARM_FETCH_XOR] = {bits_xor, bits_xor}};

    if (operation->old) {
        larm_move(*operation->old, dst, bytes);
        *operation->old += bytes;
    }
    if (operation->op != LARM_FETCH)
        rows[operation->op][operation->element](dst, src, bytes);
}

static void operate(char *dst, const char *src, const struct larm_rows *shape,
                    const void *operation)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)shape->rows; i++)
        operate_on_row(operation, dst + i * shape->dst_stride, src + i * shape->src_stride,
                       shape->row);
}

static void scatter_operate(void *const *dst, void *const *src, size_t bytes, size_t count,
                            const void *operation)
{
    for (size_t i = 0; i < count; i++)
        operate_on_row(operation, dst[i], src[i], bytes);
}

const struct larm_kernels TABLE_NAME(LARM_KERNEL_SET) = {
    .name = SET_NAME(LARM_KERNEL_SET),
    .extremes = extremes,
    .copy = copy,
    .add = {int32_add, int64_add, float_add, double_add, float_pair_add, double_pair_add, operate},
    .scatter_add = {int32_scatter_add, int64_scatter_add, float_scatter_add, double_scatter_add,
                    float_pair_scatter_add, double_pair_scatter_add, scatter_operate},
};
