/* For what, and when, the background thread is woken on behalf of one endpoint. */
#ifndef LARM_REMOTE_LOOKOUT_H
#define LARM_REMOTE_LOOKOUT_H

#include "remote/endpoint.h"

/* How threads are put to sleep and woken. Each is given the context, and an endpoint's index. */
struct larm_waker {
    /* Whether the background thread wakes for that endpoint, which can sleep. At first, no. */
    void (*watch)(void *context, size_t index, bool watched);
    /* Has it attend to that endpoint from the given time on, until told another or LARM_NEVER. */
    void (*set_alarm)(void *context, size_t index, uint64_t time);
    /* Sleeps, without the lock, until that origin's armed endpoint has work, or until interrupt. */
    void (*sleep_on_origin)(void *context, size_t index, uint64_t duration);
    void (*interrupt)(void *context, size_t index);
};

/* What the thread has last been told. Guarded by the endpoint's lock. */
struct larm_lookout {
    struct larm_endpoint *endpoint;
    const struct larm_waker *waker;
    void *context;
    bool is_watched;
    uint64_t alarm;
};

/* These two call the waker only for a change. */
void larm_lookout_set_alarm(struct larm_lookout *lookout, uint64_t time);
void larm_lookout_set(struct larm_lookout *lookout, bool watched, uint64_t alarm);

/* Prepares for sleep, and returns when the endpoint must be polled even if nothing wakes us. */
uint64_t larm_lookout_arm(struct larm_endpoint *endpoint);

static inline uint64_t larm_lookout_lanes_due(const struct larm_endpoint *endpoint)
{
    return endpoint->lanes ? larm_lanes_due(endpoint->lanes) : LARM_NEVER;
}

static inline void larm_lookout_note_work(struct larm_endpoint *endpoint)
{
    atomic_store_explicit(&endpoint->last_work, endpoint->clock->now(), memory_order_relaxed);
}

/* Needs no lock. */
static inline uint64_t larm_lookout_idle_time(const struct larm_endpoint *endpoint, uint64_t now)
{
    return now - larm_min(now, atomic_load_explicit(&endpoint->last_work, memory_order_relaxed));
}

#endif
