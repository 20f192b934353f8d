/* The TCP transport, as the registry sees it. */
#ifndef LARM_NET_TCP_OPS_H
#define LARM_NET_TCP_OPS_H

#include "net/net.h"

extern LARM_HIDDEN const struct larm_net_ops larm_tcp_ops;

#endif
