/*
 * In step s every rank writes to a partner on the node s places after its own. So every rank's
 * device reaches every node, and memory does not grow with the number of nodes.
 */
#include "tools/info/exchange.h"

#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/system.h"
#include "node/topology.h"
#include "tools/info/text.h"

#define WORDS 16384 /* more than one message, and enough to go by RDMA */
#define ROW_WORDS 8
#define ROWS 64

struct exchange {
    long long pairs; /* of nodes, in each direction, and each node with itself */
    long long bytes;
    long long faults;
};

/* One origin's place in its partner's memory. */
struct slot {
    long words[WORDS];
    long counter;
};

static const struct larm_node_entry *node_entry(int node)
{
    return &larm_topology.node_entries[node];
}

static int rank_on(int node, int local_rank)
{
    return larm_topology.by_node[node_entry(node)->first + local_rank];
}

static size_t largest_node(void)
{
    int largest = 1;

    for (int node = 0; node < larm_topology.nodes; node++)
        largest = node_entry(node)->size > largest ? node_entry(node)->size : largest;
    return (size_t)largest;
}

size_t exchange_step_bytes(void)
{
    return largest_node() * 2 * sizeof(struct slot);
}

/* Ranks of a larger node share partners, and then each has a slot of its own. */
static size_t slots_needed(void)
{
    return (largest_node() - 1) / (size_t)larm_topology.local_size + 1;
}

static bool is_tried(const bool *is_left_out, int other_node)
{
    return !is_left_out || other_node == larm_topology.node ||
           !(is_left_out[other_node] || is_left_out[larm_topology.node]);
}

/* One more than the origin's, so that within a node a rank's partner is not itself. */
static int partner_of(int origin_local_rank, int target_node)
{
    return rank_on(target_node, (origin_local_rank + 1) % node_entry(target_node)->size);
}

static long word_for(int origin, int step, int index)
{
    return (long)(larm_mix(larm_mix((uint64_t)origin, (uint64_t)step), (uint64_t)index) >> 2);
}

/* The accumulate doubles every other run of ROW_WORDS at the start. */
static bool holds_result(const struct slot *slot, int origin, int step)
{
    for (int i = 0; i < WORDS; i++) {
        const bool doubled = i < 2 * ROWS * ROW_WORDS && i / ROW_WORDS % 2 == 0;

        if (slot->words[i] != word_for(origin, step, i) * (doubled ? 2 : 1))
            return false;
    }
    return slot->counter == step + 1;
}

/* Puts, accumulates, adds and gets. Returns whether what came back is right. */
static bool write_and_read(struct slot *local, struct slot *remote, int target, int step,
                           struct exchange *totals)
{
    int stride[] = {2 * ROW_WORDS * sizeof(long)};
    int count[] = {ROW_WORDS * sizeof(long), ROWS};
    long scale = 1;
    long old = -1;

    for (int i = 0; i < WORDS; i++)
        local->words[i] = word_for(larm_topology.rank, step, i);
    local->counter = step;
    ARMCI_Put(local, remote, sizeof *local, target);
    ARMCI_AccS(ARMCI_ACC_LNG, &scale, local, stride, remote, stride, count, 1, target);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, &remote->counter, 1, target);
    memset(local, 0, sizeof *local);
    ARMCI_Get(remote, local, sizeof *local, target);
    totals->bytes += (long long)(2 * sizeof *local + sizeof old) + count[0] * count[1];
    return old == step && holds_result(local, larm_topology.rank, step);
}

static void report_fault(struct problems *problems, int origin, int target, struct exchange *totals)
{
    add_problem(problems, ERROR, DAMAGE_REMEDY,
                "data was damaged between node %d (%s) and node %d (%s)",
                larm_topology.node_of[origin], larm_host_of(&larm_topology, origin),
                larm_topology.node_of[target], larm_host_of(&larm_topology, target));
    totals->faults++;
}

static void run_step(int step, void **table, struct slot *local, const bool *is_left_out,
                     struct problems *problems, struct exchange *totals)
{
    const struct larm_topology *t = &larm_topology;
    const int to_node = (t->node + step) % t->nodes;
    const int from_node = (t->node + t->nodes - step) % t->nodes;
    const int target = partner_of(t->local_rank, to_node);
    struct slot *remote = (struct slot *)table[target] + t->local_rank / node_entry(to_node)->size;
    const struct slot *mine = table[t->rank];

    if (is_tried(is_left_out, to_node)) {
        if (!write_and_read(local, remote, target, step, totals))
            report_fault(problems, t->rank, target, totals);
        totals->pairs += t->local_rank == 0;
    }
    ARMCI_Barrier();

    /* A put and a get that went to the same wrong place would agree, so the owner looks too. */
    for (int from = 0; from < node_entry(from_node)->size && is_tried(is_left_out, from_node);
         from++) {
        const int origin = rank_on(from_node, from);

        if (partner_of(from, t->node) == t->rank &&
            !holds_result(&mine[from / t->local_size], origin, step))
            report_fault(problems, origin, t->rank, totals);
    }
    ARMCI_Barrier();
}

static void show_totals(struct exchange totals, struct report *report)
{
    const long long all_pairs = (long long)larm_topology.nodes * larm_topology.nodes;
    struct larm_json *json = json_of(report);

    if (json) {
        larm_json_open_line(json, "data", '{');
        larm_json_integer(json, "node_pairs", totals.pairs);
        larm_json_integer(json, "bytes", totals.bytes);
        larm_json_integer(json, "faults", totals.faults);
        larm_json_close(json, '}');
    }
    if (!prints_text(report))
        return;
    printf("\nData\n  put, accumulate, rmw and get from every node to every node (%lld pair%s): "
           "%s, %s\n",
           totals.pairs, plural(totals.pairs), larm_size_text((uint64_t)totals.bytes).text,
           outcome_word(totals.faults > 0 || totals.pairs == 0, totals.pairs == all_pairs));
}

void exchange_data(const bool *is_left_out, struct problems *problems, struct report *report)
{
    void **table = larm_calloc((size_t)larm_topology.size, sizeof *table);
    struct slot *local = larm_malloc(sizeof *local);
    struct exchange totals = {0};

    if (ARMCI_Malloc(table, (armci_size_t)(slots_needed() * sizeof *local)) == 0) {
        for (int step = 0; step < larm_topology.nodes; step++)
            run_step(step, table, local, is_left_out, problems, &totals);
        ARMCI_Free(table[larm_topology.rank]);
    } else {
        add_problem(problems, ERROR, "see the library's warning for the limit that was met",
                    "no data could be moved, since even a small allocation fails");
    }
    free(local);
    free(table);

    long long sums[] = {totals.pairs, totals.bytes, totals.faults};

    armci_msg_llgop(sums, LARM_COUNT_OF(sums), "+");
    show_totals((struct exchange){sums[0], sums[1], sums[2]}, report);
}
