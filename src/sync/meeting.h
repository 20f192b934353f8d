/*
 * The part of a barrier that is within a node, for a team that has a gate. Whoever lets the members
 * go wakes each one that sleeps, so that no waking waits for another.
 */
#ifndef LARM_SYNC_MEETING_H
#define LARM_SYNC_MEETING_H

#include "sync/team.h"

/*
 * Returns once the barrier is over. But where the team has other nodes, it returns in the leader
 * once the node's members have come, and the leader then ends it.
 */
void larm_meet(struct larm_team *team, const struct larm_label *label);
void larm_end_meeting(const struct larm_team *team);

#endif
