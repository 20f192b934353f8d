/* The operations of net.h that drive an endpoint. */
#ifndef LARM_NET_VERBS_ENDPOINT_PROGRESS_H
#define LARM_NET_VERBS_ENDPOINT_PROGRESS_H

#include "net/verbs/link/link.h"

bool larm_verbs_progress(struct larm_net_endpoint *handle);
bool larm_verbs_needs_progress(const struct larm_net_endpoint *handle);
int larm_verbs_fd(const struct larm_net_endpoint *handle);
uint64_t larm_verbs_arm(struct larm_net_endpoint *handle);

/* Fills the endpoint's batch of completions, unless it holds some already. */
void larm_verbs_poll(struct larm_verbs_endpoint *endpoint);

#endif
