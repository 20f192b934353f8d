/*
 * A lane cannot tell a stopped server from one that is cut off, but the node's other servers can.
 * They knock at it through the segment. One that has died is found by the node's own checks.
 */
#ifndef LARM_REMOTE_SERVER_WITNESS_H
#define LARM_REMOTE_SERVER_WITNESS_H

#include "remote/server/client.h"

/* Whether the server in that neighbour has left a knock unanswered for long. Knocks again. */
bool larm_witness_finds_stalled(const struct larm_server *server, int rank);
/* Call when this server attends to its neighbours. Does nothing while it may miss requests. */
void larm_witness_answer_knock(const struct larm_server *server);

#endif
