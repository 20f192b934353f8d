#include "base/eventcount.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

uint32_t larm_eventcount_prepare(struct larm_eventcount *event)
{
    const uint32_t token = atomic_fetch_or_explicit(&event->word, 1, memory_order_seq_cst) | 1;

    /* The waker must see the bit before the caller looks at its condition again. */
    atomic_thread_fence(memory_order_seq_cst);
    return token;
}

void larm_eventcount_sleep(struct larm_eventcount *event, uint32_t token, uint64_t duration)
{
    const struct timespec span = larm_timespec(duration);

    /* Even a timeout of nothing would sleep for the timer's slack. */
    if (duration > 0 && syscall(SYS_futex, &event->word, FUTEX_WAIT, token, &span, NULL, 0) != 0 &&
        errno != EAGAIN && errno != EINTR && errno != ETIMEDOUT)
        larm_fatal_errno("futex");
}

void larm_eventcount_wake(struct larm_eventcount *event, uint32_t armed_word)
{
    /* Whoever changes the word does the waking. Those woken read their condition afresh. */
    if (atomic_compare_exchange_strong(&event->word, &armed_word, armed_word + 1) &&
        syscall(SYS_futex, &event->word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0) < 0)
        larm_fatal_errno("futex");
}
