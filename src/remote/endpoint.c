#include "remote/endpoint.h"

#include <errno.h>

#include "base/settings.h"
#include "node/health.h"

/*
 * With lanes, a node's origins hold at most this many links between them, and so do its servers.
 * More queue pairs would not stay in a device's cache.
 */
#define LINKS_OF_A_NODE 3840

static uint64_t chosen(uint64_t setting, uint64_t estimate)
{
    return setting != 0 ? setting : estimate;
}

void larm_endpoint_tune(struct larm_endpoint *endpoint, const struct larm_settings *settings)
{
    struct larm_net_costs *costs = &endpoint->transport.traits.costs;

    *costs = endpoint->declared_costs;
    costs->send = chosen(settings->send_cost, costs->send);
    costs->shortest_rdma_row = chosen(settings->rdma_min_row, costs->shortest_rdma_row);
    costs->smallest_zero_copy = chosen(settings->zero_copy_min, costs->smallest_zero_copy);
    costs->smallest_registration = chosen(settings->register_min, costs->smallest_registration);
    costs->registration_piece = chosen(settings->register_piece, costs->registration_piece);
    costs->largest_detour = chosen(settings->detour_max, costs->largest_detour);
    if (costs->pull_block > 0)
        costs->smallest_pull = chosen(settings->pull_min, costs->smallest_pull);
    if (settings->rdma_max_short_rows > 0)
        costs->most_short_rows = (size_t)settings->rdma_max_short_rows;
    if (settings->fence_by != LARM_FENCE_AUTO)
        costs->fences_by_read = settings->fence_by == LARM_FENCE_BY_READ;
}

bool larm_endpoint_open(struct larm_endpoint *endpoint, const struct larm_surroundings *around,
                        enum larm_net_role role, const struct larm_endpoint_events *events,
                        struct larm_net_address *address, char *why, size_t capacity)
{
    struct larm_transport *transport = &endpoint->transport;

    *endpoint = (struct larm_endpoint){.transport.ops = around->ops,
                                       .role = role,
                                       .index = role == LARM_NET_SERVER ? LARM_SERVER_INDEX : 0,
                                       .clock = around->clock,
                                       .node = around->node,
                                       .topology = around->node->topology,
                                       .mutex = PTHREAD_MUTEX_INITIALIZER};
    transport->endpoint = around->ops->open_endpoint(around->device, role, &events->links, endpoint,
                                                     &transport->traits, address, why, capacity);
    endpoint->declared_costs = transport->traits.costs;
    larm_endpoint_tune(endpoint, &larm_settings);
    if (transport->endpoint && transport->traits.datagram_receives > 0)
        endpoint->lanes = larm_lanes_create(&(struct larm_lane_setup){
            transport, around->clock, &events->lanes, endpoint, role, address->contact,
            endpoint->topology->rank, endpoint->topology->size, larm_settings.timeout});
    return transport->endpoint != NULL;
}

void larm_endpoint_close(struct larm_endpoint *endpoint)
{
    endpoint->transport.ops->close_endpoint(endpoint->transport.endpoint);
    endpoint->transport.endpoint = NULL;
    if (endpoint->lanes)
        larm_lanes_destroy(endpoint->lanes);
    endpoint->lanes = NULL;
}

void larm_endpoint_destroy(struct larm_endpoint *endpoint)
{
    larm_pool_clear(&endpoint->pool);
    larm_check("pthread_mutex_destroy", pthread_mutex_destroy(&endpoint->mutex));
}

size_t larm_endpoint_cap(const struct larm_endpoint *endpoint, size_t wanted)
{
    const struct larm_net_traits *traits = &endpoint->transport.traits;
    const struct larm_topology *t = endpoint->topology;
    const int sharers =
        endpoint->role == LARM_NET_ORIGIN ? t->local_size : t->node_entries[t->node].servers;

    if (endpoint->lanes && wanted == SIZE_MAX)
        wanted = larm_max(LINKS_OF_A_NODE / (size_t)sharers, 1);
    return traits->is_connectionless ? SIZE_MAX : larm_min(traits->max_links, wanted);
}

bool larm_endpoint_progress(struct larm_endpoint *endpoint)
{
    LARM_ASSERT(larm_endpoint_is_held(endpoint));
    const bool worked = endpoint->transport.ops->progress(endpoint->transport.endpoint);

    if (endpoint->lanes)
        larm_lanes_progress(endpoint->lanes, worked);
    return worked;
}

bool larm_endpoint_needs_progress(const struct larm_endpoint *endpoint)
{
    return endpoint->transport.ops->needs_progress(endpoint->transport.endpoint) ||
           (endpoint->lanes && larm_lanes_need_progress(endpoint->lanes));
}

void larm_endpoint_dump(const struct larm_endpoint *endpoint, enum larm_log_level level)
{
    if (endpoint->lanes)
        larm_lanes_dump(endpoint->lanes, level);
    endpoint->transport.ops->dump(endpoint->transport.endpoint, level);
}

void larm_endpoint_take_datagram(void *owner, const void *datagram, size_t bytes)
{
    larm_lanes_take(((struct larm_endpoint *)owner)->lanes, datagram, bytes);
}

static bool note_holder(struct larm_endpoint *endpoint)
{
    atomic_store_explicit(&endpoint->holder, pthread_self(), memory_order_relaxed);
    return true;
}

void larm_endpoint_lock(struct larm_endpoint *endpoint)
{
    LARM_ASSERT(!larm_endpoint_is_held(endpoint));
    larm_lock(&endpoint->mutex);
    note_holder(endpoint);
}

bool larm_endpoint_trylock(struct larm_endpoint *endpoint)
{
    return larm_trylock(&endpoint->mutex) && note_holder(endpoint);
}

bool larm_endpoint_lock_within(struct larm_endpoint *endpoint, uint64_t duration)
{
    struct timespec now;

    if (larm_endpoint_trylock(endpoint))
        return true;
    if (clock_gettime(CLOCK_REALTIME, &now) != 0)
        larm_fatal_errno("clock_gettime");
    const struct timespec deadline =
        larm_timespec((uint64_t)now.tv_sec * LARM_SECOND + (uint64_t)now.tv_nsec + duration);
    const int error = pthread_mutex_timedlock(&endpoint->mutex, &deadline);

    if (error == ETIMEDOUT)
        return false;
    larm_check("pthread_mutex_timedlock", error);
    return note_holder(endpoint);
}

void larm_endpoint_unlock(struct larm_endpoint *endpoint)
{
    LARM_ASSERT(larm_endpoint_is_held(endpoint));
    atomic_store_explicit(&endpoint->holder, 0, memory_order_relaxed);
    larm_unlock(&endpoint->mutex);
}

bool larm_endpoint_seize(struct larm_endpoint *endpoint)
{
    return larm_endpoint_is_held(endpoint) || larm_endpoint_lock_within(endpoint, LARM_SEIZE_TIME);
}

static bool registers_under_lock(const struct larm_endpoint *endpoint)
{
    return endpoint->transport.traits.registration == LARM_NET_PER_ENDPOINT;
}

struct larm_net_region *larm_endpoint_register(struct larm_endpoint *endpoint,
                                               struct larm_span span, bool transient,
                                               uint64_t *rkey)
{
    const struct larm_transport *transport = &endpoint->transport;

    if (registers_under_lock(endpoint))
        larm_endpoint_lock(endpoint);
    struct larm_net_region *region = transport->ops->register_memory(
        transport->endpoint, (void *)span.start, span.bytes, transient, rkey);

    if (registers_under_lock(endpoint))
        larm_endpoint_unlock(endpoint);
    return region;
}

void larm_endpoint_deregister(struct larm_endpoint *endpoint, struct larm_net_region *region)
{
    if (registers_under_lock(endpoint))
        larm_endpoint_lock(endpoint);
    endpoint->transport.ops->deregister_memory(region);
    if (registers_under_lock(endpoint))
        larm_endpoint_unlock(endpoint);
}

void larm_endpoint_lost_link(const struct larm_endpoint *endpoint, int rank, const char *failure)
{
    /* Relaxed: a peer drops its links only after an exchange that followed the store. */
    if (!atomic_load_explicit(&endpoint->is_ending, memory_order_relaxed))
        larm_lost_rank(endpoint->topology, rank,
                       failure ? failure
                               : "its connection closed, so it was killed or ended without "
                                 "ARMCI_Finalize; see its own output");
}
