/* A lane's receiving half: takes each datagram once, in order, and puts messages together. */
#include <string.h>

#include "base/counters.h"
#include "net/lane/state.h"

/* One datagram's data. */
struct part {
    const void *data;
    size_t bytes;
    size_t message_bytes;
};

/* False, and takes nothing, if it cannot be the next part of the message. */
static bool take_in_turn(struct larm_lane *lane, struct part part)
{
    struct larm_lanes *lanes = lane->lanes;
    struct larm_lane_buffer *message = lane->assembled;

    if (message && (part.message_bytes != message->capacity ||
                    part.bytes > message->capacity - message->bytes))
        return false;
    /* First, so that an answer from the handler acknowledges it. */
    lane->expected++;
    if (!message && part.bytes == part.message_bytes) {
        lanes->setup.events->received(lane->context, part.data, part.bytes);
        return true;
    }
    if (!message)
        message = lane->assembled = larm_lane_buffer_take(lanes, part.message_bytes);
    memcpy((char *)message->words + message->bytes, part.data, part.bytes);
    message->bytes += (uint32_t)part.bytes;
    if (message->bytes == message->capacity) {
        lane->assembled = NULL;
        lanes->setup.events->received(lane->context, message->words, message->bytes);
        larm_lane_buffer_give(lanes, message);
    }
    return true;
}

static void keep_early(struct larm_lane *lane, uint32_t sequence, struct part part)
{
    struct larm_list *before = lane->early.previous;

    for (; before != &lane->early; before = before->previous) {
        const uint32_t kept = LARM_LANE_BUFFER_OF(before)->sequence;

        if (kept == sequence)
            return;
        if (kept - lane->expected < sequence - lane->expected)
            break;
    }
    struct larm_lane_buffer *early = larm_lane_buffer_take(lane->lanes, part.bytes);

    early->sequence = sequence;
    early->bytes = (uint32_t)part.bytes;
    early->message_bytes = (uint32_t)part.message_bytes;
    memcpy(early->words, part.data, part.bytes);
    larm_list_prepend(before, &early->entry);
}

/* True if the lane has advanced. */
static bool take_part(struct larm_lane *lane, uint32_t sequence, struct part part)
{
    if (sequence != lane->expected) {
        if (sequence - lane->expected < LARM_LANE_WINDOW)
            keep_early(lane, sequence, part);
        return false;
    }
    if (!take_in_turn(lane, part))
        return false;
    while (!larm_list_empty(&lane->early) &&
           LARM_LANE_BUFFER_OF(lane->early.next)->sequence == lane->expected) {
        struct larm_lane_buffer *early = LARM_LANE_BUFFER_OF(larm_list_pop(&lane->early));

        /* It may have asked to be acknowledged, which could not be done when it came. */
        lane->owes_datagram = true;
        take_in_turn(lane, (struct part){early->words, early->bytes, early->message_bytes});
        larm_lane_buffer_give(lane->lanes, early);
    }
    return true;
}

/* A server that acknowledges but whose long datagrams never come must count as silent. */
static void review_timer(struct larm_lane *lane, bool has_advanced, bool has_data)
{
    if (larm_lane_is_idle(lane))
        larm_lane_stop_timer(lane);
    else if (has_advanced)
        larm_lane_start_timer(lane);
    else if (!has_data && larm_lane_unacknowledged(lane) == 0)
        lane->waited = 0;
}

static void take(struct larm_lane *lane, const struct larm_lane_head *head, struct part part)
{
    const bool is_origin = larm_lanes_are_origins(lane->lanes);
    bool has_advanced = larm_lane_take_acknowledgement(lane, head->expected);

    if (!is_origin)
        lane->window = (uint8_t)larm_min(larm_max(head->window, 1), LARM_LANE_WINDOW);
    if (!is_origin && head->flags & LARM_LANE_REPEAT)
        larm_lane_rewind(lane);
    lane->owes_datagram |= (head->flags & LARM_LANE_ACKNOWLEDGE) != 0;
    if (part.bytes > 0)
        has_advanced |= take_part(lane, head->sequence, part);
    if (is_origin)
        review_timer(lane, has_advanced, part.bytes > 0);
    if (lane->owes_datagram || lane->next_to_send != lane->next_free)
        larm_lane_wake(lane);
}

static bool is_sound(const struct larm_lanes *lanes, const struct larm_lane_head *head,
                     struct part part)
{
    return head->rank < (uint32_t)lanes->setup.ranks && part.bytes % 8 == 0 &&
           part.bytes <= part.message_bytes &&
           part.message_bytes <= lanes->setup.transport->traits.max_message &&
           (larm_lanes_are_origins(lanes) || head->contact.max_datagram >= LARM_NET_MIN_DATAGRAM);
}

static struct larm_lane *find_lane(const struct larm_lanes *lanes, uint32_t rank)
{
    const struct larm_map_entry *entry = larm_map_find(&lanes->by_rank, (uint64_t)rank + 1);

    return entry ? entry->pointer : NULL;
}

static void take_excuse(struct larm_lanes *lanes, const struct larm_lane_head *head)
{
    const struct larm_lane_setup *setup = &lanes->setup;
    struct larm_lane *excused = find_lane(lanes, head->sequence);

    if (larm_lanes_are_origins(lanes) && excused)
        excused->waited = 0;
    if (!larm_lanes_are_origins(lanes) && head->sequence < (uint32_t)setup->ranks &&
        setup->events->finds_stalled(setup->owner, (int)head->sequence))
        larm_lanes_send_excuse(lanes, &head->contact, (int)head->sequence);
}

static struct larm_lane *admit(struct larm_lanes *lanes, const struct larm_lane_head *head)
{
    struct larm_net_link *link = larm_lanes_open(lanes, &head->contact, (int)head->rank, NULL);
    struct larm_lane *lane = (struct larm_lane *)link;

    lane->context = lanes->setup.events->admit(lanes->setup.owner, link, lane->rank);
    return lane;
}

/* False if it makes no sense. */
static bool dispatch(struct larm_lanes *lanes, const void *datagram, size_t bytes)
{
    const size_t head_bytes = larm_lane_head_bytes(!larm_lanes_are_origins(lanes));
    struct larm_lane_head head = {0};

    if (bytes < head_bytes)
        return false;
    memcpy(&head, datagram, head_bytes);

    const struct part part = {(const char *)datagram + head_bytes, bytes - head_bytes,
                              (size_t)head.message_words * 8};
    struct larm_lane *lane = find_lane(lanes, head.rank);

    if (!is_sound(lanes, &head, part))
        return false;
    if (head.flags & LARM_LANE_EXCUSE)
        take_excuse(lanes, &head);
    else if (lane || !larm_lanes_are_origins(lanes))
        take(lane ? lane : admit(lanes, &head), &head, part);
    else
        return false;
    return true;
}

void larm_lanes_take(struct larm_lanes *lanes, const void *datagram, size_t bytes)
{
    lanes->taken_in_a_row++;
    if (!dispatch(lanes, datagram, bytes))
        larm_count(LARM_COUNTER_STRANGERS, 1);
}
