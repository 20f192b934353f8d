/*
 * A lock between the processes of a node, for sections of a few microseconds that never wait.
 *
 * Whoever comes first takes it, which keeps a busy lock quick and lets no absent waiter block it.
 * But a waiter that has been passed over for long claims it, and newcomers then stand back. A claim
 * is only a hint, so all access to it is relaxed.
 */
#ifndef LARM_NODE_SPINLOCK_H
#define LARM_NODE_SPINLOCK_H

#include "base/wait.h"
#include "node/segment.h"

void larm_spinlock_await(const struct larm_waiting *waiting, struct larm_spinlock *lock);
/* Gives up after some microseconds, and leaves a claim for the next attempt. Never sleeps. */
bool larm_spinlock_await_briefly(struct larm_spinlock *lock);

LARM_INLINE bool larm_spinlock_take(struct larm_spinlock *lock)
{
    /* Acquire: we must see what the last holder wrote. */
    return atomic_exchange_explicit(&lock->held, 1, memory_order_acquire) == 0;
}

LARM_INLINE bool larm_spinlock_is_claimed(const struct larm_spinlock *lock)
{
    return atomic_load_explicit(&lock->claimed, memory_order_relaxed) != 0;
}

LARM_INLINE bool larm_spinlock_try(struct larm_spinlock *lock)
{
    return LARM_LIKELY(!larm_spinlock_is_claimed(lock)) && larm_spinlock_take(lock);
}

LARM_INLINE void larm_spinlock_acquire(struct larm_spinlock *lock)
{
    if (LARM_UNLIKELY(!larm_spinlock_try(lock)))
        larm_spinlock_await(&larm_waiting, lock);
}

LARM_INLINE void larm_spinlock_release(struct larm_spinlock *lock)
{
    /* Release: the next holder must see what we wrote. */
    atomic_store_explicit(&lock->held, 0, memory_order_release);
}

#endif
