#include "net/ofi/pool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/counters.h"
#include "base/system.h"

static void carve(struct larm_ofi_pool *pool)
{
    const struct larm_ofi_counts all = pool->all;
    char *next = pool->region.start;

    pool->works = larm_calloc(all.receives + all.works, sizeof *pool->works);
    pool->idle_buffers = larm_calloc(all.buffers, sizeof *pool->idle_buffers);
    for (; pool->idle_buffer_count < all.buffers; next += LARM_OFI_BUFFER_BYTES)
        pool->idle_buffers[pool->idle_buffer_count++] = next;
    for (size_t i = 0; i < all.receives; i++, next += LARM_OFI_BUFFER_BYTES) {
        pool->works[i].task = LARM_OFI_RECEIVE;
        pool->works[i].data = next;
        larm_list_append(&pool->unposted_receives, &pool->works[i].entry);
    }
    for (size_t i = all.receives; i < all.receives + all.works; i++, next += LARM_OFI_SMALL_BYTES) {
        pool->works[i].small = next;
        larm_list_append(&pool->idle_works, &pool->works[i].entry);
    }
    pool->idle_work_count = all.works;
}

bool larm_ofi_pool_open(struct larm_ofi_pool *pool, struct larm_ofi_port *port,
                        struct larm_ofi_counts counts, char *why, size_t capacity)
{
    const size_t bytes = (counts.receives + counts.buffers) * LARM_OFI_BUFFER_BYTES +
                         counts.works * LARM_OFI_SMALL_BYTES;
    void *const memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *pool = (struct larm_ofi_pool){.all = counts};
    if (memory == MAP_FAILED) {
        snprintf(why, capacity, "mmap of %s for buffers: %s; raise ulimit -v",
                 larm_size_text(bytes).text, larm_strerror(errno));
        return false;
    }
    /* At a fork, an older kernel could give the child pages that the adapter is using. */
    if (madvise(memory, bytes, MADV_DONTFORK) != 0)
        larm_fatal_errno("madvise");
    pool->region = (struct larm_ofi_region){.start = memory, .bytes = bytes};
    larm_count(LARM_COUNTER_OFI_BUFFER_BYTES, (int64_t)bytes);
    larm_list_init(&pool->unposted_receives);
    larm_list_init(&pool->idle_works);
    carve(pool);
    return !larm_ofi_port_pins(port) ||
           larm_ofi_port_explain(port, "fi_mr_reg", larm_ofi_port_register(port, &pool->region, 0),
                                 why, capacity);
}

void larm_ofi_pool_close(struct larm_ofi_pool *pool)
{
    if (pool->region.start && munmap(pool->region.start, pool->region.bytes) != 0)
        larm_fatal_errno("munmap");
    larm_count(LARM_COUNTER_OFI_BUFFER_BYTES, -(int64_t)pool->region.bytes);
    free(pool->works);
    free(pool->idle_buffers);
}
