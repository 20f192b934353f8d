/* A link's resources, from its making to the freeing of its queue pair. */
#include "net/verbs/link/link.h"

#include <errno.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/counters.h"
#include "base/system.h"
#include "net/verbs/link/post.h"
#include "net/verbs/link/receive.h"
#include "net/verbs/link/rings.h"
#include "net/verbs/link/work.h"
#include "net/verbs/port/compat.h"

#define READ_DEPTH 16
/* A receiver with no buffer posted is slow or stopped, not lost. */
#define RNR_RETRY_FOR_EVER 7
#define PACKET_NUMBER_MASK UINT32_C(0xffffff)
/* Not every device says when a stopped queue pair has taken its last shared receive. */
#define TIME_WAIT (20 * LARM_MILLISECOND)

static void add_to(struct larm_map *links, uint64_t name, struct larm_verbs_link *link)
{
    LARM_ASSERT(name != 0 && !larm_map_find(links, name));
    larm_map_insert(links, name)->pointer = link;
}

static struct larm_verbs_link *find_in(const struct larm_map *links, uint64_t name)
{
    const struct larm_map_entry *const entry = larm_map_find(links, name);

    return entry ? entry->pointer : NULL;
}

static void remove_from(struct larm_map *links, uint64_t name)
{
    larm_map_remove(links, larm_map_find(links, name));
}

static uint64_t name_of(const struct larm_verbs_endpoint *endpoint, uint64_t rank, uint64_t serial)
{
    return endpoint->role == LARM_NET_SERVER ? rank + 1 : serial;
}

struct larm_verbs_link *larm_verbs_link_named(const struct larm_verbs_endpoint *endpoint,
                                              uint64_t rank, uint64_t serial)
{
    return find_in(&endpoint->by_name, name_of(endpoint, rank, serial));
}

struct larm_verbs_link *larm_verbs_link_make(struct larm_verbs_endpoint *endpoint, int rank,
                                             uint64_t serial, uint64_t nonce,
                                             const struct larm_verbs_contact *peer)
{
    struct larm_verbs_link *const link = larm_calloc(1, sizeof *link);
    const uint64_t seed = larm_mix(larm_mix(nonce, serial), (uint64_t)endpoint->device->job.rank);

    link->endpoint = endpoint;
    link->handshake = larm_handshake_make(larm_settings.timeout, seed);
    link->rank = rank;
    link->serial = serial;
    link->nonce = nonce;
    link->peer = *peer;
    /* Unpredictable, so that a stray packet for an earlier owner of the number is refused. */
    link->first_packet =
        (uint32_t)larm_siphash(&endpoint->device->job.key, &seed, sizeof seed) & PACKET_NUMBER_MASK;
    link->first_id = endpoint->next_id;
    link->made = link->since = endpoint->now;
    link->alarm.raised = &endpoint->alarm_raised;
    atomic_init(&link->alarm.failure, LARM_VERBS_NO_FAILURE);
    larm_list_init(&link->in_unflushed);
    larm_list_init(&link->in_service);
    larm_list_init(&link->in_tails);
    larm_list_init(&link->in_timers);
    larm_list_init(&link->in_borrowers);
    larm_list_append(&endpoint->links, &link->in_endpoint);
    add_to(&endpoint->by_name, name_of(endpoint, (uint64_t)rank, serial), link);
    endpoint->link_count++;
    return link;
}

/* *inline_bytes is what to ask for, and becomes what was granted. */
static struct ibv_qp *create_queue_pair(const struct larm_verbs_endpoint *endpoint, void *context,
                                        uint32_t *inline_bytes)
{
    struct ibv_qp_init_attr wanted = {
        .qp_context = context,
        .send_cq = endpoint->completions,
        .recv_cq = endpoint->completions,
        .srq = endpoint->shared_queue,
        .cap = {.max_send_wr = endpoint->plan.depth,
                .max_recv_wr = endpoint->plan.receive_depth,
                .max_send_sge = endpoint->plan.pieces,
                .max_recv_sge = endpoint->shared_queue ? 0 : 1,
                .max_inline_data = *inline_bytes},
        .qp_type = IBV_QPT_RC,
    };
    struct ibv_qp *const queue_pair = endpoint->has_lean_queues
                                          ? larm_verbs_create_lean_qp(endpoint->domain, &wanted)
                                          : ibv_create_qp(endpoint->domain, &wanted);

    if (queue_pair)
        *inline_bytes = wanted.cap.max_inline_data;
    return queue_pair;
}

/* Finds the most inline data that it can have. False, with errno, if it makes no queue pair. */
static bool probe_queue_pair(struct larm_verbs_endpoint *endpoint, bool is_lean)
{
    enum { STEP = 32 };

    endpoint->has_lean_queues = is_lean;
    for (uint32_t wanted = endpoint->plan.inline_wanted;;
         wanted = (uint32_t)larm_round_down(wanted - 1, STEP)) {
        endpoint->max_inline = wanted;

        struct ibv_qp *const trial = create_queue_pair(endpoint, NULL, &endpoint->max_inline);

        if (trial) {
            larm_verbs_check(endpoint->device, "ibv_destroy_qp", ibv_destroy_qp(trial));
            endpoint->plan.inline_wanted = wanted;
            return true;
        }
        if (wanted == 0)
            return false;
    }
}

bool larm_verbs_probe_inline(struct larm_verbs_endpoint *endpoint, char *why, size_t capacity)
{
    return probe_queue_pair(endpoint, true) || probe_queue_pair(endpoint, false) ||
           larm_verbs_explain(endpoint->device, "ibv_create_qp", errno, why, capacity);
}

bool larm_verbs_link_note(struct larm_verbs_link *link, const char *call, int error)
{
    link->failed_call = error ? call : NULL;
    link->error = error;
    return !error;
}

static int initialise(struct larm_verbs_link *link)
{
    const struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = endpoint->device->choice.pkey_index,
        .port_num = endpoint->device->choice.port,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    };

    return ibv_modify_qp(link->queue_pair, &attributes,
                         IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

bool larm_verbs_link_equip(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    uint32_t inline_bytes = endpoint->plan.inline_wanted;

    if (link->queue_pair)
        return true;
    /* Closed links will soon be gone, and must not eat into others' share of the device. */
    if (endpoint->by_number.count > endpoint->plan.max_links &&
        !larm_list_empty(&endpoint->time_wait))
        return larm_verbs_link_note(link, "ibv_create_qp", ENOMEM);
    if (!endpoint->shared_queue && !link->in.ring && !larm_verbs_ring_attach(link))
        return larm_verbs_link_note(link, "ibv_reg_mr", errno);
    link->queue_pair = create_queue_pair(endpoint, &link->alarm, &inline_bytes);
    if (!link->queue_pair)
        return larm_verbs_link_note(link, "ibv_create_qp", errno);
    larm_count(LARM_COUNTER_QUEUE_PAIRS, 1);
    add_to(&endpoint->by_number, link->queue_pair->qp_num, link);
    larm_verbs_check(endpoint->device, "ibv_modify_qp", initialise(link));
    for (uint32_t i = 0; i < endpoint->plan.receive_depth; i++)
        larm_verbs_post_empty_receive(link);
    /* Up to its cap, the shared queue can take a message from every peer at once. */
    if (endpoint->shared_queue && endpoint->by_name.count > endpoint->receive_pool.count)
        larm_verbs_grow_shared_queue(endpoint);
    return larm_verbs_link_note(link, NULL, 0);
}

struct larm_verbs_terms larm_verbs_link_terms(const struct larm_verbs_link *link)
{
    const struct larm_verbs_endpoint *const endpoint = link->endpoint;
    const struct ibv_device_attr *const limits = &endpoint->device->share.limits;
    const uint64_t reads =
        larm_min((uint64_t)limits->max_qp_rd_atom, (uint64_t)limits->max_qp_init_rd_atom);
    struct larm_verbs_terms terms = {
        .queue_pair = link->queue_pair->qp_num,
        .first_packet = link->first_packet,
        .mtu = (uint8_t)endpoint->device->mtu,
        .read_depth = (uint8_t)larm_min(reads, READ_DEPTH),
        .window = endpoint->plan.window,
        .max_transfer = endpoint->device->max_transfer,
    };

    if (!endpoint->shared_queue)
        terms.ring = larm_verbs_ring_of(link);
    return terms;
}

bool larm_verbs_link_join(struct larm_verbs_link *link)
{
    const struct larm_verbs_terms *const theirs = &link->peer_terms;
    const struct larm_verbs_device *const device = link->endpoint->device;
    const struct larm_verbs_terms ours = larm_verbs_link_terms(link);
    const struct larm_verbs_retry retry =
        larm_verbs_retry_for(larm_settings.timeout, larm_settings.verbs_retry_interval);
    const uint8_t read_depth = (uint8_t)larm_min(ours.read_depth, theirs->read_depth);
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = larm_verbs_route(&device->choice, &link->peer.location, &larm_settings),
        .path_mtu = (enum ibv_mtu)larm_min(ours.mtu, theirs->mtu),
        .dest_qp_num = theirs->queue_pair,
        .rq_psn = theirs->first_packet,
        .max_dest_rd_atomic = read_depth,
        .min_rnr_timer = larm_verbs_rnr_timer(&device->share.limits, link->endpoint->link_count),
        .sq_psn = ours.first_packet,
        .max_rd_atomic = read_depth,
        .timeout = retry.exponent,
        .retry_cnt = retry.retries,
        .rnr_retry = RNR_RETRY_FOR_EVER,
    };

    /* On RoCE this resolves the peer's Ethernet address, which an outage can prevent. */
    if (!larm_verbs_link_note(link, "ibv_modify_qp",
                              ibv_modify_qp(link->queue_pair, &attributes,
                                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
                                                IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)))
        return false;
    attributes.qp_state = IBV_QPS_RTS;
    larm_verbs_check(device, "ibv_modify_qp",
                     ibv_modify_qp(link->queue_pair, &attributes,
                                   IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
                                       IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY));
    link->out.mtu = 128U << attributes.path_mtu;
    link->out.window = theirs->window;
    link->out.max_transfer = (uint32_t)larm_min(ours.max_transfer, theirs->max_transfer);
    link->out.ring = theirs->ring;
    link->out.ring_only = theirs->ring.bytes > 0;
    link->joined = true;
    return true;
}

struct larm_verbs_link *larm_verbs_link_find(const struct larm_verbs_endpoint *endpoint,
                                             uint32_t queue_pair)
{
    struct larm_verbs_link *const link = find_in(&endpoint->by_number, queue_pair);

    return link && !larm_verbs_is_closed(link) ? link : NULL;
}

/*
 * Destroying the queue pair now would lose shared receive buffers, since some providers then drop
 * its completions unseen.
 */
void larm_verbs_begin_time_wait(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;
    struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};

    if (link->queue_pair) {
        larm_verbs_check(endpoint->device, "ibv_modify_qp",
                         ibv_modify_qp(link->queue_pair, &attributes, IBV_QP_STATE));
        larm_count(LARM_COUNTER_QUEUE_PAIRS, -1);
    }
    larm_verbs_set_backlogged(link, false);
    remove_from(&endpoint->by_name, name_of(endpoint, (uint64_t)link->rank, link->serial));
    larm_list_remove(&link->in_unflushed);
    larm_list_remove(&link->in_service);
    larm_list_remove(&link->in_tails);
    larm_list_remove(&link->in_timers);
    larm_list_remove(&link->in_borrowers);
    larm_verbs_move(&endpoint->time_wait, &link->in_endpoint);
    link->time_wait_ends = larm_now() + TIME_WAIT;
}

void larm_verbs_link_free(struct larm_verbs_link *link)
{
    struct larm_verbs_endpoint *const endpoint = link->endpoint;

    if (link->queue_pair) {
        remove_from(&endpoint->by_number, link->queue_pair->qp_num);
        larm_verbs_check(endpoint->device, "ibv_destroy_qp", ibv_destroy_qp(link->queue_pair));
    }
    larm_verbs_discard_work(link);
    larm_verbs_ring_detach(link);
    larm_list_remove(&link->in_endpoint);
    endpoint->link_count--;
    free(link);
}

bool larm_verbs_end_time_wait(struct larm_verbs_endpoint *endpoint)
{
    const uint32_t before = endpoint->link_count;

    LARM_LIST_FOREACH(item, &endpoint->time_wait) {
        struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_endpoint);

        if (endpoint->caught_up < link->time_wait_ends)
            break;
        larm_verbs_link_free(link);
    }
    return endpoint->link_count != before;
}
