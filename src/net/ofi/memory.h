/* The operations of net.h that register the program's memory. */
#ifndef LARM_NET_OFI_MEMORY_H
#define LARM_NET_OFI_MEMORY_H

#include "net/net.h"

struct larm_net_region *larm_ofi_register(struct larm_net_endpoint *handle, void *address,
                                          size_t bytes, bool transient, uint64_t *rkey);
void larm_ofi_deregister(struct larm_net_region *handle);
bool larm_ofi_expose(const struct larm_net_region *handle, const void *data, uint64_t *remote,
                     uint64_t *rkey);

#endif
