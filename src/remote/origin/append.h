/*
 * While a connection holds a message back, a small put or accumulate for its server is written
 * straight into it, with no request. The appender keeps that message's free space from one call to
 * the next, so whoever takes the origin's lock for anything else must first close it.
 *
 * Between calls it is lent out: one thread at a time may claim it, without that lock, to write a
 * word.
 */
#ifndef LARM_REMOTE_ORIGIN_APPEND_H
#define LARM_REMOTE_ORIGIN_APPEND_H

#include "base/counters.h"
#include "remote/origin/connection.h"

#define LARM_NOT_LENT (-1)
#define LARM_CLAIMED (-2)

/* False, with the appender closed, if the transfer needs a request. It does not fetch. */
bool larm_append_patch(struct larm_origin *origin, const struct larm_transfer *transfer,
                       const struct larm_patches *patches);

/* False if a thread's claim on it lasts longer than that, which may be 0 or LARM_NEVER. */
bool larm_append_close_within(struct larm_origin *origin, uint64_t duration);

static inline void larm_append_close(struct larm_origin *origin)
{
    if (LARM_UNLIKELY(origin->appender.connection))
        larm_append_close_within(origin, LARM_NEVER);
}

/* A run of adjacent or equal spans makes one footprint. False if span does not continue the run. */
LARM_INLINE bool larm_append_extend_run(struct larm_appender *appender, struct larm_span span)
{
    const size_t offset = span.start - appender->unnoted.start;

    if (LARM_UNLIKELY(offset > appender->unnoted.bytes))
        return false;
    appender->unnoted.bytes = larm_max(appender->unnoted.bytes, offset + span.bytes);
    return true;
}

/* The room is a multiple of the alignment, so padding fits too. */
LARM_INLINE bool larm_append_takes(const struct larm_appender *appender, struct larm_span span,
                                   size_t record_bytes)
{
    return larm_span_contains(appender->block.span, span) &&
           record_bytes <= (size_t)(appender->end - appender->next);
}

/* Adds a record, and returns the place for what follows its head. */
LARM_INLINE char *larm_append_record(struct larm_appender *appender, struct larm_request_head head)
{
    char *record = appender->next;

    appender->next += larm_round_up(head.bytes, LARM_WIRE_ALIGNMENT);
    head.sequence = appender->sequence++;
    memcpy(record, &head, sizeof head);
    larm_count(LARM_COUNTER_REQUESTS, 1);
    return record + sizeof head;
}

/*
 * A whole put, or with a scale an accumulate, to any address of any rank. If false, it has done
 * nothing. It needs no lock, and whoever lent the appender has seen to it that the message leaves.
 */
LARM_INLINE bool larm_append_word(struct larm_appender *appender, int target, void *dst,
                                  uint64_t word, const struct larm_scale *scale)
{
    uint64_t encoded[LARM_LARGEST_ELEMENT / sizeof(uint64_t)];
    const size_t scale_bytes = scale ? sizeof encoded : 0;
    const struct larm_span span = {(uintptr_t)dst, sizeof word};
    struct larm_request_head head = {.bytes = (uint32_t)(sizeof head + scale_bytes + sizeof word),
                                     .kind = scale ? LARM_REQUEST_ACC : LARM_REQUEST_PUT,
                                     .target = target,
                                     .address = span.start,
                                     .row = span.bytes};
    int expected = target;

    if (atomic_load_explicit(&appender->lent_for, memory_order_relaxed) != target)
        return false;
    if (scale)
        head.variant = larm_encode_scale(*scale, encoded);
    /* Acquire and release: each user of the appender must see what the last one did. */
    if (!atomic_compare_exchange_strong_explicit(&appender->lent_for, &expected, LARM_CLAIMED,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    const bool fits =
        larm_append_takes(appender, span, head.bytes) && larm_append_extend_run(appender, span);

    if (LARM_LIKELY(fits)) {
        char *parts = larm_append_record(appender, head);

        if (scale)
            memcpy(parts, encoded, sizeof encoded);
        memcpy(parts + scale_bytes, &word, sizeof word);
    }
    atomic_store_explicit(&appender->lent_for, target, memory_order_release);
    return fits;
}

#endif
