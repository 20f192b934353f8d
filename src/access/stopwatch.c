#include "access/stopwatch.h"

#include "node/topology.h"
#include "remote/network.h"

enum larm_path larm_path_to(int peer)
{
    if (!larm_net.ops || (peer != LARM_NO_PEER && larm_is_near(peer)))
        return LARM_PATH_SHM;
    return larm_net.ops->path;
}
