/* Moves data between every pair of nodes, and verifies it. */
#ifndef LARM_TOOLS_INFO_EXCHANGE_H
#define LARM_TOOLS_INFO_EXCHANGE_H

#include "tools/info/problems.h"
#include "tools/info/report.h"

/*
 * Collective. Adds the faults that the caller saw to its problems, and reports the totals. A node
 * that is left out only talks to itself; is_left_out is by node, or NULL.
 */
void exchange_data(const bool *is_left_out, struct problems *problems, struct report *report);
/* About how much the largest node sends to each other node. */
size_t exchange_step_bytes(void);

#endif
