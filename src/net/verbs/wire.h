/* What travels on a connected queue pair. Every field is little-endian. */
#ifndef LARM_NET_VERBS_WIRE_H
#define LARM_NET_VERBS_WIRE_H

#include "net/net.h"

#define LARM_VERBS_MAX_MESSAGE LARM_NET_MIN_MESSAGE
/* A header and the largest message, in whole cache lines. */
#define LARM_VERBS_BUFFER_BYTES (LARM_VERBS_MAX_MESSAGE + LARM_CACHE_LINE)

/* Places in a ring are counted in these, modulo 2^16. */
#define LARM_VERBS_RING_UNIT 64
/* A ring's size is a power of two between these. */
#define LARM_VERBS_MIN_RING (32 * LARM_KIB)
#define LARM_VERBS_MAX_RING LARM_MIB
#define LARM_VERBS_MAX_WINDOW 512

enum larm_verbs_kind {
    LARM_VERBS_DATA,
    LARM_VERBS_RING_LOAN,   /* followed by a larm_verbs_ring */
    LARM_VERBS_RING_RECALL, /* asks for the ring back */
    LARM_VERBS_RING_RETURN  /* follows the last write to it */
};

/* Begins each message in a ring or the shared queue. The counts are running totals, modulo 2^16. */
struct larm_verbs_header {
    uint16_t sequence;
    uint16_t kind;
    uint16_t consumed;   /* messages that the sender has taken from the receiver: credits */
    uint16_t ring_freed; /* units of the sender's own ring that may be written again */
};

struct larm_verbs_ring {
    uint64_t address;
    uint32_t rkey;
    uint32_t bytes;
};

static inline bool larm_verbs_is_ring_size(uint32_t bytes)
{
    return bytes >= LARM_VERBS_MIN_RING && bytes <= LARM_VERBS_MAX_RING &&
           (bytes & (bytes - 1)) == 0;
}

static inline uint16_t larm_verbs_ring_units(size_t bytes)
{
    return (uint16_t)((bytes + LARM_VERBS_RING_UNIT - 1) / LARM_VERBS_RING_UNIT);
}

/* A message that starts near the end runs on into a spare buffer's length after the ring. */
static inline uint32_t larm_verbs_ring_offset(uint16_t place, uint32_t ring_bytes)
{
    return ((uint32_t)place * LARM_VERBS_RING_UNIT) & (ring_bytes - 1);
}

#endif
