/* Tells the program which of its arguments points outside every live block. */
#ifndef LARM_NODE_ARGUMENT_H
#define LARM_NODE_ARGUMENT_H

#include "shape/layout.h"

/* An address as the program gave it. index is into the array of that name, or SIZE_MAX. */
struct larm_argument {
    const char *call;
    const char *name;
    size_t index;
    const void *value;
};

/* span is what the call would touch. block is the one that the argument points into, or is empty.
 */
_Noreturn void larm_reject_address(const struct larm_argument *argument, int target,
                                   struct larm_span span, struct larm_span block);

#endif
