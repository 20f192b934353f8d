/* Finds the live block that a remote address lies in, or ends the job. */
#ifndef LARM_ACCESS_LOCATE_H
#define LARM_ACCESS_LOCATE_H

#include "remote/origin/directory.h"

/* An argument, for the message if it is wrong. index is into that array, or SIZE_MAX. */
struct larm_argument {
    const char *call;
    const char *name;
    size_t index;
    const void *value;
};

/*
 * span is what the call would touch, and includes the argument's value. For a target on this node
 * the block returned is only span.
 */
struct larm_block larm_locate(const struct larm_argument *argument, int target,
                              struct larm_span span);

#endif
