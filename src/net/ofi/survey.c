#include "net/ofi/survey.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "base/system.h"
#include "boot/placement.h"
#include "net/ofi/wire.h"

/* From this one on, efa uses its adapter's RDMA. Later ones would write to longer structures. */
#define API_VERSION FI_VERSION(1, 18)

uint32_t larm_ofi_api_version(void)
{
    return (uint32_t)larm_min(larm_ofi.version(), API_VERSION);
}

static struct fi_info *make_hints(const char *name, uint64_t order, uint32_t protocol)
{
    struct fi_info *const hints = larm_ofi_copy_info(NULL);

    hints->caps = FI_MSG | FI_RMA;
    /* This keeps efa and opx from setting up shared memory, but would hide loopback from others. */
    if (name && larm_ofi_provider_named(name)->sign)
        hints->caps |= FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->protocol = protocol;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = order;
    hints->tx_attr->op_flags = order ? 0 : FI_DELIVERY_COMPLETE;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->control_progress = hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (name)
        hints->fabric_attr->prov_name =
            memcpy(larm_malloc(strlen(name) + 1), name, strlen(name) + 1);
    return hints;
}

/* An endpoint would pay for whatever order its provider offers unasked, so that is struck out. */
static struct fi_info *ask(const char *name, uint64_t order, uint32_t protocol)
{
    struct fi_info *const hints = make_hints(name, order, protocol);
    struct fi_info *offers = NULL;
    const int result = larm_ofi.getinfo(larm_ofi_api_version(), NULL, NULL, 0, hints, &offers);

    larm_ofi.freeinfo(hints);
    if (result != 0) {
        larm_debug("ofi: fi_getinfo for %s: %s", name ? name : "any", larm_ofi.strerror(-result));
        return NULL;
    }
    for (struct fi_info *offer = offers; offer; offer = offer->next) {
        offer->tx_attr->msg_order &= order;
        offer->rx_attr->msg_order &= order;
        offer->tx_attr->op_flags &= ~FI_DELIVERY_COMPLETE;
    }
    return offers;
}

/* Order is not asked of the providers that auto takes: their fabrics are quicker without. */
static struct fi_info *best_offers(const char *name)
{
    const struct larm_ofi_provider *const provider = larm_ofi_provider_named(name ? name : "");
    struct fi_info *offers = NULL;

    if (!provider->sign)
        offers = ask(name, LARM_OFI_STREAM_ORDER, 0);
    else if (provider->lean_protocol)
        offers = ask(name, 0, provider->lean_protocol);
    return offers ? offers : ask(name, 0, 0);
}

/*
 * Those whose addresses are strings reach only their own host. efa-direct states its limit for RMA,
 * and carries messages of only 8 KiB.
 */
static bool carries_our_messages(const struct fi_info *offer)
{
    return offer->addr_format != FI_ADDR_STR &&
           offer->ep_attr->max_msg_size >= LARM_OFI_BUFFER_BYTES &&
           strcmp(offer->fabric_attr->name, "efa-direct") != 0;
}

enum merit { UNFIT, LAST_RESORT, SECOND_BEST, BEST };

/* A job on one host stays on loopback, and no other job can use that. */
static enum merit merit_of(const struct fi_info *offer, bool one_host)
{
    const struct sockaddr_in *const v4 = offer->src_addr;
    const struct sockaddr_in6 *const v6 = offer->src_addr;
    const char *const wanted = larm_settings.ofi_domain;

    if (!carries_our_messages(offer) ||
        (wanted[0] && !larm_ofi_list_has(wanted, offer->domain_attr->name)))
        return UNFIT;
    /* verbs lists these for RoCE ports too, after their IP addresses, and cannot open them. */
    if (offer->addr_format == FI_SOCKADDR_IB)
        return LAST_RESORT;
    if (offer->addr_format != FI_SOCKADDR_IN && offer->addr_format != FI_SOCKADDR_IN6)
        return offer->addr_format == FI_SOCKADDR ? UNFIT : BEST;
    /* A provider that finds no interface offers to listen on all, at no address. */
    if (!offer->src_addr)
        return UNFIT;

    const bool is_v4 = offer->addr_format == FI_SOCKADDR_IN;
    const bool is_loopback = is_v4
                                 ? ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                                 : IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);

    if ((is_loopback && !one_host) || (!is_v4 && IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)))
        return UNFIT;
    if (one_host && !is_loopback)
        return LAST_RESORT;
    return is_v4 ? BEST : SECOND_BEST;
}

/* Sockets on several interfaces need not reach one another, so only adapters are shared out. */
static bool joins(const struct larm_ofi_survey *survey, const struct fi_info *offer)
{
    const char *const name = offer->fabric_attr->prov_name;

    if (survey->count == 0)
        return true;
    for (size_t i = 0; i < survey->count; i++)
        if (strcmp(survey->domains[i]->domain_attr->name, offer->domain_attr->name) == 0)
            return false;
    return survey->count < LARM_OFI_MAX_DOMAINS && larm_ofi_provider_named(name)->has_adapter &&
           strcmp(survey->domains[0]->fabric_attr->prov_name, name) == 0;
}

static void explain_absence(const char *name, char *why, size_t capacity)
{
    const char *const filter = getenv("FI_PROVIDER");

    snprintf(why, capacity,
             "libfabric %u.%u has no %s%sprovider with reliable datagrams and RMA on this host; "
             "%s%.64s",
             FI_MAJOR(larm_ofi.version()), FI_MINOR(larm_ofi.version()), name ? name : "",
             name ? " " : "",
             filter ? "check FI_PROVIDER, which hides all but " : "load a libfabric that has",
             filter ? filter : " one");
}

bool larm_ofi_survey_provider(struct larm_ofi_survey *survey, const char *name, bool one_host,
                              char *why, size_t capacity)
{
    *survey = (struct larm_ofi_survey){.offers = best_offers(name)};
    if (!survey->offers) {
        explain_absence(name, why, capacity);
        return false;
    }
    for (enum merit merit = BEST; merit > UNFIT && survey->count == 0; merit--)
        for (struct fi_info *offer = survey->offers; offer; offer = offer->next)
            if (merit_of(offer, one_host) == merit && joins(survey, offer))
                survey->domains[survey->count++] = offer;
    if (survey->count > 0)
        return true;
    snprintf(why, capacity,
             "libfabric's %s provider has no domain that %s; set ARMCI_OFI_DOMAIN to one that "
             "armci-info lists",
             survey->offers->fabric_attr->prov_name,
             larm_settings.ofi_domain[0] ? "ARMCI_OFI_DOMAIN names and that can be used"
                                         : "reaches other hosts");
    larm_ofi.freeinfo(survey->offers);
    return false;
}

bool larm_ofi_survey(struct larm_ofi_survey *survey, bool one_host, char *why, size_t capacity)
{
    const char *const named = larm_settings.ofi_provider[0] ? larm_settings.ofi_provider : NULL;

    if (larm_settings.transport == LARM_TRANSPORT_OFI && named)
        return larm_ofi_load(why, capacity) &&
               larm_ofi_survey_provider(survey, named, one_host, why, capacity);
    snprintf(why, capacity, "%s",
             named ? "ARMCI_OFI_PROVIDER names a provider that needs ARMCI_TRANSPORT=ofi"
                   : "this host has no Slingshot, EFA or Omni-Path adapter");
    for (const struct larm_ofi_provider *provider = larm_ofi_providers; provider->sign; provider++)
        if (larm_ofi_provider_is_likely(provider) && larm_ofi_load(why, capacity) &&
            larm_ofi_survey_provider(survey, provider->name, one_host, why, capacity))
            return true;
    return larm_settings.transport == LARM_TRANSPORT_OFI && larm_ofi_load(why, capacity) &&
           larm_ofi_survey_provider(survey, NULL, one_host, why, capacity);
}

void larm_ofi_adapter_path(const struct fi_info *info, char path[static LARM_OFI_PATH_BYTES])
{
    const struct fi_bus_attr *const bus = info->nic ? info->nic->bus_attr : NULL;

    path[0] = '\0';
    if (bus && bus->bus_type == FI_BUS_PCI)
        snprintf(path, LARM_OFI_PATH_BYTES, "/sys/bus/pci/devices/%04x:%02x:%02x.%x",
                 bus->attr.pci.domain_id, bus->attr.pci.bus_id, bus->attr.pci.device_id,
                 bus->attr.pci.function_id);
}

const struct fi_info *larm_ofi_spread(const struct larm_ofi_survey *survey,
                                      const struct larm_net_job *job)
{
    struct fi_info *near[LARM_OFI_MAX_DOMAINS];
    size_t near_count = 0;

    for (size_t i = 0; i < survey->count; i++) {
        char path[LARM_OFI_PATH_BYTES];

        larm_ofi_adapter_path(survey->domains[i], path);
        if (path[0] && larm_placement_is_near(path))
            near[near_count++] = survey->domains[i];
    }
    const size_t block = (size_t)job->host_rank * survey->count / (size_t)job->host_size;

    return near_count > 0 ? near[block % near_count] : survey->domains[block];
}
