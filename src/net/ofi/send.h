/* The operations of net.h that start messages, reads and writes. */
#ifndef LARM_NET_OFI_SEND_H
#define LARM_NET_OFI_SEND_H

#include "net/ofi/state.h"

void *larm_ofi_reserve(struct larm_net_link *handle, size_t least, size_t *room);
void larm_ofi_commit(struct larm_net_link *handle, size_t bytes);
void larm_ofi_flush(struct larm_net_link *handle);

size_t larm_ofi_write(struct larm_net_link *handle, const void *local,
                      struct larm_net_region *region, uint64_t remote, uint64_t rkey, size_t bytes,
                      void *cookie);
size_t larm_ofi_read(struct larm_net_link *handle, void *local, struct larm_net_region *region,
                     uint64_t remote, uint64_t rkey, size_t bytes, void *cookie);

/*
 * RMA leaves no trace in a server's completions. One that serves it in software would take itself
 * for idle, and sleep or poll ever more seldom, so it is told now and then.
 */
void larm_ofi_nudge(struct larm_ofi_link *link, enum larm_ofi_task task);

#endif
