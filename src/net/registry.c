#include "net/registry.h"

#include <string.h>

#include "net/ofi/ops.h"
#include "net/tcp/ops.h"
#include "net/verbs/ops.h"

const struct larm_net_ops *const larm_transports[] = {&larm_ofi_ops, &larm_verbs_ops, &larm_tcp_ops,
                                                      NULL};

const struct larm_net_ops *larm_transport_named(const char *name)
{
    const struct larm_net_ops *const *ops = larm_transports;

    while (*ops && strcmp((*ops)->name, name) != 0)
        ops++;
    return *ops;
}
