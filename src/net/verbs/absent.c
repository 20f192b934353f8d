/* Stands in for this folder in a build without libibverbs. */
#include <stdio.h>

#include "net/verbs/describe.h"
#include "net/verbs/ops.h"

static int count_devices(char *why, size_t capacity)
{
    snprintf(why, capacity, "this build of Longarm has no verbs; rebuild it with libibverbs");
    return 0;
}

const struct larm_net_ops larm_verbs_ops = {
    .name = "verbs",
    .title = "verbs",
    .path = LARM_PATH_VERBS,
    .count_devices = count_devices,
};

uint64_t larm_verbs_lockable(void)
{
    return UINT64_MAX;
}

void larm_verbs_describe(void (*visit)(void *context,
                                       const struct larm_verbs_port_description *port),
                         void *context)
{
    (void)visit;
    (void)context;
}
