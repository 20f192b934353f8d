/*
 * Packets for which an inbox has no room yet, so that they do not hold up their link. The senders'
 * credits bound them.
 */
#ifndef LARM_REMOTE_SERVER_BACKLOG_H
#define LARM_REMOTE_SERVER_BACKLOG_H

#include "remote/server/client.h"

void larm_backlogs_create(struct larm_server *server);
void larm_backlogs_destroy(struct larm_server *server);

/* Delivers the packet to target's inbox, now or behind those that wait for room there. */
void larm_backlog_deliver(struct larm_server *server, int target,
                          const struct larm_envelope *envelope, const void *body);
void larm_backlogs_retry(struct larm_server *server);

#endif
