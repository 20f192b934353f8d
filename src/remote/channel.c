#include "remote/channel.h"

#include "remote/wire.h"
#include "shape/segments.h"

/* Less data than this is not worth a record of its own at the end of a message. */
#define SMALLEST_FRAGMENT (4 * LARM_KIB)
/* Less data, or shorter rows, are quicker packed than gathered by the transport. */
#define SMALLEST_GATHERED (16 * LARM_KIB)
#define SHORTEST_GATHERED_ROW (2 * LARM_KIB)

struct early_message {
    struct larm_list entry;
    uint32_t sequence;
    size_t bytes;
    uint64_t words[];
};

static struct early_message *early_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct early_message, entry);
}

static void drop_early(struct larm_channel *channel, struct early_message *early)
{
    larm_pool_give(&channel->endpoint->pool, early, sizeof *early + early->bytes);
}

void larm_channel_init(struct larm_channel *channel, struct larm_endpoint *endpoint, int peer)
{
    *channel = (struct larm_channel){.endpoint = endpoint, .peer = peer};
    larm_list_init(&channel->early);
}

void larm_channel_attach(struct larm_channel *channel, struct larm_net_link *link)
{
    while (!larm_list_empty(&channel->early))
        drop_early(channel, early_at(larm_list_pop(&channel->early)));
    channel->link = link;
    channel->ops = channel->endpoint->transport.ops;
    channel->position = (struct larm_channel_position){0};
}

void larm_channel_resume(struct larm_channel *channel, struct larm_net_link *lane,
                         struct larm_channel_position position)
{
    larm_channel_attach(channel, lane);
    channel->ops = &larm_lane_ops;
    channel->position = position;
}

static bool is_worth_gathering(const struct larm_net_ops *ops, const struct larm_payload *payload)
{
    return ops->commit_with && !payload->segments &&
           payload->to - payload->from >= SMALLEST_GATHERED &&
           payload->patch->row >= SHORTEST_GATHERED_ROW;
}

static size_t fragment_size(const struct larm_payload *payload, size_t room, bool gathered)
{
    /* The first and the last row may be partial, and padding takes a piece too. */
    const size_t most =
        gathered ? larm_min(room, (LARM_NET_MAX_PIECES - 2) * payload->patch->row) : room;
    const size_t left = payload->to - payload->from;

    return left <= most ? left : most - most % payload->grain;
}

static LARM_NOINLINE void gather(struct larm_channel *channel, size_t header,
                                 const struct larm_payload *payload, size_t bytes)
{
    static const char padding[LARM_WIRE_ALIGNMENT];
    struct iovec pieces[LARM_NET_MAX_PIECES];
    size_t count = 0;

    for (size_t done = 0; done < bytes;) {
        const struct larm_run run =
            larm_layout_run(payload->patch, payload->from + done, bytes - done);

        for (size_t i = 0; i < run.rows; i++)
            pieces[count++] = (struct iovec){run.at + (ptrdiff_t)i * run.stride, run.row};
        done += run.row * run.rows;
    }
    if (bytes % LARM_WIRE_ALIGNMENT != 0)
        pieces[count++] =
            (struct iovec){(void *)padding, LARM_WIRE_ALIGNMENT - bytes % LARM_WIRE_ALIGNMENT};
    channel->ops->commit_with(channel->link, header, pieces, count);
}

static void pack(char *packed, const struct larm_payload *payload, size_t bytes)
{
    if (bytes == 0)
        return;
    const size_t row = payload->patch->row;

    if (payload->segments)
        larm_segments_pack(payload->segments + payload->from / row, row, packed, bytes / row);
    else
        larm_layout_pack(payload->patch, payload->from, packed, bytes);
}

enum larm_record_fate larm_channel_write(struct larm_channel *channel,
                                         const struct larm_preamble *preamble,
                                         struct larm_payload *payload)
{
    const struct larm_net_ops *ops = channel->ops;
    const size_t header = preamble->head_bytes + preamble->parts_bytes;
    const size_t least =
        larm_min(payload->to - payload->from, larm_max(SMALLEST_FRAGMENT, payload->grain));
    size_t room;
    char *record =
        ops->reserve(channel->link, larm_round_up(header + least, LARM_WIRE_ALIGNMENT), &room);

    LARM_ASSERT(larm_endpoint_is_held(channel->endpoint));
    if (!record)
        return LARM_RECORD_NO_ROOM;
    const bool gathered = is_worth_gathering(ops, payload);
    const size_t data = fragment_size(payload, room - header, gathered);
    const uint32_t length = (uint32_t)(header + data);
    const uint32_t sequence = channel->position.written++;

    larm_move(record, preamble->head, preamble->head_bytes);
    memcpy(record, &length, sizeof length);
    memcpy(record + preamble->sequence_offset, &sequence, sizeof sequence);
    if (preamble->parts_bytes > 0)
        larm_move(record + preamble->head_bytes, preamble->parts, preamble->parts_bytes);
    if (gathered) {
        gather(channel, header, payload, data);
        payload->from += data;
        return LARM_RECORD_SENT;
    }
    pack(record + header, payload, data);
    ops->commit(channel->link, larm_wire_pad(record, length));
    payload->from += data;
    return payload->from == payload->to ? LARM_RECORD_HELD : LARM_RECORD_FULL;
}

void larm_channel_send_last(struct larm_channel *channel, const struct larm_preamble *preamble)
{
    struct larm_payload nothing = {0};

    if (channel->link && larm_channel_write(channel, preamble, &nothing) != LARM_RECORD_NO_ROOM)
        larm_channel_flush(channel);
}

void larm_channel_reject(const struct larm_channel *channel, const char *record, const char *fault)
{
    larm_fatal(channel->endpoint->transport.ops->name,
               "a %s from rank %d on %s has %s; look for memory corruption in that rank", record,
               channel->peer, larm_host_of(channel->endpoint->topology, channel->peer), fault);
}

static void keep_early(struct larm_channel *channel, uint32_t sequence, const void *message,
                       size_t bytes)
{
    struct early_message *early = larm_pool_take(&channel->endpoint->pool, sizeof *early + bytes);
    struct larm_list *before = channel->early.previous;

    early->sequence = sequence;
    early->bytes = bytes;
    memcpy(early->words, message, bytes);
    while (before != &channel->early && (int32_t)(early_at(before)->sequence - sequence) > 0)
        before = before->previous;
    larm_list_prepend(before, &early->entry);
}

void larm_channel_receive(struct larm_channel *channel, const struct larm_reader *reader,
                          const void *message, size_t bytes)
{
    const struct larm_net_traits *traits = &channel->endpoint->transport.traits;
    uint32_t sequence;

    if (bytes < reader->sequence_offset + sizeof sequence)
        larm_channel_reject(channel, reader->record, "a length that does not fit its message");
    memcpy(&sequence, (const char *)message + reader->sequence_offset, sizeof sequence);
    if (LARM_UNLIKELY(sequence != channel->position.read)) {
        if (traits->follows[LARM_NET_MESSAGE][LARM_NET_MESSAGE] ||
            (int32_t)(sequence - channel->position.read) < 0)
            larm_channel_reject(channel, reader->record, "the wrong sequence number");
        keep_early(channel, sequence, message, bytes);
        return;
    }
    channel->position.read += reader->read(channel, message, bytes);
    while (!larm_list_empty(&channel->early) &&
           early_at(channel->early.next)->sequence == channel->position.read) {
        struct early_message *early = early_at(larm_list_pop(&channel->early));

        channel->position.read += reader->read(channel, early->words, early->bytes);
        drop_early(channel, early);
    }
}
