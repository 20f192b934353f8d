#include "sync/all_to_all.h"

#include <stdlib.h>

#include "base/system.h"
#include "sync/gather.h"

/* Up to here a leader's copies of its node's blocks cost less than the messages that they save. */
#define LARGEST_RELAYED ((size_t)128)

void larm_gather_to_all(const struct larm_collective *collective, const void *own, void *table,
                        size_t bytes)
{
    const struct larm_team *team = collective->team;
    const struct larm_label label = larm_gather_to_leaders(collective, own, bytes, table);

    larm_share_from_leader(team, &label, table, (size_t)team->members->size * bytes);
}

/* Over size rounds each place meets every place, itself included, and that one meets it. */
static int partner_in(int round, int place, int size)
{
    return (round - place + size) % size;
}

static void exchange_in_pairs(const struct larm_team *team, const struct larm_label *label,
                              const char *src, char *dst, size_t bytes)
{
    for (int round = 0; round < team->members->size; round++) {
        const int partner = partner_in(round, team->index, team->members->size);
        const size_t at = (size_t)partner * bytes;

        if (partner == team->index)
            memcpy(dst + at, src + at, bytes);
        else
            larm_exchange(team->messenger, label, team->members->ranks[partner], src + at, bytes,
                          dst + at, bytes);
    }
}

/* A leader's part, when one message carries all that a node has for another. */
struct relay {
    const struct larm_team *team;
    const struct larm_label *label;
    size_t bytes;
    size_t row;   /* one member's src or dst */
    char *rows;   /* of the node's members. Blocks that have left make room for those that come. */
    int *by_node; /* the members' indices, node after node */
    size_t *starts; /* of each of the job's nodes in by_node, and the end */
    char *outgoing;
    char *incoming;
};

static int node_of_member(const struct larm_team *team, int index)
{
    return team->topology->node_of[team->members->ranks[index]];
}

/* Returns the most members on any node. */
static size_t sort_by_node(struct relay *relay)
{
    const struct larm_team *team = relay->team;
    const size_t nodes = (size_t)team->topology->nodes;
    size_t most = 0;

    relay->by_node = larm_calloc((size_t)team->members->size, sizeof *relay->by_node);
    relay->starts = larm_calloc(nodes + 1, sizeof *relay->starts);
    for (int i = 0; i < team->members->size; i++)
        most = larm_max(most, ++relay->starts[node_of_member(team, i)]);
    for (size_t node = 1; node <= nodes; node++)
        relay->starts[node] += relay->starts[node - 1];
    for (int i = team->members->size - 1; i >= 0; i--)
        relay->by_node[--relay->starts[node_of_member(team, i)]] = i;
    return most;
}

/* A message holds the blocks of its first sender, in the order of their receivers, and so on. */
static void exchange_with_node(const struct relay *relay, int leader)
{
    const struct larm_team *team = relay->team;
    const int node = team->topology->node_of[leader];
    const int *theirs = relay->by_node + relay->starts[node];
    const size_t their_count = relay->starts[node + 1] - relay->starts[node];
    const size_t our_count = (size_t)team->node.size;
    const size_t bytes = relay->bytes;
    const size_t total = our_count * their_count * bytes;
    const char *incoming = relay->outgoing;

    for (size_t i = 0; i < our_count; i++)
        for (size_t j = 0; j < their_count; j++)
            larm_move(relay->outgoing + (i * their_count + j) * bytes,
                      relay->rows + i * relay->row + (size_t)theirs[j] * bytes, bytes);
    if (leader != team->node.ranks[0]) {
        larm_exchange(team->messenger, relay->label, leader, relay->outgoing, total,
                      relay->incoming, total);
        incoming = relay->incoming;
    }
    for (size_t i = 0; i < our_count; i++)
        for (size_t j = 0; j < their_count; j++)
            larm_move(relay->rows + i * relay->row + (size_t)theirs[j] * bytes,
                      incoming + (j * our_count + i) * bytes, bytes);
}

static void lead(struct relay *relay, const char *src, char *dst)
{
    const struct larm_team *team = relay->team;
    const struct larm_circle node = team->node;
    const struct larm_circle leaders = team->leaders;
    const size_t longest = (size_t)node.size * sort_by_node(relay) * relay->bytes;

    relay->rows = larm_malloc((size_t)node.size * relay->row + 2 * longest);
    relay->outgoing = relay->rows + (size_t)node.size * relay->row;
    relay->incoming = relay->outgoing + longest;
    memcpy(relay->rows, src, relay->row);
    for (int i = 1; i < node.size; i++)
        larm_receive(team->messenger, relay->label, node.ranks[i],
                     relay->rows + (size_t)i * relay->row, relay->row);
    larm_remote_begin_series(&team->access->remote);
    for (int round = 0; round < leaders.size; round++)
        exchange_with_node(relay, leaders.ranks[partner_in(round, leaders.place, leaders.size)]);
    larm_remote_end_series(&team->access->remote);
    for (int i = 1; i < node.size; i++)
        larm_send(team->messenger, relay->label, node.ranks[i],
                  relay->rows + (size_t)i * relay->row, relay->row);
    memcpy(dst, relay->rows, relay->row);
    free(relay->rows);
    free(relay->starts);
    free(relay->by_node);
}

void larm_all_to_all(const struct larm_collective *collective, const char *src, char *dst,
                     size_t bytes)
{
    const struct larm_team *team = collective->team;
    const size_t row = (size_t)team->members->size * bytes;
    struct larm_label label = larm_collective_begin(collective, bytes);

    if (bytes > LARGEST_RELAYED || team->leaders.size == 1 ||
        team->leaders.size == team->members->size) {
        exchange_in_pairs(team, &label, src, dst, bytes);
        return;
    }
    label.purpose |= LARM_SHARED_OUT;
    if (team->node.place == 0)
        lead(&(struct relay){.team = team, .label = &label, .bytes = bytes, .row = row}, src, dst);
    else
        larm_exchange(team->messenger, &label, team->node.ranks[0], src, row, dst, row);
}
