#include "node/capacity.h"

#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"

#define STRICT_OVERCOMMIT 2

uint64_t larm_physical_memory(void)
{
    struct sysinfo info;

    if (sysinfo(&info) != 0)
        larm_fatal_errno("sysinfo");
    return (uint64_t)info.totalram * info.mem_unit;
}

static uint64_t read_kibibytes(const char *root, const char *file, const char *key,
                               uint64_t otherwise)
{
    const uint64_t kibibytes = larm_read_number(root, file, key);

    return kibibytes == LARM_UNLIMITED ? otherwise : kibibytes * LARM_KIB;
}

uint64_t larm_page_table_bytes(const char *root)
{
    return read_kibibytes(root, "proc/meminfo", "\nPageTables:", 0);
}

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit == LARM_UNLIMITED ? limit : limit - larm_min(used, limit);
}

static uint64_t left_to_commit(const char *root)
{
    if (larm_read_number(root, "proc/sys/vm/overcommit_memory", "") != STRICT_OVERCOMMIT)
        return LARM_UNLIMITED;
    return left_of(read_kibibytes(root, "proc/meminfo", "CommitLimit:", LARM_UNLIMITED),
                   read_kibibytes(root, "proc/meminfo", "Committed_AS:", 0));
}

struct larm_capacity larm_capacity(const char *root)
{
    const uint64_t physical = larm_physical_memory();
    const struct larm_capacity limits[] = {
        {read_kibibytes(root, "proc/meminfo", "MemAvailable:", physical), .limit = LARM_BY_MACHINE},
        {larm_cgroup_memory(root, physical).available, .limit = LARM_BY_CGROUP},
        {left_to_commit(root), .limit = LARM_BY_OVERCOMMIT}};
    struct larm_capacity tightest = limits[0];

    for (size_t i = 1; i < LARM_COUNT_OF(limits); i++)
        if (limits[i].available < tightest.available)
            tightest = limits[i];
    return tightest;
}

struct larm_numa_nodes larm_numa_policy(void)
{
    struct larm_numa_nodes nodes;
    int mode = MPOL_DEFAULT;

    /*
     * By number, since the wrapper is in libnuma. Where it is refused, so is setting a policy.
     * Other policies fall back on any node, and relative numbers leave the cpuset as the limit.
     */
    if (syscall(SYS_get_mempolicy, &mode, nodes.bits, LARM_MAX_NUMA_NODES + 1UL, NULL, 0UL) != 0 ||
        (uint8_t)mode != MPOL_BIND || (mode & MPOL_F_RELATIVE_NODES))
        memset(&nodes, 0xff, sizeof nodes);
    return nodes;
}

/* Reads a list such as 0-3,8 that follows key in a file. */
static bool read_nodes(const char *root, const char *file, const char *key,
                       struct larm_numa_nodes *nodes)
{
    char path[PATH_MAX];
    char text[8192];

    snprintf(path, sizeof path, "%s/%s", root, file);
    char *at = larm_read_text(path, text, sizeof text) ? strstr(text, key) : NULL;

    if (!at)
        return false;
    *nodes = (struct larm_numa_nodes){{0}};
    at += strlen(key);
    do {
        const unsigned long first = strtoul(at, &at, 10);
        const unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

        for (unsigned long node = first; node <= last && node < LARM_MAX_NUMA_NODES; node++)
            nodes->bits[node / 64] |= UINT64_C(1) << node % 64;
    } while (*at++ == ',');
    return true;
}

bool larm_numa_is_bound(const char *root, struct larm_numa_nodes *nodes)
{
    struct larm_numa_nodes present;
    struct larm_numa_nodes allowed;
    bool is_bound = false;

    if (!read_nodes(root, "sys/devices/system/node/has_memory", "", &present) &&
        !read_nodes(root, "sys/devices/system/node/online", "", &present))
        return false;
    if (!read_nodes(root, "proc/self/status", "Mems_allowed_list:", &allowed))
        allowed = present;
    for (size_t i = 0; i < LARM_COUNT_OF(nodes->bits); i++) {
        nodes->bits[i] &= allowed.bits[i] & present.bits[i];
        is_bound |= nodes->bits[i] != present.bits[i];
    }
    return is_bound;
}

struct larm_capacity larm_numa_capacity(const char *root, const struct larm_numa_nodes *nodes)
{
    /* The kernel gives no estimate for one node, so this is what it could reclaim there. */
    static const char *const reclaimable[] = {"Active(file):", "Inactive(file):", "SReclaimable:"};
    struct larm_capacity capacity = {0, .limit = LARM_BY_BINDING};
    char file[64];

    for (unsigned node = 0; node < LARM_MAX_NUMA_NODES; node++) {
        if (!(nodes->bits[node / 64] >> node % 64 & 1))
            continue;
        snprintf(file, sizeof file, "sys/devices/system/node/node%u/meminfo", node);
        const uint64_t unused = read_kibibytes(root, file, "MemFree:", LARM_UNLIMITED);

        if (unused == LARM_UNLIMITED)
            return (struct larm_capacity){LARM_UNLIMITED, .limit = LARM_BY_BINDING};
        capacity.available += unused;
        for (size_t i = 0; i < LARM_COUNT_OF(reclaimable); i++)
            capacity.available += read_kibibytes(root, file, reclaimable[i], 0);
    }
    return capacity;
}

void larm_explain_shortage(struct larm_capacity capacity, char why[LARM_WHY_BYTES])
{
    static const char *const endings[] = {
        [LARM_BY_MACHINE] = "this node has left; use more nodes or ask for more memory",
        [LARM_BY_CGROUP] =
            "the job's control group has left; use more nodes or ask for more memory",
        [LARM_BY_OVERCOMMIT] =
            "vm.overcommit_memory=2 leaves; use more nodes or have vm.overcommit_ratio raised",
        [LARM_BY_BINDING] =
            "this rank's NUMA nodes have left; spread the ranks or loosen their memory binding"};
    char aside[64] = "";

    if (capacity.set_aside > 0)
        snprintf(aside, sizeof aside, ", besides %s set aside for page tables,",
                 larm_size_text(capacity.set_aside).text);
    snprintf(why, LARM_WHY_BYTES, "the limit%s is the %s that %s", aside,
             larm_size_text(capacity.available).text, endings[capacity.limit]);
}

uint64_t larm_soft_limit(int resource)
{
    struct rlimit limit;

    if (getrlimit((unsigned)resource, &limit) != 0)
        larm_fatal_errno("getrlimit");
    return limit.rlim_cur == RLIM_INFINITY ? LARM_UNLIMITED : limit.rlim_cur;
}

/* key names the use of the resource in the process's status. */
static uint64_t room_under(int resource, const char *key)
{
    const uint64_t limit = larm_soft_limit(resource);

    return limit == LARM_UNLIMITED ? limit
                                   : left_of(limit, read_kibibytes("", "proc/self/status", key, 0));
}

uint64_t larm_address_room(void)
{
    return room_under(RLIMIT_AS, "VmSize:");
}

void larm_explain_mmap(int error, uint64_t bytes, bool is_private, char why[LARM_WHY_BYTES])
{
    const uint64_t addresses = larm_address_room();
    const uint64_t data = is_private ? room_under(RLIMIT_DATA, "VmData:") : LARM_UNLIMITED;
    const struct larm_capacity memory = larm_capacity("");

    if (error == EAGAIN)
        snprintf(why, LARM_WHY_BYTES,
                 "the limit is the %s that ulimit -l leaves a program that locks all its memory; "
                 "raise ulimit -l",
                 larm_size_text(room_under(RLIMIT_MEMLOCK, "VmLck:")).text);
    else if (error == ENOMEM && bytes > addresses)
        snprintf(why, LARM_WHY_BYTES,
                 "the limit is the %s of addresses that ulimit -v leaves this rank%s; raise "
                 "ulimit -v",
                 larm_size_text(addresses).text,
                 is_private ? "" : ", which maps the arrays of its whole node");
    else if (error == ENOMEM && bytes > data)
        snprintf(why, LARM_WHY_BYTES,
                 "the limit is the %s that ulimit -d leaves this rank; raise ulimit -d",
                 larm_size_text(data).text);
    else if (error == ENOMEM && is_private && bytes > memory.available)
        larm_explain_shortage(memory, why);
    else
        snprintf(why, LARM_WHY_BYTES, "mmap failed: %s%s", larm_strerror(error),
                 error == ENOMEM ? "; compare this rank's mappings with vm.max_map_count" : "");
}
