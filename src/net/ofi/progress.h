/* The operations of net.h that poll for completions, and prepare for sleep. */
#ifndef LARM_NET_OFI_PROGRESS_H
#define LARM_NET_OFI_PROGRESS_H

#include "net/ofi/state.h"

bool larm_ofi_progress(struct larm_net_endpoint *handle);
bool larm_ofi_needs_progress(const struct larm_net_endpoint *handle);
uint64_t larm_ofi_arm(struct larm_net_endpoint *handle);

/* As many as the provider takes now. Returns 0, or its negative error. */
int larm_ofi_post_receives(struct larm_ofi_endpoint *endpoint);

#endif
