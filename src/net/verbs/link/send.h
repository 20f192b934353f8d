/* The operations of net.h that put data on a link. */
#ifndef LARM_NET_VERBS_LINK_SEND_H
#define LARM_NET_VERBS_LINK_SEND_H

#include "net/net.h"

void *larm_verbs_reserve(struct larm_net_link *handle, size_t least, size_t *room);
void larm_verbs_commit(struct larm_net_link *handle, size_t bytes);
void larm_verbs_flush(struct larm_net_link *handle);
size_t larm_verbs_write(struct larm_net_link *handle, const void *local,
                        struct larm_net_region *region, uint64_t remote, uint64_t rkey,
                        size_t bytes, void *cookie);
size_t larm_verbs_read(struct larm_net_link *handle, void *local, struct larm_net_region *region,
                       uint64_t remote, uint64_t rkey, size_t bytes, void *cookie);

#endif
