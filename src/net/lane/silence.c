/* What an origin does when a timer runs out: the one part of a lane that notices loss. */
#include <stdio.h>

#include "net/lane/state.h"

#define LONGEST_INSISTENT 128
#define INSISTENT_PAUSES 16

static void fail(struct larm_lane *lane)
{
    const struct larm_lane_setup *setup = &lane->lanes->setup;
    char failure[384];

    snprintf(failure, sizeof failure,
             "it did not answer datagrams for %.3g s, and nothing shows that it "
             "is only stopped; it has ended, or the network between us is down or drops packets of "
             "%u bytes; ARMCI_TIMEOUT sets the wait",
             (double)setup->patience / (double)LARM_SECOND,
             (unsigned)larm_min(setup->contact.max_datagram, lane->contact.max_datagram));
    setup->events->failed(lane->context, failure);
    lane->waited = 0;
}

static void seek_excuse(const struct larm_lane *lane)
{
    const struct larm_lanes *lanes = lane->lanes;
    const struct larm_net_contact *witness =
        lanes->setup.events->choose_witness(lane->context, lanes->dice);

    if (witness)
        larm_lanes_send_excuse(lanes, witness, lane->rank);
}

/* A lone short request, such as a draw from a counter, must not back off behind others' data. */
static bool may_insist(const struct larm_lane *lane)
{
    return larm_lane_unacknowledged(lane) == 1 &&
           LARM_LANE_BUFFER_OF(lane->unacknowledged.next)->bytes <= LONGEST_INSISTENT &&
           lane->waited < INSISTENT_PAUSES * larm_lanes_first_pause(lane->lanes);
}

/* Only one datagram goes again, since the likeliest cause is a server that is swamped. */
static void expire(struct larm_lane *lane, uint64_t now)
{
    if (larm_lane_is_idle(lane)) {
        larm_lane_stop_timer(lane);
        return;
    }
    if (lane->waited >= lane->lanes->setup.patience)
        fail(lane);
    lane->waited += lane->pause;
    larm_lane_pause(lane, may_insist(lane) ? larm_lanes_first_pause(lane->lanes) : 3 * lane->pause,
                    now);
    if (lane->waited >= lane->lanes->setup.patience / 4)
        seek_excuse(lane);
    if (larm_lane_unacknowledged(lane) > 0)
        lane->window = 1;
    /* A silent server must not hold up the others. */
    larm_lane_hold_credits(lane, 0);
    lane->owed_flags = LARM_LANE_REPEAT | LARM_LANE_ACKNOWLEDGE;
    lane->owes_datagram = true;
    larm_lane_rewind(lane);
}

void larm_lanes_run_timers(struct larm_lanes *lanes)
{
    const uint64_t now = lanes->setup.clock->now();

    if (now < lanes->next_due)
        return;
    lanes->next_due = LARM_NEVER;
    LARM_LIST_FOREACH(item, &lanes->timers) {
        struct larm_lane *lane = LARM_LANE_OF(item, in_timers);

        if (lane->due <= now)
            expire(lane, now);
        else
            lanes->next_due = larm_min(lanes->next_due, lane->due);
    }
}
