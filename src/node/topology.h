/*
 * Which ranks share a heap, and which of them serve the others. Constant while the job runs. The
 * tables are kept once on each node: its leader writes them, and its other ranks only read.
 */
#ifndef LARM_NODE_TOPOLOGY_H
#define LARM_NODE_TOPOLOGY_H

#include <sched.h>

#include "base/siphash.h"
#include "base/util.h"

#define LARM_HOST_NAME_BYTES 64

struct larm_node_entry {
    int first; /* index of its lowest rank in by_node */
    int size;
    int servers;          /* 0 in a job of one node */
    int first_server;     /* the job's servers are numbered from 0, node by node */
    bool is_on_this_host; /* under the same kernel as the node that keeps this table */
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
    cpu_set_t host_bound; /* the processors that those ranks may run on */
    int host_quota;       /* how many their quotas let them keep busy */
    int host_cores;       /* the lesser of those two numbers */
    bool one_host;        /* the whole job shares one network stack */
    struct larm_key key;

    int *node_of;       /* by rank */
    int *local_rank_of; /* by rank */
    int *by_node;       /* all ranks, ordered by node and then by rank */
    int *all_ranks;     /* 0, 1, 2 and so on */
    int *server_of;     /* by rank: the number of its server */
    int *server_ranks;  /* by number */
    struct larm_node_entry *node_entries;
};

/* This process's. */
extern LARM_HIDDEN struct larm_topology larm_topology;

/* The most that a job of size ranks can need. Only what it does need is ever touched. */
size_t larm_topology_table_bytes(int size);
/* tables has that many bytes, which are zeroes until they are written. */
void larm_topology_attach(struct larm_topology *t, void *tables, int rank, int size);

/* leader_of gives each rank the lowest rank of its node. The hosts are left for the caller. */
void larm_topology_write_nodes(const struct larm_topology *t, const int *leader_of);
/* For each node in turn. served_by gives each local rank that of its server, which is no higher. */
void larm_topology_write_servers(const struct larm_topology *t, int node, const int *served_by);
/* Brings the counts and the caller's place up to date with the tables. */
void larm_topology_read(struct larm_topology *t);

/* Attaches private tables, writes the nodes and reads them; for a job that has no real nodes. */
void larm_topology_build(struct larm_topology *t, int rank, int size, const int *leader_of);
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

/* How many of this host's servers have a number below the given one. */
int larm_host_servers_before(const struct larm_topology *t, int number);

const char *larm_host_of(const struct larm_topology *t, int rank);

/* The number of the server that serves rank, and the rank in which that server runs. */
static inline int larm_server_number(const struct larm_topology *t, int rank)
{
    return t->server_of[rank];
}

static inline int larm_server_rank(const struct larm_topology *t, int rank)
{
    return t->server_ranks[t->server_of[rank]];
}

#endif
