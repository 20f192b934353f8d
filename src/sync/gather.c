/*
 * The leaders double what they hold at each step, with the partners that they have in a barrier. So
 * each receives every other node's entries just once. A leader beyond the largest power of two is
 * the guest of one within it, and its entries lie straight after its host's.
 */
#include "sync/gather.h"

#include <stdlib.h>

#include "base/system.h"

struct gathering {
    const struct larm_team *team;
    struct larm_label label;
    size_t bytes; /* of an entry */
    int hosts;
    int *part_of_node;
    size_t *starts; /* of each part in packed, and the end */
    char *packed;
};

struct piece {
    char *at;
    size_t bytes;
};

static int part_at(const struct gathering *g, int place)
{
    return place < g->hosts ? 2 * place : 2 * (place - g->hosts) + 1;
}

static int part_of(const struct gathering *g, int rank)
{
    return g->part_of_node[g->team->topology->node_of[rank]];
}

static struct piece parts(const struct gathering *g, int first, int count)
{
    return (struct piece){g->packed + g->starts[first],
                          g->starts[first + count] - g->starts[first]};
}

static void lay_out(struct gathering *g)
{
    const struct larm_team *team = g->team;

    g->hosts = larm_circle_core(team->leaders);
    g->part_of_node = larm_calloc((size_t)team->topology->nodes, sizeof *g->part_of_node);
    g->starts = larm_calloc(2 * (size_t)g->hosts + 1, sizeof *g->starts);
    g->packed = larm_calloc((size_t)team->members->size, g->bytes);
    for (int place = 0; place < team->leaders.size; place++)
        g->part_of_node[team->topology->node_of[team->leaders.ranks[place]]] = part_at(g, place);
    for (int i = 0; i < team->members->size; i++)
        g->starts[part_of(g, team->members->ranks[i]) + 1] += g->bytes;
    for (int part = 0; part < 2 * g->hosts; part++)
        g->starts[part + 1] += g->starts[part];
}

static void send(const struct gathering *g, int to, struct piece piece)
{
    larm_send(g->team->messenger, &g->label, to, piece.at, piece.bytes);
}

static void receive(const struct gathering *g, int from, struct piece piece)
{
    larm_receive(g->team->messenger, &g->label, from, piece.at, piece.bytes);
}

static void collect_node(const struct gathering *g, const void *own)
{
    const struct larm_circle node = g->team->node;
    char *entries = parts(g, part_at(g, g->team->leaders.place), 1).at;

    memcpy(entries, own, g->bytes);
    for (int place = 1; place < node.size; place++)
        receive(g, node.ranks[place], (struct piece){entries + (size_t)place * g->bytes, g->bytes});
}

static void exchange_among_hosts(const struct gathering *g)
{
    const struct larm_circle leaders = g->team->leaders;

    for (int gap = 1; gap < g->hosts; gap *= 2) {
        const int first = leaders.place - leaders.place % gap;
        const struct piece ours = parts(g, 2 * first, 2 * gap);
        const struct piece theirs = parts(g, 2 * (first ^ gap), 2 * gap);

        larm_exchange(g->team->messenger, &g->label, leaders.ranks[leaders.place ^ gap], ours.at,
                      ours.bytes, theirs.at, theirs.bytes);
    }
}

static void exchange_among_leaders(const struct gathering *g)
{
    const struct larm_circle leaders = g->team->leaders;
    const int partner = leaders.place ^ g->hosts;
    const struct piece all = parts(g, 0, 2 * g->hosts);

    if (partner >= leaders.size) {
        exchange_among_hosts(g);
    } else if (partner < leaders.place) {
        send(g, leaders.ranks[partner], parts(g, part_at(g, leaders.place), 1));
        receive(g, leaders.ranks[partner], all);
    } else {
        receive(g, leaders.ranks[partner], parts(g, part_at(g, partner), 1));
        exchange_among_hosts(g);
        send(g, leaders.ranks[partner], all);
    }
}

/* Within a part the entries are in the order of the members. Uses up starts. */
static void unpack(const struct gathering *g, char *table)
{
    const struct larm_members *members = g->team->members;

    for (int i = 0; i < members->size; i++) {
        size_t *next = &g->starts[part_of(g, members->ranks[i])];

        memcpy(table + (size_t)i * g->bytes, g->packed + *next, g->bytes);
        *next += g->bytes;
    }
}

struct larm_label larm_gather_to_leaders(const struct larm_collective *collective, const void *own,
                                         size_t bytes, void *table)
{
    const struct larm_team *team = collective->team;
    struct gathering g = {
        .team = team, .label = larm_collective_begin(collective, bytes), .bytes = bytes};

    if (team->node.place != 0) {
        larm_send(team->messenger, &g.label, team->node.ranks[0], own, bytes);
        return g.label;
    }
    lay_out(&g);
    collect_node(&g, own);
    /* The others' packets come as we send ours, and would each wake the background thread. */
    larm_remote_begin_series(&team->access->remote);
    exchange_among_leaders(&g);
    larm_remote_end_series(&team->access->remote);
    unpack(&g, table);
    free(g.packed);
    free(g.starts);
    free(g.part_of_node);
    return g.label;
}
