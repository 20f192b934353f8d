/*
 * Keeps the memory of small objects for reuse, so that a steady flow of them needs no malloc. All
 * zeroes is an empty pool. The caller serialises its use.
 */
#ifndef LARM_BASE_POOL_H
#define LARM_BASE_POOL_H

#include "base/util.h"

/* Sizes are rounded up to 64 bytes times a power of two, up to 32 KiB. Larger ones are not kept. */
#define LARM_POOL_SIZES 10

struct larm_pool {
    struct larm_spare *spares[LARM_POOL_SIZES];
    size_t idle_bytes;
};

/* Never NULL. */
void *larm_pool_take(struct larm_pool *pool, size_t bytes);
/* bytes is what it was taken with. */
void larm_pool_give(struct larm_pool *pool, void *object, size_t bytes);
void larm_pool_clear(struct larm_pool *pool);

#endif
