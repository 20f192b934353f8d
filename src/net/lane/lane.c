/* An endpoint's set of lanes, and their progress. */
#include <stdlib.h>

#include "base/system.h"
#include "net/lane/state.h"

/* What a timer waits for may lie unread behind a full batch, but not behind this many. */
#define MOST_BUSY_POLLS 64
#define SWAMPED_TIME LARM_SECOND

struct larm_lanes *larm_lanes_create(const struct larm_lane_setup *setup)
{
    struct larm_lanes *lanes = larm_calloc(1, sizeof *lanes);

    lanes->setup = *setup;
    larm_list_init(&lanes->pending);
    larm_list_init(&lanes->timers);
    lanes->next_due = LARM_NEVER;
    lanes->dice = (uint64_t)setup->rank;
    return lanes;
}

struct larm_net_link *larm_lanes_open(struct larm_lanes *lanes, const struct larm_net_contact *to,
                                      int rank, void *context)
{
    struct larm_lane *lane = larm_malloc(sizeof *lane);

    *lane = (struct larm_lane){.lanes = lanes,
                               .context = context,
                               .contact = *to,
                               .rank = rank,
                               .window = LARM_LANE_WINDOW};
    larm_list_init(&lane->unacknowledged);
    larm_list_init(&lane->early);
    larm_list_init(&lane->in_pending);
    larm_list_init(&lane->in_timers);
    larm_map_insert(&lanes->by_rank, (uint64_t)rank + 1)->pointer = lane;
    return (struct larm_net_link *)lane;
}

static void give_all(struct larm_lanes *lanes, struct larm_list *buffers)
{
    while (!larm_list_empty(buffers))
        larm_lane_buffer_give(lanes, LARM_LANE_BUFFER_OF(larm_list_pop(buffers)));
}

static void free_lane(struct larm_lane *lane)
{
    give_all(lane->lanes, &lane->unacknowledged);
    give_all(lane->lanes, &lane->early);
    if (lane->open)
        larm_lane_buffer_give(lane->lanes, lane->open);
    if (lane->assembled)
        larm_lane_buffer_give(lane->lanes, lane->assembled);
    free(lane);
}

void larm_lanes_destroy(struct larm_lanes *lanes)
{
    for (size_t i = 0; i < lanes->by_rank.capacity; i++)
        if (lanes->by_rank.entries[i].key != 0)
            free_lane(lanes->by_rank.entries[i].pointer);
    larm_map_clear(&lanes->by_rank);
    larm_pool_clear(&lanes->pool);
    free(lanes);
}

static void note_load(struct larm_lanes *lanes, bool transport_worked)
{
    const bool is_full = lanes->taken_in_a_row >= lanes->setup.transport->traits.datagram_receives;

    if (is_full)
        lanes->swamped_until = lanes->setup.clock->now() + SWAMPED_TIME;
    if (is_full || !transport_worked)
        lanes->taken_in_a_row = 0;
}

bool larm_lanes_are_swamped(const struct larm_lanes *lanes)
{
    return lanes->setup.clock->now() < lanes->swamped_until;
}

void larm_lanes_progress(struct larm_lanes *lanes, bool transport_worked)
{
    note_load(lanes, transport_worked);
    lanes->busy_polls = transport_worked ? (lanes->busy_polls + 1) % MOST_BUSY_POLLS : 0;
    if (lanes->timer_count > 0 && lanes->busy_polls == 0)
        larm_lanes_run_timers(lanes);
    /* Last, so that the handlers' own messages have had their chance to acknowledge. */
    while (!larm_list_empty(&lanes->pending) &&
           larm_lane_send(LARM_LANE_OF(lanes->pending.next, in_pending)))
        larm_list_pop(&lanes->pending);
}

bool larm_lanes_need_progress(const struct larm_lanes *lanes)
{
    return lanes->unsent > 0 || !larm_list_empty(&lanes->pending);
}

uint64_t larm_lanes_due(const struct larm_lanes *lanes)
{
    return lanes->next_due;
}

void larm_lanes_dump(const struct larm_lanes *lanes, enum larm_log_level level)
{
    larm_log(level, "lanes: %zu, with %zu datagrams unacknowledged, %zu of them unsent",
             lanes->by_rank.count, lanes->unacknowledged, lanes->unsent);
    LARM_LIST_FOREACH(item, &lanes->timers) {
        const struct larm_lane *lane = LARM_LANE_OF(item, in_timers);

        if (lane->waited >= LARM_SECOND)
            larm_log(level, "lanes: rank %d has been silent for %.3g s", lane->rank,
                     (double)lane->waited / (double)LARM_SECOND);
    }
}
