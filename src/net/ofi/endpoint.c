/* The table of operations; and devices, endpoints and links from their opening to their close. */
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "net/common/texts.h"
#include "net/ofi/link.h"
#include "net/ofi/memory.h"
#include "net/ofi/ops.h"
#include "net/ofi/progress.h"
#include "net/ofi/send.h"
#include "net/ofi/survey.h"
#include "net/ofi/trial.h"
#include "net/ofi/watch.h"

#define MOST_LINKS_DUMPED 32
/* Half of what a Slingshot adapter has, which leaves MPI its own. */
#define MOST_ORIGINS_OF_A_HOST 256

/* 4.1 MiB and 7.3 MiB. An origin has a receive for each credit of eight servers. */
static const struct larm_ofi_counts counts_of[] = {
    [LARM_NET_ORIGIN] = {.receives = 8 * (size_t)LARM_OFI_WINDOW_TO_ORIGIN,
                         .works = 256,
                         .buffers = 64},
    [LARM_NET_SERVER] = {.receives = 160, .works = 512, .buffers = 64}};

/* A domain that was chosen. Nothing is open until there is an endpoint. */
struct device {
    struct larm_net_job job;
    struct fi_info *info;
    char path[LARM_OFI_PATH_BYTES];
};

static int count_devices(char *why, size_t capacity)
{
    struct larm_ofi_survey survey;

    if (!larm_ofi_survey(&survey, true, why, capacity)) {
        larm_ofi_warn_of_unused_adapter(why);
        return 0;
    }
    larm_ofi.freeinfo(survey.offers);
    return (int)survey.count;
}

static struct larm_net_device *open_device(const struct larm_net_job *job, char *why,
                                           size_t capacity)
{
    struct larm_ofi_survey survey;

    if (!larm_ofi_survey(&survey, job->one_host, why, capacity))
        return NULL;

    struct device *const device = larm_malloc(sizeof *device);

    device->job = *job;
    device->info = larm_ofi_copy_info(larm_ofi_spread(&survey, job));
    larm_ofi_adapter_path(device->info, device->path);
    larm_ofi.freeinfo(survey.offers);
    return (struct larm_net_device *)device;
}

static void close_device(struct larm_net_device *handle)
{
    struct device *const device = (struct device *)handle;

    larm_ofi.freeinfo(device->info);
    free(device);
}

static size_t most_origins(const struct larm_net_device *handle)
{
    return larm_max(MOST_ORIGINS_OF_A_HOST / (size_t)((const struct device *)handle)->job.host_size,
                    1);
}

static const char *device_path(const struct larm_net_device *handle)
{
    const struct device *const device = (const struct device *)handle;

    return device->path[0] ? device->path : NULL;
}

static struct larm_net_costs costs_of(const struct larm_ofi_port *port)
{
    return (struct larm_net_costs){
        .send = (port->provider->has_adapter ? 1 : 4) * LARM_MICROSECOND,
        .shortest_rdma_row = (port->provider->has_adapter ? 4 : 32) * LARM_KIB,
        .most_short_rows = port->adapter_serves_reads ? 16 : 0,
        .smallest_zero_copy = 8 * LARM_KIB,
        .smallest_registration = (larm_ofi_port_pins(port) ? 512 : 8) * LARM_KIB,
        .largest_detour = 16 * LARM_KIB,
        .smallest_pull = port->adapter_serves_rma ? 64 * LARM_KIB : 0,
        .pull_block = 256 * LARM_KIB};
}

/* Messages are never declared in order: one that goes by rendezvous may complete after the next. */
static struct larm_net_traits traits_of(const struct larm_ofi_port *port)
{
    const struct fi_info *const info = port->info;
    const uint64_t order = info->tx_attr->msg_order;
    const size_t longest = port->longest_transfer;
    struct larm_net_traits traits = {
        .completion = order & FI_ORDER_SAW ? LARM_NET_SENT : LARM_NET_DELIVERED,
        .rkey_bits = 8 * (unsigned)larm_min(info->domain_attr->mr_key_size, sizeof(uint64_t)),
        .addressing = larm_ofi_port_requires(port, FI_MR_VIRT_ADDR) ? LARM_NET_VIRTUAL_ADDRESSES
                                                                    : LARM_NET_OFFSETS,
        .registration = LARM_NET_PER_ENDPOINT,
        .is_connectionless = true,
        .can_sleep = port->fd >= 0,
        .max_message = LARM_OFI_MAX_MESSAGE,
        .max_links = SIZE_MAX,
        .costs = costs_of(port)};

    traits.follows[LARM_NET_MESSAGE][LARM_NET_WRITE] = order & FI_ORDER_SAW;
    traits.follows[LARM_NET_READ][LARM_NET_WRITE] =
        order & FI_ORDER_RAW && info->ep_attr->max_order_raw_size >= longest;
    traits.follows[LARM_NET_WRITE][LARM_NET_WRITE] =
        order & FI_ORDER_WAW && info->ep_attr->max_order_waw_size >= longest;
    return traits;
}

static uint64_t dialect_of(const struct larm_ofi_port *port)
{
    const struct fi_info *const info = port->info;
    uint64_t digest = larm_mix(info->ep_attr->protocol, info->addr_format);

    for (const char *c = info->fabric_attr->prov_name; *c; c++)
        digest = larm_mix(digest, (unsigned char)*c);
    return larm_mix(digest, larm_ofi_port_requires(port, FI_MR_VIRT_ADDR));
}

/* Peers may read the beacon, so it is a word that tells them nothing new. */
static bool publish(struct larm_ofi_endpoint *server, char *why, size_t capacity)
{
    struct larm_ofi_port *const port = &server->port;
    struct larm_ofi_address *const address = &server->address;

    server->beacon =
        (struct larm_ofi_region){.start = &address->dialect, .bytes = sizeof(uint64_t)};
    if (!larm_ofi_port_explain(port, "fi_mr_reg",
                               larm_ofi_port_register(port, &server->beacon, FI_REMOTE_READ), why,
                               capacity))
        return false;
    larm_random(&address->nonce, sizeof address->nonce);
    address->beacon =
        larm_ofi_port_requires(port, FI_MR_VIRT_ADDR) ? (uintptr_t)server->beacon.start : 0;
    address->beacon_key = fi_mr_key(server->beacon.registration);
    address->name = port->name;
    return larm_settings.transport != LARM_TRANSPORT_AUTO ||
           larm_ofi_try_out(server, why, capacity);
}

static bool set_up(struct larm_ofi_endpoint *endpoint, const struct fi_info *info, char *why,
                   size_t capacity)
{
    struct larm_ofi_port *const port = &endpoint->port;
    struct larm_ofi_counts counts = counts_of[endpoint->role];
    const bool serves = endpoint->role == LARM_NET_SERVER;
    const struct larm_ofi_sizes sizes = {counts.works, counts.receives,
                                         serves ? (size_t)endpoint->job->size : 0};

    if (!larm_ofi_port_open(port, info, sizes, why, capacity))
        return false;
    /* Not every provider protects its queues, so they must hold all that we can post. */
    counts.receives = port->info->rx_attr->size;
    counts.works = port->info->tx_attr->size;
    endpoint->address.dialect = dialect_of(port);
    endpoint->write_flags =
        FI_COMPLETION |
        (traits_of(port).completion == LARM_NET_DELIVERED ? FI_DELIVERY_COMPLETE : 0);
    return larm_ofi_pool_open(&endpoint->pool, port, counts, why, capacity) &&
           larm_ofi_port_explain(port, "fi_recv", larm_ofi_post_receives(endpoint), why,
                                 capacity) &&
           (!serves || publish(endpoint, why, capacity));
}

static void close_endpoint(struct larm_net_endpoint *handle)
{
    struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);

    larm_ofi_port_close(&endpoint->port);
    larm_ofi_pool_close(&endpoint->pool);
    for (size_t i = 0; i < endpoint->links.capacity; i++) {
        struct larm_ofi_link *const link = endpoint->links.entries[i].pointer;

        if (endpoint->links.entries[i].key != 0) {
            free(link->failure);
            free(link);
        }
    }
    larm_map_clear(&endpoint->links);
    free(endpoint);
}

static struct larm_net_endpoint *
open_endpoint(struct larm_net_device *handle, enum larm_net_role role,
              const struct larm_net_events *events, void *owner, struct larm_net_traits *traits,
              struct larm_net_address *address, char *why, size_t capacity)
{
    const struct device *const device = (const struct device *)handle;
    struct larm_ofi_endpoint *const endpoint = larm_malloc(sizeof *endpoint);

    *endpoint = (struct larm_ofi_endpoint){.job = &device->job,
                                           .role = role,
                                           .events = events,
                                           .owner = owner,
                                           .last_tick = larm_now()};
    larm_list_init(&endpoint->due);
    larm_list_init(&endpoint->failed);
    larm_list_init(&endpoint->trusted);
    larm_list_init(&endpoint->questioned);
    if (!set_up(endpoint, device->info, why, capacity)) {
        close_endpoint((struct larm_net_endpoint *)endpoint);
        return NULL;
    }
    *traits = traits_of(&endpoint->port);
    *address = (struct larm_net_address){0};
    memcpy(address, &endpoint->address, sizeof endpoint->address);
    larm_log(device->job.rank == 0 && role == LARM_NET_ORIGIN ? LARM_LOG_INFO : LARM_LOG_DEBUG,
             "ofi: the %s uses %s, and %s", larm_net_role_name(role), endpoint->port.title,
             traits->can_sleep ? "can sleep" : "must poll");
    return (struct larm_net_endpoint *)endpoint;
}

static struct larm_net_link *start_link(struct larm_net_endpoint *handle,
                                        const struct larm_net_address *address, int rank,
                                        void *context)
{
    struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);
    struct larm_ofi_address server;
    uint64_t token;

    memcpy(&server, address, sizeof server);
    larm_random(&token, sizeof token);

    const bool is_akin = server.dialect == endpoint->address.dialect;
    struct larm_ofi_link *const link =
        larm_ofi_link_create(endpoint, token | 1, rank, is_akin ? &server.name : NULL);

    link->context = context;
    link->nonce = server.nonce;
    link->beacon = server.beacon;
    link->beacon_key = server.beacon_key;
    link->state = LARM_OFI_CONNECTING;
    endpoint->connecting++;
    if (is_akin) {
        larm_ofi_watch_question(link, LARM_OFI_OWES_GREETING);
        larm_ofi_link_attend(link);
    } else {
        larm_ofi_link_fail(link,
                           "we use %s, and it another provider, protocol or kind of address; give "
                           "every rank the same libfabric and ARMCI_OFI_PROVIDER",
                           endpoint->port.title);
    }
    return (struct larm_net_link *)link;
}

static void dump(const struct larm_net_endpoint *handle, enum larm_log_level level)
{
    static const char *const states[] = {"connecting", "open", "failed"};
    const struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);
    const struct larm_ofi_pool *const pool = &endpoint->pool;
    size_t shown = 0;

    larm_log(level, "ofi: the %s on %s has %zu links; %zu of %zu works and %zu of %zu buffers idle",
             larm_net_role_name(endpoint->role), endpoint->port.title, endpoint->links.count,
             pool->idle_work_count, pool->all.works, pool->idle_buffer_count, pool->all.buffers);
    for (size_t i = 0; i < endpoint->links.capacity && shown < MOST_LINKS_DUMPED; i++) {
        const struct larm_ofi_link *const link = endpoint->links.entries[i].pointer;

        if (endpoint->links.entries[i].key == 0 ||
            (link->works == 0 && link->sent == link->acknowledged))
            continue;
        shown++;
        larm_log(level, "ofi: the link with rank %d is %s: %u credits in use, %zu works%s",
                 link->rank, states[link->state], (uint16_t)(link->sent - link->acknowledged),
                 link->works, larm_list_empty(&link->queue) ? "" : ", not all taken yet");
    }
}

static int descriptor(const struct larm_net_endpoint *handle)
{
    return larm_ofi_endpoint_of(handle)->port.fd;
}

const struct larm_net_ops larm_ofi_ops = {
    .name = "ofi",
    .title = "libfabric",
    .path = LARM_PATH_OFI,
    .count_devices = count_devices,
    .open_device = open_device,
    .close_device = close_device,
    .most_origins = most_origins,
    .device_path = device_path,
    .open_endpoint = open_endpoint,
    .close_endpoint = close_endpoint,
    .connect = start_link,
    .reserve = larm_ofi_reserve,
    .commit = larm_ofi_commit,
    .flush = larm_ofi_flush,
    .progress = larm_ofi_progress,
    .needs_progress = larm_ofi_needs_progress,
    .dump = dump,
    .fd = descriptor,
    .arm = larm_ofi_arm,
    .register_memory = larm_ofi_register,
    .deregister_memory = larm_ofi_deregister,
    .expose = larm_ofi_expose,
    .write = larm_ofi_write,
    .read = larm_ofi_read,
};
