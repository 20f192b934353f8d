/* Domains, with their addresses, regions and endpoint. */
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "ofi/strict.h"

/* What one of 128 ranks may take of a Slingshot adapter's queues, beside MPI. */
#define FAIR_TRANSMITS 1024
#define FAIR_RECEIVES 256
#define HOUR_MICROSECONDS UINT64_C(3600000000)

/* The start of a name. */
struct packed_name {
    struct in_addr host;
    in_port_t port;
};

static long endpoints_open;

/*
 * The tcp provider leaks a little with each connection, so LeakSanitizer overlooks what is
 * allocated beneath this one. A suppression would also excuse any fi_info that the library forgot.
 */
void overlook_leaks(void) __asm__("__lsan_disable") __attribute__((weak));
void watch_for_leaks(void) __asm__("__lsan_enable") __attribute__((weak));

void strict_excuse_leaks(bool excused)
{
    if (overlook_leaks)
        (excused ? overlook_leaks : watch_for_leaks)();
}

uint64_t strict_random(struct strict_domain *domain)
{
    return domain->random = larm_mix(domain->random, 1);
}

struct strict_domain *strict_enter(struct strict_domain *domain)
{
    /* Relaxed, so as not to hide from ThreadSanitizer an order that the user lacks. */
    RULE(!atomic_exchange_explicit(&domain->is_entered, true, memory_order_relaxed),
         "two threads are in one domain at once");
    strict_excuse_leaks(true);
    return domain;
}

int strict_leave(struct strict_domain *domain, long result)
{
    strict_excuse_leaks(false);
    atomic_store_explicit(&domain->is_entered, false, memory_order_relaxed);
    return (int)result;
}

/* ---- Addresses ---- */

static int insert(struct fid_av *av, const void *name, size_t count, fi_addr_t *peer,
                  uint64_t flags, void *context)
{
    struct strict_domain *const domain = ENTER(av, av);
    struct packed_name packed;

    RULE(count == 1, "addresses are to be resolved one at a time, on first use");
    memcpy(&packed, name, sizeof packed);
    RULE(((const char *)name)[strict.name_bytes - 1] == '!', "an address has been cut short");

    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_addr = packed.host, .sin_port = packed.port};

    return strict_leave(domain, fi_av_insert(domain->inner.av, &address, 1, peer, flags, context));
}

static int getname(fid_t endpoint, void *name, size_t *bytes)
{
    struct strict_domain *const domain = ENTER(endpoint, ep.fid);
    struct sockaddr_in address;
    size_t length = sizeof address;

    RULE(domain->is_enabled && *bytes >= strict.name_bytes, "fi_getname is too early or too short");
    MUST(fi_getname(&domain->inner.ep->fid, &address, &length));
    memset(name, 0, *bytes = strict.name_bytes);
    memcpy(name, &(struct packed_name){address.sin_addr, address.sin_port},
           sizeof(struct packed_name));
    ((char *)name)[strict.name_bytes - 1] = '!';
    return strict_leave(domain, 0);
}

static int close_av(struct fid *av)
{
    struct strict_domain *const domain = ENTER(av, av.fid);

    RULE(!domain->inner.ep, "an address vector is closed before its endpoint");
    MUST(fi_close(&domain->inner.av->fid));
    domain->inner.av = NULL;
    return strict_leave(domain, 0);
}

static int open_av(struct fid_domain *handle, struct fi_av_attr *attributes, struct fid_av **result,
                   void *context)
{
    static struct fi_ops basic = {.size = sizeof basic, .close = close_av};
    static struct fi_ops_av ops = {.size = sizeof ops, .insert = insert};
    struct strict_domain *const domain = ENTER(handle, domain);

    domain->av = (struct fid_av){.fid = {FI_CLASS_AV, context, &basic}, .ops = &ops};
    *result = &domain->av;
    MUST(fi_av_open(domain->inner.domain, attributes, &domain->inner.av, NULL));
    return strict_leave(domain, 0);
}

/* ---- Regions ---- */

static struct strict_region *region_of(struct fid *mr)
{
    return LARM_CONTAINER_OF(mr, struct strict_region, mr.fid);
}

static int close_region(struct fid *mr)
{
    struct strict_region *const region = region_of(mr);
    struct strict_domain *const domain = strict_enter(region->domain);

    RULE(region->users == 0, "a region is closed under an operation");
    /* This takes the tcp provider's lock, so the adapter's thread has done with the memory. */
    if (domain->inner.ep)
        (void)fi_cq_read(domain->inner.cq, NULL, 0);
    MUST(fi_close(&region->inner->fid));
    larm_list_remove(&region->entry);
    domain->region_count--;
    free(region);
    return strict_leave(domain, 0);
}

static int bind_region(struct fid *mr, struct fid *endpoint, uint64_t flags)
{
    struct strict_region *const region = region_of(mr);
    struct strict_domain *const domain = strict_enter(region->domain);

    RULE(strict.mr_mode & FI_MR_ENDPOINT && flags == 0, "this provider binds no regions");
    RULE(endpoint == &domain->ep.fid && domain->is_enabled, "a region needs an enabled endpoint");
    region->is_bound = true;
    return strict_leave(domain, 0);
}

static int enable_region(struct fid *mr, int command, void *argument)
{
    struct strict_region *const region = region_of(mr);

    RULE(command == FI_ENABLE && !argument && region->is_bound, "a region is enabled unbound");
    region->mr.key = fi_mr_key(region->inner);
    return 0;
}

static int register_region(struct fid *handle, const void *start, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    static struct fi_ops ops = {
        .size = sizeof ops, .close = close_region, .bind = bind_region, .control = enable_region};
    struct strict_domain *const domain = ENTER(handle, domain.fid);
    struct fid_mr *inner;

    if (domain->region_count >= strict.regions)
        return strict_leave(domain, -FI_ENOMEM);
    if (strict.mr_mode & FI_MR_PROV_KEY)
        MUST(getrandom(&key, sizeof key, 0));

    const int status =
        fi_mr_reg(domain->inner.domain, start, bytes, access, offset, key, flags, &inner, NULL);

    if (status != 0)
        return strict_leave(domain, status);

    struct strict_region *const region = strict_allocate(sizeof *region);

    *region =
        (struct strict_region){.domain = domain, .inner = inner, .start = start, .bytes = bytes};
    region->mr.fid = (struct fid){FI_CLASS_MR, context, &ops};
    region->mr.mem_desc = region;
    region->mr.key = strict.mr_mode & FI_MR_ENDPOINT ? FI_KEY_NOTAVAIL : fi_mr_key(inner);
    larm_list_append(&domain->regions, &region->entry);
    domain->region_count++;
    *result = &region->mr;
    return strict_leave(domain, 0);
}

/* ---- The endpoint ---- */

static int close_endpoint(struct fid *endpoint)
{
    struct strict_domain *const domain = ENTER(endpoint, ep.fid);

    LARM_LIST_FOREACH(item, &domain->regions)
        RULE(!LARM_CONTAINER_OF(item, struct strict_region, entry)->is_bound,
             "an endpoint is closed while a region is bound to it");
    strict_stop_traffic(domain);
    endpoints_open--;
    return strict_leave(domain, 0);
}

static int bind_endpoint(struct fid *endpoint, struct fid *other, uint64_t flags)
{
    struct strict_domain *const domain = ENTER(endpoint, ep.fid);
    struct fid *const inner =
        other->fclass == FI_CLASS_AV ? &domain->inner.av->fid : &domain->inner.cq->fid;

    return strict_leave(domain, fi_ep_bind(domain->inner.ep, inner, flags));
}

static int control_endpoint(struct fid *endpoint, int command, void *argument)
{
    struct strict_domain *const domain = ENTER(endpoint, ep.fid);
    const struct fi_fid_var *const variable = argument;

    if (command == FI_ENABLE) {
        if (strict.kind == EFA && domain->has_shm && domain->event >= 0)
            return strict_leave(domain, -FI_ENOSYS);
        strict_start_traffic(domain);
        return strict_leave(domain, 0);
    }
    if (command != FI_SET_VAL || variable->name != STRICT_SET_RNR_MAX_RETRY_TIME ||
        !domain->needs_patience)
        return strict_leave(domain, -FI_EINVAL);
    domain->needs_patience = *(const uint64_t *)variable->val < HOUR_MICROSECONDS;
    return strict_leave(domain, 0);
}

static int get_option(fid_t endpoint, int level, int name, void *value, size_t *bytes)
{
    (void)endpoint;
    if (strict.kind != EFA || level != FI_OPT_ENDPOINT ||
        (name != STRICT_EFA_EMULATED_READ && name != STRICT_EFA_EMULATED_WRITE))
        return -FI_ENOPROTOOPT;
    *(bool *)value =
        name == STRICT_EFA_EMULATED_READ ? !strict.adapter_serves_rma : strict.emulates_writes;
    *bytes = sizeof(bool);
    return 0;
}

int strict_open_endpoint(struct fid_domain *handle, struct fi_info *info, struct fid_ep **result,
                         void *context)
{
    static struct fi_ops basic = {.size = sizeof basic,
                                  .close = close_endpoint,
                                  .bind = bind_endpoint,
                                  .control = control_endpoint};
    static struct fi_ops_ep ops = {.size = sizeof ops, .getopt = get_option};
    static struct fi_ops_cm naming = {.size = sizeof naming, .getname = getname};
    struct strict_domain *const domain = ENTER(handle, domain);
    const char *const origins = getenv("ARMCI_ORIGINS");

    if (endpoints_open >= strict.endpoints)
        return strict_leave(domain, -FI_ENOSPC);
    RULE(++endpoints_open <= 1 + (origins ? strtol(origins, NULL, 10) : 1) || !getenv("TEST_PATH"),
         "a rank opens more endpoints than a server's and the origins' that it was asked for");
    RULE(info->tx_attr->size <= FAIR_TRANSMITS && info->rx_attr->size <= FAIR_RECEIVES,
         "an endpoint takes more than its share of the adapter's queues");
    domain->needs_patience = info->ep_attr->protocol == STRICT_PROTO_CXI_RNR;
    RULE(strict.kind != CXI || strict.is_old || domain->needs_patience,
         "an endpoint takes 36 MB for overflow buffers, which it need not");
    domain->has_shm = info->caps & FI_LOCAL_COMM;
    domain->most[0] = info->tx_attr->size;
    domain->most[1] = info->rx_attr->size;
    domain->ep = (struct fid_ep){.fid = {FI_CLASS_EP, context, &basic},
                                 .ops = &ops,
                                 .cm = &naming,
                                 .msg = &strict_messages,
                                 .rma = &strict_rma};
    *result = &domain->ep;
    MUST(fi_endpoint(domain->inner.domain, domain->inner.info, &domain->inner.ep, NULL));
    return strict_leave(domain, 0);
}

/* ---- The domain ---- */

static int close_domain(struct fid *handle)
{
    struct strict_domain *const domain = ENTER(handle, domain.fid);

    RULE(larm_list_empty(&domain->regions) && !domain->inner.ep && !domain->inner.cq &&
             !domain->inner.av,
         "a domain is closed before its objects");
    MUST(fi_close(&domain->inner.domain->fid));
    MUST(fi_close(&domain->inner.fabric->fid));
    fi_freeinfo(domain->inner.info);
    strict_leave(domain, 0);
    free(domain);
    return 0;
}

int strict_open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    static struct fi_ops basic = {.size = sizeof basic, .close = close_domain};
    static struct fi_ops_domain ops = {.size = sizeof ops,
                                       .av_open = open_av,
                                       .cq_open = strict_open_cq,
                                       .endpoint = strict_open_endpoint};
    static struct fi_ops_mr memory = {.size = sizeof memory, .reg = register_region};
    const char *const seed = getenv("TEST_SEED");

    (void)fabric, (void)info;
    if (strict.kind == CXI && !getenv("SLINGSHOT_VNIS"))
        return -FI_ENOSYS;

    struct strict_domain *const domain = strict_allocate(sizeof *domain);

    *domain = (struct strict_domain){
        .domain = {.fid = {FI_CLASS_DOMAIN, context, &basic}, .ops = &ops, .mr = &memory},
        .inner.info = strict_inner_info(),
        .random = seed ? strtoull(seed, NULL, 10) : 1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .event = -1};
    larm_list_init(&domain->regions);
    larm_list_init(&domain->operations);
    larm_list_init(&domain->held);
    larm_list_init(&domain->done);
    RULE(domain->inner.info, "the tcp provider does not offer %s", strict.interface);
    strict_enter(domain);
    MUST(fi_fabric(domain->inner.info->fabric_attr, &domain->inner.fabric, NULL));
    MUST(fi_domain(domain->inner.fabric, domain->inner.info, &domain->inner.domain, NULL));
    *result = &domain->domain;
    return strict_leave(domain, 0);
}
