/* How much memory there is, so that too large a request fails instead of being killed later. */
#ifndef LARM_NODE_CAPACITY_H
#define LARM_NODE_CAPACITY_H

#include "node/cgroup.h"

/* For a clause that names the limit that was met and its remedy, to follow "and" or "since". */
#define LARM_WHY_BYTES 320

enum larm_memory_limit { LARM_BY_MACHINE, LARM_BY_CGROUP, LARM_BY_OVERCOMMIT, LARM_BY_BINDING };

struct larm_capacity {
    uint64_t available;
    enum larm_memory_limit limit;
    uint64_t set_aside; /* for page tables, and so not available */
};

uint64_t larm_physical_memory(void);
/* Of all the host's processes. */
uint64_t larm_page_table_bytes(const char *root);

/* What the node's ranks can have together. */
struct larm_capacity larm_capacity(const char *root);

/* The most that Linux can be configured for. */
#define LARM_MAX_NUMA_NODES 1024

struct larm_numa_nodes {
    uint64_t bits[LARM_MAX_NUMA_NODES / 64];
};

/* The NUMA nodes to which the calling thread's memory policy binds it, or else all. */
struct larm_numa_nodes larm_numa_policy(void);
/* Narrows nodes to those of the cpuset. False if that leaves all that the machine has. */
bool larm_numa_is_bound(const char *root, struct larm_numa_nodes *nodes);
struct larm_capacity larm_numa_capacity(const char *root, const struct larm_numa_nodes *nodes);

void larm_explain_shortage(struct larm_capacity capacity, char why[LARM_WHY_BYTES]);

/* The soft limit on a resource, or LARM_UNLIMITED. */
uint64_t larm_soft_limit(int resource);
/* What ulimit -v leaves this process, or LARM_UNLIMITED. */
uint64_t larm_address_room(void);
/* Why mmap would not give that many bytes. */
void larm_explain_mmap(int error, uint64_t bytes, bool is_private, char why[LARM_WHY_BYTES]);

#endif
