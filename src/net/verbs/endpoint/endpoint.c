/* Opens and closes endpoints, and gathers the transport's operations. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/system.h"
#include "net/verbs/device/memory.h"
#include "net/verbs/endpoint/dump.h"
#include "net/verbs/endpoint/progress.h"
#include "net/verbs/link/manager.h"
#include "net/verbs/link/receive.h"
#include "net/verbs/link/send.h"
#include "net/verbs/ops.h"
#include "net/verbs/trial/trial.h"

#define FIRST_SEND_BUFFERS 8
#define FIRST_RECEIVE_BUFFERS 16
/* Nothing answers a leave, so it is repeated; a peer that misses all of them sees a failure. */
#define LEAVE_REPEATS 3
#define LEAVE_PATIENCE LARM_SECOND

static struct larm_verbs_pool make_pool(const struct larm_verbs_endpoint *endpoint,
                                        size_t buffer_bytes, uint32_t first, uint32_t cap)
{
    return (struct larm_verbs_pool){.device = endpoint->device,
                                    .domain = endpoint->domain,
                                    .buffer_bytes = buffer_bytes,
                                    .access = IBV_ACCESS_LOCAL_WRITE,
                                    .is_relaxed = endpoint->device->is_relaxed,
                                    .first = first,
                                    .cap = cap};
}

static struct larm_verbs_endpoint *make_endpoint(struct larm_verbs_device *device,
                                                 enum larm_net_role role,
                                                 const struct larm_net_events *events, void *owner)
{
    struct larm_verbs_endpoint *const endpoint = larm_calloc(1, sizeof *endpoint);
    const struct larm_verbs_plan plan = larm_verbs_plan(&device->share, role, &larm_settings);

    endpoint->device = device;
    endpoint->role = role;
    endpoint->events = *events;
    endpoint->owner = owner;
    endpoint->plan = plan;
    endpoint->domain = device->domains[role];
    endpoint->now = larm_now();
    endpoint->next_timer = LARM_NEVER;
    endpoint->send_pool =
        make_pool(endpoint, LARM_VERBS_BUFFER_BYTES, FIRST_SEND_BUFFERS, plan.send_buffers);
    endpoint->receive_pool =
        make_pool(endpoint, LARM_VERBS_BUFFER_BYTES, FIRST_RECEIVE_BUFFERS, plan.receive_buffers);
    endpoint->ring_pool =
        make_pool(endpoint, plan.ring_bytes + LARM_VERBS_BUFFER_BYTES, 1, plan.rings);
    endpoint->ring_pool.access |= IBV_ACCESS_REMOTE_WRITE;
    endpoint->ring_pool.is_relaxed = false;
    larm_list_init(&endpoint->links);
    larm_list_init(&endpoint->time_wait);
    larm_list_init(&endpoint->unflushed);
    larm_list_init(&endpoint->ready);
    larm_list_init(&endpoint->starved);
    larm_list_init(&endpoint->tails);
    larm_list_init(&endpoint->pursued);
    larm_list_init(&endpoint->timers);
    larm_list_init(&endpoint->borrowers);
    if (role == LARM_NET_SERVER) {
        larm_random(&endpoint->nonce, sizeof endpoint->nonce);
        endpoint->newest_serials = larm_calloc((size_t)device->job.size, sizeof(uint64_t));
    }
    return endpoint;
}

/* Returns NULL, or the call that failed, with errno. */
static const char *create_queues(struct larm_verbs_endpoint *endpoint)
{
    struct ibv_context *const context = endpoint->device->context;
    struct ibv_srq_init_attr shared = {
        .attr = {.max_wr = endpoint->plan.receive_buffers, .max_sge = 1}};

    endpoint->channel = ibv_create_comp_channel(context);
    if (!endpoint->channel)
        return "ibv_create_comp_channel";
    if (larm_verbs_never_block(endpoint->channel->fd) != 0)
        return "fcntl";
    endpoint->completions =
        ibv_create_cq(context, (int)endpoint->plan.completions, NULL, endpoint->channel,
                      endpoint->device->job.host_rank % context->num_comp_vectors);
    if (!endpoint->completions)
        return "ibv_create_cq";
    if (!larm_verbs_pool_grow(&endpoint->send_pool))
        return "ibv_reg_mr";
    if (endpoint->plan.receive_buffers == 0)
        return larm_verbs_pool_grow(&endpoint->ring_pool) ? NULL : "ibv_reg_mr";
    endpoint->shared_queue = ibv_create_srq(endpoint->domain, &shared);
    if (!endpoint->shared_queue)
        return "ibv_create_srq";
    return larm_verbs_grow_shared_queue(endpoint) ? NULL : "ibv_reg_mr";
}

/* Drops every other completion: the endpoint is closing. */
static void await_datagrams(struct larm_verbs_endpoint *endpoint, uint32_t most, uint64_t deadline)
{
    while (endpoint->ud.completed < endpoint->ud.signalled &&
           larm_verbs_ud_unsent(&endpoint->ud) > most && larm_now() < deadline) {
        larm_verbs_poll(endpoint);
        if (endpoint->batch_count == 0)
            sched_yield();
        for (int i = 0; i < endpoint->batch_count; i++)
            if (endpoint->batch[i].wr_id % LARM_VERBS_TAGS == LARM_VERBS_TAG_DATAGRAM_SEND)
                larm_verbs_ud_retire(&endpoint->ud, &endpoint->batch[i]);
        endpoint->batch_count = 0;
    }
}

static void take_leave(struct larm_verbs_endpoint *endpoint)
{
    const uint64_t deadline = larm_now() + LEAVE_PATIENCE;

    for (int round = 0; round < LEAVE_REPEATS; round++) {
        LARM_LIST_FOREACH(item, &endpoint->links) {
            struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_endpoint);

            await_datagrams(endpoint, endpoint->ud.send_slots - 1, deadline);
            /* Others may have no route, and looking for one could take long. */
            if (link->joined)
                larm_verbs_send_leave(link);
        }
    }
    await_datagrams(endpoint, 0, deadline);
}

static void destroy_queues(struct larm_verbs_endpoint *endpoint)
{
    const struct larm_verbs_device *const device = endpoint->device;

    larm_verbs_ud_close(&endpoint->ud);
    if (endpoint->shared_queue)
        larm_verbs_check(device, "ibv_destroy_srq", ibv_destroy_srq(endpoint->shared_queue));
    if (endpoint->completions)
        larm_verbs_check(device, "ibv_destroy_cq", ibv_destroy_cq(endpoint->completions));
    if (endpoint->channel)
        larm_verbs_check(device, "ibv_destroy_comp_channel",
                         ibv_destroy_comp_channel(endpoint->channel));
}

static void close_endpoint(struct larm_net_endpoint *handle)
{
    struct larm_verbs_endpoint *const endpoint = larm_verbs_endpoint(handle);

    take_leave(endpoint);
    LARM_LIST_FOREACH(item, &endpoint->links)
        larm_verbs_begin_time_wait(LARM_VERBS_LINK_OF(item, in_endpoint));
    LARM_LIST_FOREACH(item, &endpoint->time_wait)
        larm_verbs_link_free(LARM_VERBS_LINK_OF(item, in_endpoint));
    LARM_ASSERT(endpoint->link_count == 0 && endpoint->posted == 0 && endpoint->backlogged == 0);
    LARM_ASSERT(endpoint->send_pool.taken == 0 && endpoint->ring_pool.taken == 0);
    destroy_queues(endpoint);
    larm_verbs_pool_free(&endpoint->send_pool);
    larm_verbs_pool_free(&endpoint->receive_pool);
    larm_verbs_pool_free(&endpoint->ring_pool);
    while (endpoint->spare_work) {
        struct larm_verbs_work *const work = endpoint->spare_work;

        endpoint->spare_work = work->next;
        free(work);
    }
    larm_map_clear(&endpoint->by_number);
    larm_map_clear(&endpoint->by_name);
    free(endpoint->newest_serials);
    free(endpoint);
}

static bool set_up(struct larm_verbs_endpoint *endpoint, char *why, size_t capacity)
{
    const char *const failed_call = create_queues(endpoint);

    if (failed_call)
        return larm_verbs_explain(endpoint->device, failed_call, errno, why, capacity);
    return larm_verbs_probe_inline(endpoint, why, capacity) &&
           larm_verbs_ud_open(&endpoint->ud, endpoint->device, endpoint->domain,
                              endpoint->completions, &endpoint->plan, why, capacity);
}

/* What holds on every device, adaptive routing included. doc/verbs.md gives the reasons. */
static struct larm_net_traits traits_of(const struct larm_verbs_endpoint *endpoint)
{
    const struct larm_verbs_device *const device = endpoint->device;

    return (struct larm_net_traits){
        .follows[LARM_NET_MESSAGE] = {[LARM_NET_WRITE] = true, [LARM_NET_MESSAGE] = true},
        .completion = device->job.terms.relaxes_writes ? LARM_NET_SENT : LARM_NET_RECEIVED,
        .rkey_bits = 32,
        .addressing = LARM_NET_VIRTUAL_ADDRESSES,
        .registration = LARM_NET_PER_DEVICE,
        .can_sleep = true,
        .max_message = LARM_VERBS_MAX_MESSAGE,
        .max_links = endpoint->plan.max_links,
        .datagram_receives = endpoint->plan.datagram_receives,
        .costs = {.send = LARM_MICROSECOND,
                  .shortest_rdma_row = 4 * LARM_KIB,
                  .most_short_rows = 16,
                  .largest_held_rdma = 4 * LARM_KIB,
                  .smallest_zero_copy = 8 * LARM_KIB,
                  .smallest_registration = device->whole_space ? 512 * LARM_KIB : 2 * LARM_MIB,
                  .registration_piece = device->whole_space ? 0 : LARM_MIB,
                  .largest_detour = 16 * LARM_KIB,
                  .fences_by_read = true,
                  .smallest_pull = 64 * LARM_KIB,
                  .pull_block = 256 * LARM_KIB,
                  .resend = 2 * LARM_MILLISECOND,
                  .link_price = 256,
                  .smallest_bulk = 64 * LARM_KIB,
                  .largest_unlinked = 8 * LARM_MIB},
    };
}

static struct larm_net_endpoint *
open_endpoint(struct larm_net_device *device, enum larm_net_role role,
              const struct larm_net_events *events, void *owner, struct larm_net_traits *traits,
              struct larm_net_address *address, char *why, size_t capacity)
{
    struct larm_verbs_endpoint *const endpoint =
        make_endpoint(larm_verbs_device(device), role, events, owner);

    if (!set_up(endpoint, why, capacity)) {
        close_endpoint((struct larm_net_endpoint *)endpoint);
        return NULL;
    }
    const struct larm_verbs_contact contact = larm_verbs_ud_contact(&endpoint->ud);

    *traits = traits_of(endpoint);
    larm_verbs_encode_address(&contact, endpoint->nonce, address);
    address->contact.max_datagram = larm_verbs_ud_max_data(&endpoint->ud);
    return (struct larm_net_endpoint *)endpoint;
}

static bool send_datagram(struct larm_net_endpoint *handle, const struct larm_net_contact *to,
                          const struct iovec *pieces, size_t count)
{
    const struct larm_verbs_contact contact = larm_verbs_decode_contact(to);

    return larm_verbs_ud_send_data(&larm_verbs_endpoint(handle)->ud, &contact, pieces, count);
}

/* It reads only what never changes in an endpoint, so it may run beside the other calls. */
static struct larm_net_region *register_memory(struct larm_net_endpoint *handle, void *address,
                                               size_t bytes, bool transient, uint64_t *rkey)
{
    const struct larm_verbs_endpoint *const endpoint = larm_verbs_endpoint(handle);

    return larm_verbs_register(endpoint->device, endpoint->role, address, bytes, transient, rkey);
}

static size_t most_origins(const struct larm_net_device *device)
{
    return 1 + ((const struct larm_verbs_device *)device)->share.further_origins;
}

const struct larm_net_ops larm_verbs_ops = {
    .name = "verbs",
    .title = "verbs",
    .path = LARM_PATH_VERBS,
    .count_devices = larm_verbs_count_devices,
    .trial = &larm_verbs_trial_ops,
    .open_device = larm_verbs_open_device,
    .close_device = larm_verbs_close_device,
    .most_origins = most_origins,
    .device_path = larm_verbs_device_path,
    .open_endpoint = open_endpoint,
    .close_endpoint = close_endpoint,
    .connect = larm_verbs_connect,
    .disconnect = larm_verbs_disconnect,
    .reserve = larm_verbs_reserve,
    .commit = larm_verbs_commit,
    .flush = larm_verbs_flush,
    .progress = larm_verbs_progress,
    .needs_progress = larm_verbs_needs_progress,
    .send_datagram = send_datagram,
    .fd = larm_verbs_fd,
    .arm = larm_verbs_arm,
    .dump = larm_verbs_dump,
    .register_memory = register_memory,
    .deregister_memory = larm_verbs_deregister,
    .expose = larm_verbs_expose,
    .write = larm_verbs_write,
    .read = larm_verbs_read,
};
