#include "net/ofi/provider.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/settings.h"
#include "net/ofi/describe.h"
#include "node/topology.h"

/* Values of libfabric's ABI that older headers lack. */
#define PROTO_CXI_RNR 29
#define OPT_CXI_SET_RNR_MAX_RETRY_TIME (-(0xccc << 16) + 9)
#define OPT_EFA_EMULATED_READ (-(0xefa << 16) + 1)
#define OPT_EFA_EMULATED_WRITE (-(0xefa << 16) + 2)

#define SEE_THE_LOG "FI_LOG_LEVEL=warn makes libfabric say more"
#define RAISE_FILES "raise ulimit -n, or run fewer ranks on each node"
#define RAISE_MEMLOCK "set ulimit -l unlimited, or run fewer ranks on each node"

const struct larm_ofi_provider larm_ofi_providers[] = {
    {.name = "cxi",
     .sign = "/sys/class/cxi/cxi*",
     .has_adapter = true,
     .adapter_serves_rma = true,
     .sleeps_since = LARM_OFI_VERSION(2, 3),
     /* The default sets 36 MB aside in each endpoint, for messages that find no buffer. */
     .lean_protocol = PROTO_CXI_RNR,
     .patience_option = OPT_CXI_SET_RNR_MAX_RETRY_TIME,
     .if_refused = "the job probably has no VNI, so start it with srun or PALS's mpiexec, and on "
                   "one host with srun --network=single_node_vni",
     .if_exhausted = "MPI and Longarm share the adapter's endpoints and queues, so run fewer ranks "
                     "on each node, or ask Slurm for more with --network"},
    {.name = "efa",
     .sign = "/sys/bus/pci/drivers/efa/*:*",
     .has_adapter = true,
     .sleeps_since = LARM_OFI_VERSION(2, 5),
     .emulated_read_option = OPT_EFA_EMULATED_READ,
     .emulated_write_option = OPT_EFA_EMULATED_WRITE,
     .if_refused = "check that this process may open /dev/infiniband/uverbs*",
     .if_exhausted = RAISE_MEMLOCK ", and if huge pages are short set FI_EFA_USE_HUGE_PAGE=0"},
    {.name = "opx",
     .sign = "/sys/bus/pci/drivers/hfi1/*:*",
     .has_adapter = true,
     .has_verbs = true,
     .sleeps_since = UINT32_MAX,
     /* Up to 8 KiB, but less as the adapter's send buffer is shared among more contexts. */
     .eager_bytes = 4 * LARM_KIB,
     .if_refused = "check that this process may open /dev/hfi1_*",
     .if_exhausted = "MPI and Longarm each take one of the adapter's contexts for each rank, so "
                     "set FI_OPX_CONTEXT_SHARING=1, or run fewer ranks on each node"},
    {.name = "verbs",
     .has_adapter = true,
     .adapter_serves_rma = true,
     .if_refused = SEE_THE_LOG,
     .if_exhausted = RAISE_MEMLOCK},
    {.name = "tcp;ofi_rxm", .if_refused = SEE_THE_LOG, .if_exhausted = RAISE_FILES},
    /* Until 1.19 its descriptor stays readable for good. Until 1.18 it is called net. */
    {.name = "tcp",
     .sleeps_since = LARM_OFI_VERSION(1, 19),
     .if_refused = SEE_THE_LOG,
     .if_exhausted = RAISE_FILES},
    {.name = "net",
     .sleeps_since = UINT32_MAX,
     .if_refused = SEE_THE_LOG,
     .if_exhausted = RAISE_FILES},
    /*
     * Once a peer's 128 packets are in flight, rxd lets a new operation overtake the rest of an old
     * one, and may then resend in the wrong order for ever. One side's sends and the other's reads
     * share those packets.
     */
    {.name = "udp",
     .window_bytes = 80 * LARM_KIB,
     .if_refused = SEE_THE_LOG,
     .if_exhausted = RAISE_FILES},
    {.name = "", .if_refused = SEE_THE_LOG, .if_exhausted = RAISE_FILES},
};

static bool is_called(const struct larm_ofi_provider *provider, const char *name)
{
    const size_t length = strlen(provider->name);

    return strncasecmp(provider->name, name, length) == 0 &&
           (name[length] == '\0' || name[length] == ';');
}

const struct larm_ofi_provider *larm_ofi_provider_named(const char *name)
{
    const struct larm_ofi_provider *provider = larm_ofi_providers;

    while (provider->name[0] && !is_called(provider, name))
        provider++;
    return provider;
}

bool larm_ofi_list_has(const char *list, const char *item)
{
    while (*list) {
        const size_t length = strcspn(list, ",");

        if (length == strlen(item) && strncasecmp(list, item, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static bool is_present(const struct larm_ofi_provider *provider)
{
    glob_t found;
    const bool any = glob(provider->sign, GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return any;
}

bool larm_ofi_provider_is_likely(const struct larm_ofi_provider *provider)
{
    const char *const filter = getenv("FI_PROVIDER");

    if (larm_settings.ofi_provider[0])
        return larm_ofi_provider_named(larm_settings.ofi_provider) == provider;
    return is_present(provider) || (filter && larm_ofi_list_has(filter, provider->name));
}

bool larm_ofi_has_adapter(void)
{
    const struct larm_ofi_provider *provider = larm_ofi_providers;

    while (provider->sign && !is_present(provider))
        provider++;
    return provider->sign != NULL;
}

void larm_ofi_warn_of_unused_adapter(const char *why)
{
    static bool has_warned;

    if (has_warned || larm_settings.transport != LARM_TRANSPORT_AUTO || larm_topology.nodes < 2 ||
        larm_topology.rank != 0)
        return;
    for (const struct larm_ofi_provider *provider = larm_ofi_providers;
         provider->sign && !has_warned; provider++)
        has_warned = !provider->has_verbs && is_present(provider);
    if (has_warned)
        larm_warn("this host has Slingshot or EFA, but the job takes a slower network: %s", why);
}
