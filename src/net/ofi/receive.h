/* What has come from the network, which may be a stranger's. */
#ifndef LARM_NET_OFI_RECEIVE_H
#define LARM_NET_OFI_RECEIVE_H

#include "net/ofi/state.h"

/* message is 8-byte aligned. */
void larm_ofi_receive(struct larm_ofi_endpoint *endpoint, const void *message, size_t bytes);

#endif
