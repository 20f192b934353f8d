#include "node/spinlock.h"

#include "base/system_clock.h"

/* A waiter claims the lock after this, and after the longer time even if another has. */
#define PATIENCE (10 * LARM_MICROSECOND)
#define DEFERENCE (150 * LARM_MICROSECOND)
/* Nobody wakes a claimant if the holder does not come back for more. */
#define LONGEST_NAP LARM_MILLISECOND
/* Some microseconds each. */
#define PATIENT_SPINS 128
#define CLAIMING_SPINS 384

static bool attempt(struct larm_spinlock *lock, bool claims)
{
    const bool is_claimed = larm_spinlock_is_claimed(lock);

    /* Only reading, which may be relaxed, leaves the line with the holder. */
    if (atomic_load_explicit(&lock->held, memory_order_relaxed) != 0) {
        if (claims && !is_claimed)
            atomic_store_explicit(&lock->claimed, 1, memory_order_relaxed);
        return false;
    }
    if (is_claimed && !claims) {
        larm_eventcount_signal(&lock->event);
        return false;
    }
    if (!larm_spinlock_take(lock))
        return false;
    /* Other claimants renew it, if they are there. */
    if (claims)
        atomic_store_explicit(&lock->claimed, 0, memory_order_relaxed);
    return true;
}

void larm_spinlock_await(const struct larm_waiting *waiting, struct larm_spinlock *lock)
{
    struct larm_wait wait = larm_wait_for(waiting, "a lock that a neighbour holds", LARM_NO_PEER);
    bool claims = false;

    wait.leaf = true;
    while (!attempt(lock, claims)) {
        if (!larm_wait_spin(&wait)) {
            const uint64_t nap = larm_min(larm_wait_nap(&wait) / 4, LONGEST_NAP);

            waiting->clock->sleep(&lock->event, larm_eventcount_prepare(&lock->event), nap);
        }
        if (!claims && wait.started != 0)
            claims = waiting->clock->now() - wait.started >=
                     (larm_spinlock_is_claimed(lock) ? DEFERENCE : PATIENCE);
    }
}

bool larm_spinlock_await_briefly(struct larm_spinlock *lock)
{
    for (int spins = 0; spins < PATIENT_SPINS + CLAIMING_SPINS; spins++) {
        if (attempt(lock, spins >= PATIENT_SPINS))
            return true;
        larm_relax();
    }
    return false;
}
