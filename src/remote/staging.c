#include "remote/staging.h"

#include <sys/mman.h>

static size_t bytes_of(const struct larm_transport *transport)
{
    return LARM_STAGING_BLOCKS * transport->traits.costs.pull_block;
}

/* Shared, so that a fork cannot part the process from the pages that the device uses. */
static void create(struct larm_staging *staging, const struct larm_transport *transport)
{
    uint64_t unused_rkey;

    staging->memory =
        mmap(NULL, bytes_of(transport), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (staging->memory == MAP_FAILED)
        larm_fatal_errno("mmap");
    staging->region = transport->ops->register_memory(transport->endpoint, staging->memory,
                                                      bytes_of(transport), false, &unused_rkey);
}

char *larm_staging_take(struct larm_staging *staging, const struct larm_transport *transport)
{
    if (larm_staging_is_spent(staging))
        return NULL;
    if (!staging->memory)
        create(staging, transport);

    const size_t index = (size_t)__builtin_ctz(~staging->taken);

    staging->taken |= 1U << index;
    return staging->memory + index * transport->traits.costs.pull_block;
}

void larm_staging_give(struct larm_staging *staging, const struct larm_transport *transport,
                       const char *block)
{
    staging->taken &=
        ~(1U << (size_t)(block - staging->memory) / transport->traits.costs.pull_block);
}

void larm_staging_destroy(struct larm_staging *staging, const struct larm_transport *transport)
{
    if (staging->region)
        transport->ops->deregister_memory(staging->region);
    if (staging->memory && munmap(staging->memory, bytes_of(transport)) != 0)
        larm_fatal_errno("munmap");
}
