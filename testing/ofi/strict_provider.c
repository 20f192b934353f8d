/* The profiles, and what the provider offers under each. */
#include <limits.h>
#include <rdma/providers/fi_prov.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ofi/strict.h"

#define DOMAINS 2
#define LARGEST_QUEUE 16384

struct strict_profile strict;

void strict_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fprintf(stderr, "strict: ");
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\n");
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

void *strict_allocate(size_t bytes)
{
    void *const memory = calloc(1, bytes);

    RULE(memory, "out of memory");
    return memory;
}

static long limit_in(const char *options, const char *name)
{
    const char *const found = strstr(options, name);

    return found ? strtol(found + strlen(name), NULL, 10) : LONG_MAX;
}

static void read_profile(void)
{
    static const struct strict_profile profiles[] = {
        {.kind = CXI,
         .name = "cxi",
         .mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY,
         .key_bytes = 8,
         .name_bytes = 8},
        {.kind = EFA,
         .name = "efa",
         .mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY,
         .key_bytes = 4,
         .name_bytes = 32},
        {.kind = OPX, .name = "opx", .mode = FI_CONTEXT2, .key_bytes = 8, .name_bytes = 48}};
    const char *const options = getenv("TEST_OFI");

    RULE(options, "TEST_OFI is not set");
    for (size_t i = 0; i < LARM_COUNT_OF(profiles); i++)
        if (strncmp(options, profiles[i].name, strlen(profiles[i].name)) == 0)
            strict = profiles[i];
    RULE(strict.name, "TEST_OFI names no profile");
    strict.interface = strstr(options, ",eth0") ? "eth0" : "lo";
    strict.is_old = strstr(options, ",old");
    strict.emulates_writes = strict.is_old || strstr(options, ",reads");
    strict.is_deaf = strstr(options, ",deaf");
    strict.adapter_serves_rma = strict.kind == CXI || (strict.kind == EFA && !strict.is_old);
    strict.endpoints = limit_in(options, ",endpoints=");
    strict.regions = limit_in(options, ",regions=");
    strict.posts = limit_in(options, ",posts=");
}

static void set_text(char **text, const char *value)
{
    free(*text);
    *text = value ? strdup(value) : NULL;
}

struct fi_info *strict_inner_info(void)
{
    struct fi_info *const hints = fi_allocinfo();
    struct fi_info *offers = NULL;
    struct fi_info *chosen = NULL;
    const char *const name = fi_version() < FI_VERSION(1, 18) ? "net" : "tcp";

    hints->caps = FI_MSG | FI_RMA;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    /* FI_MR_BASIC, whose name release 2 frowns on. */
    hints->domain_attr->mr_mode = strict.mr_mode & FI_MR_VIRT_ADDR ? 1 : 0;
    set_text(&hints->fabric_attr->prov_name, name);
    if (fi_getinfo(FI_VERSION(1, 12), NULL, NULL, 0, hints, &offers) != 0)
        offers = NULL;
    for (const struct fi_info *offer = offers; offer && !chosen; offer = offer->next)
        if (strcmp(offer->fabric_attr->prov_name, name) == 0 &&
            strcmp(offer->domain_attr->name, strict.interface) == 0)
            chosen = fi_dupinfo(offer);
    fi_freeinfo(offers);
    fi_freeinfo(hints);
    return chosen;
}

static bool suits(const struct fi_info *hints)
{
    const uint32_t protocol = hints->ep_attr->protocol;
    const bool is_lean = protocol == STRICT_PROTO_CXI_RNR && strict.kind == CXI && !strict.is_old;
    const uint64_t orders = strict.kind == OPX || is_lean ? 0 : FI_ORDER_SAS;

    return hints->ep_attr->type == FI_EP_RDM && (protocol == 0 || is_lean) &&
           (hints->tx_attr->msg_order & ~orders) == 0 && (strict.mode & ~hints->mode) == 0 &&
           (strict.mr_mode & ~hints->domain_attr->mr_mode) == 0;
}

static struct fi_info *make_offer(const struct fi_info *hints, const char *fabric, int number)
{
    struct fi_info *const offer = fi_allocinfo();
    char domain[16];

    snprintf(domain, sizeof domain, "%s%d", strict.name, number);
    set_text(&offer->fabric_attr->name, fabric);
    set_text(&offer->domain_attr->name, domain);
    offer->caps = FI_MSG | FI_RMA | FI_REMOTE_COMM;
    if (!hints || !(hints->caps & FI_REMOTE_COMM) || hints->caps & FI_LOCAL_COMM)
        offer->caps |= FI_LOCAL_COMM;
    offer->mode = strict.mode;
    offer->ep_attr->type = FI_EP_RDM;
    offer->ep_attr->protocol = hints ? hints->ep_attr->protocol : 0;
    offer->ep_attr->max_msg_size = LARM_GIB;
    offer->tx_attr->size = offer->rx_attr->size = LARGEST_QUEUE;
    offer->tx_attr->msg_order = hints ? hints->tx_attr->msg_order : 0;
    offer->domain_attr->threading = FI_THREAD_DOMAIN;
    offer->domain_attr->mr_mode = strict.mr_mode;
    offer->domain_attr->mr_key_size = strict.key_bytes;
    return offer;
}

static int getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                   const struct fi_info *hints, struct fi_info **offers)
{
    (void)version, (void)node, (void)service, (void)flags;
    if (hints && !suits(hints))
        return -FI_ENODATA;
    *offers = NULL;
    if (strict.kind == EFA && hints && hints->mode & FI_CONTEXT2) {
        *offers = make_offer(hints, "efa-direct", 0);
        offers = &(*offers)->next;
    }
    for (int number = 0; number < DOMAINS; number++) {
        *offers = make_offer(hints, strict.name, number);
        offers = &(*offers)->next;
    }
    return 0;
}

static int close_fabric(struct fid *fabric)
{
    free(fabric);
    return 0;
}

static int open_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **result, void *context)
{
    static struct fi_ops basic = {.size = sizeof basic, .close = close_fabric};
    static struct fi_ops_fabric ops = {
        .size = sizeof ops, .domain = strict_open_domain, .trywait = strict_trywait};

    RULE(strcmp(attributes->name, "efa-direct") != 0, "efa-direct carries only short messages");
    *result = strict_allocate(sizeof **result);
    (*result)->fid = (struct fid){FI_CLASS_FABRIC, context, &basic};
    (*result)->ops = &ops;
    return 0;
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
    /* Of two providers with one name, libfabric keeps the newer. */
    static struct fi_provider provider = {
        .version = FI_VERSION(9999, 0), .getinfo = getinfo, .fabric = open_fabric};

    read_profile();
    provider.name = strict.name;
    provider.fi_version = fi_version();
    return &provider;
}
