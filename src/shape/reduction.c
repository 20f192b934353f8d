#include "shape/reduction.h"

typedef int32_t LARM_LOOSE int32_value;
typedef int64_t LARM_LOOSE int64_value;
typedef float LARM_LOOSE float_value;
typedef double LARM_LOOSE double_value;

#define FOR_EACH for (size_t i = 0; i < bytes / sizeof *x; i++)

/* Sums and products are taken as `wrapping`, which for integers is unsigned. */
#define DEFINE_TYPE(name, wrapping, magnitude)                                                     \
    static void name##_combine(const struct larm_reduction *reduction, void *out,                  \
                               const void *first, const void *second, size_t bytes)                \
    {                                                                                              \
        name##_value *x = out;                                                                     \
        const name##_value *a = first;                                                             \
        const name##_value *b = second;                                                            \
        const enum larm_operator op = reduction->op;                                               \
                                                                                                   \
        if (op == LARM_SUM)                                                                        \
            FOR_EACH x[i] = (name##_value)((wrapping)a[i] + (wrapping)b[i]);                       \
        else if (op == LARM_PRODUCT)                                                               \
            FOR_EACH x[i] = (name##_value)((wrapping)a[i] * (wrapping)b[i]);                       \
        else if (op == LARM_MAX || op == LARM_ABS_MAX || op == LARM_LOGICAL_OR)                    \
            FOR_EACH x[i] = b[i] > a[i] ? b[i] : a[i];                                             \
        else                                                                                       \
            FOR_EACH x[i] = b[i] < a[i] ? b[i] : a[i];                                             \
    }                                                                                              \
                                                                                                   \
    static void name##_prepare(enum larm_operator op, void *data, size_t bytes)                    \
    {                                                                                              \
        name##_value *x = data;                                                                    \
                                                                                                   \
        if (op == LARM_ABS_MAX || op == LARM_ABS_MIN)                                              \
            FOR_EACH x[i] = magnitude(x[i]);                                                       \
        else if (op == LARM_LOGICAL_AND || op == LARM_LOGICAL_OR)                                  \
            FOR_EACH x[i] = (name##_value)(x[i] != 0);                                             \
    }                                                                                              \
                                                                                                   \
    static bool name##_less(const void *a, const void *b)                                          \
    {                                                                                              \
        return *(const name##_value *)a < *(const name##_value *)b;                                \
    }

/* The most negative integer has no magnitude; the largest is the nearest to it. */
static int32_t int32_magnitude(int32_t x)
{
    if (x == INT32_MIN)
        return INT32_MAX;
    return x < 0 ? -x : x;
}

static int64_t int64_magnitude(int64_t x)
{
    if (x == INT64_MIN)
        return INT64_MAX;
    return x < 0 ? -x : x;
}

DEFINE_TYPE(int32, uint32_t, int32_magnitude)
DEFINE_TYPE(int64, uint64_t, int64_magnitude)
DEFINE_TYPE(float, float, __builtin_fabsf)
DEFINE_TYPE(double, double, __builtin_fabs)

static const struct {
    void (*combine)(const struct larm_reduction *, void *, const void *, const void *, size_t);
    void (*prepare)(enum larm_operator, void *, size_t);
    bool (*less)(const void *, const void *);
} types[] = {
    [LARM_INT32] = {int32_combine, int32_prepare, int32_less},
    [LARM_INT64] = {int64_combine, int64_prepare, int64_less},
    [LARM_FLOAT] = {float_combine, float_prepare, float_less},
    [LARM_DOUBLE] = {double_combine, double_prepare, double_less},
};

static void combine_bits(const struct larm_reduction *reduction, void *out, const void *first,
                         const void *second, size_t bytes)
{
    int32_value *x = out;
    const int32_value *a = first;
    const int32_value *b = second;

    if (reduction->op == LARM_BIT_AND)
        FOR_EACH x[i] = a[i] & b[i];
    else
        FOR_EACH x[i] = a[i] | b[i];
}

struct larm_reduction larm_reduction_of(enum larm_operator op, enum larm_element element)
{
    const bool bitwise = op == LARM_BIT_AND || op == LARM_BIT_OR;

    return (struct larm_reduction){bitwise ? combine_bits : types[element].combine,
                                   larm_element_size(element), op, element};
}

void larm_reduction_prepare(const struct larm_reduction *reduction, void *data, size_t bytes)
{
    types[reduction->element].prepare(reduction->op, data, bytes);
}

static void select_record(const struct larm_reduction *reduction, void *out, const void *first,
                          const void *second, size_t bytes)
{
    bool (*const less)(const void *, const void *) = types[reduction->element].less;
    const bool first_takes_part = ((const char *)first)[bytes - 1] != 0;
    const bool second_takes_part = ((const char *)second)[bytes - 1] != 0;
    const bool second_is_better =
        reduction->op == LARM_MIN ? less(second, first) : less(first, second);

    memmove(out, second_takes_part && (second_is_better || !first_takes_part) ? second : first,
            bytes);
}

struct larm_reduction larm_selection_of(enum larm_operator op, enum larm_element key,
                                        size_t record_bytes)
{
    return (struct larm_reduction){select_record, record_bytes + 1, op, key};
}
