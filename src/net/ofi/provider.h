/* What fi_info does not tell about a provider. Needs no libfabric. */
#ifndef LARM_NET_OFI_PROVIDER_H
#define LARM_NET_OFI_PROVIDER_H

#include "base/util.h"

/* As libfabric's own. */
#define LARM_OFI_VERSION(major, minor) ((uint32_t)(major) << 16 | (minor))

struct larm_ofi_provider {
    const char *name;
    const char *sign; /* a pattern for files that show its adapter; NULL if auto never takes it */
    bool has_adapter; /* as opposed to running on the kernel's sockets */
    bool has_verbs;   /* its adapter is quick without libfabric too */
    bool adapter_serves_rma; /* the target's process takes no part */
    uint32_t sleeps_since;   /* the first libfabric in which its descriptor can be trusted */
    uint32_t lean_protocol;  /* one that takes less memory than its default, or 0 */
    int patience_option;     /* for fi_set_val: how long that protocol tries a busy receiver */
    /* For fi_getopt: whether this adapter leaves reads, and writes, to software. */
    int emulated_read_option;
    int emulated_write_option;
    size_t eager_bytes;  /* a longer send completes only once its receiver polls; 0 if none does */
    size_t window_bytes; /* the most that a link may have posted; 0 if there is no such limit */
    /* Remedies, for when it refuses a domain and for when it runs out of something. */
    const char *if_refused;
    const char *if_exhausted;
};

/* Those that auto may take, best first. The entry after the last has no sign. */
extern LARM_HIDDEN const struct larm_ofi_provider larm_ofi_providers[];

/* name may have layers, as in "verbs;ofi_rxm". Never NULL: an unknown one is taken for software. */
const struct larm_ofi_provider *larm_ofi_provider_named(const char *name);

/* Whether this host has its adapter, or a setting names it. */
bool larm_ofi_provider_is_likely(const struct larm_ofi_provider *provider);

/*
 * For when no provider was found. Under auto, that is worth a warning if it leaves an adapter to
 * TCP. Only a job's first rank gives it, and only once.
 */
void larm_ofi_warn_of_unused_adapter(const char *why);

/* Whether a list that is separated by commas has this item, in any case. */
bool larm_ofi_list_has(const char *list, const char *item);

#endif
