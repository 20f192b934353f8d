#include "net/verbs/link/receive.h"

#include <endian.h>

#include "net/verbs/link/rings.h"

_Static_assert(LARM_VERBS_TAG_RECEIVE == 0, "a receive's identifier is its buffer's address");

static struct larm_verbs_buffer *buffer_of(const struct ibv_wc *completion)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): verbs carries it as an integer. */
    return (struct larm_verbs_buffer *)(uintptr_t)completion->wr_id;
}

static void post_shared(struct larm_verbs_endpoint *endpoint, struct larm_verbs_buffer *buffer)
{
    struct ibv_sge piece = {(uintptr_t)buffer->data,
                            sizeof(struct larm_verbs_header) + LARM_VERBS_MAX_MESSAGE,
                            buffer->lkey};
    struct ibv_recv_wr request = {.wr_id = (uintptr_t)buffer, .sg_list = &piece, .num_sge = 1};
    struct ibv_recv_wr *rejected;

    larm_verbs_check(endpoint->device, "ibv_post_srq_recv",
                     ibv_post_srq_recv(endpoint->shared_queue, &request, &rejected));
}

bool larm_verbs_grow_shared_queue(struct larm_verbs_endpoint *endpoint)
{
    struct larm_verbs_pool *const pool = &endpoint->receive_pool;

    if (!larm_verbs_pool_grow(pool))
        return false;
    while (pool->free)
        post_shared(endpoint, larm_verbs_pool_take(pool));
    return true;
}

void larm_verbs_post_empty_receive(struct larm_verbs_link *link)
{
    struct ibv_recv_wr request = {.wr_id = LARM_VERBS_TAG_RECEIVE};
    struct ibv_recv_wr *rejected;

    larm_verbs_check(link->endpoint->device, "ibv_post_recv",
                     ibv_post_recv(link->queue_pair, &request, &rejected));
}

void larm_verbs_replenish(struct larm_verbs_endpoint *endpoint, struct larm_verbs_link *link,
                          const struct ibv_wc *completion)
{
    const struct larm_verbs_pool *const pool = &endpoint->receive_pool;

    if (!endpoint->shared_queue) {
        if (link && !larm_verbs_is_closed(link))
            larm_verbs_post_empty_receive(link);
        return;
    }
    post_shared(endpoint, buffer_of(completion));
    /*
     * Credits are promised to every peer from the one queue. When they call on most of it at once
     * it grows; at its cap, their devices retry until there is room.
     */
    if (4 * ++endpoint->burst > 3 * pool->count && pool->count < pool->cap) {
        endpoint->burst = 0;
        larm_verbs_grow_shared_queue(endpoint);
    }
}

/* Whether a running total has moved no further than limit. */
static bool is_within(uint16_t value, uint16_t previous, uint16_t limit)
{
    return (uint16_t)(value - previous) <= (uint16_t)(limit - previous);
}

static const char *take_credits(struct larm_verbs_outbound *out, uint16_t consumed,
                                uint16_t ring_freed)
{
    if (!is_within(consumed, out->consumed, out->sequence))
        return "it returned credits that it was never given";
    out->consumed = consumed;
    if (out->ring.bytes == 0)
        return NULL;
    if (!is_within(ring_freed, out->ring_freed, out->ring_written))
        return "it freed more of its ring than was written";
    out->ring_freed = ring_freed;
    return NULL;
}

/* ring_units are freed only after the handler, whose replies carry the count to the peer. */
static const char *take_message(struct larm_verbs_link *link, const char *data, size_t bytes,
                                uint16_t ring_units)
{
    const struct larm_verbs_header *const header = (const void *)data;

    if (bytes < sizeof *header || bytes > sizeof *header + LARM_VERBS_MAX_MESSAGE)
        return "it sent a message of an impossible size";
    if (le16toh(header->sequence) != link->in.sequence)
        return "it sent a message out of sequence";

    const unsigned kind = le16toh(header->kind);
    const char *const fault =
        take_credits(&link->out, le16toh(header->consumed), le16toh(header->ring_freed));

    if (fault)
        return fault;
    link->in.sequence++;
    if (kind == LARM_VERBS_DATA) {
        link->endpoint->events.received(link->context, header + 1, bytes - sizeof *header);
        larm_verbs_count_message(link);
    } else if (!larm_verbs_take_control(link, kind, header + 1, bytes - sizeof *header)) {
        return "it sent a control message that makes no sense";
    }
    link->in.ring_read = (uint16_t)(link->in.ring_read + ring_units);
    return NULL;
}

const char *larm_verbs_deliver(struct larm_verbs_link *link, const struct ibv_wc *completion)
{
    const struct larm_verbs_inbound *const in = &link->in;
    const uint32_t immediate = le32toh(completion->imm_data);

    /* The completion, not the ring's contents, says that the whole write has landed. */
    if (completion->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
        if (!in->ring || immediate != in->ring_read)
            return "it wrote to the wrong place in its ring";
        return take_message(
            link,
            in->ring->data + larm_verbs_ring_offset(in->ring_read, link->endpoint->plan.ring_bytes),
            completion->byte_len, larm_verbs_ring_units(completion->byte_len));
    }
    if (completion->wc_flags & IBV_WC_WITH_IMM)
        return take_credits(&link->out, (uint16_t)immediate, (uint16_t)(immediate >> 16));
    if (!link->endpoint->shared_queue)
        return "it sent a message outside its ring";
    return take_message(link, buffer_of(completion)->data, completion->byte_len, 0);
}
