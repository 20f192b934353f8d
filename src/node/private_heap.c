#include "node/private_heap.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"

static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    void *base =
        mmap(NULL, chunk->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (base == MAP_FAILED) {
        larm_explain_mmap(errno, chunk->bytes, true, why);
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

static void release(struct larm_span pages)
{
    /* EINVAL: the program has locked them, and so wants them kept. */
    if (madvise((void *)pages.start, pages.bytes, MADV_DONTNEED) != 0 && errno != EINVAL)
        larm_fatal_errno("madvise");
}

/* Released pages come back when they are touched. */
static const struct larm_supplier supplier = {obtain, give_back, release, NULL};

struct larm_arena larm_private_arena =
    LARM_ARENA_INITIALIZER(larm_private_arena, &supplier, LARM_CACHE_LINE, 64 * LARM_MIB);
