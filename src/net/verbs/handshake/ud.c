#include "net/verbs/handshake/ud.h"

#include <errno.h>
#include <string.h>

#include "base/counters.h"
#include "net/verbs/device/memory.h"

/* Beside errno values. */
#define NO_ROOM (-1)

static uint8_t *slot_data(const struct larm_verbs_ud *ud, uint64_t slot)
{
    return (uint8_t *)ud->slots->addr + slot * LARM_VERBS_DATAGRAM_SLOT;
}

static int post_receive(struct larm_verbs_ud *ud, uint64_t slot)
{
    struct ibv_sge piece = {(uintptr_t)slot_data(ud, slot), LARM_VERBS_DATAGRAM_SLOT,
                            ud->slots->lkey};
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
    ud->token = larm_verbs_token(&device->job.key);
    ud->routes = (struct larm_verbs_routes){.device = device, .domain = domain};
    ud->max_routes = plan->max_routes;
    ud->send_slots = plan->datagram_sends;
    ud->slots =
        larm_verbs_pin_pages(domain, larm_verbs_ud_bytes(plan), IBV_ACCESS_LOCAL_WRITE, false);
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
    larm_verbs_routes_forget(&ud->routes);
    larm_verbs_unpin_pages(ud->slots);
}

struct larm_verbs_contact larm_verbs_ud_contact(const struct larm_verbs_ud *ud)
{
    return (struct larm_verbs_contact){ud->device->choice.location, ud->queue_pair->qp_num};
}

uint32_t larm_verbs_ud_max_data(const struct larm_verbs_ud *ud)
{
    return (128U << ud->device->mtu) - (uint32_t)sizeof ud->token;
}

static bool routes_are_full(const struct larm_verbs_ud *ud)
{
    return ud->routes.by_port.count >= ud->max_routes;
}

/* As larm_verbs_routes_find, or NO_ROOM until the device has done with routes that must go. */
static int find_route(struct larm_verbs_ud *ud, const struct larm_verbs_location *to,
                      struct ibv_ah **handle)
{
    /* Only a signalled send can tell us that. The next is one, even if its route is too many. */
    if (routes_are_full(ud) && ud->signalled == ud->sent &&
        (ud->must_forget_routes || !larm_verbs_routes_include(&ud->routes, to))) {
        /* Sends on known routes stop too, or the device might never have done. */
        ud->must_forget_routes = larm_verbs_ud_unsent(ud) > 0;
        if (ud->must_forget_routes)
            return NO_ROOM;
        larm_verbs_routes_forget(&ud->routes);
    }
    return larm_verbs_routes_find(&ud->routes, to, handle);
}

static uint8_t *next_slot(const struct larm_verbs_ud *ud)
{
    return slot_data(ud, ud->sent % ud->send_slots);
}

/* Sends what next_slot holds. */
static void post_send(struct larm_verbs_ud *ud, struct ibv_ah *route, uint32_t queue_pair,
                      size_t bytes, bool is_signalled)
{
    struct ibv_sge piece = {(uintptr_t)next_slot(ud), (uint32_t)bytes, ud->slots->lkey};
    struct ibv_send_wr request = {
        .wr_id = (ud->sent + 1) * LARM_VERBS_TAGS + LARM_VERBS_TAG_DATAGRAM_SEND,
        .sg_list = &piece,
        .num_sge = 1,
        .opcode = IBV_WR_SEND,
        .send_flags = is_signalled ? IBV_SEND_SIGNALED : 0,
        .wr.ud = {.ah = route, .remote_qpn = queue_pair, .remote_qkey = ud->qkey},
    };
    struct ibv_send_wr *rejected;

    ud->sent++;
    if (is_signalled)
        ud->signalled = ud->sent;
    larm_verbs_check(ud->device, "ibv_post_send",
                     ibv_post_send(ud->queue_pair, &request, &rejected));
}

int larm_verbs_ud_send(struct larm_verbs_ud *ud, const struct larm_verbs_contact *to,
                       struct larm_verbs_datagram *datagram)
{
    struct ibv_ah *route = NULL;
    const int error = larm_verbs_ud_unsent(ud) == ud->send_slots
                          ? NO_ROOM
                          : find_route(ud, &to->location, &route);

    if (error)
        return error == NO_ROOM ? 0 : error;
    datagram->sender = larm_verbs_ud_contact(ud);
    larm_verbs_encode(datagram, &ud->device->job.key, next_slot(ud));
    post_send(ud, route, to->queue_pair, LARM_VERBS_DATAGRAM_BYTES, true);
    return 0;
}

/* The datagram counts as lost. If that goes on, this is the only word of why. */
static void warn_of_route(struct larm_verbs_ud *ud, int error)
{
    char why[256];

    if (ud->has_warned || error == EINPROGRESS)
        return;
    ud->has_warned = true;
    larm_verbs_explain(ud->device, "ibv_create_ah", error, why, sizeof why);
    larm_warn("a datagram could not be sent, and will be tried again: %s", why);
}

bool larm_verbs_ud_send_data(struct larm_verbs_ud *ud, const struct larm_verbs_contact *to,
                             const struct iovec *pieces, size_t count)
{
    /* One quarter is left for handshakes. */
    const uint32_t quarter = ud->send_slots / 4;
    struct ibv_ah *route = NULL;
    const int error = larm_verbs_ud_unsent(ud) >= ud->send_slots - quarter
                          ? NO_ROOM
                          : find_route(ud, &to->location, &route);
    size_t bytes = sizeof ud->token;

    if (error == NO_ROOM)
        return false;
    if (error) {
        warn_of_route(ud, error);
        return true;
    }
    memcpy(next_slot(ud), &ud->token, sizeof ud->token);
    for (size_t i = 0; i < count; bytes += pieces[i++].iov_len)
        memcpy(next_slot(ud) + bytes, pieces[i].iov_base, pieces[i].iov_len);
    /* A completion would wake the sender, so it is asked for only before room can run out. */
    post_send(ud, route, to->queue_pair, bytes,
              ud->sent + 1 - ud->signalled >= quarter || routes_are_full(ud));
    return true;
}

static bool has_token(const struct larm_verbs_ud *ud, const uint8_t *data, size_t bytes)
{
    uint64_t token;

    memcpy(&token, data, sizeof token);
    return bytes > sizeof token && token == ud->token;
}

bool larm_verbs_ud_complete(struct larm_verbs_ud *ud, const struct ibv_wc *completion,
                            const struct larm_net_events *events, void *owner,
                            struct larm_verbs_datagram *datagram)
{
    if (completion->status != IBV_WC_SUCCESS)
        larm_fatal("ibv_poll_cq",
                   "the datagram queue pair on %s failed: %s (vendor code %#x); check the port "
                   "with armci-info and the kernel's log",
                   ud->device->name, ibv_wc_status_str(completion->status), completion->vendor_err);
    if (completion->wr_id % LARM_VERBS_TAGS == LARM_VERBS_TAG_DATAGRAM_SEND) {
        larm_verbs_ud_retire(ud, completion);
        return false;
    }
    const uint64_t slot = completion->wr_id / LARM_VERBS_TAGS;
    const uint8_t *const data = slot_data(ud, slot) + sizeof(struct ibv_grh);
    const size_t bytes = completion->byte_len - sizeof(struct ibv_grh);
    const bool is_data = has_token(ud, data, bytes);
    const bool is_proved =
        !is_data && larm_verbs_decode(data, bytes, &ud->device->job.key, datagram);

    if (is_data && events->datagram)
        events->datagram(owner, data + sizeof ud->token, bytes - sizeof ud->token);
    if (!is_data && !is_proved)
        larm_count(LARM_COUNTER_STRANGERS, 1);
    larm_verbs_check(ud->device, "ibv_post_recv", post_receive(ud, slot));
    return is_proved;
}
