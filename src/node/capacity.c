#include "node/capacity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/log.h"
#include "base/system.h"

#define UNKNOWN UINT64_MAX

struct cgroup_files {
    const char *marker; /* what precedes the group's path in /proc/self/cgroup */
    const char *mount;
    const char *limit;
    const char *usage;
    const char *cache_keys[2]; /* in memory.stat: usage that the kernel can reclaim */
};

static const struct cgroup_files cgroup_versions[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"\nactive_file", "\ninactive_file"}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

uint64_t larm_physical_memory(void)
{
    struct sysinfo info;

    if (sysinfo(&info) != 0)
        larm_fatal_errno("sysinfo");
    return (uint64_t)info.totalram * info.mem_unit;
}

/* The number that follows key, which may be "", in a file. */
static uint64_t read_number(const char *folder, const char *file, const char *key)
{
    char path[PATH_MAX];
    char text[4096];
    char *end;

    if (snprintf(path, sizeof path, "%s/%s", folder, file) >= (int)sizeof path ||
        !larm_read_text(path, text, sizeof text))
        return UNKNOWN;
    const char *found = strstr(text, key);

    if (!found)
        return UNKNOWN;
    const uint64_t number = strtoull(found + strlen(key), &end, 10);

    return end == found + strlen(key) ? UNKNOWN : number;
}

static uint64_t available_in_group(const struct cgroup_files *files, const char *folder)
{
    const uint64_t limit = read_number(folder, files->limit, "");

    if (limit >= larm_physical_memory())
        return UNKNOWN;
    uint64_t used = read_number(folder, files->usage, "");

    if (used == UNKNOWN)
        return limit;
    for (size_t i = 0; i < LARM_COUNT_OF(files->cache_keys); i++) {
        const uint64_t cache = read_number(folder, "memory.stat", files->cache_keys[i]);

        if (cache != UNKNOWN)
            used -= larm_min(cache, used);
    }
    return limit - larm_min(used, limit);
}

/* The tightest of the process's group and those above it. */
static uint64_t available_in_groups(const struct cgroup_files *files, const char *root,
                                    const char *membership)
{
    const char *group = strstr(membership, files->marker);
    const size_t top = strlen(root) + strlen(files->mount);
    uint64_t available = UNKNOWN;
    char folder[PATH_MAX];

    if (!group)
        return UNKNOWN;
    group += strlen(files->marker);
    snprintf(folder, sizeof folder, "%s%s%.*s", root, files->mount, (int)strcspn(group, "\n"),
             group);
    for (;;) {
        char *slash = strrchr(folder + top, '/');

        available = larm_min(available, available_in_group(files, folder));
        if (!slash)
            return available;
        *slash = '\0';
    }
}

struct larm_capacity larm_capacity(const char *root)
{
    const uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:");
    struct larm_capacity capacity = {.available = kibibytes == UNKNOWN ? larm_physical_memory()
                                                                       : kibibytes * LARM_KIB};
    char path[PATH_MAX];
    char membership[4096];

    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    if (!larm_read_text(path, membership, sizeof membership))
        return capacity;
    for (size_t i = 0; i < LARM_COUNT_OF(cgroup_versions); i++) {
        const uint64_t available = available_in_groups(&cgroup_versions[i], root, membership);

        if (available < capacity.available)
            capacity = (struct larm_capacity){available, true};
    }
    return capacity;
}
