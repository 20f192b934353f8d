/* The two questions that older releases of libibverbs answer differently. */
#ifndef LARM_NET_VERBS_PORT_COMPAT_H
#define LARM_NET_VERBS_PORT_COMPAT_H

#include "net/verbs/port/address.h"

/* Whether the kernel copies pinned pages at fork, so that they need no protection. */
bool larm_verbs_kernel_handles_fork(void);

/* Fills port->gids, which has room for the whole table. Returns 0 or an errno value. */
int larm_verbs_query_gids(struct ibv_context *context, struct larm_verbs_port *port);

#endif
