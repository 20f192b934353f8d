#include "remote/network.h"

#include <stdlib.h>

#include "base/counters.h"
#include "base/settings.h"
#include "boot/placement.h"
#include "net/registry.h"
#include "node/heap.h"
#include "node/lobby.h"
#include "node/private_heap.h"
#include "remote/background.h"
#include "remote/enlistment.h"
#include "remote/rkeys.h"

#define WHY_BYTES 512

static struct network {
    struct larm_net_job job;
    struct larm_surroundings around;
    struct larm_origins origins;
    struct larm_server *server; /* NULL in a rank that is none */
} network;

/* Relaxed would not do: a thread that ends the job must see the origins and the server. */
static atomic_bool is_running;

static void close_all(void)
{
    larm_origins_close(&network.origins);
    if (network.server)
        larm_server_close(network.server);
    if (network.around.device)
        network.around.ops->close_device(network.around.device);
    network = (struct network){0};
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

static void describe_job(bool is_threaded)
{
    const struct larm_topology *t = &larm_topology;

    network.job = (struct larm_net_job){
        .key = t->key,
        .rank = t->rank,
        .size = t->size,
        .host_rank = t->host_rank,
        .host_size = t->host_size,
        .host_servers = larm_host_servers_before(t, t->servers),
        .one_host = t->one_host,
        .further_origins = larm_origins_wanted(t, larm_settings.origins, is_threaded) - 1,
        .host_of = host_of};
}

/* False, with why, if this rank cannot play its part. */
static bool open_all(const struct larm_net_ops *ops, char why[WHY_BYTES])
{
    const struct larm_topology *t = &larm_topology;
    struct larm_net_address *addresses = larm_lobby_addresses();
    struct larm_net_address address = {0};

    network.around = (struct larm_surroundings){ops, ops->open_device(&network.job, why, WHY_BYTES),
                                                larm_waiting.clock, &larm_node};
    if (!network.around.device ||
        !larm_origins_open(&network.origins, &network.around, why, WHY_BYTES))
        return false;
    if (larm_server_rank(t, t->rank) != t->rank)
        return true;
    network.server = larm_server_open(&network.around, most_links(), &address, why, WHY_BYTES);
    addresses[larm_server_number(t, t->rank)] = address;
    return network.server;
}

static void explain_failure(const char *why, bool any_device, const struct larm_net_ops *failed,
                            const struct larm_net_ops *next)
{
    if (!next)
        larm_log(LARM_LOG_ERROR,
                 "ARMCI_Init: cannot use %s between nodes: %s; armci-info shows what this host "
                 "has, and ARMCI_TRANSPORT chooses",
                 failed->name, why);
    else
        larm_log(any_device ? LARM_LOG_WARNING : LARM_LOG_INFO,
                 "the job tries %s between nodes, since this rank cannot use %s: %s", next->title,
                 failed->title, why);
}

/* All ranks get the same result. If there is no next transport to try, a failure ends the job. */
static bool try_transport(const struct larm_net_ops *ops, const struct larm_net_ops *next,
                          bool is_threaded)
{
    char why[WHY_BYTES] = "";
    struct larm_outcome outcome = larm_enlist_servers(ops, ops->count_devices(why, sizeof why));

    describe_job(is_threaded);
    if (!outcome.has_failed)
        outcome = larm_try_network(ops, &network.job, !next, why, sizeof why);
    if (!outcome.has_failed)
        outcome = larm_publish_servers(open_all(ops, why));
    if (!outcome.has_failed)
        return true;
    if (outcome.first_failed == larm_topology.rank)
        explain_failure(why, outcome.any_device, ops, next);
    if (!next) {
        /* Nobody ends the job before the cause is out. */
        larm_lobby_barrier("ARMCI_Init");
        larm_terminate(EXIT_FAILURE);
    }
    close_all();
    return false;
}

static void choose_transport(bool is_threaded)
{
    const struct larm_net_ops *const named = larm_transport_named(larm_settings_transport());
    const struct larm_net_ops *const only[] = {named, NULL};

    for (const struct larm_net_ops *const *choice = named ? only : larm_transports;
         !try_transport(choice[0], choice[1], is_threaded); choice++)
        continue;
}

/* After every rank has its first, which must not lack what these take. */
static void open_further_origins(void)
{
    const struct larm_net_ops *ops = network.around.ops;
    const struct larm_endpoint *first = &larm_origin_at(&network.origins, 0)->endpoint;
    const size_t wanted = 1 + network.job.further_origins;
    const size_t room =
        larm_min(larm_endpoint_cap(first, most_links()),
                 ops->most_origins ? ops->most_origins(network.around.device) : SIZE_MAX);
    char why[WHY_BYTES] = "connections, endpoints or locked memory would run short";

    while (network.origins.count < larm_min(wanted, room) &&
           larm_origins_open(&network.origins, &network.around, why, sizeof why))
        continue;
    if (network.origins.count < wanted)
        larm_info("this rank has %zu origins, not %zu: %s", network.origins.count, wanted, why);
    larm_count(LARM_COUNTER_ORIGINS, (int64_t)network.origins.count);
}

static void *pin(void *address, size_t bytes)
{
    return larm_origins_pin(&network.origins, (struct larm_span){(uintptr_t)address, bytes});
}

static void unpin(void *pinned)
{
    larm_origins_unpin(&network.origins, pinned);
}

static void enable_rdma(bool enabled)
{
    static const struct larm_pinner pinner = {pin, unpin};
    static const struct larm_registrar registrar = {larm_rkeys_obtain, larm_rkeys_revoke};

    larm_heap_set_registrar(enabled ? &registrar : NULL);
    larm_arena_set_pinner(&larm_heap_arena, enabled ? &pinner : NULL);
    larm_arena_set_pinner(&larm_private_arena, enabled ? &pinner : NULL);
}

static bool find_pin(const struct larm_remote *remote, struct larm_span span,
                     struct larm_pin **found)
{
    void *pinned = NULL;
    const bool is_ours = larm_arena_pin(&larm_private_arena, span, &pinned) ||
                         larm_arena_pin(&larm_heap_arena, span, &pinned);

    (void)remote;
    *found = pinned;
    return is_ours;
}

struct larm_remote larm_network_start(bool is_threaded)
{
    larm_placement_load();
    choose_transport(is_threaded);
    open_further_origins();
    larm_origins_start(&network.origins, larm_lobby_addresses(), most_links());
    enable_rdma(larm_origin_at(&network.origins, 0)->endpoint.transport.traits.rkey_bits > 0);
    atomic_store(&is_running, true);
    larm_background_start(&network.origins, network.server,
                          network.around.ops->device_path(network.around.device));
    return (struct larm_remote){&network.origins, find_pin};
}

void larm_network_stop(void)
{
    /* Links drop once every rank has come this far, and no sooner. Until then we serve. */
    for (size_t i = 0; i < network.origins.count; i++)
        atomic_store(&larm_origin_at(&network.origins, i)->endpoint.is_ending, true);
    if (network.server)
        atomic_store(&network.server->endpoint.is_ending, true);
    larm_lobby_barrier("ARMCI_Finalize");
    larm_network_dump(LARM_LOG_DEBUG);
    larm_background_stop();
    larm_rkeys_stop();
    atomic_store(&is_running, false);
    enable_rdma(false);
    larm_count(LARM_COUNTER_ORIGINS, -(int64_t)network.origins.count);
    close_all();
    larm_placement_unload();
}

const struct larm_net_ops *larm_network_transport(void)
{
    return network.around.ops;
}

struct larm_net_traits larm_network_tune(const struct larm_settings *settings)
{
    for (size_t i = 0; i < network.origins.count; i++) {
        struct larm_progress *progress = network.origins.progress[i];
        struct larm_origin *origin = progress->origin;

        larm_progress_enter(progress);
        larm_endpoint_tune(&origin->endpoint, settings);
        origin->rules = larm_order_rules_for(&origin->endpoint.transport.traits);
        larm_progress_leave(progress);
    }
    return larm_origin_at(&network.origins, 0)->endpoint.transport.traits;
}

void larm_network_announce_abort(int status)
{
    if (!atomic_load(&is_running))
        return;
    for (size_t i = 0; i < network.origins.count; i++)
        larm_origin_announce_abort(larm_origin_at(&network.origins, i), status);
    if (network.server)
        larm_server_announce_abort(network.server, status);
}

void larm_network_dump(enum larm_log_level level)
{
    if (!atomic_load(&is_running) || !larm_log_enabled(level))
        return;
    for (size_t i = 0; i < network.origins.count; i++) {
        struct larm_progress *progress = network.origins.progress[i];

        larm_progress_enter(progress);
        larm_origin_dump(progress->origin, level);
        larm_progress_leave(progress);
    }
    if (!network.server)
        return;
    larm_endpoint_lock(&network.server->endpoint);
    larm_server_dump(network.server, level);
    larm_endpoint_unlock(&network.server->endpoint);
}
