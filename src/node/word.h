/* Atomic operations on one aligned word of the heap, by the processor, for near and far alike. */
#ifndef LARM_NODE_WORD_H
#define LARM_NODE_WORD_H

#include "node/memory_order.h"
#include "node/node.h"

/* The values travel on the wire. */
enum larm_word_op { LARM_FETCH_ADD, LARM_SWAP, LARM_COMPARE_SWAP, LARM_WORD_OP_COUNT };

struct larm_word_update {
    enum larm_word_op op;
    size_t width; /* 4 or 8 */
    uint64_t operand;
    uint64_t expected;
};

/*
 * Returns the old value. Sequentially consistent: programs build locks and flags out of these, so
 * whoever sees the new value must see the caller's earlier puts.
 */
LARM_INLINE uint64_t larm_word_modify(void *word, struct larm_word_update update)
{
    _Atomic uint32_t *narrow = word;
    _Atomic uint64_t *wide = word;
    uint32_t narrow_old = (uint32_t)update.expected;

    if (update.op == LARM_FETCH_ADD)
        return update.width == 4 ? atomic_fetch_add(narrow, (uint32_t)update.operand)
                                 : atomic_fetch_add(wide, update.operand);
    if (update.op == LARM_SWAP)
        return update.width == 4 ? atomic_exchange(narrow, (uint32_t)update.operand)
                                 : atomic_exchange(wide, update.operand);
    if (update.width == 4) {
        atomic_compare_exchange_strong(narrow, &narrow_old, (uint32_t)update.operand);
        return narrow_old;
    }
    atomic_compare_exchange_strong(wide, &update.expected, update.operand);
    return update.expected;
}

/* The same, and it also keeps the caller's later gets behind its earlier puts. */
LARM_INLINE uint64_t larm_word_apply(void *word, struct larm_word_update update)
{
    const uint64_t old = larm_word_modify(word, update);

    larm_order_after_update();
    return old;
}

/* The number of notifications that origin has sent to target, which is on this node. */
static inline _Atomic uint32_t *larm_notifications(const struct larm_node *node, int target,
                                                   int origin)
{
    const size_t row = (size_t)node->topology->local_rank_of[target];

    return &node->segment->notifications[row * (size_t)node->topology->size + (size_t)origin];
}

static inline void larm_notification_add(const struct larm_node *node, int target, int origin)
{
    /* Publishes the puts before it, and is sequentially consistent for the eventcount. */
    atomic_fetch_add(larm_notifications(node, target, origin), 1);
    larm_eventcount_signal(&larm_neighbour(node, target)->inbox.event);
}

#endif
