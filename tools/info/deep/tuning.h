/* Tries both sides of each threshold between two routes, and reports the settings that do better.
 */
#ifndef LARM_TOOLS_INFO_DEEP_TUNING_H
#define LARM_TOOLS_INFO_DEEP_TUNING_H

#include "tools/info/deep/workspace.h"
#include "tools/info/report.h"

/* Collective. One rank times the routes to another, on the first two nodes that are not slow. */
void try_thresholds(const struct workspace *workspace, uint64_t time, struct report *report);

#endif
