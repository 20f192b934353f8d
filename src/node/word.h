/* Atomic operations on one aligned word of the heap, by the processor, for near and far alike. */
#ifndef LARM_NODE_WORD_H
#define LARM_NODE_WORD_H

#include "node/memory_order.h"
#include "node/node.h"
#include "shape/kernels.h"

struct larm_word_update {
    enum larm_op op;
    size_t width; /* 4 or 8 */
    uint64_t operand;
    uint64_t expected;
};

/* One operation on several words. The other arrays have entries of that width, at any alignment. */
struct larm_word_list {
    enum larm_op op;
    size_t width;
    size_t count;
    void *const *words;
    const char *operands; /* unused by LARM_FETCH */
    const char *expected; /* used only by LARM_COMPARE_SWAP */
    char *old;            /* or NULL */
};

static inline int64_t larm_word_signed(uint64_t value, size_t width)
{
    return width == sizeof(int32_t) ? (int32_t)value : (int64_t)value;
}

LARM_INLINE uint64_t larm_word_load(const void *word, size_t width)
{
    return width == 4 ? atomic_load((const _Atomic uint32_t *)word)
                      : atomic_load((const _Atomic uint64_t *)word);
}

/* Release: whoever takes it for a flag must see the writes that came before. */
LARM_INLINE void larm_word_release(void *word, uint64_t value, size_t width)
{
    if (width == 4)
        atomic_store_explicit((_Atomic uint32_t *)word, (uint32_t)value, memory_order_release);
    else
        atomic_store_explicit((_Atomic uint64_t *)word, value, memory_order_release);
}

/* Stores the low bytes of value, which come first on every machine that the library builds for. */
LARM_INLINE void larm_word_copy_out(void *place, uint64_t value, size_t width)
{
    if (width == 4)
        memcpy(place, &value, 4);
    else
        memcpy(place, &value, 8);
}

/* As larm_word_modify, for LARM_FETCH and the operations after it. */
uint64_t larm_word_modify_in_loop(void *word, enum larm_op op, size_t width, uint64_t operand);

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
    if (update.op != LARM_COMPARE_SWAP)
        return larm_word_modify_in_loop(word, update.op, update.width, update.operand);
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

/* How many of owner's threads sleep on that word, or on another that shares its count. */
LARM_INLINE _Atomic uint32_t *larm_word_sleepers(struct larm_neighbour *owner, const void *word)
{
    return &owner->word_sleepers[(uintptr_t)word / sizeof(uint64_t) %
                                 LARM_COUNT_OF(owner->word_sleepers)];
}

/* The same again, and it wakes the owner if that waits for the word. */
LARM_INLINE uint64_t larm_word_apply_and_wake(struct larm_neighbour *owner, void *word,
                                              struct larm_word_update update)
{
    const uint64_t old = larm_word_apply(word, update);

    /* Sequentially consistent: we see a sleeper's count, or it sees our update. */
    if (LARM_UNLIKELY(atomic_load(larm_word_sleepers(owner, word)) > 0))
        larm_eventcount_signal(&owner->inbox.event);
    return old;
}

/* Does so for each word in turn. */
void larm_word_apply_list(struct larm_neighbour *owner, const struct larm_word_list *list);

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
