/* What armci-info shows of libfabric. Present in builds without it too. */
#ifndef LARM_NET_OFI_DESCRIBE_H
#define LARM_NET_OFI_DESCRIBE_H

#include "base/util.h"

/* Text lasts until the callback returns. */
struct larm_ofi_description {
    const char *provider;
    const char *domains; /* separated by commas */
    const char *problem; /* NULL if a job would use it; else why not, with any remedy */
};

/* Whether this host has an adapter for which auto tries libfabric. Loads nothing. */
bool larm_ofi_has_adapter(void);

/* Loads libfabric, and stores its version, such as "1.17". If it cannot, stores why instead. */
bool larm_ofi_version(char *text, size_t capacity);

/* Calls visit for each provider that has reliable datagram endpoints, judged by larm_settings. */
void larm_ofi_describe(void (*visit)(void *context, const struct larm_ofi_description *provider),
                       void *context);

#endif
