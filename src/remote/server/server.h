/*
 * The server: accepts origins up to a cap, and carries out their requests on its ranks' memory. It
 * runs in the background thread, or in a thread of the program's that is spinning anyway.
 */
#ifndef LARM_REMOTE_SERVER_SERVER_H
#define LARM_REMOTE_SERVER_SERVER_H

#include "net/net.h"

extern LARM_HIDDEN const struct larm_net_events larm_server_events;

void larm_server_start(struct larm_net_endpoint *endpoint, size_t cap);
/* Call once its endpoint is closed. */
void larm_server_stop(void);

/* For the background thread, which polls for linger after work. True if it should call again. */
bool larm_server_attend(uint64_t linger);
/* Takes up what ranks of the node have left: chunks to register, mutexes, room in inboxes. */
void larm_server_attend_neighbours(void);

/* Between begin and end the background thread is not woken for requests. They nest. */
void larm_server_begin_assist(void);
bool larm_server_assist(void);
void larm_server_end_assist(void);
bool larm_server_is_busy(uint64_t now);
/* Whether the background thread has had work since the last call, for a waiter to take over. */
bool larm_server_take_call(void);

/* Safe under any lock. */
void larm_server_announce_abort(int status);
void larm_server_dump(enum larm_log_level level);

#endif
