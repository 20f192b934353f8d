/* An origin's timers. A lane has one while it waits for its server. */
#include "net/lane/state.h"

#define LONGEST_PAUSE (500 * LARM_MILLISECOND)
/* However short the patience, this many datagrams must be lost before it runs out. */
#define FEWEST_ATTEMPTS 16

/* The pause is drawn from its upper half, or a crowd that lost together would repeat together. */
void larm_lane_pause(struct larm_lane *lane, uint64_t wanted, uint64_t now)
{
    struct larm_lanes *lanes = lane->lanes;
    const uint64_t most =
        larm_min(wanted, larm_min(LONGEST_PAUSE, lanes->setup.patience / FEWEST_ATTEMPTS + 1));

    lanes->dice = larm_mix(lanes->dice, 0);
    lane->pause = most - lanes->dice % (most / 2 + 1);
    lane->due = now + lane->pause;
    lanes->next_due = larm_min(lanes->next_due, lane->due);
}

void larm_lane_start_timer(struct larm_lane *lane)
{
    struct larm_lanes *lanes = lane->lanes;

    if (larm_list_empty(&lane->in_timers)) {
        larm_list_append(&lanes->timers, &lane->in_timers);
        lanes->timer_count++;
    }
    lane->waited = 0;
    larm_lane_pause(lane, larm_lanes_first_pause(lanes), lanes->setup.clock->now());
}

void larm_lane_stop_timer(struct larm_lane *lane)
{
    if (larm_list_empty(&lane->in_timers))
        return;
    larm_list_remove(&lane->in_timers);
    if (--lane->lanes->timer_count == 0)
        lane->lanes->next_due = LARM_NEVER;
}
