#include "boot/placement.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/system.h"

/* The most that Linux can be configured for. */
#define MAX_PROCESSORS 8192

/* Both NULL unless loaded, and read-only meanwhile. */
static hwloc_topology_t topology;
static hwloc_bitmap_t rank_binding;

/* hwloc's bitmap calls fail only for lack of memory. */
static void check_bitmap(int result)
{
    if (result < 0)
        larm_fatal_errno("hwloc_bitmap");
}

static hwloc_bitmap_t new_bitmap(void)
{
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();

    check_bitmap(bitmap ? 0 : -1);
    return bitmap;
}

/* Asks the kernel, since hwloc would need a topology. Empty if it will not say. */
static hwloc_bitmap_t caller_binding(void)
{
    cpu_set_t mask[MAX_PROCESSORS / CPU_SETSIZE];
    hwloc_bitmap_t binding = new_bitmap();

    if (sched_getaffinity(0, sizeof mask, mask) == 0)
        for (unsigned processor = 0; processor < MAX_PROCESSORS; processor++)
            if (CPU_ISSET_S(processor, sizeof mask, mask))
                check_bitmap(hwloc_bitmap_set(binding, processor));
    return binding;
}

/*
 * Only packages and NUMA domains matter, and looking for devices and caches takes most of the time.
 * Without groups, a domain would be given all the processors of its package. The x86 component
 * would move the caller from core to core; hwloc lacks it on other processors.
 */
static bool discover(hwloc_topology_t empty)
{
    if (hwloc_topology_set_components(empty, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86") != 0)
        larm_debug("hwloc has no x86 component to leave out");
    return hwloc_topology_set_all_types_filter(empty, HWLOC_TYPE_FILTER_KEEP_NONE) == 0 &&
           hwloc_topology_set_type_filter(empty, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL) ==
               0 &&
           hwloc_topology_set_type_filter(empty, HWLOC_OBJ_GROUP,
                                          HWLOC_TYPE_FILTER_KEEP_STRUCTURE) == 0 &&
           hwloc_topology_load(empty) == 0;
}

void larm_placement_load(void)
{
    hwloc_topology_t fresh = NULL;

    if (topology)
        return;
    if (hwloc_topology_init(&fresh) == 0 && discover(fresh)) {
        topology = fresh;
        rank_binding = caller_binding();
        return;
    }
    larm_info("hwloc cannot describe this machine (%s); taking it for one package",
              larm_strerror(errno));
    if (fresh)
        hwloc_topology_destroy(fresh);
}

void larm_placement_unload(void)
{
    if (!topology)
        return;
    hwloc_topology_destroy(topology);
    hwloc_bitmap_free(rank_binding);
    topology = NULL;
    rank_binding = NULL;
}

static hwloc_obj_t next(hwloc_obj_type_t type, hwloc_obj_t previous)
{
    return hwloc_get_next_obj_by_type(topology, type, previous);
}

/* The smallest, since memory that has no processors of its own is listed with all that are near. */
static hwloc_obj_t find_holder(hwloc_obj_type_t type, hwloc_const_bitmap_t processors)
{
    hwloc_obj_t best = NULL;

    for (hwloc_obj_t part = next(type, NULL); part; part = next(type, part))
        if (hwloc_bitmap_isincluded(processors, part->cpuset) &&
            (!best || hwloc_bitmap_weight(part->cpuset) < hwloc_bitmap_weight(best->cpuset)))
            best = part;
    return best;
}

/* By a processor, since ranks whose control groups differ see different indices. */
static int number_of(const struct hwloc_obj *part)
{
    return part ? hwloc_bitmap_first(part->complete_cpuset) : LARM_SPREAD;
}

static struct larm_locality locate(hwloc_const_bitmap_t processors)
{
    int packages = 0;

    for (hwloc_obj_t part = next(HWLOC_OBJ_PACKAGE, NULL); part;
         part = next(HWLOC_OBJ_PACKAGE, part))
        packages += hwloc_bitmap_intersects(part->cpuset, processors);
    return (struct larm_locality){number_of(find_holder(HWLOC_OBJ_PACKAGE, processors)),
                                  number_of(find_holder(HWLOC_OBJ_NUMANODE, processors)),
                                  packages > 0 ? packages : 1};
}

struct larm_locality larm_placement_locate(const char *processors)
{
    struct larm_locality locality = {LARM_SPREAD, LARM_SPREAD, 1};

    if (!topology)
        return locality;
    hwloc_bitmap_t set = new_bitmap();

    if (!processors)
        check_bitmap(hwloc_bitmap_copy(set, rank_binding));
    else if (hwloc_bitmap_list_sscanf(set, processors) != 0)
        hwloc_bitmap_zero(set);
    check_bitmap(hwloc_bitmap_and(set, set, hwloc_topology_get_topology_cpuset(topology)));
    if (!hwloc_bitmap_iszero(set))
        locality = locate(set);
    hwloc_bitmap_free(set);
    return locality;
}

/* Every processor, if the device's locality is unknown. */
static hwloc_bitmap_t processors_near(const char *device)
{
    hwloc_bitmap_t near = new_bitmap();
    char path[PATH_MAX];
    char list[4096];
    char *end = list;

    if (device && snprintf(path, sizeof path, "%s/device/local_cpulist", device) < PATH_MAX &&
        larm_read_text(path, list, sizeof list))
        end += strcspn(list, "\n");
    *end = '\0';
    if (hwloc_bitmap_list_sscanf(near, list) != 0 || hwloc_bitmap_iszero(near))
        hwloc_bitmap_fill(near);
    return near;
}

bool larm_placement_is_near(const char *device)
{
    if (!topology || hwloc_bitmap_iszero(rank_binding))
        return true;
    hwloc_bitmap_t near = processors_near(device);
    const bool is_near = hwloc_bitmap_intersects(near, rank_binding);

    hwloc_bitmap_free(near);
    return is_near;
}

static hwloc_bitmap_t bitmap_of(const cpu_set_t *set)
{
    hwloc_bitmap_t bitmap = new_bitmap();

    check_bitmap(hwloc_cpuset_from_glibc_sched_affinity(topology, bitmap, set, sizeof *set));
    return bitmap;
}

static int count_common(hwloc_const_bitmap_t a, hwloc_const_bitmap_t b)
{
    hwloc_bitmap_t both = new_bitmap();

    check_bitmap(hwloc_bitmap_and(both, a, b));
    const int count = hwloc_bitmap_weight(both);

    hwloc_bitmap_free(both);
    return count;
}

/* Those of the job's control group that no rank is bound to. */
static hwloc_bitmap_t unbound_processors(const struct larm_occupancy *host)
{
    hwloc_bitmap_t unbound = bitmap_of(host->bound);

    check_bitmap(
        hwloc_bitmap_andnot(unbound, hwloc_topology_get_allowed_cpuset(topology), unbound));
    /* Ranks cannot tell each other of any beyond these. */
    check_bitmap(hwloc_bitmap_clr_range(unbound, CPU_SETSIZE, -1));
    return unbound;
}

static int count_unbound(const struct larm_occupancy *host)
{
    if (!topology)
        return 0;
    hwloc_bitmap_t unbound = unbound_processors(host);
    const int count = hwloc_bitmap_weight(unbound);

    hwloc_bitmap_free(unbound);
    return count;
}

static int fewer(int a, int b)
{
    return a < b ? a : b;
}

/* If there are too few for all servers the first get them, as the busiest counters are rank 0's. */
struct larm_berth larm_placement_berth(const struct larm_occupancy *host, int server)
{
    const int bound = CPU_COUNT(host->bound);
    const int unbound = count_unbound(host);
    const int spare = host->spare >= 0
                          ? host->spare
                          : fewer(bound + unbound, host->quota) - fewer(host->ranks, bound);
    struct larm_berth berth = {LARM_SEAT_SHARED, spare >= host->ranks};

    if (server >= 0 && server < spare)
        berth.seat = server < unbound ? LARM_SEAT_OWN : LARM_SEAT_BORROWED;
    return berth;
}

/* The packages that hold the rank. */
static hwloc_bitmap_t packages_around(hwloc_const_bitmap_t rank)
{
    hwloc_bitmap_t processors = new_bitmap();

    for (hwloc_obj_t part = next(HWLOC_OBJ_PACKAGE, NULL); part;
         part = next(HWLOC_OBJ_PACKAGE, part))
        if (hwloc_bitmap_intersects(part->cpuset, rank))
            check_bitmap(hwloc_bitmap_or(processors, processors, part->cpuset));
    if (hwloc_bitmap_iszero(processors))
        check_bitmap(hwloc_bitmap_copy(processors, hwloc_topology_get_allowed_cpuset(topology)));
    return processors;
}

/* Keeps to the part of the host, if that leaves at least so many processors. */
static void narrow(hwloc_bitmap_t processors, hwloc_const_bitmap_t part, int least)
{
    if (count_common(processors, part) >= least)
        check_bitmap(hwloc_bitmap_and(processors, processors, part));
}

/* Servers are spread as ranks are, and each that has a seat of its own needs a processor. */
static int seats_in(hwloc_const_bitmap_t part, const struct larm_occupancy *host)
{
    hwloc_bitmap_t bound = bitmap_of(host->bound);
    const int all = hwloc_bitmap_weight(bound);
    const int share = fewer(host->servers, count_unbound(host)) * count_common(bound, part);

    hwloc_bitmap_free(bound);
    return share > 0 ? (share + all - 1) / all : 1;
}

hwloc_bitmap_t larm_placement_choose(const struct larm_occupancy *host, enum larm_seat seat,
                                     hwloc_const_bitmap_t rank, const char *device)
{
    const bool is_own = seat == LARM_SEAT_OWN;
    const struct hwloc_obj *numa =
        hwloc_bitmap_iszero(rank) ? NULL : find_holder(HWLOC_OBJ_NUMANODE, rank);
    hwloc_bitmap_t packages = packages_around(rank);
    hwloc_bitmap_t near = processors_near(device);
    hwloc_bitmap_t processors = is_own ? unbound_processors(host) : packages_around(rank);

    if (is_own)
        narrow(processors, packages, seats_in(packages, host));
    if (numa)
        narrow(processors, numa->cpuset, is_own ? seats_in(numa->cpuset, host) : 2);
    narrow(processors, near, is_own ? host->servers : 1);
    hwloc_bitmap_free(near);
    hwloc_bitmap_free(packages);
    return processors;
}

void larm_placement_bind_thread(const struct larm_occupancy *host, enum larm_seat seat,
                                const char *device)
{
    if (!topology)
        return;
    hwloc_bitmap_t processors = larm_placement_choose(host, seat, rank_binding, device);

    if (hwloc_set_cpubind(topology, processors, HWLOC_CPUBIND_THREAD) != 0)
        larm_info("hwloc_set_cpubind: %s; the background thread shares its rank's cores",
                  larm_strerror(errno));
    hwloc_bitmap_free(processors);
}

void larm_placement_describe(char *text, size_t capacity)
{
    hwloc_bitmap_t binding = caller_binding();

    if (hwloc_bitmap_iszero(binding) || hwloc_bitmap_list_snprintf(text, capacity, binding) < 0)
        snprintf(text, capacity, "unknown");
    hwloc_bitmap_free(binding);
}
