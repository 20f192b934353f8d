/* One rank's view of its node. The protocol and the messages are handed one, and use no other. */
#ifndef LARM_NODE_NODE_H
#define LARM_NODE_NODE_H

#include "base/wait.h"
#include "node/segment.h"

struct larm_node {
    const struct larm_topology *topology;
    const struct larm_segment *segment;
    const struct larm_waiting *waiting;
    /* Has the server that runs in that neighbour look at what has been left for it. */
    void (*wake_server)(const struct larm_node *node, int server_rank);
};

/* This process's. */
extern LARM_HIDDEN const struct larm_node larm_node;

/* rank is on this node. */
static inline struct larm_neighbour *larm_neighbour(const struct larm_node *node, int rank)
{
    return &node->segment->neighbours[node->topology->local_rank_of[rank]];
}

static inline struct larm_inbox *larm_own_inbox(const struct larm_node *node)
{
    return &node->segment->neighbours[node->topology->local_rank].inbox;
}

static inline void larm_wake_server_of(const struct larm_node *node, int rank)
{
    node->wake_server(node, larm_server_rank(node->topology, rank));
}

#endif
