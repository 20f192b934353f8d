#include "node/node.h"

static void knock(const struct larm_node *node, int server_rank)
{
    larm_local_socket_knock(&larm_neighbour(node, server_rank)->local_socket);
}

const struct larm_node larm_node = {&larm_topology, &larm_segment, &larm_waiting, knock};
