#include "remote/network.h"

#include <stdlib.h>

#include "base/settings.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "net/registry.h"
#include "node/health.h"
#include "node/heap.h"
#include "node/private_heap.h"
#include "remote/background.h"
#include "remote/origin/connection.h"
#include "remote/progress.h"
#include "remote/rkeys.h"
#include "remote/server/server.h"

#define WHY_BYTES 512
#define NOBODY (-1)

struct larm_network larm_net;

/* Relaxed would not do: a thread that ends the job must see the endpoints that these describe. */
static atomic_bool is_running;
static atomic_bool is_ending;

static struct {
    struct larm_net_endpoint *endpoint;
    struct larm_net_traits traits;
} sides[LARM_NET_SERVER + 1];

/* What each rank tells the others, first of its device and then of its server. */
struct report {
    int32_t failed;
    int32_t devices;
    int32_t servers_wanted;
    struct larm_net_address address;
};

struct attempt {
    struct report mine;
    struct report *all;
    char why[WHY_BYTES];
};

static bool open_side(enum larm_net_role role, struct attempt *attempt)
{
    sides[role].endpoint = larm_net.ops->open_endpoint(
        larm_net.device, role, role == LARM_NET_ORIGIN ? &larm_origin_events : &larm_server_events,
        NULL, &sides[role].traits, &attempt->mine.address, attempt->why, sizeof attempt->why);
    return sides[role].endpoint != NULL;
}

static void close_transport(void)
{
    for (size_t role = 0; role < LARM_COUNT_OF(sides); role++) {
        if (sides[role].endpoint)
            larm_net.ops->close_endpoint(sides[role].endpoint);
        sides[role].endpoint = NULL;
    }
}

static void close_device(void)
{
    if (larm_net.device)
        larm_net.ops->close_device(larm_net.device);
    free(larm_net.addresses);
    larm_net = (struct larm_network){0};
}

/* Returns the lowest rank that failed, or NOBODY. */
static int compare_reports(struct attempt *attempt)
{
    larm_boot_exchange(&attempt->mine, attempt->all, sizeof attempt->mine);
    for (int rank = 0; rank < larm_topology.size; rank++)
        if (attempt->all[rank].failed)
            return rank;
    return NOBODY;
}

static int open_origins(struct attempt *attempt)
{
    const struct larm_topology *t = &larm_topology;
    static struct larm_net_job job;
    struct report *mine = &attempt->mine;
    const int packages = larm_placement_packages();

    job = (struct larm_net_job){t->key,       t->rank,     t->size,     t->host_rank,
                                t->host_size, t->one_host, larm_host_of};
    mine->devices = larm_net.ops->count_devices(attempt->why, sizeof attempt->why);
    if (mine->devices > 0)
        larm_net.device = larm_net.ops->open_device(&job, attempt->why, sizeof attempt->why);
    mine->failed = !larm_net.device || !open_side(LARM_NET_ORIGIN, attempt);
    mine->servers_wanted = larm_settings.servers_per_node;
    if (mine->servers_wanted == LARM_AUTO)
        mine->servers_wanted = mine->devices > packages ? mine->devices : packages;
    return compare_reports(attempt);
}

static int open_servers(struct attempt *attempt)
{
    const int size = larm_topology.size;
    int *wanted = larm_calloc((size_t)size, sizeof *wanted);

    for (int rank = 0; rank < size; rank++)
        wanted[rank] = attempt->all[rank].servers_wanted;
    larm_topology_place_servers(wanted);
    free(wanted);
    larm_net.serves = larm_server_rank(larm_topology.rank) == larm_topology.rank;
    attempt->mine.failed = larm_net.serves && !open_side(LARM_NET_SERVER, attempt);

    const int failed = compare_reports(attempt);

    larm_net.addresses = larm_calloc((size_t)larm_topology.servers, sizeof *larm_net.addresses);
    for (int rank = 0; rank < size; rank++)
        if (larm_server_rank(rank) == rank)
            larm_net.addresses[larm_server_number(rank)] = attempt->all[rank].address;
    return failed;
}

static void explain_failure(const struct attempt *attempt, bool is_last_choice)
{
    bool any_device = false;

    for (int rank = 0; rank < larm_topology.size; rank++)
        any_device |= attempt->all[rank].devices > 0;
    if (is_last_choice)
        larm_log(LARM_LOG_ERROR,
                 "ARMCI_Init: cannot use %s between nodes: %s; armci-info shows what this host "
                 "has, and ARMCI_TRANSPORT chooses",
                 larm_net.ops->name, attempt->why);
    else
        larm_log(any_device ? LARM_LOG_WARNING : LARM_LOG_INFO,
                 "the job uses TCP between nodes, since this rank cannot use verbs: %s",
                 attempt->why);
}

/* All ranks get the same result. */
static bool try_transport(const struct larm_net_ops *ops, bool is_last_choice)
{
    struct attempt attempt = {.all = larm_calloc((size_t)larm_topology.size, sizeof *attempt.all)};

    larm_net.ops = ops;
    int failed = open_origins(&attempt);

    if (failed == NOBODY)
        failed = open_servers(&attempt);
    if (failed == larm_topology.rank)
        explain_failure(&attempt, is_last_choice);
    free(attempt.all);
    if (failed == NOBODY)
        return true;
    if (is_last_choice) {
        /* Nobody ends the job before the cause is out. */
        larm_boot_exchange(NULL, NULL, 0);
        larm_terminate(EXIT_FAILURE);
    }
    close_transport();
    close_device();
    return false;
}

static size_t cap_of(enum larm_net_role role)
{
    const size_t possible = sides[role].traits.max_links;

    return larm_settings.max_connections == LARM_AUTO
               ? possible
               : larm_min(possible, (size_t)larm_settings.max_connections);
}

static void *pin(void *address, size_t bytes)
{
    uint64_t unused_key;

    return larm_net.ops->register_memory(larm_net.origin, address, bytes, false, &unused_key);
}

static void unpin(void *region)
{
    larm_net.ops->deregister_memory(region);
}

static void enable_rdma(bool enabled)
{
    static const struct larm_pinner pinner = {pin, unpin};

    larm_rkeys_enable(enabled);
    larm_arena_set_pinner(&larm_heap_arena, enabled ? &pinner : NULL);
    larm_arena_set_pinner(&larm_private_arena, enabled ? &pinner : NULL);
}

void larm_network_open(void)
{
    const struct larm_net_ops *const named = larm_transport_named(larm_settings_transport());
    const struct larm_net_ops *const only[] = {named, NULL};
    const struct larm_net_ops *const *choice = named ? only : larm_transports;

    larm_placement_load();
    while (!try_transport(choice[0], !choice[1]))
        choice++;
}

void larm_network_start(void)
{
    larm_net.origin = sides[LARM_NET_ORIGIN].endpoint;
    larm_net.max_message = sides[LARM_NET_ORIGIN].traits.max_message;
    enable_rdma(larm_net.ops->register_memory != NULL);
    larm_origin_start(sides[LARM_NET_ORIGIN].endpoint, cap_of(LARM_NET_ORIGIN));
    if (larm_net.serves)
        larm_server_start(sides[LARM_NET_SERVER].endpoint, cap_of(LARM_NET_SERVER));
    atomic_store(&is_ending, false);
    atomic_store(&is_running, true);
    larm_background_start(sides[LARM_NET_ORIGIN].endpoint, sides[LARM_NET_SERVER].endpoint);
}

void larm_network_stop(void)
{
    /* Links drop once every rank has come this far, and no sooner. Until then we serve. */
    atomic_store(&is_ending, true);
    larm_boot_exchange(NULL, NULL, 0);
    larm_network_dump(LARM_LOG_DEBUG);
    larm_background_stop();
    atomic_store(&is_running, false);
    close_transport();
    enable_rdma(false);
    if (larm_net.serves)
        larm_server_stop();
    larm_origin_stop();
    close_device();
    larm_placement_unload();
}

void larm_network_announce_abort(int status)
{
    if (!atomic_load(&is_running))
        return;
    larm_origin_announce_abort(status);
    if (larm_net.serves)
        larm_server_announce_abort(status);
}

void larm_network_dump(enum larm_log_level level)
{
    if (!larm_log_enabled(level))
        return;
    larm_origin_dump(level);
    if (larm_net.serves)
        larm_server_dump(level);
}

void larm_net_link_lost(int rank, const char *failure)
{
    if (!atomic_load(&is_ending))
        larm_lost_rank(rank, failure ? failure
                                     : "its connection closed, so it was killed or ended without "
                                       "ARMCI_Finalize; see its own output");
}

void larm_net_reject(int rank, const char *record, const char *fault)
{
    larm_fatal(larm_net.ops->name,
               "a %s from rank %d on %s has %s; look for memory corruption in that rank", record,
               rank, larm_host_of(rank), fault);
}

void larm_net_send_last(struct larm_net_link *link, const void *record, size_t bytes)
{
    size_t room;
    void *space = larm_net.ops->reserve(link, bytes, &room);

    if (!space)
        return;
    memcpy(space, record, bytes);
    larm_net.ops->commit(link, bytes);
    larm_net.ops->flush(link);
}
