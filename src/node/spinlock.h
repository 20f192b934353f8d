/* A lock between the processes of a node, for sections of a few microseconds that never wait. */
#ifndef LARM_NODE_SPINLOCK_H
#define LARM_NODE_SPINLOCK_H

#include "node/segment.h"

void larm_spinlock_await(struct larm_spinlock *lock);

LARM_INLINE bool larm_spinlock_try(struct larm_spinlock *lock)
{
    /* Acquire: we must see what the last holder wrote. */
    return atomic_exchange_explicit(&lock->held, 1, memory_order_acquire) == 0;
}

LARM_INLINE void larm_spinlock_acquire(struct larm_spinlock *lock)
{
    if (LARM_UNLIKELY(!larm_spinlock_try(lock)))
        larm_spinlock_await(lock);
}

LARM_INLINE void larm_spinlock_release(struct larm_spinlock *lock)
{
    /* Release: the next holder must see what we wrote. */
    atomic_store_explicit(&lock->held, 0, memory_order_release);
}

#endif
