#include "node/gate.h"

#define GATES 256

/* Processors fetch cache lines in pairs. */
struct line {
    _Alignas(2 * LARM_CACHE_LINE) _Atomic uint64_t stamps[LARM_GATE_RADIX];
};

/* Barriers take turns with each pair of lines, since one may begin while a member reads the last.
 */
struct larm_shared_gate {
    _Atomic int members;
    _Atomic uint64_t opened_for;
    struct line lines[][2]; /* level by level, from the members' own */
};

static int lines_for(int stamps)
{
    return (stamps + LARM_GATE_RADIX - 1) / LARM_GATE_RADIX;
}

/* Where the stamps of one level lie. */
struct level {
    int first_line;
    int stamps;
};

static bool is_top(struct level level)
{
    return level.stamps <= LARM_GATE_RADIX;
}

static struct level above(struct level level)
{
    return (struct level){level.first_line + lines_for(level.stamps), lines_for(level.stamps)};
}

static struct level top_for(int size)
{
    struct level level = {0, size};

    while (!is_top(level))
        level = above(level);
    return level;
}

static size_t gate_bytes(int size)
{
    return sizeof(struct larm_shared_gate) +
           (size_t)(top_for(size).first_line + 1) * sizeof(struct line[2]);
}

size_t larm_gates_bytes(int ranks)
{
    return GATES * gate_bytes(ranks);
}

static struct larm_shared_gate *gate_at(const struct larm_node *node, int number)
{
    return (void *)(node->segment->gates + (size_t)number * gate_bytes(node->topology->local_size));
}

int larm_gate_reserve(const struct larm_node *node, int size)
{
    for (int number = LARM_GATE_OF_ALL + 1; number < GATES; number++) {
        struct larm_shared_gate *shared = gate_at(node, number);
        int none = 0;

        if (atomic_load(&shared->members) != 0 ||
            !atomic_compare_exchange_strong(&shared->members, &none, size))
            continue;
        atomic_store(&shared->opened_for, 0);
        for (int line = top_for(size).first_line; line >= 0; line--)
            for (int i = 0; i < 2 * LARM_GATE_RADIX; i++)
                atomic_store(&shared->lines[line][i % 2].stamps[i / 2], 0);
        return number;
    }
    return LARM_NO_GATE;
}

struct larm_gate larm_gate_join(const struct larm_node *node, int number, int size, int place)
{
    return (struct larm_gate){.shared = gate_at(node, number), .size = size, .place = place};
}

void larm_gate_leave(const struct larm_gate *gate)
{
    if (gate->shared)
        atomic_fetch_sub(&gate->shared->members, 1);
}

static _Atomic uint64_t *stamp_at(const struct larm_gate *gate, struct level level, int place)
{
    return &gate->shared->lines[level.first_line + place / LARM_GATE_RADIX][gate->arrivals % 2]
                .stamps[place % LARM_GATE_RADIX];
}

static int first_missing(const struct larm_gate *gate, struct level level, int first, int end)
{
    while (first < end && atomic_load(stamp_at(gate, level, first)) == gate->stamp)
        first++;
    return first;
}

static bool line_is_full(const struct larm_gate *gate, struct level level, int place)
{
    const int first = place - place % LARM_GATE_RADIX;
    const int end = level.stamps - first < LARM_GATE_RADIX ? level.stamps : first + LARM_GATE_RADIX;

    return first_missing(gate, level, first, end) == end;
}

bool larm_gate_arrive(struct larm_gate *gate, uint64_t call)
{
    int place = gate->place;

    /* With the count, it differs from what the lines hold even if calls repeat. */
    gate->stamp = (uint64_t)++gate->arrivals << 48 | call;
    for (struct level level = {0, gate->size};; level = above(level)) {
        atomic_store(stamp_at(gate, level, place), gate->stamp);
        if (!line_is_full(gate, level, place))
            return false;
        if (is_top(level))
            return true;
        place /= LARM_GATE_RADIX;
    }
}

bool larm_gate_is_full(const struct larm_gate *gate)
{
    return line_is_full(gate, top_for(gate->size), 0);
}

int larm_gate_first_missing(const struct larm_gate *gate)
{
    return first_missing(gate, (struct level){0, gate->size}, 0, gate->size);
}

void larm_gate_open(const struct larm_gate *gate)
{
    atomic_store(&gate->shared->opened_for, gate->stamp);
}

bool larm_gate_is_open(const struct larm_gate *gate)
{
    return atomic_load(&gate->shared->opened_for) == gate->stamp;
}
