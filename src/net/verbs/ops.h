/* The verbs transport, as the registry sees it. */
#ifndef LARM_NET_VERBS_OPS_H
#define LARM_NET_VERBS_OPS_H

#include "net/net.h"

/* In a build without libibverbs it counts no devices, and says so. */
extern LARM_HIDDEN const struct larm_net_ops larm_verbs_ops;

#endif
