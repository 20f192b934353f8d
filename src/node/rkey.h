/* What another node needs in order to reach a block by RDMA. */
#ifndef LARM_NODE_RKEY_H
#define LARM_NODE_RKEY_H

#include "base/util.h"

/* All zeroes is none, and the block is then reached through its server. */
struct larm_rkey {
    uint64_t value;
    uintptr_t region_start; /* from which a transport's offsets count */
};

static inline bool larm_rkey_exists(struct larm_rkey rkey)
{
    return rkey.region_start != 0;
}

#endif
