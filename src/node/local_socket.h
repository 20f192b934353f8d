/*
 * Each rank's local datagram socket, through which it is handed the heap and, if it is a server,
 * woken by its neighbours. The name is abstract, so it leaves no file. Anyone may send to it, but
 * nothing is ever sent in return.
 */
#ifndef LARM_NODE_LOCAL_SOCKET_H
#define LARM_NODE_LOCAL_SOCKET_H

#include "base/util.h"

struct larm_courier_name {
    uint8_t length; /* 0 if the rank has no socket */
    char path[15];
};

struct larm_courier_name larm_courier_open(void);
void larm_courier_close(void);
int larm_courier_fd(void);

/* Both return false or -1 once larm_now() passes deadline. token tells ours from a stranger's. */
bool larm_courier_send_fd(const struct larm_courier_name *to, int fd, uint64_t token,
                          uint64_t deadline);
int larm_courier_receive_fd(uint64_t token, uint64_t deadline);

/* Makes the other socket readable, until its owner drains it. Never blocks. */
void larm_courier_knock(const struct larm_courier_name *to);
void larm_courier_drain(void);

#endif
