/*
 * Packets for which an inbox has no room yet, so that they do not hold up their link. The senders'
 * credits bound them. Guarded by the server's lock.
 */
#ifndef LARM_REMOTE_SERVER_BACKLOG_H
#define LARM_REMOTE_SERVER_BACKLOG_H

#include "node/inbox.h"

void larm_backlog_start(void);
void larm_backlog_stop(void);

void larm_deliver_or_hold(int target, const struct larm_envelope *envelope, const void *body);
void larm_backlog_retry(void);

#endif
