#include "net/verbs/link/rings.h"

#include <endian.h>
#include <string.h>

#include "net/verbs/link/work.h"

/* A peer is considered for a ring at every BUSY_MESSAGES messages within one period. */
#define PERIOD_SHIFT 30 /* about a second */
#define BUSY_MESSAGES 64

bool larm_verbs_ring_attach(struct larm_verbs_link *link)
{
    link->in.ring = larm_verbs_pool_take(&link->endpoint->ring_pool);
    return link->in.ring != NULL;
}

void larm_verbs_ring_detach(struct larm_verbs_link *link)
{
    struct larm_verbs_inbound *const in = &link->in;

    if (!in->ring)
        return;
    larm_verbs_pool_give(&link->endpoint->ring_pool, in->ring);
    larm_list_remove(&link->in_borrowers);
    in->ring = NULL;
    in->ring_read = 0;
    in->ring_told = 0;
    in->recalled = false;
}

struct larm_verbs_ring larm_verbs_ring_of(const struct larm_verbs_link *link)
{
    return (struct larm_verbs_ring){.address = (uintptr_t)link->in.ring->data,
                                    .rkey = link->in.ring->rkey,
                                    .bytes = link->endpoint->plan.ring_bytes};
}

/* Messages in this period and the one before. */
static uint64_t activity(struct larm_verbs_link *link)
{
    struct larm_verbs_inbound *const in = &link->in;
    const uint64_t period = link->endpoint->now >> PERIOD_SHIFT;

    if (in->period != period) {
        in->earlier = in->period + 1 == period ? in->recent : 0;
        in->recent = 0;
        in->period = period;
    }
    return (uint64_t)in->earlier + in->recent;
}

static void owe(struct larm_verbs_link *link, enum larm_verbs_kind control)
{
    link->out.control = control;
    larm_verbs_wake(link);
}

/* Looks at one borrower, each in turn. The factor of two keeps equals from trading a ring. */
static void challenge_borrower(struct larm_verbs_link *rival)
{
    struct larm_list *const borrowers = &rival->endpoint->borrowers;

    if (larm_list_empty(borrowers))
        return;

    struct larm_verbs_link *const holder = LARM_VERBS_LINK_OF(borrowers->next, in_borrowers);

    larm_verbs_move(borrowers, &holder->in_borrowers);
    if (holder->out.control != LARM_VERBS_DATA || 2 * activity(holder) >= activity(rival))
        return;
    larm_list_remove(&holder->in_borrowers);
    holder->in.recalled = true;
    owe(holder, LARM_VERBS_RING_RECALL);
}

void larm_verbs_count_message(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;

    if (!endpoint->shared_queue || endpoint->plan.rings == 0)
        return;
    activity(link);
    if (++link->in.recent % BUSY_MESSAGES != 0 || link->in.ring)
        return;
    if (larm_verbs_ring_attach(link)) {
        larm_list_append(&endpoint->borrowers, &link->in_borrowers);
        owe(link, LARM_VERBS_RING_LOAN);
    } else {
        challenge_borrower(link);
    }
}

bool larm_verbs_queue_control(struct larm_verbs_link *link)
{
    const enum larm_verbs_kind kind = link->out.control;
    struct larm_verbs_ring ring;
    size_t bytes = 0;

    /* A link on its way out will give up its ring anyway, and its break has counted its messages.
     */
    if (link->handshake.state == LARM_HANDSHAKE_ESTABLISHED) {
        struct larm_verbs_buffer *const buffer = larm_verbs_take_buffer(link);

        if (!buffer)
            return false;
        if (kind == LARM_VERBS_RING_LOAN) {
            ring = larm_verbs_ring_of(link);
            ring = (struct larm_verbs_ring){htole64(ring.address), htole32(ring.rkey),
                                            htole32(ring.bytes)};
            bytes = sizeof ring;
            memcpy(buffer->data + sizeof(struct larm_verbs_header), &ring, bytes);
        }
        larm_verbs_queue_message(link, buffer, kind, bytes);
    }
    link->out.control = LARM_VERBS_DATA;
    return true;
}

static bool take_loan(struct larm_verbs_outbound *out, const struct larm_verbs_ring *ring)
{
    if (out->ring.bytes > 0 || !larm_verbs_is_ring_size(le32toh(ring->bytes)))
        return false;
    out->ring =
        (struct larm_verbs_ring){le64toh(ring->address), le32toh(ring->rkey), le32toh(ring->bytes)};
    out->ring_written = 0;
    out->ring_freed = 0;
    return true;
}

bool larm_verbs_take_control(struct larm_verbs_link *link, unsigned kind, const void *body,
                             size_t bytes)
{
    switch (kind) {
    case LARM_VERBS_RING_LOAN:
        return link->endpoint->role == LARM_NET_ORIGIN && bytes == sizeof(struct larm_verbs_ring) &&
               take_loan(&link->out, body);
    case LARM_VERBS_RING_RECALL:
        if (link->out.ring.bytes == 0 || link->out.ring_only)
            return false;
        link->out.ring.bytes = 0;
        owe(link, LARM_VERBS_RING_RETURN);
        return true;
    case LARM_VERBS_RING_RETURN:
        if (!link->in.recalled || link->out.control != LARM_VERBS_DATA)
            return false;
        larm_verbs_ring_detach(link);
        return true;
    default:
        return false;
    }
}
