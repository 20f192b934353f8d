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

struct ibv_qp *larm_verbs_create_lean_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted)
{
#ifdef HAVE_IBV_QP_TO_QP_EX
    struct ibv_qp_init_attr_ex extended = {
        .qp_context = wanted->qp_context,
        .send_cq = wanted->send_cq,
        .recv_cq = wanted->recv_cq,
        .srq = wanted->srq,
        .cap = wanted->cap,
        .qp_type = wanted->qp_type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = domain,
        .send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
                          IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                          IBV_QP_EX_WITH_RDMA_READ};
    struct ibv_qp *const queue_pair = ibv_create_qp_ex(domain->context, &extended);

    wanted->cap = extended.cap;
    return queue_pair;
#else
    return ibv_create_qp(domain, wanted);
#endif
}

struct ibv_mr *larm_verbs_reg_mr(struct ibv_pd *domain, void *address, size_t bytes,
                                 unsigned access, bool is_relaxed)
{
#ifdef HAVE_IBV_REG_MR_IOVA2
    return ibv_reg_mr_iova2(domain, address, bytes, (uintptr_t)address,
                            access | (is_relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0U));
#else
    (void)is_relaxed;
    return (ibv_reg_mr)(domain, address, bytes, (int)access);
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
