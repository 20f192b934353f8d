/* Which ranks share a heap, and which of them serve the others. Constant while the job runs. */
#ifndef LARM_NODE_TOPOLOGY_H
#define LARM_NODE_TOPOLOGY_H

#include "base/siphash.h"
#include "base/util.h"

#define LARM_HOST_NAME_BYTES 64

struct larm_node_entry {
    int first; /* index of its lowest rank in by_node */
    int size;
    int servers;      /* 0 in a job of one node */
    int first_server; /* the job's servers are numbered from 0, node by node */
    char host[LARM_HOST_NAME_BYTES];
};

struct larm_topology {
    int rank;
    int size; /* 0 while the library is not running */
    int node; /* nodes are numbered in the order of their lowest ranks */
    int nodes;
    int local_rank;
    int local_size;
    int servers;     /* in the whole job */
    int domain_size; /* the longest equal blocks of consecutive ranks that each lie on one node */

    int host_rank; /* among the ranks under this kernel, which may form several nodes */
    int host_size;
    int host_cores; /* that those ranks may run on, and that their quotas let them keep busy */
    bool one_host;  /* the whole job shares one network stack */
    struct larm_key key;

    int *node_of;       /* by rank */
    int *local_rank_of; /* by rank */
    int *by_node;       /* all ranks, ordered by node and then by rank */
    struct larm_node_entry *node_entries;
};

/* This process's. */
extern LARM_HIDDEN struct larm_topology larm_topology;

/* leader_of gives each rank the lowest rank of its node. Host names are left for the caller. */
void larm_topology_build(struct larm_topology *t, int rank, int size, const int *leader_of);
/* wanted is by rank; each node gets what its lowest rank wants, up to one for every rank. */
void larm_topology_place_servers(struct larm_topology *t, const int *wanted);
void larm_topology_destroy(struct larm_topology *t);

static inline bool larm_is_near(const struct larm_topology *t, int rank)
{
    return t->node_of[rank] == t->node;
}

static inline bool larm_host_is_crowded(const struct larm_topology *t)
{
    return t->host_size > t->host_cores;
}

/* The rank with the given local rank on this node. */
static inline int larm_neighbour_rank(const struct larm_topology *t, int local_rank)
{
    return t->by_node[t->node_entries[t->node].first + local_rank];
}

const char *larm_host_of(const struct larm_topology *t, int rank);

/* The number of the server that serves rank, and the rank in which that server runs. */
int larm_server_number(const struct larm_topology *t, int rank);
int larm_server_rank(const struct larm_topology *t, int rank);

#endif
