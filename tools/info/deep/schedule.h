/*
 * Which pairs of nodes to time in each round. No node is in two pairs, so all pairs of n nodes meet
 * in about n rounds. Some rounds are repeated to learn the noise, and then suspects are tried
 * again.
 */
#ifndef LARM_TOOLS_INFO_DEEP_SCHEDULE_H
#define LARM_TOOLS_INFO_DEEP_SCHEDULE_H

#include "tools/info/deep/survey.h"

#define NO_PARTNER (-1)

struct schedule {
    const struct survey *survey;
    int round;
    struct standing *standings; /* by node */
    int *partners;              /* by node, in the current round */
};

/* The rounds for so many nodes if no link is suspect, and the most that there can be. */
int usual_rounds(int nodes);
int most_rounds(int nodes);

struct schedule schedule_create(const struct survey *survey);
void schedule_destroy(struct schedule *schedule);
/* Fills partners, or returns false at the end. Record each round before asking for the next. */
bool schedule_next(struct schedule *schedule);

#endif
