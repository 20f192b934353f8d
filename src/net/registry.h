/* The transports of this build. Nothing above this folder names one. */
#ifndef LARM_NET_REGISTRY_H
#define LARM_NET_REGISTRY_H

#include "net/net.h"

/*
 * In the order in which a job tries them, and then NULL. One that is not built counts no devices,
 * and has no other function.
 */
extern LARM_HIDDEN const struct larm_net_ops *const larm_transports[];

/* The one of that name, or NULL. */
const struct larm_net_ops *larm_transport_named(const char *name);

#endif
