#include "node/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/system.h"

struct memory_files {
    const char *controller; /* "" in version 2 */
    const char *limits[2];
    const char *usage;
    const char *cache_keys[2]; /* in memory.stat: usage that the kernel can reclaim */
};

/* Past memory.high a process is not killed, but is slowed down until it all but stops. */
static const struct memory_files memory_versions[] = {
    {"", {"memory.max", "memory.high"}, "memory.current", {"\nactive_file", "\ninactive_file"}},
    {"memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

struct cpu_files {
    const char *controller;
    const char *quota;
    const char *period;
    const char *period_key;
};

static const struct cpu_files cpu_versions[] = {
    {"", "cpu.max", "cpu.max", " "}, {"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", ""}};

/* A group, on the way from the process's own to the top of its hierarchy. */
struct group {
    char folder[PATH_MAX];
    size_t top; /* the length of the top's folder */
};

uint64_t larm_read_number(const char *folder, const char *file, const char *key)
{
    char path[PATH_MAX];
    char text[4096];
    char *end;

    if (snprintf(path, sizeof path, "%s/%s", folder, file) >= (int)sizeof path ||
        !larm_read_text(path, text, sizeof text))
        return LARM_UNLIMITED;
    const char *found = strstr(text, key);

    if (!found)
        return LARM_UNLIMITED;
    /* This also makes version 1's -1 unlimited. */
    const uint64_t number = strtoull(found + strlen(key), &end, 10);

    return end == found + strlen(key) ? LARM_UNLIMITED : number;
}

/* list is names between commas, and ends at a colon. An empty one has only "". */
static bool has_controller(const char *list, const char *controller)
{
    for (;;) {
        const size_t length = strcspn(list, ",:\n");

        if (length == strlen(controller) && strncmp(list, controller, length) == 0)
            return true;
        if (list[length] != ',')
            return false;
        list += length + 1;
    }
}

static bool find_own_group(const char *root, const char *controller, struct group *group)
{
    char membership[4096];
    char *rest;

    snprintf(group->folder, sizeof group->folder, "%s/proc/self/cgroup", root);
    if (!larm_read_text(group->folder, membership, sizeof membership))
        return false;
    /* Each line is NUMBER:CONTROLLERS:PATH. */
    for (char *line = strtok_r(membership, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *list = strchr(line, ':');
        const char *path = list ? strchr(list + 1, ':') : NULL;

        if (!path || !has_controller(list + 1, controller))
            continue;
        const int length = snprintf(group->folder, sizeof group->folder, "%s/sys/fs/cgroup/%s%s",
                                    root, controller, strcmp(path, ":/") == 0 ? "" : path + 1);

        group->top = strlen(root) + strlen("/sys/fs/cgroup/") + strlen(controller);
        return length < (int)sizeof group->folder;
    }
    return false;
}

static bool ascend(struct group *group)
{
    char *slash = strrchr(group->folder + group->top, '/');

    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static uint64_t unreclaimable_bytes(const struct memory_files *files, const char *folder)
{
    uint64_t used = larm_read_number(folder, files->usage, "");

    if (used == LARM_UNLIMITED)
        return 0;
    for (size_t i = 0; i < LARM_COUNT_OF(files->cache_keys); i++) {
        const uint64_t cache = larm_read_number(folder, "memory.stat", files->cache_keys[i]);

        if (cache != LARM_UNLIMITED)
            used -= larm_min(cache, used);
    }
    return used;
}

struct larm_cgroup_memory larm_cgroup_memory(const char *root, uint64_t physical)
{
    struct larm_cgroup_memory memory = {LARM_UNLIMITED, LARM_UNLIMITED};
    struct group group;

    for (size_t version = 0; version < LARM_COUNT_OF(memory_versions); version++) {
        const struct memory_files *files = &memory_versions[version];

        for (bool more = find_own_group(root, files->controller, &group); more;
             more = ascend(&group)) {
            uint64_t limit = LARM_UNLIMITED;

            for (size_t i = 0; i < LARM_COUNT_OF(files->limits) && files->limits[i]; i++)
                limit = larm_min(limit, larm_read_number(group.folder, files->limits[i], ""));
            if (limit >= physical)
                continue;
            const uint64_t used = larm_min(unreclaimable_bytes(files, group.folder), limit);

            memory.limit = larm_min(memory.limit, limit);
            memory.available = larm_min(memory.available, limit - used);
        }
    }
    return memory;
}

static struct larm_cpu_quota quota_of(const struct cpu_files *files, const char *folder)
{
    const uint64_t quota = larm_read_number(folder, files->quota, "");

    if (quota == LARM_UNLIMITED)
        return (struct larm_cpu_quota){0};
    const uint64_t period = larm_read_number(folder, files->period, files->period_key);
    struct stat identity;

    if (period == 0 || period == LARM_UNLIMITED || stat(folder, &identity) != 0)
        return (struct larm_cpu_quota){0};
    /* Not its path, which is the same in every container. */
    return (struct larm_cpu_quota){larm_mix(identity.st_dev, identity.st_ino) | 1,
                                   quota * 1000 / period};
}

struct larm_cpu_quota larm_cgroup_cpu_quota(const char *root)
{
    struct larm_cpu_quota tightest = {0};
    struct group group;

    for (size_t version = 0; version < LARM_COUNT_OF(cpu_versions); version++) {
        const struct cpu_files *files = &cpu_versions[version];

        for (bool more = find_own_group(root, files->controller, &group); more;
             more = ascend(&group)) {
            const struct larm_cpu_quota quota = quota_of(files, group.folder);

            if (quota.group != 0 &&
                (tightest.group == 0 || quota.millicores <= tightest.millicores))
                tightest = quota;
        }
    }
    return tightest;
}

int larm_cores_in_quotas(const struct larm_cpu_quota *quotas, size_t count)
{
    struct larm_map counted = {0};
    uint64_t millicores = 0;

    for (size_t i = 0; i < count; i++)
        if (quotas[i].group == 0)
            return INT_MAX;
    for (size_t i = 0; i < count; i++)
        if (larm_map_insert(&counted, quotas[i].group)->number++ == 0)
            millicores += quotas[i].millicores;
    larm_map_clear(&counted);
    return (int)larm_min(larm_max(millicores / 1000, 1), INT_MAX);
}
