/* Asks libfabric for a provider that suits us, and chooses among its domains. */
#ifndef LARM_NET_OFI_SURVEY_H
#define LARM_NET_OFI_SURVEY_H

#include "net/net.h"
#include "net/ofi/library.h"
#include "net/ofi/provider.h"

#define LARM_OFI_MAX_DOMAINS 32
#define LARM_OFI_PATH_BYTES 64

/* With these a later message proves a write, which is cheaper than completion on delivery. */
#define LARM_OFI_STREAM_ORDER (FI_ORDER_SAW | FI_ORDER_RAW | FI_ORDER_WAW)

struct larm_ofi_survey {
    struct fi_info *offers; /* release with larm_ofi.freeinfo */
    /* Among those: one provider's domains that may be used, each once. */
    struct fi_info *domains[LARM_OFI_MAX_DOMAINS];
    size_t count;
};

/*
 * By larm_settings. If it finds no domain it says why, and leaves nothing to release. It loads
 * libfabric only if that is asked for, or if there is a prospect of an adapter.
 */
bool larm_ofi_survey(struct larm_ofi_survey *survey, bool one_host, char *why, size_t capacity);

/* The same for one provider, or with NULL for the first that suits. libfabric must be loaded. */
bool larm_ofi_survey_provider(struct larm_ofi_survey *survey, const char *name, bool one_host,
                              char *why, size_t capacity);

/* The host's ranks take the domains in equal blocks, using those near their cores if any are. */
const struct fi_info *larm_ofi_spread(const struct larm_ofi_survey *survey,
                                      const struct larm_net_job *job);

/* The sysfs directory of the domain's adapter, or "". */
void larm_ofi_adapter_path(const struct fi_info *info, char path[static LARM_OFI_PATH_BYTES]);

/* The version of the interface to ask for. */
uint32_t larm_ofi_api_version(void);

#endif
