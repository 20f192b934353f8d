/*
 * Checks new memory against what is free. Neighbours allocate at the same moment, and each would
 * see the memory that the others are about to take as free. So those that overlap in time draw on
 * one budget, measured by the first: the node's, and that of their NUMA nodes if they are bound.
 * It knows nothing of what has been freed since, so it is measured again before it refuses.
 *
 * Each rank needs page tables for the small pages that it touches: with 128 ranks, a quarter as
 * much as the pages themselves. Linux takes them at the first touch, and kills if it cannot. So
 * those that the node's ranks may yet need are set aside.
 */
#ifndef LARM_NODE_BUDGET_H
#define LARM_NODE_BUDGET_H

#include "node/segment.h"

struct larm_commit {
    struct larm_budget *node;
    struct larm_budget *binding; /* NULL if the caller's memory may lie anywhere */
    uint64_t bytes;
};

void larm_budget_start(void);

/* If this succeeds, the caller takes the memory and then ends the commit. One at a time. */
bool larm_budget_begin(struct larm_commit *commit, uint64_t bytes, char why[LARM_WHY_BYTES]);
void larm_budget_end(const struct larm_commit *commit);

/* Whether the node has that much left, whatever the bindings. Takes none. */
bool larm_budget_allows(uint64_t bytes, char why[LARM_WHY_BYTES]);

/* Notes a change in how much of the heap has small pages. */
void larm_budget_count_small_pages(int64_t bytes);
/* Whether what must now be set aside for their tables is there. */
bool larm_budget_covers_page_tables(char why[LARM_WHY_BYTES]);

#endif
