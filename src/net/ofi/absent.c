/* Stands in for this folder in a build without libfabric's headers. */
#include <stdio.h>

#include "net/ofi/describe.h"
#include "net/ofi/ops.h"
#include "net/ofi/provider.h"

static void explain(char *why, size_t capacity)
{
    snprintf(why, capacity,
             "this build of Longarm has no libfabric; rebuild it with that library's headers");
}

static int count_devices(char *why, size_t capacity)
{
    explain(why, capacity);
    larm_ofi_warn_of_unused_adapter(why);
    return 0;
}

const struct larm_net_ops larm_ofi_ops = {
    .name = "ofi",
    .title = "libfabric",
    .path = LARM_PATH_OFI,
    .count_devices = count_devices,
};

bool larm_ofi_version(char *text, size_t capacity)
{
    explain(text, capacity);
    return false;
}

void larm_ofi_describe(void (*visit)(void *context, const struct larm_ofi_description *provider),
                       void *context)
{
    (void)visit;
    (void)context;
}
