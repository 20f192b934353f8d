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

static inline struct larm_preamble larm_request_preamble(const struct larm_request_head *head,
                                                         const void *parts, size_t parts_bytes)
{
    return (struct larm_preamble){head, sizeof *head, offsetof(struct larm_request_head, sequence),
                                  parts, parts_bytes};
}

#endif
