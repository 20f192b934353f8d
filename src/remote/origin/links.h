/*
 * Gives connections their links, and takes them away to stay under the origin's cap. Where the
 * transport has datagrams, a connection with no link uses its lane. Every move from one to the
 * other follows a goodbye, whose answer proves all before it done.
 */
#ifndef LARM_REMOTE_ORIGIN_LINKS_H
#define LARM_REMOTE_ORIGIN_LINKS_H

#include "remote/origin/connection.h"

/* Call when a request with that much data has been queued. */
void larm_link_use(struct larm_connection *connection, size_t bytes);
/* Or when so many have been appended to its link's message. */
void larm_link_note_appended(struct larm_connection *connection, size_t records);
/* Begins to give up the link, if it is open. */
void larm_link_leave(struct larm_connection *connection);
/* Call when something has finished on it: it moves once its goodbye and its RDMA are over. */
void larm_link_review(struct larm_connection *connection);

/* The transport's events. */
void larm_link_connected(void *context);
void larm_link_refused(void *context, bool by_own_device);
void larm_link_closed(void *context, const char *failure);

#endif
