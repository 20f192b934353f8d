#include "remote/endpoint_lock.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"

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

bool larm_endpoint_lock_within(struct larm_endpoint_lock *lock, uint64_t duration)
{
    struct timespec now;

    if (clock_gettime(CLOCK_REALTIME, &now) != 0)
        larm_fatal_errno("clock_gettime");
    const struct timespec deadline =
        larm_timespec((uint64_t)now.tv_sec * LARM_SECOND + (uint64_t)now.tv_nsec + duration);
    const int error = pthread_mutex_timedlock(&lock->mutex, &deadline);

    if (error == ETIMEDOUT)
        return false;
    larm_check("pthread_mutex_timedlock", error);
    atomic_store_explicit(&lock->holder, pthread_self(), memory_order_relaxed);
    return true;
}

bool larm_endpoint_seize(struct larm_endpoint_lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == pthread_self() ||
           larm_endpoint_lock_within(lock, SEIZE_TIME);
}
