/*
 * A stream of records each way, on a link or a lane. Records are numbered, so they are read in the
 * order written even if the transport reorders its messages. Guarded by the endpoint's lock.
 */
#ifndef LARM_REMOTE_CHANNEL_H
#define LARM_REMOTE_CHANNEL_H

#include "base/list.h"
#include "remote/endpoint.h"

/* Counts of records, modulo 2^32. */
struct larm_channel_position {
    uint32_t written;
    uint32_t read;
};

struct larm_channel {
    struct larm_endpoint *endpoint;
    struct larm_net_link *link;     /* or a lane, or NULL */
    const struct larm_net_ops *ops; /* for that */
    int peer;
    struct larm_channel_position position;
    struct larm_list early; /* messages that came before their turn, in order */
};

/* What precedes the data. The head's length and sequence number are filled in. */
struct larm_preamble {
    const void *head;
    size_t head_bytes;
    size_t sequence_offset; /* within the head */
    const void *parts;
    size_t parts_bytes;
};

/* Data that has yet to be sent: the bytes from `from` to `to` of its packed order. */
struct larm_payload {
    const struct larm_layout *patch;
    void *const *segments; /* if not NULL, of patch->row bytes each, in place of the patch */
    size_t from;
    size_t to;
    size_t grain; /* it is divided only at multiples of this */
};

enum larm_record_fate {
    LARM_RECORD_NO_ROOM,
    LARM_RECORD_HELD, /* in the link's open message */
    LARM_RECORD_FULL, /* likewise, and the rest of the payload did not fit there */
    LARM_RECORD_SENT  /* the transport took its data from where it lay, and flushed */
};

void larm_channel_init(struct larm_channel *channel, struct larm_endpoint *endpoint, int peer);
/* Starts afresh on link, which may be NULL. */
void larm_channel_attach(struct larm_channel *channel, struct larm_net_link *link);
/* A lane never ends, so its numbers go on from where it was left. */
void larm_channel_resume(struct larm_channel *channel, struct larm_net_link *lane,
                         struct larm_channel_position position);

static inline bool larm_channel_is_on_lane(const struct larm_channel *channel)
{
    return channel->ops == &larm_lane_ops;
}

/* Adds one record, with as much of the payload as suits, and advances payload->from. */
enum larm_record_fate larm_channel_write(struct larm_channel *channel,
                                         const struct larm_preamble *preamble,
                                         struct larm_payload *payload);
/* Sends a record with no data at once, if there is room. For a job that is ending. */
void larm_channel_send_last(struct larm_channel *channel, const struct larm_preamble *preamble);

static inline void larm_channel_flush(struct larm_channel *channel)
{
    channel->ops->flush(channel->link);
}

/* How one kind of record is read. */
struct larm_reader {
    const char *record; /* its name, for messages */
    size_t sequence_offset;
    /* Acts on every record of a message, and returns their number. */
    uint32_t (*read)(struct larm_channel *channel, const void *message, size_t bytes);
};

/* Reads the message if it is the next, and then those that were waiting for it. */
void larm_channel_receive(struct larm_channel *channel, const struct larm_reader *reader,
                          const void *message, size_t bytes);

/* Ends the job for a record that cannot be right. fault completes "has ...". */
_Noreturn void larm_channel_reject(const struct larm_channel *channel, const char *record,
                                   const char *fault);

#endif
