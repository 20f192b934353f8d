/*
 * Where some ranks of a node meet in a barrier, with no packet.
 *
 * Each stamps its own word of a cache line that it shares with seven others. Whoever finds a line
 * full stamps for all eight in a line of the next level. Nobody waits on the way up, so a sleeping
 * rank holds up no other. Stamps are compared whole, so ranks in different calls never pass.
 *
 * All access is sequentially consistent: of those that stamp one line at least one finds it full,
 * whoever passes sees all that the others did before, and an eventcount may be signalled next.
 */
#ifndef LARM_NODE_GATE_H
#define LARM_NODE_GATE_H

#include "node/node.h"

#define LARM_GATE_RADIX 8

/* Gates have numbers. This one is for all the node's ranks, and needs no reserving. */
#define LARM_GATE_OF_ALL 0
#define LARM_NO_GATE (-1)

/* One member's hold on a gate. All zeroes is none. */
struct larm_gate {
    struct larm_shared_gate *shared;
    int size;
    int place;
    uint16_t arrivals;
    uint64_t stamp; /* of the last */
};

/* What a node of that many ranks needs for its gates. */
size_t larm_gates_bytes(int ranks);

/* For that many members, each of which then joins and leaves it. LARM_NO_GATE if none is free. */
int larm_gate_reserve(const struct larm_node *node, int size);
struct larm_gate larm_gate_join(const struct larm_node *node, int number, int size, int place);
void larm_gate_leave(const struct larm_gate *gate);

/* All give the same call, of 48 bits and not 0. True for at least one of the last to come. */
bool larm_gate_arrive(struct larm_gate *gate, uint64_t call);

/* The rest are about the caller's last arrival. */

bool larm_gate_is_full(const struct larm_gate *gate);
/* The place of the first member that has not come with the same call, or size. */
int larm_gate_first_missing(const struct larm_gate *gate);
/* One word, for members to watch that would otherwise take the lines from those still to come. */
void larm_gate_open(const struct larm_gate *gate);
bool larm_gate_is_open(const struct larm_gate *gate);

#endif
