/* Placement, on made-up machines whose two processors are the first two that this test may use. */
#include <hwloc.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "boot/placement.h"
#include "tap.h"

static int processors[2];
static char device[] = "/tmp/longarm-device.XXXXXX";
static char bus_path[PATH_MAX];
static char list_path[PATH_MAX];

static bool find_two_processors(void)
{
    cpu_set_t allowed;
    size_t found = 0;

    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (size_t processor = 0; processor < CPU_SETSIZE && found < 2; processor++)
        if (CPU_ISSET(processor, &allowed))
            processors[found++] = (int)processor;
    return found == 2;
}

/* Loads that machine, with the caller bound to its first processor. */
static void load_exactly(const char *description)
{
    cpu_set_t first;

    CPU_ZERO(&first);
    CPU_SET((size_t)processors[0], &first);
    REQUIRE(sched_setaffinity(0, sizeof first, &first) == 0);
    REQUIRE(setenv("HWLOC_SYNTHETIC", description, 1) == 0);
    REQUIRE(setenv("HWLOC_THISSYSTEM", "1", 1) == 0);
    larm_placement_unload();
    larm_placement_load();
}

static void load(const char *shape)
{
    char description[96];

    snprintf(description, sizeof description, "%s(indexes=%d,%d)", shape, processors[0],
             processors[1]);
    load_exactly(description);
}

static void put_device_near(int processor)
{
    FILE *file = fopen(list_path, "w");

    REQUIRE(file && fprintf(file, "%d\n", processor) > 0 && fclose(file) == 0);
}

static void check_binding(int first, int last)
{
    char actual[32];
    char expected[32];

    if (first == last)
        snprintf(expected, sizeof expected, "%d", first);
    else
        snprintf(expected, sizeof expected, "%d%c%d", first, last == first + 1 ? '-' : ',', last);
    larm_placement_describe(actual, sizeof actual);
    CHECK_TEXT(actual, expected);
}

static void bind_thread(const char *near)
{
    const cpu_set_t unused = {0};

    larm_placement_bind_thread(&(struct larm_occupancy){.bound = &unused}, LARM_SEAT_SHARED, near);
}

static void this_machine_loads_without_moving_the_caller(void)
{
    char before[256];
    char after[256];

    larm_placement_describe(before, sizeof before);
    larm_placement_load();
    larm_placement_describe(after, sizeof after);
    CHECK_TEXT(after, before);
    CHECK(larm_placement_locate(NULL).packages >= 1);
}

static void a_thread_spreads_over_its_package(void)
{
    load("package:1 pu:2");
    CHECK_EQ(larm_placement_locate(NULL).package, processors[0]);
    check_binding(processors[0], processors[0]);
    bind_thread(NULL);
    check_binding(processors[0], processors[1]);
}

static void a_thread_keeps_to_the_cores_near_its_device(void)
{
    load("package:1 pu:2");
    put_device_near(processors[1]);
    bind_thread(device);
    check_binding(processors[1], processors[1]);
}

static void a_thread_keeps_to_its_numa_domain_unless_that_is_one_core(void)
{
    char shape[96];

    load("package:1 group:2 [numa] pu:1");
    bind_thread(NULL);
    check_binding(processors[0], processors[1]);

    /* Each domain has a further processor, which the kernel will leave out. */
    snprintf(shape, sizeof shape, "package:1 group:2 [numa] pu:2(indexes=%d,4000,%d,4001)",
             processors[0], processors[1]);
    load_exactly(shape);
    bind_thread(NULL);
    check_binding(processors[0], processors[0]);
}

static void a_far_device_draws_no_thread_from_its_package(void)
{
    load("package:2 pu:1");
    CHECK_EQ(larm_placement_locate(NULL).packages, 1);
    put_device_near(processors[0]);
    CHECK(larm_placement_is_near(device));
    put_device_near(processors[1]);
    CHECK(!larm_placement_is_near(device));
    bind_thread(device);
    check_binding(processors[0], processors[0]);
}

static void what_is_unknown_counts_as_near(void)
{
    load("package:2 pu:1");
    put_device_near(processors[1]);
    CHECK(larm_placement_is_near(bus_path));
    larm_placement_unload();
    CHECK(larm_placement_is_near(device));
    CHECK_EQ(larm_placement_locate(NULL).package, LARM_SPREAD);
}

static void a_server_moves_to_the_free_processor(void)
{
    cpu_set_t bound;
    const struct larm_occupancy host = {&bound, 1, 1, INT_MAX, -1};

    load("package:1 pu:2");
    REQUIRE(sched_getaffinity(0, sizeof bound, &bound) == 0);
    larm_placement_bind_thread(&host, larm_placement_berth(&host, 0).seat, NULL);
    check_binding(processors[1], processors[1]);
}

/* Two packages of two domains of four cores. Core n has the hardware threads n and n + 16. */
static void load_large_machine(void)
{
    REQUIRE(setenv("HWLOC_SYNTHETIC", "package:2 group:2 [numa] core:4 pu:2(indexes=2*16:1*2)",
                   1) == 0);
    REQUIRE(unsetenv("HWLOC_THISSYSTEM") == 0);
    larm_placement_unload();
    larm_placement_load();
}

static cpu_set_t set_of(uint32_t mask)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    for (size_t processor = 0; processor < 32; processor++)
        if (mask >> processor & 1)
            CPU_SET(processor, &set);
    return set;
}

static void servers_take_only_what_is_free(void)
{
    static const struct {
        uint32_t bound; /* a bit for each processor, as in own and chosen */
        int ranks, servers, quota, spare, server;
        uint32_t own;
        enum larm_seat seat;
        uint32_t chosen;
    } cases[] = {
        /* A rank on every hardware thread. */
        {0xffffffff, 32, 2, INT_MAX, -1, 0, 0x1, LARM_SEAT_SHARED, 0x000f000f},
        /* One on every core, bound to both its threads, or to the first. */
        {0xffffffff, 16, 2, INT_MAX, -1, 1, 0x01000100, LARM_SEAT_BORROWED, 0x0f000f00},
        {0x0000ffff, 16, 2, INT_MAX, -1, 1, 0x100, LARM_SEAT_OWN, 0x0f000000},
        /* The same for a rank that is no server, under a quota, and with the setting. */
        {0x0000ffff, 16, 2, INT_MAX, -1, -1, 0x100, LARM_SEAT_SHARED, 0x0f000f00},
        {0x0000ffff, 16, 2, 17, -1, 0, 0x1, LARM_SEAT_OWN, 0x000f0000},
        {0x0000ffff, 16, 2, 17, -1, 1, 0x100, LARM_SEAT_SHARED, 0x0f000f00},
        {0x0000ffff, 16, 2, INT_MAX, 0, 0, 0x1, LARM_SEAT_SHARED, 0x000f000f},
        {0xffffffff, 32, 2, INT_MAX, 1, 0, 0x1, LARM_SEAT_BORROWED, 0x000f000f},
        /* One thread is free in each package, outside the server's domain. */
        {0x7f7fffff, 30, 2, INT_MAX, -1, 1, 0x100, LARM_SEAT_OWN, 0x80000000},
        /* Four servers, and the four free threads are three in one package and one in the other. */
        {0x1f7fffff, 28, 4, INT_MAX, -1, 0, 0x1, LARM_SEAT_OWN, 0xe0800000},
        /* Only the last is free. */
        {0x7fffffff, 31, 2, INT_MAX, -1, 0, 0x1, LARM_SEAT_OWN, 0x80000000},
        {0x7fffffff, 31, 2, INT_MAX, -1, 1, 0x100, LARM_SEAT_SHARED, 0x0f000f00}};

    load_large_machine();
    for (size_t i = 0; i < LARM_COUNT_OF(cases); i++) {
        const cpu_set_t bound = set_of(cases[i].bound);
        const struct larm_occupancy host = {&bound, cases[i].ranks, cases[i].servers,
                                            cases[i].quota, cases[i].spare};
        const enum larm_seat seat = larm_placement_berth(&host, cases[i].server).seat;
        hwloc_bitmap_t own = hwloc_bitmap_alloc();

        REQUIRE(own && hwloc_bitmap_from_ulong(own, cases[i].own) == 0);
        hwloc_bitmap_t chosen = larm_placement_choose(&host, seat, own, NULL);

        CHECK_EQ(seat, cases[i].seat);
        CHECK_EQ(hwloc_bitmap_to_ulong(chosen), cases[i].chosen);
        hwloc_bitmap_free(chosen);
        hwloc_bitmap_free(own);
    }
}

static void transfers_are_handed_over_only_with_a_spare_core_for_each_rank(void)
{
    const cpu_set_t bound = set_of(0x0000ffff);
    const cpu_set_t more = set_of(0x0001ffff);

    load_large_machine();
    CHECK(larm_placement_berth(&(struct larm_occupancy){&bound, 16, 2, INT_MAX, -1}, -1)
              .has_spare_core);
    CHECK(
        !larm_placement_berth(&(struct larm_occupancy){&bound, 16, 2, 31, -1}, -1).has_spare_core);
    CHECK(!larm_placement_berth(&(struct larm_occupancy){&more, 17, 2, INT_MAX, -1}, -1)
               .has_spare_core);
}

int main(void)
{
    TAP_RUN(this_machine_loads_without_moving_the_caller);
    TAP_RUN(servers_take_only_what_is_free);
    TAP_RUN(transfers_are_handed_over_only_with_a_spare_core_for_each_rank);
    if (!find_two_processors()) {
        tap_skip("made-up machines", "they need two processors");
        return tap_done();
    }
    REQUIRE(mkdtemp(device));
    snprintf(bus_path, sizeof bus_path, "%s/device", device);
    snprintf(list_path, sizeof list_path, "%s/device/local_cpulist", device);
    REQUIRE(mkdir(bus_path, 0700) == 0);
    TAP_RUN(a_thread_spreads_over_its_package);
    TAP_RUN(a_thread_keeps_to_the_cores_near_its_device);
    TAP_RUN(a_thread_keeps_to_its_numa_domain_unless_that_is_one_core);
    TAP_RUN(a_far_device_draws_no_thread_from_its_package);
    TAP_RUN(a_server_moves_to_the_free_processor);
    TAP_RUN(what_is_unknown_counts_as_near);
    REQUIRE(unlink(list_path) == 0 && rmdir(bus_path) == 0 && rmdir(device) == 0);
    return tap_done();
}
