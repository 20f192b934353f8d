#include "node/argument.h"

#include <stdio.h>

#include "base/log.h"

void larm_reject_address(const struct larm_argument *argument, int target, struct larm_span span,
                         struct larm_span block)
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
