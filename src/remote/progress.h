/*
 * Who drives the origin's endpoint. A thread that waits polls it and then sleeps on it. When none
 * waits, the background thread is called in only if something would otherwise stand still, so a
 * quick operation involves no second thread.
 */
#ifndef LARM_REMOTE_PROGRESS_H
#define LARM_REMOTE_PROGRESS_H

#include "remote/origin/request.h"

void larm_origin_start(struct larm_net_endpoint *endpoint, size_t cap);
void larm_origin_stop(void);

/* Everything up to leave needs the lock that enter takes. */
void larm_origin_enter(void);
void larm_origin_leave(void);
/* Takes over the request and counts it on handle, which may be NULL. Waits if too many are out. */
void larm_origin_submit(struct larm_request *request, struct larm_handle *handle);
void larm_origin_await(struct larm_handle handle, const char *what, int peer);
/* Sends what is held back, and takes in what has come. */
void larm_origin_poll(void);

/* The rest take the lock themselves. */

/* For the background thread. True if it should be called again at once. */
bool larm_origin_attend(void);
/* Tells every linked server that the job has failed, if it can. Safe under any lock. */
void larm_origin_announce_abort(int status);
void larm_origin_dump(enum larm_log_level level);

#endif
