/* Serialises an endpoint. A thread that is ending the job can take it even if it holds it. */
#ifndef LARM_REMOTE_ENDPOINT_LOCK_H
#define LARM_REMOTE_ENDPOINT_LOCK_H

#include <stdatomic.h>

#include "base/system.h"

struct larm_endpoint_lock {
    pthread_mutex_t mutex;
    _Atomic uintptr_t holder; /* relaxed: a thread only asks whether it is itself */
};

#define LARM_ENDPOINT_LOCK_INITIALIZER                                                             \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER                                                         \
    }

void larm_endpoint_lock(struct larm_endpoint_lock *lock);
bool larm_endpoint_trylock(struct larm_endpoint_lock *lock);
bool larm_endpoint_lock_within(struct larm_endpoint_lock *lock, uint64_t duration);
void larm_endpoint_unlock(struct larm_endpoint_lock *lock);
/* Takes it for good, waiting only briefly. */
bool larm_endpoint_seize(struct larm_endpoint_lock *lock);

#endif
