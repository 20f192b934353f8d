/* What older releases of libibverbs do differently. */
#ifndef LARM_NET_VERBS_PORT_COMPAT_H
#define LARM_NET_VERBS_PORT_COMPAT_H

#include "net/verbs/port/address.h"

/* Whether the kernel copies pinned pages at fork, so that they need no protection. */
bool larm_verbs_kernel_handles_fork(void);

/* Fills port->gids, which has room for the whole table. Returns 0 or an errno value. */
int larm_verbs_query_gids(struct ibv_context *context, struct larm_verbs_port *port);

/*
 * As ibv_create_qp, but says which operations a link uses. Otherwise mlx5 leaves room in each slot
 * for binding a memory window, which makes the queue two to four times as large. Not every
 * provider can be told.
 */
struct ibv_qp *larm_verbs_create_lean_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted);

/* As ibv_reg_mr. Relaxed ordering is only a wish, which an older system ignores. */
struct ibv_mr *larm_verbs_reg_mr(struct ibv_pd *domain, void *address, size_t bytes,
                                 unsigned access, bool is_relaxed);

#endif
