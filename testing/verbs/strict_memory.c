/*
 * The strict layer's registrations. Soft-RoCE has no on-demand paging, so that is imitated: each
 * request that names the whole address space has its own bytes registered until it completes.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "strict_layer.h"

#undef ibv_reg_mr

#define WHOLE_SPACE_KEY UINT32_MAX

struct strict_pages {
    struct strict_pages *next;
    struct ibv_mr *registration;
    uint64_t request;
};

static int (*real_query)(struct ibv_context *, const struct ibv_query_device_ex_input *,
                         struct ibv_device_attr_ex *, size_t);
static atomic_int relaxed[2]; /* by whether peers may write to it */

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                        struct ibv_device_attr_ex *attributes, size_t size)
{
    const int error = real_query(context, input, attributes, size);

    if (!error &&
        size >= offsetof(struct ibv_device_attr_ex, odp_caps) + sizeof attributes->odp_caps) {
        attributes->odp_caps.general_caps =
            strict_profile.paging ? IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT : 0;
        attributes->odp_caps.per_transport_caps.rc_odp_caps =
            IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
    }
    return error;
}

void strict_offer_paging(struct ibv_context *context)
{
    real_query = verbs_get_ctx(context)->query_device_ex;
    verbs_get_ctx(context)->query_device_ex = query_device;
}

static struct ibv_mr *register_for_real(struct ibv_pd *pd, void *address, size_t bytes,
                                        unsigned access)
{
#ifdef HAVE_IBV_REG_MR_IOVA2
    return REAL(ibv_reg_mr_iova2)(pd, address, bytes, (uintptr_t)address, access);
#else
    return REAL(ibv_reg_mr)(pd, address, bytes, (int)access);
#endif
}

static struct ibv_mr *invent_whole_space(struct ibv_pd *pd, const void *address, size_t bytes,
                                         unsigned access)
{
    struct ibv_mr *const mr = strict_allocate(0, sizeof *mr);

    strict_require(strict_profile.paging && !address && bytes == SIZE_MAX,
                   "this device has no such on-demand paging");
    strict_require(!(access & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)),
                   "the whole address space is open to peers");
    *mr = (struct ibv_mr){.context = pd->context, .pd = pd, .lkey = WHOLE_SPACE_KEY};
    return mr;
}

static bool is_serving_thread(void)
{
    char name[16];

    return pthread_getname_np(pthread_self(), name, sizeof name) == 0 &&
           strcmp(name, "longarm") == 0;
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *address, size_t bytes, unsigned access)
{
    /* That takes a real device far longer than a server may keep its peers waiting. */
    strict_require(!is_serving_thread() || bytes <= 2 << 20, "%zu bytes pinned while serving",
                   bytes);
    if (strict_fails("ibv_reg_mr"))
        return NULL;
    return strict_made(access & IBV_ACCESS_ON_DEMAND
                           ? invent_whole_space(pd, address, bytes, access)
                           : register_for_real(pd, address, bytes, access));
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return reg_mr(pd, addr, length, (unsigned)access);
}

#ifdef HAVE_IBV_REG_MR_IOVA2
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    strict_require(iova == (uintptr_t)addr, "this layer expects virtual addresses");
    if (access & IBV_ACCESS_RELAXED_ORDERING)
        relaxed[(access & IBV_ACCESS_REMOTE_WRITE) != 0]++;
    return reg_mr(pd, addr, length, access);
}
#endif

int strict_take_relaxed(bool is_written_by_peers)
{
    return atomic_exchange(&relaxed[is_written_by_peers], 0);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    if (mr->lkey != WHOLE_SPACE_KEY)
        return strict_destroyed(REAL(ibv_dereg_mr)(mr));
    free(mr);
    return strict_destroyed(0);
}

void strict_page_in(struct strict_pages **list, struct ibv_pd *pd, struct ibv_send_wr *request,
                    uint64_t number)
{
    for (int i = 0; i < request->num_sge; i++) {
        struct ibv_sge *const piece = &request->sg_list[i];

        if (piece->lkey != WHOLE_SPACE_KEY)
            continue;

        struct strict_pages *const pages = strict_allocate(0, sizeof *pages);
        const unsigned access = request->opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;

        *pages = (struct strict_pages){
            *list, register_for_real(pd, (void *)piece->addr, piece->length, access), number};
        strict_require(pages->registration != NULL, "a page fault failed with errno %d", errno);
        if (pages->registration)
            piece->lkey = pages->registration->lkey;
        *list = pages;
    }
}

void strict_page_out(struct strict_pages **list, uint64_t last)
{
    while (*list) {
        struct strict_pages *const pages = *list;

        if (pages->request > last) {
            list = &pages->next;
            continue;
        }
        *list = pages->next;
        strict_require(REAL(ibv_dereg_mr)(pages->registration) == 0, "cannot page out");
        free(pages);
    }
}
