/* Which nodes and links of a survey are slow, beyond what its noise explains. */
#ifndef LARM_TOOLS_INFO_DEEP_VERDICT_H
#define LARM_TOOLS_INFO_DEEP_VERDICT_H

#include "tools/info/deep/survey.h"

/* A link is called slow only if it has been so this many times. */
#define TRIES_TO_CONFIRM 4

enum role { AS_ORIGIN, AS_TARGET, ROLES };

/* The measure by which something is furthest over its limit. */
struct excess {
    float ratio; /* of the cost to the limit, so that above 1 it is slow */
    float cost;
    enum measure measure;
};

struct node_verdict {
    int partners;                /* nodes that it was timed against */
    struct timing timing[ROLES]; /* what the better quarter of its links reach */
    struct excess excess;
    enum role slow_role;
    bool is_left_out; /* of the tests, so that no link among the rest crawls */
};

/* A link that crawls, or is slow though neither of its nodes is. */
struct suspect {
    int origin;
    int target;
    struct excess excess;
};

struct verdict {
    struct timing typical; /* all zeroes if nothing was timed */
    struct timing noise;   /* by what factor a sound link's usual cost exceeds its best */
    struct node_verdict *nodes;
    struct suspect *suspects; /* the slowest first */
    size_t suspect_count;
};

struct verdict verdict_on(const struct survey *survey);
void verdict_destroy(struct verdict *verdict);
/* Whether a suspect is confirmed, and is not explained by one of its nodes. */
bool is_slow_link(const struct survey *survey, const struct verdict *verdict,
                  const struct suspect *suspect);

static inline bool is_slow_node(const struct verdict *verdict, int node)
{
    return verdict->nodes[node].excess.ratio > 1;
}

#endif
