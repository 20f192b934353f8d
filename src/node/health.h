/* Notices a neighbour that has died, and spreads a failure over the node with one report. */
#ifndef LARM_NODE_HEALTH_H
#define LARM_NODE_HEALTH_H

#include "node/topology.h"

/* Shows that this process lives, until it closes segment_fd or ends. */
void larm_health_enrol(int segment_fd, int rank);
void larm_health_leave(void);

/* Ends the process if the job has failed. Cheap, and safe under any lock. */
void larm_health_check(void);

/* True for the first rank of the node that asks, which then gives the cause. */
bool larm_health_claim_failure(void);
/* Has the neighbours end too. */
void larm_health_announce_failure(int status);

/* Ends the job for the loss of a peer. how completes "lost rank R on HOST: ". */
_Noreturn void larm_lost_rank(const struct larm_topology *t, int rank, const char *how);

#endif
