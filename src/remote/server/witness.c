#include "remote/server/witness.h"

#include "base/settings.h"
#include "remote/server/server.h"

/* A server that runs answers a knock within this share of ARMCI_TIMEOUT. */
#define KNOCKS_PER_TIMEOUT 8

/* Relaxed throughout: the time is all that is told. */
static _Atomic uint64_t *knocked_at(const struct larm_server *server, int rank)
{
    return &larm_neighbour(server->endpoint.node, rank)->knocked_at;
}

bool larm_witness_finds_stalled(const struct larm_server *server, int rank)
{
    const struct larm_endpoint *endpoint = &server->endpoint;
    const uint64_t now = endpoint->clock->now();
    uint64_t since = 0;

    if (!larm_is_near(endpoint->topology, rank) ||
        larm_server_rank(endpoint->topology, rank) != rank)
        return false;
    const bool is_first = atomic_compare_exchange_strong_explicit(
        knocked_at(server, rank), &since, now, memory_order_relaxed, memory_order_relaxed);

    larm_wake_server_of(endpoint->node, rank);
    return !is_first && now > since + larm_settings.timeout / KNOCKS_PER_TIMEOUT;
}

void larm_witness_answer_knock(const struct larm_server *server)
{
    const struct larm_lanes *lanes = server->endpoint.lanes;

    if (!lanes || larm_lanes_are_swamped(lanes) || !larm_server_takes_more(server))
        return;
    atomic_store_explicit(knocked_at(server, server->endpoint.topology->rank), 0,
                          memory_order_relaxed);
}
