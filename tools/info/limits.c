/* The limits under which this process runs. */
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/settings.h"
#include "boot/placement.h"
#include "net/verbs/describe.h"
#include "node/capacity.h"
#include "tools/info/host.h"

#define LIMITS 8
#define FEW_OPEN_FILES 256

struct limit {
    const char *key;
    const char *title;
    uint64_t value;
    bool in_bytes;
};

/* What the job may have when nothing else runs. */
static uint64_t memory_limit(void)
{
    const uint64_t physical = larm_physical_memory();

    return larm_min(physical, larm_cgroup_memory("", physical).limit);
}

static struct limit available_memory(void)
{
    static const char *const titles[] = {[LARM_BY_MACHINE] = "available memory",
                                         [LARM_BY_CGROUP] = "available in the cgroup",
                                         [LARM_BY_OVERCOMMIT] = "available to commit",
                                         [LARM_BY_BINDING] = "available in the binding"};
    struct larm_capacity capacity = larm_capacity("");
    struct larm_numa_nodes nodes = larm_numa_policy();

    if (larm_numa_is_bound("", &nodes)) {
        const struct larm_capacity bound = larm_numa_capacity("", &nodes);

        if (bound.available < capacity.available)
            capacity = bound;
    }
    return (struct limit){"available_memory", titles[capacity.limit], capacity.available, true};
}

static void list_limits(struct limit limits[LIMITS])
{
    const uint64_t physical = larm_physical_memory();
    const struct larm_cpu_quota quota = larm_cgroup_cpu_quota("");
    const struct limit found[LIMITS] = {
        {"memlock", "locked memory (ulimit -l)", larm_soft_limit(RLIMIT_MEMLOCK), true},
        {"address_space", "address space (ulimit -v)", larm_soft_limit(RLIMIT_AS), true},
        {"file_size", "file size (ulimit -f)", larm_soft_limit(RLIMIT_FSIZE), true},
        {"open_files", "open files (ulimit -n)", larm_soft_limit(RLIMIT_NOFILE), false},
        {"physical_memory", "physical memory", physical, true},
        {"cgroup_memory", "memory of the cgroup", larm_cgroup_memory("", physical).limit, true},
        available_memory(),
        {"cgroup_processors", "processors of the cgroup",
         quota.group != 0 ? (uint64_t)larm_cores_in_quotas(&quota, 1) : LARM_UNLIMITED, false}};

    memcpy(limits, found, sizeof found);
}

void print_limits(void)
{
    struct limit limits[LIMITS];
    char processors[256];

    list_limits(limits);
    printf("\nLimits\n");
    for (size_t i = 0; i < LIMITS; i++) {
        printf("  %-27s ", limits[i].title);
        if (limits[i].value == LARM_UNLIMITED)
            printf("unlimited\n");
        else if (limits[i].in_bytes)
            printf("%s\n", larm_size_text(limits[i].value).text);
        else
            printf("%" PRIu64 "\n", limits[i].value);
    }
    larm_placement_describe(processors, sizeof processors);
    printf("  %-27s %s\n", "processors", processors);
}

void write_limits(struct larm_json *json)
{
    struct limit limits[LIMITS];
    char processors[256];

    list_limits(limits);
    larm_json_open(json, "limits", '{');
    for (size_t i = 0; i < LIMITS; i++) {
        if (limits[i].value == LARM_UNLIMITED)
            larm_json_text(json, limits[i].key, NULL);
        else
            larm_json_count(json, limits[i].key, limits[i].value);
    }
    larm_placement_describe(processors, sizeof processors);
    larm_json_text(json, "processors", processors);
    larm_json_close(json, '}');
}

static void examine_locked_memory(struct problems *problems)
{
    static const char remedy[] = "set memlock to unlimited in /etc/security/limits.conf, and "
                                 "LimitMEMLOCK=infinity for the batch system's daemon";
    const uint64_t lockable = larm_verbs_lockable();

    if (lockable < LARM_VERBS_MIN_LOCKABLE)
        add_problem(problems, larm_settings.transport == LARM_TRANSPORT_VERBS ? ERROR : WARNING,
                    remedy, "locked memory is limited to %s, so verbs, which needs %s, is not used",
                    larm_size_text(lockable).text, larm_size_text(LARM_VERBS_MIN_LOCKABLE).text);
    else if (lockable < memory_limit())
        add_problem(problems, WARNING, remedy,
                    "locked memory is limited to %s, so arrays beyond that are reached by copying "
                    "instead of RDMA",
                    larm_size_text(lockable).text);
}

void examine_limits(struct problems *problems, bool has_device)
{
    const uint64_t address_space = larm_soft_limit(RLIMIT_AS);
    const uint64_t file_size = larm_soft_limit(RLIMIT_FSIZE);
    const uint64_t open_files = larm_soft_limit(RLIMIT_NOFILE);

    if (larm_settings.transport == LARM_TRANSPORT_VERBS ||
        (larm_settings.transport == LARM_TRANSPORT_AUTO && has_device))
        examine_locked_memory(problems);
    if (address_space < memory_limit())
        add_problem(
            problems, WARNING,
            "limit memory with a control group instead, and set ulimit -v unlimited",
            "address space is limited to %s, and each rank maps the arrays of its whole node",
            larm_size_text(address_space).text);
    if (file_size < memory_limit())
        add_problem(problems, WARNING, "set ulimit -f unlimited",
                    "files are limited to %s, and so are the arrays of each node",
                    larm_size_text(file_size).text);
    if (open_files < FEW_OPEN_FILES)
        add_problem(problems, WARNING, "raise ulimit -n to 1024 or more",
                    "only %" PRIu64
                    " files may be open, so TCP connections will be closed and made again",
                    open_files);
}
