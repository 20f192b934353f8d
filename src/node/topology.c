#include "node/topology.h"

#include <stdlib.h>

#include "base/system.h"

struct larm_topology larm_topology;

static int greatest_common_divisor(int a, int b)
{
    while (b != 0) {
        const int rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

/* A block may not straddle a change of node, so its length divides every rank at such a change. */
static int find_domain_size(const int *node_of, int size)
{
    int length = size;

    for (int rank = 1; rank < size; rank++)
        if (node_of[rank] != node_of[rank - 1])
            length = greatest_common_divisor(length, rank);
    return length;
}

void larm_topology_build(struct larm_topology *t, int rank, int size, const int *leader_of)
{
    t->node_of = larm_calloc((size_t)size, sizeof *t->node_of);
    t->local_rank_of = larm_calloc((size_t)size, sizeof *t->local_rank_of);
    t->by_node = larm_calloc((size_t)size, sizeof *t->by_node);
    t->nodes = 0;
    for (int r = 0; r < size; r++)
        t->node_of[r] = leader_of[r] == r ? t->nodes++ : t->node_of[leader_of[r]];

    struct larm_node_entry *entries = larm_calloc((size_t)t->nodes, sizeof *entries);

    for (int r = 0; r < size; r++)
        t->local_rank_of[r] = entries[t->node_of[r]].size++;
    for (int node = 1; node < t->nodes; node++)
        entries[node].first = entries[node - 1].first + entries[node - 1].size;
    for (int r = 0; r < size; r++)
        t->by_node[entries[t->node_of[r]].first + t->local_rank_of[r]] = r;

    t->node_entries = entries;
    t->rank = rank;
    t->size = size;
    t->node = t->node_of[rank];
    t->local_rank = t->local_rank_of[rank];
    t->local_size = entries[t->node].size;
    t->domain_size = find_domain_size(t->node_of, size);
}

void larm_topology_place_servers(struct larm_topology *t, const int *wanted)
{
    t->servers = 0;
    for (int node = 0; node < t->nodes; node++) {
        struct larm_node_entry *entry = &t->node_entries[node];
        const int count = wanted[t->by_node[entry->first]];

        entry->servers = count < entry->size ? count : entry->size;
        entry->first_server = t->servers;
        t->servers += entry->servers;
    }
}

void larm_topology_destroy(struct larm_topology *t)
{
    free(t->node_of);
    free(t->local_rank_of);
    free(t->by_node);
    free(t->node_entries);
    *t = (struct larm_topology){0};
}

static const struct larm_node_entry *entry_of(const struct larm_topology *t, int rank)
{
    return &t->node_entries[t->node_of[rank]];
}

const char *larm_host_of(const struct larm_topology *t, int rank)
{
    return entry_of(t, rank)->host;
}

/* A node's ranks are cut into nearly equal slices, each served by its first rank. */
static int slice_of(const struct larm_topology *t, int rank)
{
    const struct larm_node_entry *entry = entry_of(t, rank);

    return entry->servers == 1 ? 0 : t->local_rank_of[rank] * entry->servers / entry->size;
}

int larm_server_number(const struct larm_topology *t, int rank)
{
    return entry_of(t, rank)->first_server + slice_of(t, rank);
}

int larm_server_rank(const struct larm_topology *t, int rank)
{
    const struct larm_node_entry *entry = entry_of(t, rank);
    const int slice = slice_of(t, rank);
    const int first = slice == 0 ? 0 : (slice * entry->size + entry->servers - 1) / entry->servers;

    return t->by_node[entry->first + first];
}
