/*
 * Each rank's local datagram sockets. Through its own a server is woken by its neighbours, and a
 * second, the handover socket, lasts only until the rank has passed on or received the heap. The
 * names are abstract, so they leave no file. Anyone may send to them, but nothing is ever sent in
 * return. A token tells the job's datagrams from a stranger's.
 */
#ifndef LARM_NODE_LOCAL_SOCKET_H
#define LARM_NODE_LOCAL_SOCKET_H

#include "base/util.h"

struct larm_local_socket_name {
    uint8_t length; /* 0 if the rank has no socket */
    char path[15];
};

struct larm_local_socket_name larm_local_socket_open(void);
void larm_local_socket_close(void);
int larm_local_socket_fd(void);

/* Makes the other socket readable, until its owner drains it. Never blocks. */
void larm_local_socket_knock(const struct larm_local_socket_name *to);
void larm_local_socket_drain(void);

/* Sends if it can, and reports nothing. */
void larm_local_socket_send_token(const struct larm_local_socket_name *to, uint64_t token);
/* Drains the socket. True if the token was there. */
bool larm_local_socket_take_token(uint64_t token);

enum larm_socket_state { LARM_SOCKET_OPEN, LARM_SOCKET_CLOSED, LARM_SOCKET_FORBIDDEN };

/* Sends nothing. A stopped process's socket is open. */
enum larm_socket_state larm_local_socket_probe(const struct larm_local_socket_name *name);

struct larm_local_socket_name larm_handover_open(void);
void larm_handover_close(void);
/* Waits for as long as receivers that are stopped hold it up. False if it is not allowed. */
bool larm_handover_send(const struct larm_local_socket_name *to, int fd, uint64_t token);
/* Waits for as long as the sender's handover socket is open. -1 if nothing came by then. */
int larm_handover_receive(const struct larm_local_socket_name *from, uint64_t token);

#endif
