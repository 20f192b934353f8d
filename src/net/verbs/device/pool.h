/* Registered buffers of one size. A pool starts empty and grows by regions, up to its cap. */
#ifndef LARM_NET_VERBS_DEVICE_POOL_H
#define LARM_NET_VERBS_DEVICE_POOL_H

#include "net/verbs/device/device.h"

struct larm_verbs_buffer {
    struct larm_verbs_buffer *next;
    char *data;
    uint32_t lkey;
    uint32_t rkey;
};

struct larm_verbs_pool {
    const struct larm_verbs_device *device;
    struct ibv_pd *domain;
    size_t buffer_bytes;
    unsigned access;
    bool is_relaxed;
    uint32_t first; /* buffers in the first region; each later one doubles the pool */
    uint32_t cap;
    uint32_t count;
    uint32_t taken;
    struct larm_verbs_buffer *free; /* a stack, so that the warmest is used again */
    struct larm_verbs_pool_region *regions;
};

/*
 * False, with errno, at the cap or if no more can be pinned. Unless the pool is empty, that lowers
 * its cap to what it has, with a warning.
 */
bool larm_verbs_pool_grow(struct larm_verbs_pool *pool);
void larm_verbs_pool_free(struct larm_verbs_pool *pool);

/* Grows the pool if it must. NULL, with errno, if it cannot. */
static inline struct larm_verbs_buffer *larm_verbs_pool_take(struct larm_verbs_pool *pool)
{
    if (LARM_UNLIKELY(!pool->free) && !larm_verbs_pool_grow(pool))
        return NULL;

    struct larm_verbs_buffer *const buffer = pool->free;

    pool->free = buffer->next;
    pool->taken++;
    return buffer;
}

static inline void larm_verbs_pool_give(struct larm_verbs_pool *pool,
                                        struct larm_verbs_buffer *buffer)
{
    buffer->next = pool->free;
    pool->free = buffer;
    pool->taken--;
}

#endif
