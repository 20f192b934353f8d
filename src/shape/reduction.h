/* The element-wise operators of reductions. */
#ifndef LARM_SHAPE_REDUCTION_H
#define LARM_SHAPE_REDUCTION_H

#include "shape/kernels.h"

enum larm_operator {
    LARM_SUM,
    LARM_PRODUCT,
    LARM_MAX,
    LARM_MIN,
    LARM_ABS_MAX,
    LARM_ABS_MIN,
    LARM_LOGICAL_AND,
    LARM_LOGICAL_OR,
    LARM_BIT_AND, /* this and the next: integers only */
    LARM_BIT_OR
};

struct larm_reduction {
    /* out = first op second, for each unit. out may be either of them. */
    void (*combine)(const struct larm_reduction *reduction, void *out, const void *first,
                    const void *second, size_t bytes);
    size_t unit;
    enum larm_operator op;
    enum larm_element element; /* not a pair */
};

struct larm_reduction larm_reduction_of(enum larm_operator op, enum larm_element element);

/* Takes magnitudes or truth values where the operator does, so that a lone rank gets them too. */
void larm_reduction_prepare(const struct larm_reduction *reduction, void *data, size_t bytes);

/*
 * Picks one whole record, by LARM_MIN or LARM_MAX of its leading key; the first wins a tie. Each
 * record is followed by a byte that is non-zero if it takes part.
 */
struct larm_reduction larm_selection_of(enum larm_operator op, enum larm_element key,
                                        size_t record_bytes);

#endif
