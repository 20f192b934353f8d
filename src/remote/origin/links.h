/* Gives connections their links, and takes them away to stay under the origin's cap. */
#ifndef LARM_REMOTE_ORIGIN_LINKS_H
#define LARM_REMOTE_ORIGIN_LINKS_H

#include "remote/origin/connection.h"

/* Call when it has requests queued. */
void larm_link_use(struct larm_connection *connection);
/* Begins to give up the link, if it is open. */
void larm_link_leave(struct larm_connection *connection);
/* Call when something has finished on it: a link goes once its goodbye and its RDMA are over. */
void larm_link_review(struct larm_connection *connection);

/* The transport's events. */
void larm_link_connected(void *context);
void larm_link_closed(void *context, const char *failure);

#endif
