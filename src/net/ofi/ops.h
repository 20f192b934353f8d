/* The libfabric transport: reliable datagram endpoints, for Slingshot, EFA and Omni-Path. */
#ifndef LARM_NET_OFI_OPS_H
#define LARM_NET_OFI_OPS_H

#include "net/net.h"

extern LARM_HIDDEN const struct larm_net_ops larm_ofi_ops;

#endif
