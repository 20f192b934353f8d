/*
 * Every wait spins briefly and then sleeps in naps, between which it looks after the job.
 *
 *     struct larm_wait wait = larm_wait_for("a mutex", peer);
 *     while (!done())
 *         if (!larm_wait_spin(&wait))
 *             sleep for at most larm_wait_nap(&wait), or until woken;
 *     larm_wait_end(&wait);
 */
#ifndef LARM_BASE_WAIT_H
#define LARM_BASE_WAIT_H

#include "base/eventcount.h"
#include "base/profile.h"

struct larm_wait {
    const char *what;
    int peer;                /* or LARM_NO_PEER */
    bool collective;         /* part of a collective call */
    bool leaf;               /* the caller may hold any lock, so only the check hook runs */
    bool expects_no_request; /* so it stands in for the background thread only if that is busy */
    bool assisted;
    uint32_t spins;
    uint64_t started;
    uint64_t waited; /* as of the last nap */
    uint64_t spin_until;
    uint64_t chores_due;
    uint64_t reports;
};

/* What upper layers do on behalf of a waiting thread. Only check must be set. */
struct larm_wait_hooks {
    void (*check)(void); /* before each nap: ends the job if it has failed */
    void (*idle)(bool collective);
    void (*stalled)(void);
    /* A spinning thread stands in for the background thread, which saves waking that one. */
    void (*begin_assist)(void);
    bool (*assist)(void); /* true if there was work */
    void (*end_assist)(void);
    bool (*is_busy)(uint64_t now); /* whether there has been such work lately */
    bool (*take_call)(void); /* whether that thread has asked for assistance since the last time */
};

/* Call while no thread waits. crowded: ranks outnumber cores, so spinning would hold one up. */
void larm_wait_configure(const struct larm_wait_hooks *hooks, bool crowded);

static inline struct larm_wait larm_wait_for(const char *what, int peer)
{
    return (struct larm_wait){.what = what, .peer = peer};
}

/* Pauses for a moment. False when it is time for a nap, which may be of no length. */
bool larm_wait_spin(struct larm_wait *wait);
/* Runs the hooks, reports a stall when one is due, and returns how long the caller may sleep. */
uint64_t larm_wait_nap(struct larm_wait *wait);
/* Notes that the awaited event came nearer, so that spinning is worth while again. */
void larm_wait_renew(struct larm_wait *wait);
void larm_wait_stop_assisting(void);

/* Between these the thread goes from one wait to the next, and so assists without a break. */
void larm_waits_begin_series(void);
void larm_waits_end_series(void);

static inline void larm_wait_end(struct larm_wait *wait)
{
    if (wait->assisted)
        larm_wait_stop_assisting();
}

/* One turn of a wait on something that signals no eventcount. */
void larm_wait_poll(struct larm_wait *wait);

/* The whole of a wait for ready(argument), whose every change signals event. */
LARM_INLINE void larm_wait_until(struct larm_wait *wait, struct larm_eventcount *event,
                                 bool (*ready)(void *), void *argument)
{
    while (!ready(argument)) {
        if (larm_wait_spin(wait))
            continue;
        const uint64_t nap = larm_wait_nap(wait);
        const uint32_t token = larm_eventcount_prepare(event);

        if (ready(argument))
            break;
        larm_eventcount_sleep(event, token, nap);
    }
    larm_wait_end(wait);
}

#endif
