#include "remote/endpoint_lock.h"

#include "base/clock.h"

#define SEIZE_TIME (200 * LARM_MILLISECOND)

void larm_endpoint_lock(struct larm_endpoint_lock *lock)
{
    larm_lock(&lock->mutex);
    atomic_store_explicit(&lock->holder, pthread_self(), memory_order_relaxed);
}

bool larm_endpoint_trylock(struct larm_endpoint_lock *lock)
{
    if (!larm_trylock(&lock->mutex))
        return false;
    atomic_store_explicit(&lock->holder, pthread_self(), memory_order_relaxed);
    return true;
}

void larm_endpoint_unlock(struct larm_endpoint_lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_relaxed);
    larm_unlock(&lock->mutex);
}

bool larm_endpoint_seize(struct larm_endpoint_lock *lock)
{
    const uint64_t deadline = larm_now() + SEIZE_TIME;

    while (atomic_load_explicit(&lock->holder, memory_order_relaxed) != pthread_self() &&
           !larm_endpoint_trylock(lock)) {
        if (larm_now() >= deadline)
            return false;
        larm_sleep(50 * LARM_MICROSECOND);
    }
    return true;
}
