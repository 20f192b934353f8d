#include "net/verbs/link/post.h"

#include <endian.h>

#include "base/assert.h"
#include "base/counters.h"
#include "net/verbs/link/rings.h"
#include "net/verbs/link/work.h"

#define CHAIN_LENGTH 64

/* Requests for one doorbell. */
struct chain {
    struct ibv_send_wr requests[CHAIN_LENGTH];
    struct ibv_sge pieces[CHAIN_LENGTH][LARM_VERBS_MAX_PIECES];
    struct larm_verbs_work *work[CHAIN_LENGTH];
    size_t length;
    int data_requests;
    bool awaited; /* something since the last signalled request needs its completion */
};

void larm_verbs_set_backlogged(struct larm_verbs_link *link, bool backlogged)
{
    link->endpoint->backlogged -= link->out.backlogged;
    link->endpoint->backlogged += backlogged;
    link->out.backlogged = backlogged;
}

static bool is_message(const struct larm_verbs_work *work)
{
    return work->type == LARM_VERBS_WORK_MESSAGE || work->type == LARM_VERBS_WORK_CONTROL;
}

static bool fits_ring(const struct larm_verbs_outbound *out, const struct larm_verbs_work *work)
{
    const uint16_t used = (uint16_t)(out->ring_written - out->ring_freed);

    return used + larm_verbs_ring_units(work->bytes) <= larm_verbs_ring_units(out->ring.bytes);
}

static bool has_credit(const struct larm_verbs_outbound *out, const struct larm_verbs_work *work)
{
    return !is_message(work) || ((uint16_t)(out->sequence - out->consumed) < out->window &&
                                 (!out->ring_only || fits_ring(out, work)));
}

static bool has_slot(const struct larm_verbs_link *link)
{
    const struct larm_verbs_endpoint *const endpoint = link->endpoint;

    return link->out.posted.count < endpoint->plan.depth &&
           endpoint->posted < endpoint->plan.max_posted;
}

/* The thresholds leave a sender that has heard nothing more with a credit and a message's room. */
static bool owes_update(const struct larm_verbs_link *link)
{
    const struct larm_verbs_plan *const plan = &link->endpoint->plan;
    const struct larm_verbs_inbound *const in = &link->in;

    return in->wants_update || 2 * (uint16_t)(in->sequence - in->sequence_told) >= plan->window ||
           4 * (uint16_t)(in->ring_read - in->ring_told) >= larm_verbs_ring_units(plan->ring_bytes);
}

static void mark_told(struct larm_verbs_inbound *in)
{
    in->sequence_told = in->sequence;
    in->ring_told = in->ring_read;
    in->wants_update = false;
}

/* Numbers the message and picks where it goes: the ring while it has room, else the shared queue.
 */
static void address_message(struct larm_verbs_link *link, const struct larm_verbs_work *work,
                            struct ibv_send_wr *request)
{
    struct larm_verbs_outbound *const out = &link->out;
    struct larm_verbs_header *const header = (void *)work->buffers[0]->data;

    LARM_ASSERT(has_credit(out, work));
    header->sequence = htole16(out->sequence++);
    header->consumed = htole16(link->in.sequence);
    header->ring_freed = htole16(link->in.ring_read);
    mark_told(&link->in);
    if (!fits_ring(out, work)) {
        request->opcode = IBV_WR_SEND;
        return;
    }
    request->opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    request->imm_data = htole32(out->ring_written);
    request->wr.rdma.remote_addr =
        out->ring.address + larm_verbs_ring_offset(out->ring_written, out->ring.bytes);
    request->wr.rdma.rkey = out->ring.rkey;
    out->ring_written = (uint16_t)(out->ring_written + larm_verbs_ring_units(work->bytes));
    larm_count(LARM_COUNTER_RING_MESSAGES, 1);
}

static void address_work(struct larm_verbs_link *link, const struct larm_verbs_work *work,
                         struct ibv_send_wr *request)
{
    if (is_message(work)) {
        address_message(link, work, request);
    } else if (work->type == LARM_VERBS_WORK_UPDATE) {
        request->opcode = IBV_WR_SEND_WITH_IMM;
        request->imm_data = htole32((uint32_t)link->in.ring_read << 16 | link->in.sequence);
        mark_told(&link->in);
    } else {
        request->opcode = work->type == LARM_VERBS_WORK_READ ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
        request->wr.rdma.remote_addr = work->remote;
        request->wr.rdma.rkey = work->rkey;
    }
}

static int list_pieces(const struct larm_verbs_work *work, struct ibv_sge *pieces)
{
    if (work->buffer_count == 0 || work->landing) {
        pieces[0] = (struct ibv_sge){(uintptr_t)(work->landing ? work->landing : work->local),
                                     work->bytes, work->lkey};
        return work->bytes > 0;
    }
    for (uint32_t i = 0; i < work->buffer_count; i++)
        pieces[i] = (struct ibv_sge){(uintptr_t)work->buffers[i]->data,
                                     larm_verbs_piece_bytes(work, i), work->buffers[i]->lkey};
    return (int)work->buffer_count;
}

static void signal_last(struct larm_verbs_link *link, struct chain *chain)
{
    chain->requests[chain->length - 1].send_flags |= IBV_SEND_SIGNALED;
    chain->awaited = false;
    link->out.unsignalled = 0;
}

static void add_to_chain(struct larm_verbs_link *link, struct chain *chain,
                         struct larm_verbs_work *work)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct ibv_send_wr *const request = &chain->requests[chain->length];
    struct ibv_sge *const pieces = chain->pieces[chain->length];

    work->id = endpoint->next_id++;
    *request = (struct ibv_send_wr){.wr_id = work->id * LARM_VERBS_TAGS + LARM_VERBS_TAG_SEND,
                                    .next = request + 1,
                                    .sg_list = pieces,
                                    .num_sge = list_pieces(work, pieces)};
    address_work(link, work, request);
    if (work->buffer_count > 0 && work->type != LARM_VERBS_WORK_READ &&
        work->bytes <= endpoint->max_inline)
        request->send_flags = IBV_SEND_INLINE;
    else if (work->type != LARM_VERBS_WORK_UPDATE)
        chain->awaited = true;
    chain->awaited |= work->raises_event;
    chain->data_requests += work->type <= LARM_VERBS_WORK_READ;
    chain->work[chain->length++] = work;
    larm_verbs_push_work(&link->out.posted, work);
    endpoint->posted++;
    if (4 * ++link->out.unsignalled >= endpoint->plan.depth)
        signal_last(link, chain);
}

static void ring_doorbell(struct larm_verbs_link *link, struct chain *chain)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct ibv_send_wr *rejected;

    /* Unsignalled work on links that then fall idle must not use up the endpoint's slots. */
    if (chain->awaited || 2 * endpoint->posted > endpoint->plan.max_posted)
        signal_last(link, chain);
    LARM_ASSERT(link->handshake.open && link->out.posted.count <= endpoint->plan.depth);
    chain->requests[chain->length - 1].next = NULL;
    larm_verbs_check(endpoint->device, "ibv_post_send",
                     ibv_post_send(link->queue_pair, chain->requests, &rejected));
    for (size_t i = 0; i < chain->length; i++) {
        if (chain->requests[i].send_flags & IBV_SEND_INLINE)
            larm_verbs_release_buffers(link, chain->work[i]);
    }
    if (chain->work[0]->type != LARM_VERBS_WORK_PROBE) {
        link->out.last_posted = endpoint->now;
        larm_verbs_move(&endpoint->tails, &link->in_tails);
    }
    if (chain->data_requests > 0) {
        larm_count(LARM_COUNTER_WORK_REQUESTS, chain->data_requests);
        larm_count(LARM_COUNTER_DOORBELLS, 1);
    }
}

/* Updates and probes pass the queue: two peers that both lack credits must still return them. */
static struct larm_verbs_work *next_work(struct larm_verbs_link *link)
{
    struct larm_verbs_outbound *const out = &link->out;
    const bool can_send = out->queued.count > 0 && has_credit(out, out->queued.first);

    if (owes_update(link) && !(can_send && is_message(out->queued.first)))
        return larm_verbs_make_work(link->endpoint, LARM_VERBS_WORK_UPDATE);
    if (can_send)
        return larm_verbs_pop_work(&out->queued);
    if (!out->wants_probe)
        return NULL;
    out->wants_probe = false;
    return larm_verbs_make_work(link->endpoint, LARM_VERBS_WORK_PROBE);
}

/* Returns whether the chain was full, so that there may be more. */
static bool post_chain(struct larm_verbs_link *link)
{
    struct chain chain;

    chain.length = 0;
    chain.data_requests = 0;
    chain.awaited = false;
    while (chain.length < CHAIN_LENGTH && has_slot(link)) {
        struct larm_verbs_work *const work = next_work(link);

        if (!work)
            break;
        add_to_chain(link, &chain, work);
    }
    if (chain.length > 0)
        ring_doorbell(link, &chain);
    return chain.length == CHAIN_LENGTH;
}

void larm_verbs_post(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    const bool owes_control =
        link->out.control != LARM_VERBS_DATA && !larm_verbs_queue_control(link);

    while (link->handshake.open && post_chain(link))
        continue;
    larm_verbs_set_backlogged(link, link->out.queued.count > 0);
    /* What the link itself lacks, its own completions will bring. These are shared. */
    if ((owes_control || endpoint->posted == endpoint->plan.max_posted) &&
        larm_list_empty(&link->in_service))
        larm_list_append(&endpoint->starved, &link->in_service);
}
