/* Placement, on made-up machines whose two processors are the first two that this test may use. */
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
    larm_placement_bind_thread(NULL);
    check_binding(processors[0], processors[1]);
}

static void a_thread_keeps_to_the_cores_near_its_device(void)
{
    load("package:1 pu:2");
    put_device_near(processors[1]);
    larm_placement_bind_thread(device);
    check_binding(processors[1], processors[1]);
}

static void a_thread_keeps_to_its_numa_domain_unless_that_is_one_core(void)
{
    char shape[96];

    load("package:1 group:2 [numa] pu:1");
    larm_placement_bind_thread(NULL);
    check_binding(processors[0], processors[1]);

    /* Each domain has a further processor, which the kernel will leave out. */
    snprintf(shape, sizeof shape, "package:1 group:2 [numa] pu:2(indexes=%d,4000,%d,4001)",
             processors[0], processors[1]);
    load_exactly(shape);
    larm_placement_bind_thread(NULL);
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
    larm_placement_bind_thread(device);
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

int main(void)
{
    TAP_RUN(this_machine_loads_without_moving_the_caller);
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
    TAP_RUN(what_is_unknown_counts_as_near);
    REQUIRE(unlink(list_path) == 0 && rmdir(bus_path) == 0 && rmdir(device) == 0);
    return tap_done();
}
