/*
 * A rank's queue of packets, in shared memory. Any neighbour, and its server, may deliver; only the
 * rank takes, one thread at a time. A short packet is one cache line, so it costs one transfer
 * between cores. Each sender's packets arrive in the order sent.
 */
#ifndef LARM_NODE_INBOX_H
#define LARM_NODE_INBOX_H

#include "base/eventcount.h"

#define LARM_INBOX_SLOTS 512U
#define LARM_INBOX_DATA_BYTES (256U * 1024)
#define LARM_LONGEST_PACKET ((size_t)32 * 1024)

/* Also travels on the wire. Only bytes means anything to the inbox. */
struct larm_envelope {
    uint64_t context;
    int32_t source;
    int32_t tag;
    uint32_t bytes; /* of the body */
    uint8_t kind;
    uint8_t message_class;
    uint16_t purpose;
};

struct larm_inbox_slot {
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t stamp; /* its number plus one, once it is filled */
    uint32_t data_end;                                /* the data position after this packet */
    struct larm_envelope envelope;
    char short_body[32];
};

/*
 * A position holds a count of slots in its low half and of data bytes in its high half. Each group
 * has two cache lines to itself, since processors fetch them in pairs.
 */
struct larm_inbox {
    _Alignas(2 * LARM_CACHE_LINE) _Atomic uint64_t reserved;
    _Atomic uint64_t taken_hint; /* the senders' copy of taken, refreshed when it shows no room */
    _Alignas(2 * LARM_CACHE_LINE) _Atomic uint64_t taken;
    _Alignas(2 * LARM_CACHE_LINE) struct larm_eventcount
        event; /* signalled for anything that the rank awaits */
    struct larm_eventcount room;
    _Atomic bool server_wants_room;
    _Atomic uint32_t set_aside;   /* packets that the server has had to keep for want of room */
    _Atomic uint32_t handed_over; /* those of them that it has since delivered */
    _Alignas(2 * LARM_CACHE_LINE) struct larm_inbox_slot slots[LARM_INBOX_SLOTS];
    char data[LARM_INBOX_DATA_BYTES];
};

/* False if there is no room. */
bool larm_inbox_deliver(struct larm_inbox *inbox, const struct larm_envelope *envelope,
                        const void *body);
/*
 * The same for a server, whose own process may be the taker. It learns of room from the taker and
 * not through a neighbour's hint, so that ThreadSanitizer can follow the order.
 */
bool larm_inbox_forward(struct larm_inbox *inbox, const struct larm_envelope *envelope,
                        const void *body);

/* The oldest packet, or NULL. Safe from any thread as a test; only the taker may look inside. */
static inline const struct larm_inbox_slot *larm_inbox_peek(const struct larm_inbox *inbox)
{
    const uint32_t number = (uint32_t)atomic_load_explicit(&inbox->taken, memory_order_relaxed);
    const struct larm_inbox_slot *slot = &inbox->slots[number % LARM_INBOX_SLOTS];

    /* Acquire: we must see the packet, and all that its sender wrote before it. */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == number + 1 ? slot : NULL;
}

const void *larm_inbox_body(const struct larm_inbox *inbox, const struct larm_inbox_slot *slot);

/* Frees the oldest packet. True if the server now has to be woken, to deliver what it holds. */
bool larm_inbox_pop(struct larm_inbox *inbox, const struct larm_inbox_slot *slot);

/*
 * Sequentially consistent, for the signal, and so that a rank that has heard of a fence sees the
 * packets before it in one count or the other.
 */
static inline void larm_inbox_count_set_aside(struct larm_inbox *inbox)
{
    atomic_fetch_add(&inbox->set_aside, 1);
}

static inline void larm_inbox_count_handed_over(struct larm_inbox *inbox)
{
    atomic_fetch_add(&inbox->handed_over, 1);
    larm_eventcount_signal(&inbox->event);
}

/* How many packets have been begun, and how many taken, modulo 2^32. */
static inline uint32_t larm_inbox_begun(const struct larm_inbox *inbox)
{
    return (uint32_t)atomic_load(&inbox->reserved);
}

static inline uint32_t larm_inbox_taken(const struct larm_inbox *inbox)
{
    return (uint32_t)atomic_load(&inbox->taken);
}

#endif
