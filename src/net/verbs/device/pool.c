#include "net/verbs/device/pool.h"

#include <errno.h>
#include <stdlib.h>

#include "base/system.h"
#include "net/verbs/device/memory.h"

/* Pinning more at once would hold up the endpoint for milliseconds. */
#define LARGEST_REGION (2 * LARM_MIB)

struct larm_verbs_pool_region {
    struct larm_verbs_pool_region *next;
    struct ibv_mr *pages;
    struct larm_verbs_buffer buffers[];
};

static void add_region(struct larm_verbs_pool *pool, struct ibv_mr *pages, uint32_t count)
{
    struct larm_verbs_pool_region *const region =
        larm_malloc(sizeof *region + count * sizeof region->buffers[0]);

    region->next = pool->regions;
    region->pages = pages;
    pool->regions = region;
    for (uint32_t i = count; i-- > 0;) {
        region->buffers[i] = (struct larm_verbs_buffer){
            .next = pool->free,
            .data = (char *)pages->addr + i * pool->buffer_bytes,
            .lkey = pages->lkey,
            .rkey = pages->rkey,
        };
        pool->free = &region->buffers[i];
    }
    pool->count += count;
}

bool larm_verbs_pool_grow(struct larm_verbs_pool *pool)
{
    const uint64_t wanted = pool->count ? pool->count : pool->first;
    const uint32_t count = (uint32_t)larm_min(larm_min(wanted, pool->cap - pool->count),
                                              LARGEST_REGION / pool->buffer_bytes);

    if (count == 0) {
        errno = ENOMEM;
        return false;
    }

    const size_t bytes = count * pool->buffer_bytes;
    struct ibv_mr *const pages =
        larm_verbs_pin_pages(pool->domain, bytes, pool->access, pool->is_relaxed);

    if (pages) {
        add_region(pool, pages, count);
    } else if (pool->count > 0) {
        pool->cap = pool->count;
        larm_verbs_warn_unpinned(pool->device, bytes, errno, "senders will wait for buffers");
    }
    return pages != NULL;
}

void larm_verbs_pool_free(struct larm_verbs_pool *pool)
{
    while (pool->regions) {
        struct larm_verbs_pool_region *const region = pool->regions;

        pool->regions = region->next;
        larm_verbs_unpin_pages(region->pages);
        free(region);
    }
}
