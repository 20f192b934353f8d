/*
 * Every wait spins briefly and then sleeps in naps, between which it looks after the job.
 *
 *     struct larm_wait wait = larm_wait_for(waiting, "a mutex", peer);
 *     while (!done())
 *         if (!larm_wait_spin(&wait))
 *             sleep for at most larm_wait_nap(&wait), or until woken;
 *     larm_wait_end(&wait);
 */
#ifndef LARM_BASE_WAIT_H
#define LARM_BASE_WAIT_H

#include "base/clock.h"
#include "base/eventcount.h"
#include "base/profile.h"
#include "base/stall.h"

struct larm_wait;

/* What one particular wait does before each nap. */
struct larm_wait_watch {
    /*
     * True if the waiter should test its condition and come again, without sleeping. It may change
     * the wait's what and peer, for the report of a stall that follows it.
     */
    bool (*look)(struct larm_wait_watch *watch, struct larm_wait *wait);
};

struct larm_wait {
    const struct larm_waiting *waiting;
    const char *what;
    int peer;                      /* or LARM_NO_PEER */
    struct larm_eventcount *event; /* signalled when the wait may be over, or NULL */
    struct larm_wait_watch *watch; /* or NULL */
    bool collective;               /* part of a collective call */
    bool leaf;                     /* the caller may hold any lock, so only the check hook runs */
    bool one_sided;    /* for an operation of the caller's, which no peer takes part in */
    bool is_assistant; /* it has taken on the work that is offered to waiting threads */
    bool is_posted;    /* on the node's board of stalls */
    uint32_t spins;
    uint64_t started;
    uint64_t last_nap;
    uint64_t waited; /* as of then, and less any time for which the process was stopped */
    uint64_t spin_until;
    uint64_t chores_due;
    uint64_t reports;
};

/* What upper layers have a waiting thread do before each nap. Each is given the context. */
struct larm_wait_hooks {
    void (*check)(void *context);                     /* ends the job if it has failed */
    uint64_t (*idle)(void *context, bool collective); /* returns the longest nap that will do */
    void (*stalled)(void *context);
};

/* Work for a thread that would only spin. Whoever offers it decides who does it, and when. */
struct larm_wait_work {
    /* True if the thread has reason to spin on. */
    bool (*attempt)(struct larm_wait_work *work, struct larm_wait *wait, uint64_t now);
    /* The thread is about to sleep, or its wait is over. */
    void (*withdraw)(struct larm_wait_work *work, struct larm_wait *wait, bool sleeps);
    bool is_attempted_at_once; /* by a one-sided wait, which otherwise spins a little first */
};

/* How one rank's threads wait. Changed only while none does. */
struct larm_waiting {
    const struct larm_clock *clock;
    bool is_crowded;                     /* ranks outnumber cores, so spinning would hold one up */
    const struct larm_wait_hooks *hooks; /* or NULL */
    void *context;
    struct larm_wait_work *work; /* or NULL */
    struct larm_stall_place stalls;
};

/* This process's. */
extern LARM_HIDDEN struct larm_waiting larm_waiting;

static inline struct larm_wait larm_wait_for(const struct larm_waiting *waiting, const char *what,
                                             int peer)
{
    return (struct larm_wait){.waiting = waiting, .what = what, .peer = peer};
}

/* Pauses for a moment. False when it is time for a nap, which may be of no length. */
bool larm_wait_spin(struct larm_wait *wait);
/* Runs the hooks, reports a stall when one is due, and returns how long the caller may sleep. */
uint64_t larm_wait_nap(struct larm_wait *wait);
/* For a watch: whether the present nap will report a stall. */
bool larm_wait_is_stalled(const struct larm_wait *wait);
/* Notes that the awaited event came nearer, so that spinning is worth while again. */
void larm_wait_renew(struct larm_wait *wait);

/* For a watch that is about to begin a wait of its own. */
static inline void larm_wait_suspend(struct larm_wait *wait)
{
    if (wait->is_assistant)
        wait->waiting->work->withdraw(wait->waiting->work, wait, false);
}

static inline void larm_wait_end(struct larm_wait *wait)
{
    larm_wait_suspend(wait);
    if (LARM_UNLIKELY(wait->is_posted))
        larm_stall_withdraw(&wait->waiting->stalls);
}

/* One turn of a wait on something that signals no eventcount. */
void larm_wait_poll(struct larm_wait *wait);

/* The whole of a wait for ready(argument), whose every change signals event. */
LARM_INLINE void larm_wait_until(struct larm_wait *wait, struct larm_eventcount *event,
                                 bool (*ready)(void *), void *argument)
{
    wait->event = event;
    while (!ready(argument)) {
        if (larm_wait_spin(wait))
            continue;
        const uint64_t nap = larm_wait_nap(wait);
        const uint32_t token = larm_eventcount_prepare(event);

        if (ready(argument))
            break;
        wait->waiting->clock->sleep(event, token, nap);
    }
    larm_wait_end(wait);
}

#endif
