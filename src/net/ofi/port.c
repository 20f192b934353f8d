#include "net/ofi/port.h"

#include <rdma/fi_cm.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/system.h"

/* A busy or stopped receiver is waited for; it is probes that find a lost one. */
#define PATIENCE_MICROSECONDS (UINT64_C(365) * 86400 * 1000000)
#define KEY_ATTEMPTS 8
/* Pieces of this size complete often enough to show a peer alive. */
#define LONGEST_TRANSFER (16 * LARM_MIB)

bool larm_ofi_is_exhaustion(int error)
{
    return error == FI_ENOMEM || error == FI_ENOSPC || error == FI_EMFILE || error == FI_EBUSY ||
           error == FI_ENOBUFS || error == FI_EADDRINUSE || error == FI_EDOMAIN;
}

bool larm_ofi_port_explain(const struct larm_ofi_port *port, const char *call, int result,
                           char *why, size_t capacity)
{
    if (result >= 0)
        return true;
    const char *remedy = "FI_LOG_LEVEL=warn makes libfabric say more";

    if (larm_ofi_is_exhaustion(-result))
        remedy = port->provider->if_exhausted;
    else if (!port->domain)
        remedy = port->provider->if_refused;
    snprintf(why, capacity, "%s, with %s: %s; %s", call, port->title, larm_ofi.strerror(-result),
             remedy);
    return false;
}

/* After a failed opening some providers keep a hold on their objects, and the job may go on. */
static void close_object(struct fid *object)
{
    const int result = fi_close(object);

    if (result != 0)
        larm_info("ofi: fi_close: %s", larm_ofi.strerror(-result));
}

/* No call tells beforehand whether a provider has a descriptor to sleep on. */
static int open_completions(struct larm_ofi_port *port)
{
    struct fi_cq_attr attributes = {.size = port->info->tx_attr->size + port->info->rx_attr->size,
                                    .format = FI_CQ_FORMAT_MSG,
                                    .wait_obj = FI_WAIT_FD};

    if (larm_ofi.version() >= port->provider->sleeps_since &&
        fi_cq_open(port->domain, &attributes, &port->completions, NULL) == 0) {
        if (fi_control(&port->completions->fid, FI_GETWAIT, &port->fd) == 0)
            return 0;
        close_object(&port->completions->fid);
    }
    port->completions = NULL;
    port->fd = -1;
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(port->domain, &attributes, &port->completions, NULL);
}

static int set_patience(const struct larm_ofi_port *port)
{
    uint64_t patience = PATIENCE_MICROSECONDS;

    if (!port->provider->patience_option ||
        port->info->ep_attr->protocol != port->provider->lean_protocol)
        return 0;
    return fi_set_val(&port->endpoint->fid, port->provider->patience_option, &patience);
}

static bool adapter_serves(const struct larm_ofi_port *port, int emulation_option)
{
    bool is_emulated = true;
    size_t length = sizeof is_emulated;

    if (!emulation_option)
        return port->provider->adapter_serves_rma;
    return fi_getopt(&port->endpoint->fid, FI_OPT_ENDPOINT, emulation_option, &is_emulated,
                     &length) == 0 &&
           !is_emulated;
}

bool larm_ofi_port_open(struct larm_ofi_port *port, const struct fi_info *offer,
                        struct larm_ofi_sizes sizes, char *why, size_t capacity)
{
    struct fi_info *const info = larm_ofi_copy_info(offer);
    struct fi_av_attr table = {.type = info->domain_attr->av_type, .count = sizes.peers};
    size_t name_bytes = sizeof port->name;

    *port = (struct larm_ofi_port){
        .info = info, .provider = larm_ofi_provider_named(info->fabric_attr->prov_name), .fd = -1};
    larm_list_init(&port->bound_regions);
    larm_list_init(&port->other_regions);
    snprintf(port->title, sizeof port->title, "libfabric's %s provider on %s",
             info->fabric_attr->prov_name, info->domain_attr->name);
    port->longest_transfer =
        larm_min(port->provider->window_bytes ? LARM_OFI_BUFFER_BYTES : LONGEST_TRANSFER,
                 info->ep_attr->max_msg_size);
    info->tx_attr->size = larm_min(info->tx_attr->size, sizes.transmits);
    info->rx_attr->size = larm_min(info->rx_attr->size, sizes.receives);

#define STEP(call, result) larm_ofi_port_explain(port, call, result, why, capacity)
    const bool is_open =
        STEP("fi_fabric", larm_ofi.fabric(info->fabric_attr, &port->fabric, NULL)) &&
        STEP("fi_domain", fi_domain(port->fabric, info, &port->domain, NULL)) &&
        STEP("fi_av_open", fi_av_open(port->domain, &table, &port->peers, NULL)) &&
        STEP("fi_cq_open", open_completions(port)) &&
        STEP("fi_endpoint", fi_endpoint(port->domain, info, &port->endpoint, NULL)) &&
        STEP("fi_ep_bind", fi_ep_bind(port->endpoint, &port->peers->fid, 0)) &&
        STEP("fi_ep_bind",
             fi_ep_bind(port->endpoint, &port->completions->fid, FI_TRANSMIT | FI_RECV)) &&
        STEP("fi_enable", fi_enable(port->endpoint)) && STEP("fi_set_val", set_patience(port)) &&
        STEP("fi_getname", fi_getname(&port->endpoint->fid, port->name.bytes, &name_bytes));
#undef STEP

    port->adapter_serves_reads =
        is_open && adapter_serves(port, port->provider->emulated_read_option);
    port->adapter_serves_rma =
        port->adapter_serves_reads && adapter_serves(port, port->provider->emulated_write_option);
    return is_open;
}

static void end_registrations(struct larm_list *regions)
{
    while (!larm_list_empty(regions))
        larm_ofi_port_deregister(
            LARM_CONTAINER_OF(larm_list_pop(regions), struct larm_ofi_region, entry));
}

/*
 * verbs;ofi_rxm crashes if it finds a message as it closes a connection. A call takes one from the
 * device, and may have no completion to show for it.
 */
static void discard_completions(const struct larm_ofi_port *port)
{
    for (size_t i = 0; i < port->info->tx_attr->size + port->info->rx_attr->size; i++) {
        struct fi_cq_msg_entry entry;
        struct fi_cq_err_entry failure = {0};

        if (fi_cq_read(port->completions, &entry, 1) == -FI_EAVAIL &&
            fi_cq_readerr(port->completions, &failure, 0) < 0)
            return;
    }
}

/* An endpoint cannot close while a region is bound to it, nor a region while a receive is in it. */
void larm_ofi_port_close(struct larm_ofi_port *port)
{
    /* Elsewhere, polling would go on with transfers that have been abandoned. */
    if (port->adapter_serves_rma)
        discard_completions(port);
    end_registrations(&port->bound_regions);
    if (port->endpoint)
        close_object(&port->endpoint->fid);
    end_registrations(&port->other_regions);
    if (port->completions)
        close_object(&port->completions->fid);
    if (port->peers)
        close_object(&port->peers->fid);
    if (port->domain)
        close_object(&port->domain->fid);
    if (port->fabric)
        close_object(&port->fabric->fid);
    larm_ofi.freeinfo(port->info);
}

int larm_ofi_port_resolve(struct larm_ofi_port *port, const struct larm_ofi_name *name,
                          fi_addr_t *peer)
{
    const int inserted = fi_av_insert(port->peers, name->bytes, 1, peer, 0, NULL);

    if (inserted == 0)
        return -FI_EADDRNOTAVAIL;
    return inserted < 0 ? inserted : 0;
}

/* Where the choice is ours, a key is as hard to guess as its width allows. */
static int register_with_key(const struct larm_ofi_port *port, struct larm_ofi_region *region,
                             uint64_t access)
{
    const size_t key_bytes = larm_min(port->info->domain_attr->mr_key_size, sizeof(uint64_t));
    int result = -FI_ENOKEY;

    for (int attempt = 0; attempt < KEY_ATTEMPTS && result == -FI_ENOKEY; attempt++) {
        uint64_t key = 0;

        if (!larm_ofi_port_requires(port, FI_MR_PROV_KEY))
            larm_random(&key, key_bytes);
        result = fi_mr_reg(port->domain, region->start, region->bytes,
                           access | FI_SEND | FI_RECV | FI_READ | FI_WRITE, 0, key, 0,
                           &region->registration, NULL);
    }
    return result;
}

int larm_ofi_port_register(struct larm_ofi_port *port, struct larm_ofi_region *region,
                           uint64_t access)
{
    int result = register_with_key(port, region, access);

    if (result != 0)
        return result;
    const bool is_bound = larm_ofi_port_requires(port, FI_MR_ENDPOINT) &&
                          (access != 0 || larm_ofi_port_requires(port, FI_MR_LOCAL));

    larm_list_append(is_bound ? &port->bound_regions : &port->other_regions, &region->entry);
    if (is_bound)
        result = fi_mr_bind(region->registration, &port->endpoint->fid, 0);
    if (is_bound && result == 0)
        result = fi_mr_enable(region->registration);
    if (result == 0)
        region->descriptor = fi_mr_desc(region->registration);
    else
        larm_ofi_port_deregister(region);
    return result;
}

void larm_ofi_port_deregister(struct larm_ofi_region *region)
{
    larm_ofi_check("fi_close", fi_close(&region->registration->fid));
    region->registration = NULL;
    larm_list_remove(&region->entry);
}
