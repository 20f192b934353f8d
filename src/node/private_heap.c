#include "node/private_heap.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/log.h"

static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    void *base =
        mmap(NULL, chunk->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (base == MAP_FAILED) {
        snprintf(why, LARM_WHY_BYTES, "mmap: %s; the limit is the node's memory, or ulimit -v",
                 larm_strerror(errno));
        return false;
    }
    chunk->base = base;
    return true;
}

static void give_back(const struct larm_chunk *chunk)
{
    if (munmap(chunk->base, chunk->bytes) != 0)
        larm_fatal_errno("munmap");
}

struct larm_arena larm_private_arena = {.obtain = obtain,
                                        .give_back = give_back,
                                        .granule = LARM_CACHE_LINE,
                                        .idle_limit = 64 * LARM_MIB,
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
