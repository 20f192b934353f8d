/* A lane's sending half: messages are kept whole, and cut into datagrams as the window allows. */
#include <string.h>

#include "base/counters.h"
#include "net/lane/state.h"

/* A server has an answer acknowledged at once if it is longer, or if it keeps more in all. */
#define LONGEST_KEPT_ANSWER LARM_KIB
#define KEPT_BYTES (32 * LARM_MIB)

static struct larm_lane *lane_of(struct larm_net_link *link)
{
    return (struct larm_lane *)link;
}

/* The data in a full datagram. */
static uint32_t part_bytes(const struct larm_lane *lane)
{
    const size_t most =
        larm_min(lane->contact.max_datagram, lane->lanes->setup.contact.max_datagram);

    return (uint32_t)larm_round_down(most - sizeof(struct larm_lane_head), 8);
}

static uint32_t parts_of(const struct larm_lane *lane, const struct larm_lane_buffer *message)
{
    return message->bytes <= part_bytes(lane) ? 1 : (message->bytes - 1) / part_bytes(lane) + 1;
}

/* Half of an origin's receives are for acknowledgements, and half for answers that go on. */
static size_t half_of_receives(const struct larm_lanes *lanes)
{
    return larm_max(lanes->setup.transport->traits.datagram_receives / 2, 1);
}

static bool send_datagram(struct larm_lane *lane, size_t message_bytes, unsigned flags,
                          struct iovec data)
{
    const struct larm_lanes *lanes = lane->lanes;
    const struct larm_transport *transport = lanes->setup.transport;
    const size_t share = half_of_receives(lanes) / larm_max(lanes->timer_count, 1);
    const struct larm_lane_head head = {(uint32_t)lanes->setup.rank,
                                        lane->next_to_send,
                                        lane->expected,
                                        (uint16_t)(message_bytes / 8),
                                        (uint8_t)(flags | lane->owed_flags),
                                        (uint8_t)larm_min(share, LARM_LANE_WINDOW),
                                        lanes->setup.contact};
    const struct iovec pieces[] = {
        {(void *)&head, larm_lane_head_bytes(larm_lanes_are_origins(lanes))}, data};

    if (!transport->ops->send_datagram(transport->endpoint, &lane->contact, pieces,
                                       data.iov_len > 0 ? 2 : 1))
        return false;
    larm_count(LARM_COUNTER_DATAGRAMS, 1);
    lane->owed_flags = 0;
    lane->owes_datagram = false;
    return true;
}

void larm_lanes_send_excuse(const struct larm_lanes *lanes, const struct larm_net_contact *to,
                            int rank)
{
    const struct larm_transport *transport = lanes->setup.transport;
    const struct larm_lane_head head = {.rank = (uint32_t)lanes->setup.rank,
                                        .sequence = (uint32_t)rank,
                                        .flags = LARM_LANE_EXCUSE,
                                        .contact = lanes->setup.contact};
    const struct iovec piece = {(void *)&head, larm_lane_head_bytes(larm_lanes_are_origins(lanes))};

    larm_count(LARM_COUNTER_DATAGRAMS,
               transport->ops->send_datagram(transport->endpoint, to, &piece, 1));
}

/* A short answer is acknowledged by the origin's next request, however late that is. */
static bool wants_acknowledgement(const struct larm_lane *lane, size_t message_bytes, bool is_last)
{
    return larm_lanes_are_origins(lane->lanes) ||
           2 * (lane->next_to_send + 1 - lane->acknowledged) > lane->window ||
           (is_last &&
            (message_bytes > LONGEST_KEPT_ANSWER || lane->lanes->kept_bytes > KEPT_BYTES));
}

static bool send_part(struct larm_lane *lane, const struct larm_lane_buffer *message)
{
    const size_t offset = (size_t)(lane->next_to_send - message->sequence) * part_bytes(lane);
    const size_t bytes = larm_min(message->bytes - offset, part_bytes(lane));
    const bool wants =
        wants_acknowledgement(lane, message->bytes, offset + bytes == message->bytes);

    if (!send_datagram(lane, message->bytes, wants ? LARM_LANE_ACKNOWLEDGE : 0,
                       (struct iovec){(char *)message->words + offset, bytes}))
        return false;
    lane->next_to_send++;
    lane->lanes->unsent--;
    return true;
}

bool larm_lane_send(struct larm_lane *lane)
{
    LARM_LIST_FOREACH(item, &lane->unacknowledged) {
        const struct larm_lane_buffer *message = LARM_LANE_BUFFER_OF(item);

        while (lane->next_to_send - lane->acknowledged < lane->window &&
               lane->next_to_send - message->sequence < parts_of(lane, message))
            if (!send_part(lane, message))
                return false;
    }
    return !lane->owes_datagram || send_datagram(lane, 0, 0, (struct iovec){0});
}

static void set_next_to_send(struct larm_lane *lane, uint32_t sequence)
{
    lane->lanes->unsent -= lane->next_free - lane->next_to_send;
    lane->lanes->unsent += lane->next_free - sequence;
    lane->next_to_send = sequence;
}

void larm_lane_rewind(struct larm_lane *lane)
{
    larm_count(LARM_COUNTER_REPEATS, lane->next_to_send != lane->acknowledged);
    set_next_to_send(lane, lane->acknowledged);
    larm_lane_wake(lane);
}

bool larm_lane_take_acknowledgement(struct larm_lane *lane, uint32_t expected)
{
    struct larm_lanes *lanes = lane->lanes;
    const uint32_t news = expected - lane->acknowledged;

    if (news == 0 || news > larm_lane_unacknowledged(lane))
        return false;
    if (news > lane->next_to_send - lane->acknowledged)
        set_next_to_send(lane, expected);
    lane->acknowledged = expected;
    lanes->unacknowledged -= news;
    LARM_LIST_FOREACH(item, &lane->unacknowledged) {
        struct larm_lane_buffer *message = LARM_LANE_BUFFER_OF(item);

        if (expected - message->sequence < parts_of(lane, message))
            break;
        larm_list_remove(item);
        lanes->kept_bytes -= sizeof *message + message->capacity;
        larm_lane_buffer_give(lanes, message);
    }
    if (larm_lanes_are_origins(lanes)) {
        lane->window = (uint8_t)larm_min(lane->window + news, LARM_LANE_WINDOW);
        larm_lane_hold_credits(lane,
                               (uint32_t)larm_min(lane->credits, larm_lane_unacknowledged(lane)));
    }
    return true;
}

/* It may be kept for long. */
static struct larm_lane_buffer *shrink(struct larm_lanes *lanes, struct larm_lane_buffer *message)
{
    if (2 * message->bytes > message->capacity)
        return message;
    struct larm_lane_buffer *copy = larm_lane_buffer_take(lanes, message->bytes);

    copy->bytes = message->bytes;
    memcpy(copy->words, message->words, message->bytes);
    larm_lane_buffer_give(lanes, message);
    return copy;
}

static void enqueue(struct larm_lane *lane, struct larm_lane_buffer *message)
{
    struct larm_lanes *lanes = lane->lanes;
    const uint32_t parts = parts_of(lane, message);

    if (larm_lanes_are_origins(lanes) && larm_lane_unacknowledged(lane) == 0)
        larm_lane_start_timer(lane);
    if (larm_lanes_are_origins(lanes))
        larm_lane_hold_credits(lane, lane->credits + parts);
    message->sequence = lane->next_free;
    larm_list_append(&lane->unacknowledged, &message->entry);
    lane->next_free += parts;
    lanes->unacknowledged += parts;
    lanes->unsent += parts;
    lanes->kept_bytes += sizeof *message + message->capacity;
}

static void flush(struct larm_net_link *link)
{
    struct larm_lane *lane = lane_of(link);
    struct larm_lane_buffer *message = lane->open;

    if (!message)
        return;
    lane->open = NULL;
    lane->lanes->credits_held--;
    if (message->bytes == 0) {
        larm_lane_buffer_give(lane->lanes, message);
        return;
    }
    enqueue(lane, shrink(lane->lanes, message));
    if (!larm_lane_send(lane))
        larm_lane_wake(lane);
}

static bool has_room(const struct larm_lane *lane)
{
    const struct larm_lanes *lanes = lane->lanes;

    if (larm_lane_unacknowledged(lane) >= LARM_LANE_WINDOW)
        return false;
    if (larm_lanes_are_origins(lanes))
        return lanes->credits_held < half_of_receives(lanes);
    return lanes->kept_bytes < 2 * KEPT_BYTES || larm_lane_unacknowledged(lane) == 0;
}

/* One datagram if that is enough, or else as many whole ones as a message may fill. */
static size_t capacity_for(const struct larm_lane *lane, size_t least)
{
    const size_t most = lane->lanes->setup.transport->traits.max_message;
    const size_t part = part_bytes(lane);

    return least <= part ? larm_min(part, most) : larm_max(least, most - most % part);
}

static void *reserve(struct larm_net_link *link, size_t least, size_t *room)
{
    struct larm_lane *lane = lane_of(link);

    if (lane->open && lane->open->capacity - lane->open->bytes < least)
        flush(link);
    if (!lane->open) {
        if (!has_room(lane))
            return NULL;
        lane->open = larm_lane_buffer_take(lane->lanes, capacity_for(lane, least));
        lane->lanes->credits_held++;
    }
    *room = lane->open->capacity - lane->open->bytes;
    return (char *)lane->open->words + lane->open->bytes;
}

static void commit(struct larm_net_link *link, size_t bytes)
{
    lane_of(link)->open->bytes += (uint32_t)bytes;
}

const struct larm_net_ops larm_lane_ops = {.reserve = reserve, .commit = commit, .flush = flush};
