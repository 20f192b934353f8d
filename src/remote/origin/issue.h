/* Puts a connection's requests on its link, in turn. */
#ifndef LARM_REMOTE_ORIGIN_ISSUE_H
#define LARM_REMOTE_ORIGIN_ISSUE_H

#include "remote/origin/connection.h"

/* True if it issued anything. If some is left, the connection is among the blocked. */
bool larm_issue_queue(struct larm_connection *connection);
/* Puts it among the blocked. */
void larm_issue_postpone(struct larm_connection *connection);
/* Has an answer prove all writes so far, unless one will already. False if the link has no room. */
bool larm_issue_ack(struct larm_connection *connection);

#endif
