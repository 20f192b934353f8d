#include "remote/network.h"

#include <stdlib.h>

#include "base/settings.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "net/registry.h"
#include "node/heap.h"
#include "node/private_heap.h"
#include "remote/background.h"
#include "remote/rkeys.h"

#define WHY_BYTES 512
#define NOBODY (-1)

static struct network {
    struct larm_net_job job;
    struct larm_surroundings around;
    struct larm_net_address *addresses; /* by the number of the server */
    struct larm_origin *origin;
    struct larm_server *server; /* NULL in a rank that is none */
} network;

/* Relaxed would not do: a thread that ends the job must see the origin and the server. */
static atomic_bool is_running;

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

static void close_all(void)
{
    if (network.origin)
        larm_origin_close(network.origin);
    if (network.server)
        larm_server_close(network.server);
    if (network.around.device)
        network.around.ops->close_device(network.around.device);
    free(network.addresses);
    network = (struct network){0};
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

static const char *host_of(int rank)
{
    return larm_host_of(&larm_topology, rank);
}

static size_t most_links(void)
{
    return larm_settings.max_connections == LARM_AUTO ? SIZE_MAX
                                                      : (size_t)larm_settings.max_connections;
}

static int open_origins(const struct larm_net_ops *ops, struct attempt *attempt)
{
    const struct larm_topology *t = &larm_topology;
    struct report *mine = &attempt->mine;
    const int packages = larm_placement_packages();

    network.job = (struct larm_net_job){t->key,       t->rank,     t->size, t->host_rank,
                                        t->host_size, t->one_host, host_of};
    network.around = (struct larm_surroundings){ops, NULL, larm_waiting.clock, &larm_node};
    mine->devices = ops->count_devices(attempt->why, sizeof attempt->why);
    if (mine->devices > 0)
        network.around.device = ops->open_device(&network.job, attempt->why, sizeof attempt->why);
    if (network.around.device)
        network.origin = larm_origin_open(&network.around, attempt->why, sizeof attempt->why);
    mine->failed = !network.origin;
    mine->servers_wanted = larm_settings.servers_per_node;
    if (mine->servers_wanted == LARM_AUTO)
        mine->servers_wanted = mine->devices > packages ? mine->devices : packages;
    return compare_reports(attempt);
}

static int open_servers(struct attempt *attempt)
{
    struct larm_topology *t = &larm_topology;
    int *wanted = larm_calloc((size_t)t->size, sizeof *wanted);

    for (int rank = 0; rank < t->size; rank++)
        wanted[rank] = attempt->all[rank].servers_wanted;
    larm_topology_place_servers(t, wanted);
    free(wanted);
    if (larm_server_rank(t, t->rank) == t->rank) {
        network.server = larm_server_open(&network.around, most_links(), &attempt->mine.address,
                                          attempt->why, sizeof attempt->why);
        attempt->mine.failed = !network.server;
    }
    const int failed = compare_reports(attempt);

    network.addresses = larm_calloc((size_t)t->servers, sizeof *network.addresses);
    for (int rank = 0; rank < t->size; rank++)
        if (larm_server_rank(t, rank) == rank)
            network.addresses[larm_server_number(t, rank)] = attempt->all[rank].address;
    return failed;
}

static void explain_failure(const struct attempt *attempt, const struct larm_net_ops *failed,
                            const struct larm_net_ops *next)
{
    bool any_device = false;

    for (int rank = 0; rank < larm_topology.size; rank++)
        any_device |= attempt->all[rank].devices > 0;
    if (!next)
        larm_log(LARM_LOG_ERROR,
                 "ARMCI_Init: cannot use %s between nodes: %s; armci-info shows what this host "
                 "has, and ARMCI_TRANSPORT chooses",
                 failed->name, attempt->why);
    else
        larm_log(any_device ? LARM_LOG_WARNING : LARM_LOG_INFO,
                 "the job uses %s between nodes, since this rank cannot use %s: %s", next->title,
                 failed->title, attempt->why);
}

/* All ranks get the same result. If there is no next transport to try, a failure ends the job. */
static bool try_transport(const struct larm_net_ops *ops, const struct larm_net_ops *next)
{
    struct attempt attempt = {.all = larm_calloc((size_t)larm_topology.size, sizeof *attempt.all)};
    int failed = open_origins(ops, &attempt);

    if (failed == NOBODY)
        failed = open_servers(&attempt);
    if (failed == larm_topology.rank)
        explain_failure(&attempt, ops, next);
    free(attempt.all);
    if (failed == NOBODY)
        return true;
    if (!next) {
        /* Nobody ends the job before the cause is out. */
        larm_boot_exchange(NULL, NULL, 0);
        larm_terminate(EXIT_FAILURE);
    }
    close_all();
    return false;
}

static void choose_transport(void)
{
    const struct larm_net_ops *const named = larm_transport_named(larm_settings_transport());
    const struct larm_net_ops *const only[] = {named, NULL};

    for (const struct larm_net_ops *const *choice = named ? only : larm_transports;
         !try_transport(choice[0], choice[1]); choice++)
        continue;
}

static void *pin(void *address, size_t bytes)
{
    uint64_t unused_rkey;

    return larm_endpoint_register(&network.origin->endpoint,
                                  (struct larm_span){(uintptr_t)address, bytes}, false,
                                  &unused_rkey);
}

static void unpin(void *region)
{
    larm_endpoint_deregister(&network.origin->endpoint, region);
}

static void enable_rdma(bool enabled)
{
    static const struct larm_pinner pinner = {pin, unpin};
    static const struct larm_registrar registrar = {larm_rkeys_obtain, larm_rkeys_revoke};

    larm_heap_set_registrar(enabled ? &registrar : NULL);
    larm_arena_set_pinner(&larm_heap_arena, enabled ? &pinner : NULL);
    larm_arena_set_pinner(&larm_private_arena, enabled ? &pinner : NULL);
}

static bool find_region(const struct larm_remote *remote, struct larm_span span,
                        struct larm_net_region **region)
{
    void *pinned = NULL;
    const bool is_ours = larm_arena_pin(&larm_private_arena, span, &pinned) ||
                         larm_arena_pin(&larm_heap_arena, span, &pinned);

    (void)remote;
    *region = pinned;
    return is_ours;
}

struct larm_remote larm_network_start(void)
{
    larm_placement_load();
    choose_transport();
    larm_origin_start(network.origin, network.addresses, most_links());
    enable_rdma(network.origin->endpoint.transport.traits.rkey_bits > 0);
    atomic_store(&is_running, true);

    const char *device_path = network.around.ops->device_path(network.around.device);

    return (struct larm_remote){larm_background_start(network.origin, network.server, device_path),
                                find_region};
}

void larm_network_stop(void)
{
    /* Links drop once every rank has come this far, and no sooner. Until then we serve. */
    atomic_store(&network.origin->endpoint.is_ending, true);
    if (network.server)
        atomic_store(&network.server->endpoint.is_ending, true);
    larm_boot_exchange(NULL, NULL, 0);
    larm_network_dump(LARM_LOG_DEBUG);
    larm_background_stop();
    atomic_store(&is_running, false);
    enable_rdma(false);
    close_all();
    larm_placement_unload();
}

const struct larm_net_ops *larm_network_transport(void)
{
    return network.around.ops;
}

void larm_network_announce_abort(int status)
{
    if (!atomic_load(&is_running))
        return;
    larm_origin_announce_abort(network.origin, status);
    if (network.server)
        larm_server_announce_abort(network.server, status);
}

void larm_network_dump(enum larm_log_level level)
{
    if (!atomic_load(&is_running) || !larm_log_enabled(level))
        return;
    larm_endpoint_lock(&network.origin->endpoint);
    larm_origin_dump(network.origin, level);
    larm_endpoint_unlock(&network.origin->endpoint);
    if (!network.server)
        return;
    larm_endpoint_lock(&network.server->endpoint);
    larm_server_dump(network.server, level);
    larm_endpoint_unlock(&network.server->endpoint);
}
