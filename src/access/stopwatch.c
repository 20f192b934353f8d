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
