#include "access/stopwatch.h"

#include "node/topology.h"
#include "remote/network.h"

enum larm_path larm_path_to(int peer)
{
    const struct larm_net_ops *transport = larm_network_transport();

    if (!transport || (peer != LARM_NO_PEER && larm_is_near(&larm_topology, peer)))
        return LARM_PATH_SHM;
    return transport->path;
}

static int bin_of(int rank)
{
    const struct larm_topology *t = &larm_topology;

    return rank == LARM_NO_PEER
               ? LARM_NO_BIN
               : larm_bin_of(larm_nodes_per_bin(t->size, t->nodes), rank, t->node_of[rank]);
}

void larm_stopwatch_record(uint64_t start, enum larm_activity activity, int peer, uint64_t bytes)
{
    const uint64_t duration = larm_now() - start;

    larm_profile_record(&(struct larm_profiled_call){activity, larm_path_to(peer), bin_of(peer),
                                                     bytes, duration, larm_profile_leave(start)});
}
