/*
 * Accumulates into the heap, atomically for each element. Origins on the node and the server all
 * come here. Each stripe of addresses has a lock of its own, so only accumulates that lie close
 * together ever wait for each other.
 */
#ifndef LARM_NODE_ACCUMULATE_H
#define LARM_NODE_ACCUMULATE_H

#include "node/node.h"
#include "node/spinlock.h"
#include "shape/kernels.h"
#include "shape/layout.h"

/* address has been checked, which maps its lock. */
LARM_INLINE struct larm_spinlock *larm_stripe_lock(const struct larm_segment *segment,
                                                   uintptr_t address)
{
    return &segment->stripe_locks[(address - (uintptr_t)segment->base) / LARM_STRIPE];
}

/* The destinations have been checked, and lengths are multiples of the element. */
void larm_accumulate_rows(const struct larm_node *node, struct larm_scale scale, char *dst,
                          const char *src, const struct larm_rows *rows);
/* span is that of the destinations. */
void larm_accumulate_segments(const struct larm_node *node, struct larm_span span,
                              struct larm_scale scale, void *const *dst, void *const *src,
                              size_t bytes, size_t count);

/* The same for a server, which stops at a lock that stays held. They return the bytes added. */
size_t larm_try_accumulate_rows(const struct larm_node *node, struct larm_scale scale, char *dst,
                                const char *src, const struct larm_rows *rows);
size_t larm_try_accumulate_segments(const struct larm_node *node, struct larm_span span,
                                    struct larm_scale scale, void *const *dst, void *const *src,
                                    size_t bytes, size_t count);
/* For one aligned word of 4 or 8 bytes, which may be a flag that a thread of ours is reading. */
size_t larm_try_accumulate_word(const struct larm_node *node, struct larm_scale scale, void *dst,
                                const char *src, size_t width);

/* For one aligned double, where the calls would cost more than the sum. False if it must wait. */
LARM_INLINE bool larm_accumulate_double(const struct larm_segment *segment, const void *scale,
                                        double *dst, const void *src)
{
    struct larm_spinlock *lock = larm_stripe_lock(segment, (uintptr_t)dst);
    double factor;
    double term;

    memcpy(&factor, scale, sizeof factor);
    memcpy(&term, src, sizeof term);
    if (LARM_UNLIKELY(!larm_spinlock_try(lock)))
        return false;
    *dst += factor * term;
    larm_spinlock_release(lock);
    return true;
}

#endif
