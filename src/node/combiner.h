/*
 * Lets a node's fetch-and-adds of one far word travel as one. The first goes at once. Those that
 * come while it is away wait, and one of them then sends their sum and shares out the old value.
 * Each takes effect between its call and its return, so they stay linearizable. It takes no lock.
 */
#ifndef LARM_NODE_COMBINER_H
#define LARM_NODE_COMBINER_H

#include "node/node.h"

struct larm_far_add {
    int target;
    void *word;
    size_t width;
    uint64_t increment;
    bool has_link; /* to the word's server, so it had best do the sending */
    /* Adds total to the word, and returns the old value. */
    uint64_t (*send)(const struct larm_far_add *add, uint64_t total);
};

/*
 * Returns the old value, of which only `width` bytes count. Another rank may send the increment, so
 * the caller must have nothing outstanding that it has to follow.
 */
uint64_t larm_combine(const struct larm_node *node, const struct larm_far_add *add);

#endif
