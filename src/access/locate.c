#include "access/locate.h"

#include <stdio.h>

#include "base/log.h"
#include "node/bounds.h"
#include "remote/origin/origin.h"
#include "remote/rkeys.h"

/* block is the one that the argument points into, or is empty. */
static _Noreturn void reject(const struct larm_argument *argument, int target,
                             struct larm_span span, struct larm_span block)
{
    char index[32] = "";

    if (argument->index != SIZE_MAX)
        snprintf(index, sizeof index, "[%zu]", argument->index);
    if (block.bytes == 0)
        larm_fatal(argument->call,
                   "%s%s is %p, which lies in no live allocation of rank %d; it must come from "
                   "that rank's entry in the table of an ARMCI_Malloc that has not been freed",
                   argument->name, index, argument->value, target);
    larm_fatal(argument->call,
               "%s%s is %p and the call reaches %p to %p (%zu bytes), but that allocation of rank "
               "%d runs from %p to %p (%zu bytes); check the sizes and strides",
               argument->name, index, argument->value, (void *)span.start,
               (void *)(span.start + span.bytes), span.bytes, target, (void *)block.start,
               (void *)(block.start + block.bytes), block.bytes);
}

struct larm_block larm_locate(const struct larm_argument *argument, int target,
                              struct larm_span span)
{
    const struct larm_bounds bounds = larm_bounds();
    const uintptr_t address = (uintptr_t)argument->value;
    struct larm_block block = {span, LARM_NO_RKEY};

    if (larm_is_near(target)) {
        if (!larm_bounds_hold(&bounds, span, target))
            reject(argument, target, span, larm_bounds_block(address, target));
    } else if (!larm_directory_find(target, span, &block)) {
        /* It may be from ARMCI_Memget, or from a group that we are not in. */
        block.span = larm_remote_lookup(target, address);
        if (!larm_span_contains(block.span, span))
            reject(argument, target, span, block.span);
        larm_directory_remember(target, block.span);
    }
    return block;
}
