#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

#define SMALLEST_SHIFT 6
#define SMALLEST ((size_t)1 << SMALLEST_SHIFT)
/* What a burst leaves beyond this goes back to the C library. */
#define IDLE_LIMIT LARM_MIB
#define POISON 0xdb

struct larm_spare {
    struct larm_spare *next;
};

static size_t size_class_of(size_t bytes)
{
    return (size_t)(64 - SMALLEST_SHIFT - __builtin_clzll((bytes - 1) | (SMALLEST - 1)));
}

void *larm_pool_take(struct larm_pool *pool, size_t bytes)
{
    const size_t size_class = size_class_of(bytes);

    if (LARM_UNLIKELY(size_class >= LARM_POOL_SIZES))
        return larm_malloc(bytes);
    struct larm_spare *spare = pool->spares[size_class];

    if (LARM_UNLIKELY(!spare))
        return larm_malloc(SMALLEST << size_class);
    pool->spares[size_class] = spare->next;
    pool->idle_bytes -= SMALLEST << size_class;
    return spare;
}

void larm_pool_give(struct larm_pool *pool, void *object, size_t bytes)
{
    const size_t size_class = size_class_of(bytes);
    struct larm_spare *spare = object;

    if (LARM_UNLIKELY(size_class >= LARM_POOL_SIZES || pool->idle_bytes >= IDLE_LIMIT)) {
        free(object);
        return;
    }
    /* No sanitizer sees the use of a spare, so tests must trip over it. */
    if (LARM_ASSERTIONS)
        memset(object, POISON, bytes);
    spare->next = pool->spares[size_class];
    pool->spares[size_class] = spare;
    pool->idle_bytes += SMALLEST << size_class;
}

void larm_pool_clear(struct larm_pool *pool)
{
    for (size_t size_class = 0; size_class < LARM_POOL_SIZES; size_class++) {
        for (struct larm_spare *spare = pool->spares[size_class], *next; spare; spare = next) {
            next = spare->next;
            free(spare);
        }
    }
    *pool = (struct larm_pool){0};
}
