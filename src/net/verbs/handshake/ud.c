#include "net/verbs/handshake/ud.h"

#include <errno.h>
#include <string.h>

#include "base/counters.h"
#include "base/standard_fds.h"
#include "net/verbs/device/memory.h"

#define LARGEST_DATAGRAM (sizeof(struct ibv_grh) + LARM_VERBS_LARGEST_MTU)

static uint8_t *slot_data(const struct larm_verbs_ud *ud, uint64_t slot)
{
    return (uint8_t *)ud->slots->addr + slot * LARM_VERBS_DATAGRAM_SLOT;
}

/*
 * A datagram too long for its receive would break the queue pair, and anyone can send one. So each
 * receive runs on over the slots after it: a long datagram spoils a few others, which then fail
 * their proof and count as lost.
 */
static int post_receive(struct larm_verbs_ud *ud, uint64_t slot)
{
    struct ibv_sge piece = {(uintptr_t)slot_data(ud, slot), LARGEST_DATAGRAM, ud->slots->lkey};
    struct ibv_recv_wr request = {
        .wr_id = slot * LARM_VERBS_TAGS + LARM_VERBS_TAG_DATAGRAM_RECEIVE,
        .sg_list = &piece,
        .num_sge = 1,
    };
    struct ibv_recv_wr *rejected;

    return ibv_post_recv(ud->queue_pair, &request, &rejected);
}

static int make_ready(struct larm_verbs_ud *ud)
{
    struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_INIT,
                                     .pkey_index = ud->device->choice.pkey_index,
                                     .port_num = ud->device->choice.port,
                                     .qkey = ud->qkey};
    int error = ibv_modify_qp(ud->queue_pair, &attributes,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

    attributes.qp_state = IBV_QPS_RTR;
    if (!error)
        error = ibv_modify_qp(ud->queue_pair, &attributes, IBV_QP_STATE);
    attributes.qp_state = IBV_QPS_RTS;
    if (!error)
        error = ibv_modify_qp(ud->queue_pair, &attributes, IBV_QP_STATE | IBV_QP_SQ_PSN);
    return error;
}

bool larm_verbs_ud_open(struct larm_verbs_ud *ud, const struct larm_verbs_device *device,
                        struct ibv_pd *domain, struct ibv_cq *completions,
                        const struct larm_verbs_plan *plan, char *why, size_t capacity)
{
    struct ibv_qp_init_attr wanted = {
        .send_cq = completions,
        .recv_cq = completions,
        .cap = {.max_send_wr = plan->datagram_sends,
                .max_recv_wr = plan->datagram_receives,
                .max_send_sge = 1,
                .max_recv_sge = 1},
        .qp_type = IBV_QPT_UD,
    };

    ud->device = device;
    ud->qkey = larm_verbs_qkey(&device->job.key);
    ud->send_slots = plan->datagram_sends;
    ud->slots = larm_verbs_pin_pages(domain, larm_verbs_ud_bytes(plan), IBV_ACCESS_LOCAL_WRITE);
    if (!ud->slots)
        return larm_verbs_explain(device, "ibv_reg_mr", errno, why, capacity);
    ud->queue_pair = ibv_create_qp(domain, &wanted);
    if (!ud->queue_pair)
        return larm_verbs_explain(device, "ibv_create_qp", errno, why, capacity);
    larm_count(LARM_COUNTER_QUEUE_PAIRS, 1);

    int error = make_ready(ud);

    if (error)
        return larm_verbs_explain(device, "ibv_modify_qp", error, why, capacity);
    for (uint32_t i = 0; i < plan->datagram_receives && !error; i++)
        error = post_receive(ud, ud->send_slots + i);
    return !error || larm_verbs_explain(device, "ibv_post_recv", error, why, capacity);
}

void larm_verbs_ud_close(struct larm_verbs_ud *ud)
{
    if (!ud->slots)
        return;
    if (ud->queue_pair) {
        larm_verbs_check(ud->device, "ibv_destroy_qp", ibv_destroy_qp(ud->queue_pair));
        larm_count(LARM_COUNTER_QUEUE_PAIRS, -1);
    }
    for (size_t i = 0; i < ud->routes.capacity; i++) {
        const struct larm_map_entry *const route = &ud->routes.entries[i];

        if (route->key != 0)
            larm_verbs_check(ud->device, "ibv_destroy_ah", ibv_destroy_ah(route->pointer));
    }
    larm_map_clear(&ud->routes);
    larm_verbs_unpin_pages(ud->slots);
}

struct larm_verbs_contact larm_verbs_ud_contact(const struct larm_verbs_ud *ud)
{
    return (struct larm_verbs_contact){ud->device->choice.location, ud->queue_pair->qp_num};
}

/* Handles are kept, since making one on RoCE is a system call that may wait for ARP. */
static struct ibv_ah *find_route(struct larm_verbs_ud *ud, const struct larm_verbs_location *to)
{
    /* A collision among a million ports has a chance of one in 2^24. */
    const uint64_t name = larm_mix(larm_mix(larm_mix(0, to->lid), to->gid.global.subnet_prefix),
                                   to->gid.global.interface_id) |
                          1;
    const struct larm_map_entry *const known = larm_map_find(&ud->routes, name);

    if (known)
        return known->pointer;

    struct ibv_ah_attr attributes = larm_verbs_route(&ud->device->choice, to, &larm_settings);
    /* Some providers ask the kernel for the route, through a socket. */
    larm_standard_fds_hold();
    struct ibv_ah *const handle = ibv_create_ah(ud->queue_pair->pd, &attributes);
    larm_standard_fds_release();

    if (handle)
        larm_map_insert(&ud->routes, name)->pointer = handle;
    return handle;
}

int larm_verbs_ud_send(struct larm_verbs_ud *ud, const struct larm_verbs_contact *to,
                       struct larm_verbs_datagram *datagram)
{
    if (larm_verbs_ud_unsent(ud) == ud->send_slots)
        return 0;

    struct ibv_ah *const handle = find_route(ud, &to->location);

    if (!handle)
        return errno;

    uint8_t *const data = slot_data(ud, ud->sent++ % ud->send_slots);
    struct ibv_sge piece = {(uintptr_t)data, LARM_VERBS_DATAGRAM_BYTES, ud->slots->lkey};
    struct ibv_send_wr request = {
        .wr_id = LARM_VERBS_TAG_DATAGRAM_SEND,
        .sg_list = &piece,
        .num_sge = 1,
        .opcode = IBV_WR_SEND,
        .send_flags = IBV_SEND_SIGNALED,
        .wr.ud = {.ah = handle, .remote_qpn = to->queue_pair, .remote_qkey = ud->qkey},
    };
    struct ibv_send_wr *rejected;

    datagram->sender = larm_verbs_ud_contact(ud);
    larm_verbs_encode(datagram, &ud->device->job.key, data);
    larm_verbs_check(ud->device, "ibv_post_send",
                     ibv_post_send(ud->queue_pair, &request, &rejected));
    return 0;
}

bool larm_verbs_ud_complete(struct larm_verbs_ud *ud, const struct ibv_wc *completion,
                            struct larm_verbs_datagram *datagram)
{
    const uint64_t slot = completion->wr_id / LARM_VERBS_TAGS;
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES];

    if (completion->status != IBV_WC_SUCCESS)
        larm_fatal("ibv_poll_cq",
                   "the datagram queue pair on %s failed: %s (vendor code %#x); check the port "
                   "with armci-info and the kernel's log",
                   ud->device->name, ibv_wc_status_str(completion->status), completion->vendor_err);
    if (completion->wr_id == LARM_VERBS_TAG_DATAGRAM_SEND) {
        ud->completed++;
        return false;
    }
    /* Proved from a copy, since the device may be writing over the slot. */
    memcpy(bytes, slot_data(ud, slot) + sizeof(struct ibv_grh), sizeof bytes);
    larm_verbs_check(ud->device, "ibv_post_recv", post_receive(ud, slot));
    if (larm_verbs_decode(bytes, completion->byte_len - sizeof(struct ibv_grh),
                          &ud->device->job.key, datagram))
        return true;
    larm_count(LARM_COUNTER_STRANGERS, 1);
    return false;
}
