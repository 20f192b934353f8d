/* The limits of this process's control group and of those above it, in versions 1 and 2. */
#ifndef LARM_NODE_CGROUP_H
#define LARM_NODE_CGROUP_H

#include "base/util.h"

#define LARM_UNLIMITED UINT64_MAX

/* Here and in capacity.h, root is put before /proc and /sys. It is "" except in tests. */

/* The lowest limit, and the least that any group has left. LARM_UNLIMITED if there is none. */
struct larm_cgroup_memory {
    uint64_t limit;
    uint64_t available;
};

struct larm_cgroup_memory larm_cgroup_memory(const char *root, uint64_t physical);

/* The tightest quota of processor time, which the processes with the same group share. */
struct larm_cpu_quota {
    uint64_t group;      /* 0 if there is no quota */
    uint64_t millicores; /* thousandths of one processor's time */
};

struct larm_cpu_quota larm_cgroup_cpu_quota(const char *root);

/* The whole processors, but at least one, that these processes may keep busy together. */
int larm_cores_in_quotas(const struct larm_cpu_quota *quotas, size_t count);

/* The number that follows key, which may be "", in a small file; or else LARM_UNLIMITED. */
uint64_t larm_read_number(const char *folder, const char *file, const char *key);

#endif
