/* How much memory there is, so that too large a request fails instead of being killed later. */
#ifndef LARM_NODE_CAPACITY_H
#define LARM_NODE_CAPACITY_H

#include "base/util.h"

struct larm_capacity {
    uint64_t available;
    bool by_cgroup; /* the limit is a control group's, not the machine's */
};

uint64_t larm_physical_memory(void);

/* root is put before /proc and /sys; it is "" except in tests. */
struct larm_capacity larm_capacity(const char *root);

#endif
