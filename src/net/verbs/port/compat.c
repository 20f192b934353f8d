#include "net/verbs/port/compat.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"

bool larm_verbs_kernel_handles_fork(void)
{
#ifdef HAVE_IBV_IS_FORK_INITIALIZED
    return ibv_is_fork_initialized() == IBV_FORK_UNNEEDED;
#else
    return false;
#endif
}

/* ENODATA for a hole. */
static int query_gid(struct ibv_context *context, const struct larm_verbs_port *port,
                     struct larm_verbs_gid *gid)
{
#ifdef HAVE_IBV_QUERY_GID_EX
    struct ibv_gid_entry entry = {0};
    const int error =
        ibv_query_gid_ex(context, (uint32_t)port->number, (uint32_t)gid->index, &entry, 0);

    gid->value = entry.gid;
    gid->roce_v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return error;
#else
    char path[sizeof port->path + 64];
    char type[32];

    if (ibv_query_gid(context, (uint8_t)port->number, gid->index, &gid->value) != 0)
        return ENODATA;
    snprintf(path, sizeof path, "%s/ports/%d/gid_attrs/types/%d", port->path, port->number,
             gid->index);
    gid->roce_v2 = larm_read_text(path, type, sizeof type) && strstr(type, "v2");
    return 0;
#endif
}

int larm_verbs_query_gids(struct ibv_context *context, struct larm_verbs_port *port)
{
    /* An address handle has eight bits for the index. */
    for (int index = 0; index < port->attributes.gid_tbl_len && index <= UINT8_MAX; index++) {
        struct larm_verbs_gid gid = {.index = index};
        const int error = query_gid(context, port, &gid);

        if (error && error != ENODATA)
            return error;
        /* An empty InfiniBand entry still shows the subnet's prefix. */
        if (!error && gid.value.global.interface_id != 0)
            port->gids[port->gid_count++] = gid;
    }
    return 0;
}
