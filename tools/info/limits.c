/* The limits under which this process runs. */
#include <inttypes.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/settings.h"
#include "boot/placement.h"
#include "net/verbs/describe.h"
#include "node/capacity.h"
#include "tools/info/host.h"

#define UNLIMITED UINT64_MAX
#define LIMITS 5
#define FEW_OPEN_FILES 256

struct limit {
    const char *key;
    const char *title;
    uint64_t value;
    bool in_bytes;
};

static uint64_t soft_limit(int resource)
{
    struct rlimit limit;

    if (getrlimit((unsigned)resource, &limit) != 0)
        larm_fatal_errno("getrlimit");
    return limit.rlim_cur == RLIM_INFINITY ? UNLIMITED : limit.rlim_cur;
}

static void list_limits(struct limit limits[LIMITS])
{
    const struct larm_capacity capacity = larm_capacity("");

    limits[0] =
        (struct limit){"memlock", "locked memory (ulimit -l)", soft_limit(RLIMIT_MEMLOCK), true};
    limits[1] =
        (struct limit){"address_space", "address space (ulimit -v)", soft_limit(RLIMIT_AS), true};
    limits[2] =
        (struct limit){"open_files", "open files (ulimit -n)", soft_limit(RLIMIT_NOFILE), false};
    limits[3] = (struct limit){"physical_memory", "physical memory", larm_physical_memory(), true};
    limits[4] = (struct limit){"available_memory",
                               capacity.by_cgroup ? "available in the cgroup" : "available memory",
                               capacity.available, true};
}

void print_limits(void)
{
    struct limit limits[LIMITS];
    char processors[256];

    list_limits(limits);
    printf("\nLimits\n");
    for (size_t i = 0; i < LIMITS; i++) {
        printf("  %-27s ", limits[i].title);
        if (limits[i].value == UNLIMITED)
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
        if (limits[i].value == UNLIMITED)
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
    else if (lockable < larm_physical_memory())
        add_problem(problems, WARNING, remedy,
                    "locked memory is limited to %s, so arrays beyond that are reached by copying "
                    "instead of RDMA",
                    larm_size_text(lockable).text);
}

void examine_limits(struct problems *problems, bool has_device)
{
    const uint64_t address_space = soft_limit(RLIMIT_AS);
    const uint64_t open_files = soft_limit(RLIMIT_NOFILE);

    if (larm_settings.transport == LARM_TRANSPORT_VERBS ||
        (larm_settings.transport == LARM_TRANSPORT_AUTO && has_device))
        examine_locked_memory(problems);
    if (address_space < larm_physical_memory())
        add_problem(
            problems, WARNING,
            "limit memory with a control group instead, and set ulimit -v unlimited",
            "address space is limited to %s, and each rank maps the arrays of its whole node",
            larm_size_text(address_space).text);
    if (open_files < FEW_OPEN_FILES)
        add_problem(problems, WARNING, "raise ulimit -n to 1024 or more",
                    "only %" PRIu64
                    " files may be open, so TCP connections will be closed and made again",
                    open_files);
}
