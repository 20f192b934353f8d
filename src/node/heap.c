#include "node/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "node/bounds.h"
#include "node/capacity.h"
#include "node/spinlock.h"

/* Linux's MADV_POPULATE_WRITE, which older headers lack. */
#define POPULATE_FOR_WRITING 23

static bool huge_pages_on_request;
static const struct larm_registrar *current_registrar;

/* First fit. Returns the number of units if there is no room. */
static size_t find_units(size_t wanted)
{
    const size_t units = larm_segment.heap_bytes / LARM_CHUNK_UNIT;
    size_t free_run = 0;

    for (size_t unit = 0; unit < units; unit++) {
        free_run = larm_segment.chunk_taken[unit] ? 0 : free_run + 1;
        if (free_run == wanted)
            return unit + 1 - wanted;
    }
    return units;
}

static void mark_units(const struct larm_chunk *chunk, bool taken)
{
    memset(&larm_segment.chunk_taken[(size_t)(chunk->base - larm_segment.heap) / LARM_CHUNK_UNIT],
           taken, chunk->bytes / LARM_CHUNK_UNIT);
}

static uint64_t measure_budget(void)
{
    const uint64_t available = larm_capacity("").available;

    /* Page tables, the page map and the program itself need some too. */
    return available - available / 32;
}

static bool is_within_budget(uint64_t bytes, uint64_t budget, char why[LARM_WHY_BYTES])
{
    if (bytes > budget)
        snprintf(why, LARM_WHY_BYTES,
                 "the limit is the %s that %s has left; use more nodes or ask for more memory",
                 larm_size_text(budget).text,
                 larm_capacity("").by_cgroup ? "the job's control group" : "this node");
    return bytes <= budget;
}

static bool is_within_heap(bool has_room, char why[LARM_WHY_BYTES])
{
    if (!has_room)
        snprintf(why, LARM_WHY_BYTES,
                 "the limit is the %s of addresses that the node's heap has; raise ulimit -v",
                 larm_size_text(larm_segment.heap_bytes).text);
    return has_room;
}

static size_t free_units(void)
{
    size_t count = 0;

    larm_spinlock_acquire(&larm_segment.state->chunk_lock);
    for (size_t unit = 0; unit < larm_segment.heap_bytes / LARM_CHUNK_UNIT; unit++)
        count += !larm_segment.chunk_taken[unit];
    larm_spinlock_release(&larm_segment.state->chunk_lock);
    return count;
}

bool larm_heap_could_grow(uint64_t bytes, char why[LARM_WHY_BYTES])
{
    return is_within_budget(bytes, measure_budget(), why) &&
           is_within_heap(bytes <= free_units() * LARM_CHUNK_UNIT, why);
}

/*
 * Neighbours allocate at the same moment, and each would see the memory that the others are about
 * to take as free. So those that overlap in time draw on one budget, measured by the first.
 */
static bool reserve_locked(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    struct larm_node_state *state = larm_segment.state;

    if (state->commits_under_way == 0)
        state->commit_budget = measure_budget();
    if (!is_within_budget(chunk->bytes, state->commit_budget, why))
        return false;
    const size_t offset = find_units(chunk->bytes / LARM_CHUNK_UNIT) * LARM_CHUNK_UNIT;

    if (!is_within_heap(offset < larm_segment.heap_bytes, why))
        return false;
    chunk->base = larm_segment.heap + offset;
    mark_units(chunk, true);
    state->commit_budget -= chunk->bytes;
    state->commits_under_way++;
    return true;
}

/*
 * Takes the pages now, in their owner: they are placed near it, and a shortage is an error here
 * and not a signal later. In steps, because a signal undoes the call that it interrupts.
 */
static int commit(const struct larm_chunk *chunk)
{
    for (char *at = chunk->base; at < chunk->base + chunk->bytes; at += LARM_CHUNK_UNIT) {
        /* Only a fault through the mapping honours a request for huge pages. */
        if (huge_pages_on_request && madvise(at, LARM_CHUNK_UNIT, POPULATE_FOR_WRITING) == 0)
            continue;
        while (fallocate(larm_segment.fd, 0, at - larm_segment.base, LARM_CHUNK_UNIT) != 0)
            if (errno != EINTR)
                return errno;
    }
    return 0;
}

static void release(const struct larm_chunk *chunk)
{
    while (fallocate(larm_segment.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     chunk->base - larm_segment.base, (off_t)chunk->bytes) != 0)
        if (errno != EINTR)
            larm_fatal_errno("fallocate");
    larm_spinlock_acquire(&larm_segment.state->chunk_lock);
    mark_units(chunk, false);
    larm_spinlock_release(&larm_segment.state->chunk_lock);
}

static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    struct larm_node_state *state = larm_segment.state;

    larm_spinlock_acquire(&state->chunk_lock);
    const bool reserved = reserve_locked(chunk, why);

    larm_spinlock_release(&state->chunk_lock);
    if (!reserved)
        return false;
    const int error = commit(chunk);

    larm_spinlock_acquire(&state->chunk_lock);
    state->commits_under_way--;
    larm_spinlock_release(&state->chunk_lock);
    if (error != 0) {
        snprintf(why, LARM_WHY_BYTES, "fallocate: %s; use more nodes or ask for more memory",
                 larm_strerror(error));
        release(chunk);
        return false;
    }
    if (current_registrar)
        chunk->rkey = current_registrar->obtain(&larm_node, chunk->base, chunk->bytes);
    larm_count(LARM_COUNTER_HEAP_BYTES, (int64_t)chunk->bytes);
    return true;
}

static void give_back(const struct larm_chunk *chunk)
{
    if (larm_rkey_exists(chunk->rkey))
        current_registrar->revoke(&larm_node, chunk->base);
    release(chunk);
    larm_count(LARM_COUNTER_HEAP_BYTES, -(int64_t)chunk->bytes);
}

struct larm_arena larm_heap_arena = {.obtain = obtain,
                                     .give_back = give_back,
                                     .granule = LARM_PAGE,
                                     .lock = PTHREAD_MUTEX_INITIALIZER};

void larm_heap_set_registrar(const struct larm_registrar *registrar)
{
    current_registrar = registrar;
}

void larm_heap_start(void)
{
    const uint64_t ranks = (uint64_t)larm_topology.host_size;
    const uint64_t room = larm_min(larm_capacity("").available, larm_segment.heap_bytes);
    char policy[128];

    /* Together the ranks keep at most a sixteenth of the memory idle. */
    larm_heap_arena.idle_limit =
        larm_max(larm_min(room / 16 / ranks, 256 * LARM_MIB), LARM_CHUNK_UNIT);
    huge_pages_on_request = larm_read_text("/sys/kernel/mm/transparent_hugepage/shmem_enabled",
                                           policy, sizeof policy) &&
                            strstr(policy, "[advise]");
}

void larm_heap_stop(void)
{
    larm_arena_abandon(&larm_heap_arena);
}

void *larm_heap_allocate(size_t bytes, struct larm_rkey *rkey, char why[LARM_WHY_BYTES])
{
    void *block = larm_arena_allocate(&larm_heap_arena, bytes, rkey, why);

    if (block)
        larm_bounds_add(&larm_node, block, bytes);
    return block;
}

bool larm_heap_free(void *address)
{
    const size_t bytes = larm_arena_block_size(&larm_heap_arena, address);

    if (bytes == 0)
        return false;
    larm_bounds_remove(&larm_node, address, bytes);
    return larm_arena_free(&larm_heap_arena, address);
}
