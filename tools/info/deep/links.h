/* Times every node against every other. */
#ifndef LARM_TOOLS_INFO_DEEP_LINKS_H
#define LARM_TOOLS_INFO_DEEP_LINKS_H

#include "tools/info/deep/stage.h"
#include "tools/info/deep/workspace.h"
#include "tools/info/problems.h"

/* How many of each node's servers take part at once: as many as the node with fewest has. */
int streams_per_link(void);
/* Warns if that leaves some out. */
void examine_streams(struct problems *problems);
/* Collective, in a job of several nodes. Only rank 0 has a survey, which this fills. */
void time_links(const struct workspace *workspace, struct stage *stage, struct survey *survey);

#endif
