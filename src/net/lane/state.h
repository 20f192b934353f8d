/* What the files of the lanes share. Sequence numbers count datagrams, modulo 2^32. */
#ifndef LARM_NET_LANE_STATE_H
#define LARM_NET_LANE_STATE_H

#include "base/list.h"
#include "base/map.h"
#include "base/pool.h"
#include "net/lane/lane.h"

/* The most datagrams that may be unacknowledged, each way. */
#define LARM_LANE_WINDOW 16

enum larm_lane_flag {
    LARM_LANE_ACKNOWLEDGE = 1, /* the receiver is to acknowledge this without delay */
    LARM_LANE_REPEAT = 2,      /* from an origin: send again whatever I have not acknowledged */
    /* Of no lane, with a third rank for a sequence number. Asks if it is stalled, or says so. */
    LARM_LANE_EXCUSE = 4
};

/* Begins each datagram, little-endian. A server's ends before the contact. */
struct larm_lane_head {
    uint32_t rank; /* the sender's */
    uint32_t sequence;
    uint32_t expected;      /* the sender has received all before this */
    uint16_t message_words; /* of 8 bytes, in the message of which this is a part; 0 if none */
    uint8_t flags;
    uint8_t window; /* from an origin: how many the server may have unacknowledged */
    struct larm_net_contact contact;
};

/* A message, or one datagram's part of one. */
struct larm_lane_buffer {
    struct larm_list entry;
    uint32_t sequence; /* of its first datagram */
    uint32_t bytes;
    uint32_t capacity;
    uint32_t message_bytes;
    uint64_t words[];
};

struct larm_lane {
    struct larm_lanes *lanes;
    void *context;
    struct larm_net_contact contact;
    int rank;
    uint8_t owed_flags; /* for its next datagram */
    bool owes_datagram; /* even with no data to send */
    uint8_t window;

    struct larm_lane_buffer *open;
    struct larm_list unacknowledged; /* messages, in order */
    uint32_t acknowledged;
    uint32_t next_to_send; /* goes back when they are repeated */
    uint32_t next_free;

    uint32_t expected;
    struct larm_list early;             /* parts that came before their turn, in order */
    struct larm_lane_buffer *assembled; /* the message of which the rest is to come, or NULL */

    struct larm_list in_pending;

    /* An origin's. */
    struct larm_list in_timers;
    uint32_t credits; /* that its unacknowledged datagrams hold, until they count as lost */
    uint64_t due;
    uint64_t pause;  /* that ends then */
    uint64_t waited; /* sums pauses, not clock time, so that being stopped costs no patience */
};

struct larm_lanes {
    struct larm_lane_setup setup;
    struct larm_map by_rank; /* plus one */
    struct larm_pool pool;
    struct larm_list pending; /* lanes that may have something to send */
    size_t unacknowledged;    /* datagrams, sent or not */
    size_t unsent;
    size_t kept_bytes; /* for those */

    /* A server's. */
    size_t taken_in_a_row;
    uint64_t swamped_until;

    /* An origin's. */
    size_t credits_held; /* by lanes, and one by each open message */
    struct larm_list timers;
    size_t timer_count;
    uint64_t next_due; /* no later than any of them */
    uint64_t dice;
    unsigned busy_polls;
};

#define LARM_LANE_OF(item, member) LARM_CONTAINER_OF(item, struct larm_lane, member)
#define LARM_LANE_BUFFER_OF(item) LARM_CONTAINER_OF(item, struct larm_lane_buffer, entry)

static inline bool larm_lanes_are_origins(const struct larm_lanes *lanes)
{
    return lanes->setup.role == LARM_NET_ORIGIN;
}

static inline size_t larm_lane_head_bytes(bool from_origin)
{
    return from_origin ? sizeof(struct larm_lane_head) : offsetof(struct larm_lane_head, contact);
}

static inline uint32_t larm_lane_unacknowledged(const struct larm_lane *lane)
{
    return lane->next_free - lane->acknowledged;
}

static inline struct larm_lane_buffer *larm_lane_buffer_take(struct larm_lanes *lanes,
                                                             size_t capacity)
{
    struct larm_lane_buffer *buffer = larm_pool_take(&lanes->pool, sizeof *buffer + capacity);

    *buffer = (struct larm_lane_buffer){.capacity = (uint32_t)capacity};
    return buffer;
}

static inline void larm_lane_buffer_give(struct larm_lanes *lanes, struct larm_lane_buffer *buffer)
{
    larm_pool_give(&lanes->pool, buffer, sizeof *buffer + buffer->capacity);
}

static inline void larm_lane_hold_credits(struct larm_lane *lane, uint32_t credits)
{
    lane->lanes->credits_held += (size_t)credits - lane->credits;
    lane->credits = credits;
}

/* Has the next progress send what the lane may. */
static inline void larm_lane_wake(struct larm_lane *lane)
{
    if (larm_list_empty(&lane->in_pending))
        larm_list_append(&lane->lanes->pending, &lane->in_pending);
}

/* ---- send.c ---- */

/* Sends what the window allows and what is owed. False if the transport had no room for it all. */
bool larm_lane_send(struct larm_lane *lane);
/* The peer has all before `expected`. True if that is news. */
bool larm_lane_take_acknowledgement(struct larm_lane *lane, uint32_t expected);
/* Has whatever is unacknowledged sent again. */
void larm_lane_rewind(struct larm_lane *lane);
/* Sends an origin's question about that rank, or a server's answer, if there is room. */
void larm_lanes_send_excuse(const struct larm_lanes *lanes, const struct larm_net_contact *to,
                            int rank);

/* ---- timer.c and silence.c, for origins ---- */

/* Something has begun or advanced: the pause and the patience start afresh. */
void larm_lane_start_timer(struct larm_lane *lane);
void larm_lane_stop_timer(struct larm_lane *lane);
/* Sets it anew, for about that long. */
void larm_lane_pause(struct larm_lane *lane, uint64_t wanted, uint64_t now);
void larm_lanes_run_timers(struct larm_lanes *lanes);

static inline uint64_t larm_lanes_first_pause(const struct larm_lanes *lanes)
{
    return 2 * lanes->setup.transport->traits.costs.resend;
}

static inline bool larm_lane_is_idle(const struct larm_lane *lane)
{
    return larm_lane_unacknowledged(lane) == 0 &&
           !lane->lanes->setup.events->expects(lane->context);
}

#endif
