/*
 * The other ranks of this host, for as long as start-up lasts. Until there are a heap and links,
 * their local sockets are what tells a rank that has ended from one that is only stopped.
 */
#ifndef LARM_NODE_ROSTER_H
#define LARM_NODE_ROSTER_H

#include "node/local_socket.h"

/* token is a secret of the job, by which its ranks tell each other that it has failed. */
void larm_roster_open(const char *host, uint64_t token);
/* The socket must be within the caller's reach, and stay open until all have closed the roster. */
void larm_roster_add(int rank, const struct larm_local_socket_name *socket);
void larm_roster_close(void);

/* Ends the process if a rank on the roster has ended. */
void larm_roster_check(void);
/* Has those ranks end without a word. Any thread may call it, at any time. */
void larm_roster_announce_failure(void);

#endif
