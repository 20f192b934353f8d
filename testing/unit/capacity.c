/* Limits on memory and processors, read from invented /proc and /sys folders. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "node/capacity.h"
#include "tap.h"

#define GROUPS "sys/fs/cgroup/"
#define NODES "sys/devices/system/node/"

static char root[] = "/tmp/longarm-unit.XXXXXX";

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        REQUIRE(mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");

    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool is_limit(struct larm_capacity capacity, uint64_t available,
                     enum larm_memory_limit limit, const char *word)
{
    char why[LARM_WHY_BYTES];

    larm_explain_shortage(capacity, why);
    return CHECK_EQ(capacity.available, available) && capacity.limit == limit && strstr(why, word);
}

static void memory_is_the_tightest_limit_less_what_cannot_be_reclaimed(void)
{
    put("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    8000 kB\n"
                        "CommitLimit: 700 kB\nCommitted_AS: 600 kB\n");
    put("proc/sys/vm/overcommit_memory", "0\n");
    put("proc/self/cgroup",
        "5:cpuset:/x\n4:hugetlb,memory:/old\n3:cpu,cpuacct:/old\n0::/job/step\n");
    put(GROUPS "job/step/memory.max", "max\n");
    put(GROUPS "job/step/memory.high", "max\n");
    CHECK(is_limit(larm_capacity(root), 8000 * LARM_KIB, LARM_BY_MACHINE, "this node"));

    put(GROUPS "job/memory.max", "5000000\n");
    put(GROUPS "job/memory.current", "3000000\n");
    put(GROUPS "job/memory.stat", "anon 1\ninactive_file 700000\nactive_file 300000\n");
    CHECK(is_limit(larm_capacity(root), 3000000, LARM_BY_CGROUP, "control group"));
    put(GROUPS "job/memory.high", "4000000\n");
    CHECK(is_limit(larm_capacity(root), 2000000, LARM_BY_CGROUP, "control group"));
    CHECK_EQ(larm_cgroup_memory(root, LARM_GIB).limit, 4000000);
    /* A container sees its own limit at the top. */
    put(GROUPS "memory.high", "1500000\n");
    CHECK(is_limit(larm_capacity(root), 1500000, LARM_BY_CGROUP, "control group"));

    put(GROUPS "memory/old/memory.limit_in_bytes", "900000\n");
    put(GROUPS "memory/old/memory.usage_in_bytes", "400000\n");
    CHECK(is_limit(larm_capacity(root), 500000, LARM_BY_CGROUP, "control group"));

    put("proc/sys/vm/overcommit_memory", "2\n");
    CHECK(is_limit(larm_capacity(root), 100 * LARM_KIB, LARM_BY_OVERCOMMIT, "overcommit"));
}

/* 0 if the caller is not bound. */
static uint64_t kibibytes_under(uint64_t policy, const char *status)
{
    struct larm_numa_nodes nodes = {{policy}};

    put("proc/self/status", status);
    return larm_numa_is_bound(root, &nodes) ? larm_numa_capacity(root, &nodes).available / LARM_KIB
                                            : 0;
}

static void a_binding_has_only_its_own_nodes_memory(void)
{
    put(NODES "has_memory", "0-1,3\n");
    put(NODES "node0/meminfo", "Node 0 MemTotal: 90 kB\nNode 0 MemFree: 1 kB\n");
    put(NODES "node1/meminfo", "Node 1 MemFree: 10 kB\nNode 1 Active(file): 20 kB\n"
                               "Node 1 Inactive(file): 40 kB\nNode 1 SReclaimable: 80 kB\n");
    put(NODES "node3/meminfo", "Node 3 MemFree: 1000 kB\n");
    CHECK_EQ(kibibytes_under(UINT64_MAX, "Mems_allowed:\tb\nMems_allowed_list:\t0-1,3\n"), 0);
    CHECK_EQ(kibibytes_under(UINT64_MAX, "Mems_allowed_list:\t0-1\nother: 3\n"), 151);
    CHECK_EQ(kibibytes_under(UINT64_MAX, "Mems_allowed_list:\t0,3\n"), 1001);
    CHECK_EQ(kibibytes_under(1 << 1, "Mems_allowed_list:\t0-3\n"), 150);
    CHECK_EQ(kibibytes_under(1 << 0 | 1 << 3, "Mems_allowed_list:\t1-3\n"), 1000);
    CHECK_EQ(kibibytes_under(1 << 0, "a kernel without cpusets\n"), 1);
}

static bool set_policy(int mode, unsigned long nodes)
{
    return syscall(SYS_set_mempolicy, mode, &nodes, 64UL) == 0;
}

static void only_a_strict_policy_binds(void)
{
    CHECK_EQ(larm_numa_policy().bits[0], 1);
    REQUIRE(set_policy(MPOL_BIND | MPOL_F_STATIC_NODES, 1));
    CHECK_EQ(larm_numa_policy().bits[0], 1);
    REQUIRE(set_policy(MPOL_PREFERRED, 1));
    CHECK_EQ(larm_numa_policy().bits[0], UINT64_MAX);
}

static void processor_time_is_the_tightest_quota(void)
{
    put(GROUPS "job/step/cpu.max", "max 100000\n");
    put(GROUPS "cpu/old/cpu.cfs_quota_us", "-1\n");
    put(GROUPS "cpu/old/cpu.cfs_period_us", "100000\n");
    CHECK_EQ(larm_cgroup_cpu_quota(root).group, 0);

    put(GROUPS "job/cpu.max", "175000 50000\n");
    const struct larm_cpu_quota job = larm_cgroup_cpu_quota(root);

    put(GROUPS "cpu/old/cpu.cfs_quota_us", "50000\n");
    const struct larm_cpu_quota old = larm_cgroup_cpu_quota(root);

    CHECK_EQ(job.millicores, 3500);
    CHECK_EQ(old.millicores, 500);
    CHECK_EQ(larm_cores_in_quotas(&old, 1), 1);
    CHECK_EQ(larm_cores_in_quotas((struct larm_cpu_quota[]){job, job, job}, 3), 3);
    CHECK_EQ(larm_cores_in_quotas((struct larm_cpu_quota[]){job, old, job}, 3), 4);
    CHECK_EQ(larm_cores_in_quotas((struct larm_cpu_quota[]){job, {0}}, 2), INT_MAX);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

int main(void)
{
    REQUIRE(mkdtemp(root));
    TAP_RUN(memory_is_the_tightest_limit_less_what_cannot_be_reclaimed);
    TAP_RUN(a_binding_has_only_its_own_nodes_memory);
    TAP_RUN(processor_time_is_the_tightest_quota);
    if (set_policy(MPOL_BIND, 1))
        TAP_RUN(only_a_strict_policy_binds);
    else
        tap_skip("only_a_strict_policy_binds", "memory cannot be bound to NUMA node 0 here");
    REQUIRE(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return tap_done();
}
