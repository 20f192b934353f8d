/* Which ranks serve, on made-up machines of many processors and for the usual ways of binding. */
#include <stdio.h>
#include <stdlib.h>

#include "node/servers.h"
#include "tap.h"

#define MAX_RANKS 192
#define AS_NEEDED 0

enum mapping { BY_CORE, BY_PACKAGE_IN_TURN, BY_NUMA_IN_TURN, TO_PACKAGES_IN_TURN, UNBOUND };

/* The sizes count processors, which are numbered in order. */
struct machine {
    const char *description;
    int processors;
    int package_size;
    int numa_size;
};

static const struct machine two_packages = {"package:2 [numa] pu:64", 128, 64, 64};
static const struct machine eight_numas = {"package:2 group:4 [numa] pu:16", 128, 64, 16};
static const struct machine numa_per_cache = {"package:2 l3:8 [numa] pu:8", 128, 64, 8};
static const struct machine two_memories = {"package:2 [numa] group:2 [numa] [numa] pu:24", 96, 48,
                                            24};
static const struct machine one_package = {"package:1 [numa] pu:192", 192, 192, 192};

struct plan {
    int ranks;
    int processor_of[MAX_RANKS]; /* the first that it is bound to */
    int served_by[MAX_RANKS];
};

static int in_turn(int rank, int processors, int part_size)
{
    const int parts = processors / part_size;

    return rank % parts * part_size + rank / parts;
}

/* Returns the first processor of the rank's binding, and how many it has. */
static int bind_rank(const struct machine *m, enum mapping mapping, int rank, int *count)
{
    *count = 1;
    switch (mapping) {
    case BY_CORE:
        return rank;
    case BY_PACKAGE_IN_TURN:
        return in_turn(rank, m->processors, m->package_size);
    case BY_NUMA_IN_TURN:
        return in_turn(rank, m->processors, m->numa_size);
    case TO_PACKAGES_IN_TURN:
        *count = m->package_size;
        return rank * m->package_size % m->processors;
    case UNBOUND:
        break;
    }
    *count = m->processors;
    return 0;
}

static struct plan make_plan(const struct machine *m, enum mapping mapping, int ranks, int servers)
{
    struct larm_locality localities[MAX_RANKS];
    struct plan plan = {.ranks = ranks};

    REQUIRE(setenv("HWLOC_SYNTHETIC", m->description, 1) == 0);
    larm_placement_load();
    for (int rank = 0; rank < ranks; rank++) {
        char binding[32];
        int count;
        const int first = plan.processor_of[rank] = bind_rank(m, mapping, rank, &count);

        snprintf(binding, sizeof binding, "%d-%d", first, first + count - 1);
        localities[rank] = larm_placement_locate(binding);
    }
    larm_placement_unload();
    larm_servers_choose(localities, ranks,
                        servers == AS_NEEDED ? larm_servers_needed(localities, ranks) : servers,
                        plan.served_by);
    return plan;
}

/* Each server has least to most ranks, all within the same run of part_size processors. */
static void check_plan(struct plan plan, int servers, int least, int most, int part_size)
{
    int served[MAX_RANKS] = {0};
    int found = 0;

    for (int rank = 0; rank < plan.ranks; rank++) {
        const int server = plan.served_by[rank];

        REQUIRE(server >= 0 && server <= rank && plan.served_by[server] == server);
        CHECK_EQ(plan.processor_of[rank] / part_size, plan.processor_of[server] / part_size);
        found += served[server]++ == 0;
    }
    CHECK_EQ(found, servers);
    for (int rank = 0; rank < plan.ranks; rank++)
        CHECK_THAT(served[rank] == 0 || (served[rank] >= least && served[rank] <= most),
                   "rank %d serves %d", rank, served[rank]);
}

static void servers_keep_to_their_numa_domains_in_any_order_of_ranks(void)
{
    for (enum mapping mapping = BY_CORE; mapping <= BY_NUMA_IN_TURN; mapping++) {
        check_plan(make_plan(&two_packages, mapping, 128, AS_NEEDED), 4, 32, 32, 64);
        check_plan(make_plan(&eight_numas, mapping, 128, AS_NEEDED), 8, 16, 16, 16);
        check_plan(make_plan(&two_memories, mapping, 96, AS_NEEDED), 4, 24, 24, 24);
    }
}

static void one_large_package_has_several(void)
{
    check_plan(make_plan(&one_package, BY_CORE, 192, AS_NEEDED), 6, 32, 32, 32);
    check_plan(make_plan(&one_package, BY_CORE, 33, AS_NEEDED), 2, 16, 17, 192);
}

static void small_domains_share_a_server_with_those_beside_them(void)
{
    check_plan(make_plan(&numa_per_cache, BY_NUMA_IN_TURN, 128, AS_NEEDED), 4, 32, 32, 32);
    check_plan(make_plan(&eight_numas, BY_NUMA_IN_TURN, 16, AS_NEEDED), 2, 8, 8, 64);
}

static void only_packages_that_have_ranks_have_servers(void)
{
    check_plan(make_plan(&two_packages, BY_CORE, 8, AS_NEEDED), 1, 8, 8, 64);
    check_plan(make_plan(&two_packages, BY_PACKAGE_IN_TURN, 8, AS_NEEDED), 2, 4, 4, 64);
    check_plan(make_plan(&two_packages, BY_CORE, 80, AS_NEEDED), 3, 16, 32, 64);
}

static void loosely_bound_ranks_are_served_as_closely_as_is_known(void)
{
    check_plan(make_plan(&eight_numas, TO_PACKAGES_IN_TURN, 128, AS_NEEDED), 4, 32, 32, 64);
    check_plan(make_plan(&eight_numas, UNBOUND, 128, AS_NEEDED), 4, 32, 32, 128);
    check_plan(make_plan(&eight_numas, UNBOUND, 8, AS_NEEDED), 2, 4, 4, 128);
}

static void a_given_number_is_kept_and_placed_as_well_as_it_can_be(void)
{
    check_plan(make_plan(&eight_numas, BY_PACKAGE_IN_TURN, 128, 1), 1, 128, 128, 128);
    check_plan(make_plan(&eight_numas, BY_PACKAGE_IN_TURN, 128, 2), 2, 64, 64, 64);
    check_plan(make_plan(&eight_numas, BY_PACKAGE_IN_TURN, 128, 3), 3, 32, 64, 64);
    check_plan(make_plan(&eight_numas, BY_PACKAGE_IN_TURN, 128, 16), 16, 8, 8, 16);
    check_plan(make_plan(&two_packages, BY_CORE, 70, 1000), 70, 1, 1, 1);
}

int main(void)
{
    TAP_RUN(servers_keep_to_their_numa_domains_in_any_order_of_ranks);
    TAP_RUN(one_large_package_has_several);
    TAP_RUN(small_domains_share_a_server_with_those_beside_them);
    TAP_RUN(only_packages_that_have_ranks_have_servers);
    TAP_RUN(loosely_bound_ranks_are_served_as_closely_as_is_known);
    TAP_RUN(a_given_number_is_kept_and_placed_as_well_as_it_can_be);
    return tap_done();
}
