/*
 * An endpoint's objects in libfabric, and the memory that is registered with them. Each port has a
 * domain of its own, so that two can be used at once with no lock in the provider.
 */
#ifndef LARM_NET_OFI_PORT_H
#define LARM_NET_OFI_PORT_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "base/list.h"
#include "net/ofi/library.h"
#include "net/ofi/provider.h"
#include "net/ofi/wire.h"

struct larm_ofi_port {
    struct fi_info *info;
    const struct larm_ofi_provider *provider;
    char title[128]; /* for messages, as in "the cxi provider on cxi0" */
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *peers;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int fd; /* -1 if it cannot sleep */
    size_t longest_transfer;
    bool adapter_serves_reads;
    bool adapter_serves_rma; /* and writes too */
    struct larm_ofi_name name;
    struct larm_list bound_regions; /* to the endpoint */
    struct larm_list other_regions;
};

struct larm_ofi_region {
    struct larm_list entry;
    struct fid_mr *registration; /* NULL once its port has closed */
    void *descriptor;
    bool is_exposed;       /* peers may read it */
    uintptr_t remote_zero; /* the address that they call 0 */
    void *start;
    size_t bytes;
};

struct larm_ofi_sizes {
    size_t transmits;
    size_t receives;
    size_t peers;
};

/* The provider may allow less than the sizes: see info. If it fails, it must still be closed. */
bool larm_ofi_port_open(struct larm_ofi_port *port, const struct fi_info *info,
                        struct larm_ofi_sizes sizes, char *why, size_t capacity);
/* Abandons what is under way, and ends every registration. */
void larm_ofi_port_close(struct larm_ofi_port *port);

/* These two return 0, or libfabric's negative error. */
int larm_ofi_port_resolve(struct larm_ofi_port *port, const struct larm_ofi_name *name,
                          fi_addr_t *peer);
/* access is what peers may do. The caller fills start and bytes. */
int larm_ofi_port_register(struct larm_ofi_port *port, struct larm_ofi_region *region,
                           uint64_t access);
void larm_ofi_port_deregister(struct larm_ofi_region *region);

static inline bool larm_ofi_port_requires(const struct larm_ofi_port *port, int mr_mode)
{
    return (port->info->domain_attr->mr_mode & mr_mode) != 0;
}

/*
 * Whether we register local buffers. An adapter's provider would otherwise do so itself, at a
 * moment when a failure can no longer be put right by copying.
 */
static inline bool larm_ofi_port_pins(const struct larm_ofi_port *port)
{
    return port->provider->has_adapter || larm_ofi_port_requires(port, FI_MR_LOCAL);
}

bool larm_ofi_is_exhaustion(int error);
/* Words a call's negative result, with the remedy. Returns whether it was a success. */
bool larm_ofi_port_explain(const struct larm_ofi_port *port, const char *call, int result,
                           char *why, size_t capacity);

#endif
