#include "remote/lookout.h"

/* An endpoint that cannot sleep is polled at a fraction of its idle time, within these. */
#define SHORTEST_POLL_PERIOD (20 * LARM_MICROSECOND)
#define LONGEST_POLL_PERIOD LARM_MILLISECOND
/* Waking can take 30 us in a virtual machine, so one that stays idle is polled more seldom. */
#define DORMANT_POLL_PERIOD (8 * LARM_MILLISECOND)

static uint64_t poll_period(uint64_t idle)
{
    return larm_max(larm_min(larm_max(idle / 4, SHORTEST_POLL_PERIOD), LONGEST_POLL_PERIOD),
                    larm_min(idle / 32, DORMANT_POLL_PERIOD));
}

static uint64_t arm_transport(struct larm_endpoint *endpoint)
{
    const struct larm_transport *transport = &endpoint->transport;

    if (transport->traits.can_sleep)
        return transport->ops->arm(transport->endpoint);
    const uint64_t now = endpoint->clock->now();

    return now + poll_period(larm_lookout_idle_time(endpoint, now));
}

uint64_t larm_lookout_arm(struct larm_endpoint *endpoint)
{
    return larm_min(arm_transport(endpoint), larm_lookout_lanes_due(endpoint));
}

void larm_lookout_set_alarm(struct larm_lookout *lookout, uint64_t time)
{
    if (time != lookout->alarm)
        lookout->waker->set_alarm(lookout->context, lookout->endpoint->index, time);
    lookout->alarm = time;
}

void larm_lookout_set(struct larm_lookout *lookout, bool watched, uint64_t alarm)
{
    larm_lookout_set_alarm(lookout, alarm);
    if (watched != lookout->is_watched && lookout->endpoint->transport.traits.can_sleep)
        lookout->waker->watch(lookout->context, lookout->endpoint->index, watched);
    lookout->is_watched = watched;
}
