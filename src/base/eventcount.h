/*
 * Wakes threads, of any process, that sleep until some condition holds.
 *
 *     sleeper: token = prepare(event); if (!condition) sleep(event, token, limit);
 *     waker:   condition = true; signal(event);
 *
 * All zeroes is a valid eventcount. A signal costs no system call unless someone may be asleep.
 */
#ifndef LARM_BASE_EVENTCOUNT_H
#define LARM_BASE_EVENTCOUNT_H

#include <stdatomic.h>

#include "base/util.h"

struct larm_eventcount {
    _Atomic uint32_t word; /* bit 0: someone is prepared to sleep; the rest counts wakings */
};

uint32_t larm_eventcount_prepare(struct larm_eventcount *event);
/* May return early. */
void larm_eventcount_sleep(struct larm_eventcount *event, uint32_t token, uint64_t duration);
void larm_eventcount_wake(struct larm_eventcount *event, uint32_t armed_word);

/* For a waker that set its condition with a sequentially consistent operation. */
static inline void larm_eventcount_signal(struct larm_eventcount *event)
{
    /* Pairs with the fence in prepare: we see the sleeper's bit, or it sees our condition. */
    const uint32_t word = atomic_load_explicit(&event->word, memory_order_seq_cst);

    if (LARM_UNLIKELY(word & 1))
        larm_eventcount_wake(event, word);
}

#endif
