#include "node/topology.h"

#include <stdlib.h>

#include "base/system.h"

#define TABLES_OF_RANKS 6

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

size_t larm_topology_table_bytes(int size)
{
    return (size_t)size * (TABLES_OF_RANKS * sizeof(int) + sizeof(struct larm_node_entry));
}

void larm_topology_attach(struct larm_topology *t, void *tables, int rank, int size)
{
    int **const by_rank[TABLES_OF_RANKS] = {&t->node_of,   &t->local_rank_of, &t->by_node,
                                            &t->all_ranks, &t->server_of,     &t->server_ranks};
    int *next = tables;

    for (size_t i = 0; i < TABLES_OF_RANKS; i++, next += size)
        *by_rank[i] = next;
    t->node_entries = (struct larm_node_entry *)next;
    t->rank = rank;
    t->size = size;
}

void larm_topology_write_nodes(const struct larm_topology *t, const int *leader_of)
{
    struct larm_node_entry *entries = t->node_entries;
    int nodes = 0;

    for (int rank = 0; rank < t->size; rank++) {
        t->all_ranks[rank] = rank;
        t->node_of[rank] = leader_of[rank] == rank ? nodes++ : t->node_of[leader_of[rank]];
        t->local_rank_of[rank] = entries[t->node_of[rank]].size++;
    }
    for (int node = 1; node < nodes; node++)
        entries[node].first = entries[node - 1].first + entries[node - 1].size;
    for (int rank = 0; rank < t->size; rank++)
        t->by_node[entries[t->node_of[rank]].first + t->local_rank_of[rank]] = rank;
}

void larm_topology_write_servers(const struct larm_topology *t, int node, const int *served_by)
{
    struct larm_node_entry *entry = &t->node_entries[node];
    const int *ranks = &t->by_node[entry->first];

    entry->first_server = node == 0 ? 0 : entry[-1].first_server + entry[-1].servers;
    entry->servers = 0;
    for (int local = 0; local < entry->size; local++) {
        const int rank = ranks[local];

        if (served_by[local] == local) {
            t->server_of[rank] = entry->first_server + entry->servers++;
            t->server_ranks[t->server_of[rank]] = rank;
        } else {
            t->server_of[rank] = t->server_of[ranks[served_by[local]]];
        }
    }
}

void larm_topology_read(struct larm_topology *t)
{
    const int last_node = t->node_of[t->by_node[t->size - 1]];

    t->nodes = last_node + 1;
    t->servers = t->node_entries[last_node].first_server + t->node_entries[last_node].servers;
    t->node = t->node_of[t->rank];
    t->local_rank = t->local_rank_of[t->rank];
    t->local_size = t->node_entries[t->node].size;
    t->domain_size = find_domain_size(t->node_of, t->size);
}

void larm_topology_build(struct larm_topology *t, int rank, int size, const int *leader_of)
{
    larm_topology_attach(t, larm_calloc(1, larm_topology_table_bytes(size)), rank, size);
    larm_topology_write_nodes(t, leader_of);
    larm_topology_read(t);
}

void larm_topology_destroy(struct larm_topology *t)
{
    free(t->node_of);
    *t = (struct larm_topology){0};
}

const char *larm_host_of(const struct larm_topology *t, int rank)
{
    return t->node_entries[t->node_of[rank]].host;
}

int larm_host_servers_before(const struct larm_topology *t, int number)
{
    int count = 0;

    for (int server = 0; server < number; server++)
        count += t->node_entries[t->node_of[t->server_ranks[server]]].is_on_this_host;
    return count;
}
