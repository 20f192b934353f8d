/*
 * Each rank's local datagram socket, through which it is handed the heap and, if it is a server,
 * woken by its neighbours. The name is abstract, so it leaves no file. Anyone may send to it, but
 * nothing is ever sent in return.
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

/* Both return false or -1 once larm_now() passes deadline. token tells ours from a stranger's. */
bool larm_local_socket_send_fd(const struct larm_local_socket_name *to, int fd, uint64_t token,
                               uint64_t deadline);
int larm_local_socket_receive_fd(uint64_t token, uint64_t deadline);

/* Makes the other socket readable, until its owner drains it. Never blocks. */
void larm_local_socket_knock(const struct larm_local_socket_name *to);
void larm_local_socket_drain(void);

#endif
