#include "node/spinlock.h"

#include "base/wait.h"

void larm_spinlock_await(struct larm_spinlock *lock)
{
    struct larm_wait wait =
        larm_wait_for(&larm_waiting, "a lock that a neighbour holds", LARM_NO_PEER);

    wait.leaf = true;
    /* Only reading, which may be relaxed, leaves the line with the holder. */
    while (atomic_load_explicit(&lock->held, memory_order_relaxed) != 0 || !larm_spinlock_try(lock))
        larm_wait_poll(&wait);
}
