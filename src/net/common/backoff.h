/* The growing pauses between a handshake's attempts. Pure. */
#ifndef LARM_NET_COMMON_BACKOFF_H
#define LARM_NET_COMMON_BACKOFF_H

#include "base/util.h"

struct larm_net_backoff {
    uint64_t longest;  /* interval */
    uint64_t seed;     /* keeps origins that began together from trying again together */
    uint64_t interval; /* the last that was set, or 0 */
};

/* Sets the interval, up to the longest. Returns the pause: up to a quarter more, at random. */
static inline uint64_t larm_net_pause(struct larm_net_backoff *backoff, uint64_t interval)
{
    backoff->interval = larm_min(interval, backoff->longest);
    backoff->seed = larm_mix(backoff->seed, 0);
    return backoff->interval + backoff->seed % (backoff->interval / 4 + 1);
}

/* The same for twice the last interval, or at least first. */
static inline uint64_t larm_net_back_off(struct larm_net_backoff *backoff, uint64_t first)
{
    return larm_net_pause(backoff, larm_max(2 * backoff->interval, first));
}

#endif
