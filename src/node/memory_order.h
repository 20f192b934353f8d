/*
 * The fences that keep a thread's loads and stores of the heap in order, as other cores see them.
 * Only a load after a store is left free, which is all that x86 reorders; there they cost nothing.
 * testing/litmus checks them on Arm.
 */
#ifndef LARM_NODE_MEMORY_ORDER_H
#define LARM_NODE_MEMORY_ORDER_H

#include <stdatomic.h>

#include "base/util.h"

/* Whoever sees the stores that follow must see our earlier ones, and cannot affect earlier loads.
 */
LARM_INLINE void larm_order_before_write(void)
{
#if defined(__aarch64__)
    /* Compilers make a full barrier of a release fence. */
    __asm__ volatile("dmb ishld\n\tdmb ishst" ::: "memory");
#else
    atomic_thread_fence(memory_order_release);
#endif
}

/*
 * Goes on both sides of a get. If a load finds that a flag is set, later ones must see the data
 * that was written before it, whichever of the two is the get and whichever the program's own.
 */
LARM_INLINE void larm_order_around_read(void)
{
    atomic_thread_fence(memory_order_acquire);
}

/*
 * Every core must see an atomic update, and the stores before it, before a later get reads. One
 * atomic instruction ensures that, but a pair of exclusive accesses does not.
 */
LARM_INLINE void larm_order_after_update(void)
{
#if !defined(__x86_64__) && !defined(__ARM_FEATURE_ATOMICS)
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

#endif
