/*
 * Wakes threads, of any process, that sleep until some condition holds.
 *
 *     sleeper: token = larm_bell_arm(bell); if (!condition) larm_bell_sleep(bell, token, limit);
 *     waker:   condition = true; larm_bell_ring(bell);
 *
 * All zeroes is a valid bell. Ringing costs no system call unless someone may be asleep.
 */
#ifndef LARM_BASE_EVENTCOUNT_H
#define LARM_BASE_EVENTCOUNT_H

#include <stdatomic.h>

#include "base/util.h"

struct larm_bell {
    _Atomic uint32_t word; /* bit 0: armed; the rest counts rings */
};

uint32_t larm_bell_arm(struct larm_bell *bell);
/* May return early. */
void larm_bell_sleep(struct larm_bell *bell, uint32_t token, uint64_t duration);
void larm_bell_wake(struct larm_bell *bell, uint32_t armed_word);

/* For a waker that set its condition with a sequentially consistent operation. */
static inline void larm_bell_ring(struct larm_bell *bell)
{
    /* Pairs with the fence in arm: we see the sleeper's bit, or it sees our condition. */
    const uint32_t word = atomic_load_explicit(&bell->word, memory_order_seq_cst);

    if (LARM_UNLIKELY(word & 1))
        larm_bell_wake(bell, word);
}

#endif
