#include "node/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "node/bounds.h"
#include "node/budget.h"
#include "node/spinlock.h"
#include "node/view.h"

/* Linux's MADV_POPULATE_WRITE, which older headers lack. */
#define POPULATE_FOR_WRITING 23

static bool huge_pages_on_request;
static const struct larm_registrar *current_registrar;

static void lock_chunks(void)
{
    larm_spinlock_acquire(&larm_segment.state->chunk_lock);
}

static void unlock_chunks(void)
{
    larm_spinlock_release(&larm_segment.state->chunk_lock);
}

static struct larm_span span_of(const struct larm_chunk *chunk)
{
    return (struct larm_span){(uintptr_t)chunk->base, chunk->bytes};
}

/* The file ends with the highest chunk so far, and so does what mlockall can commit. */
static void lengthen_file_locked(size_t end_unit)
{
    _Atomic size_t *top = &larm_segment.state->top_unit;

    /* Relaxed: the lock orders its writers, and a view reads it once a chunk is announced. */
    if (end_unit <= atomic_load_explicit(top, memory_order_relaxed))
        return;
    while (ftruncate(larm_segment.fd, (off_t)(end_unit * LARM_CHUNK_UNIT)) != 0)
        if (errno != EINTR)
            larm_fatal_errno("ftruncate");
    atomic_store_explicit(top, end_unit, memory_order_relaxed);
}

/* First fit. */
static bool take_addresses(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    const size_t wanted = chunk->bytes / LARM_CHUNK_UNIT;
    struct larm_range rest = larm_heap_units();
    struct larm_range run = {0};
    size_t longest = 0;

    lock_chunks();
    while (longest < wanted && larm_bitmap_next_run(larm_segment.taken_units, &rest, false, &run))
        longest = larm_max(longest, run.end - run.first);
    if (longest >= wanted) {
        run.end = run.first + wanted;
        larm_bitmap_fill(larm_segment.taken_units, run, true);
        lengthen_file_locked(run.end);
        chunk->base = larm_segment.base + run.first * LARM_CHUNK_UNIT;
    }
    unlock_chunks();
    if (longest < wanted)
        larm_segment_explain_size(longest * LARM_CHUNK_UNIT, why);
    return longest >= wanted;
}

static size_t free_addresses(void)
{
    struct larm_range rest = larm_heap_units();
    size_t units = 0;

    lock_chunks();
    for (struct larm_range run; larm_bitmap_next_run(larm_segment.taken_units, &rest, false, &run);)
        units += run.end - run.first;
    unlock_chunks();
    return units * LARM_CHUNK_UNIT;
}

/* Takes the pages now, in their owner, so that they are placed near it. */
static bool populate(const struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    /* In steps, because a signal undoes the call that it interrupts. */
    for (char *at = chunk->base; at < chunk->base + chunk->bytes; at += LARM_CHUNK_UNIT) {
        /* Only a fault through the mapping honours a request for huge pages. */
        if (huge_pages_on_request && madvise(at, LARM_CHUNK_UNIT, POPULATE_FOR_WRITING) == 0)
            continue;
        while (fallocate(larm_segment.fd, 0, at - larm_segment.base, LARM_CHUNK_UNIT) != 0) {
            if (errno != EINTR) {
                snprintf(why, LARM_WHY_BYTES,
                         "fallocate: %s; use more nodes or ask for more memory",
                         larm_strerror(errno));
                return false;
            }
        }
    }
    return true;
}

static void punch(struct larm_span pages)
{
    while (fallocate(larm_segment.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     (off_t)(pages.start - (uintptr_t)larm_segment.base), (off_t)pages.bytes) != 0)
        if (errno != EINTR)
            larm_fatal_errno("fallocate");
}

static void announce(const struct larm_chunk *chunk, bool is_live)
{
    lock_chunks();
    larm_view_announce(span_of(chunk), is_live);
    unlock_chunks();
}

/* In this order, since a mapping can commit pages and the next owner's must not be punched. */
static void return_to_node(const struct larm_chunk *chunk)
{
    announce(chunk, false);
    larm_view_refresh(&larm_segment);
    punch(span_of(chunk));
    lock_chunks();
    larm_bitmap_fill(larm_segment.taken_units, larm_units_of(span_of(chunk)), false);
    unlock_chunks();
}

static bool take_from_node(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    if (!take_addresses(chunk, why))
        return false;
    if (larm_view_include(span_of(chunk), why) && populate(chunk, why)) {
        announce(chunk, true);
        /* Another thread may have updated the view in between. */
        if (larm_view_include(span_of(chunk), why))
            return true;
    }
    return_to_node(chunk);
    return false;
}

/* A shortage is an error here, and never a signal later. */
static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    struct larm_commit commit;

    /* What neighbours have given back may be the room that we need. */
    larm_view_refresh(&larm_segment);
    if (!larm_budget_begin(&commit, chunk->bytes, why))
        return false;
    const bool is_taken = take_from_node(chunk, why);

    larm_budget_end(&commit);
    if (!is_taken)
        return false;
    if (current_registrar)
        chunk->rkey = current_registrar->obtain(&larm_node, chunk->base, chunk->bytes);
    larm_count(LARM_COUNTER_HEAP_BYTES, (int64_t)chunk->bytes);
    return true;
}

static void give_back(const struct larm_chunk *chunk)
{
    if (larm_rkey_exists(chunk->rkey))
        current_registrar->revoke(&larm_node, chunk->base);
    return_to_node(chunk);
    larm_count(LARM_COUNTER_HEAP_BYTES, -(int64_t)(chunk->bytes - chunk->released));
}

static void release(struct larm_span pages)
{
    punch(pages);
    larm_count(LARM_COUNTER_HEAP_BYTES, -(int64_t)pages.bytes);
}

static bool restore(const struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    struct larm_commit commit;

    if (!larm_budget_begin(&commit, chunk->released, why))
        return false;
    const bool is_whole = populate(chunk, why);

    larm_budget_end(&commit);
    if (is_whole)
        larm_count(LARM_COUNTER_HEAP_BYTES, (int64_t)chunk->released);
    return is_whole;
}

static const struct larm_supplier supplier = {obtain, give_back, release, restore};

struct larm_arena larm_heap_arena =
    LARM_ARENA_INITIALIZER(larm_heap_arena, &supplier, LARM_PAGE, LARM_CHUNK_UNIT);

bool larm_heap_could_grow(uint64_t bytes, char why[LARM_WHY_BYTES])
{
    if (!larm_budget_allows(bytes, why))
        return false;
    const size_t addresses = free_addresses();

    if (bytes > addresses)
        larm_segment_explain_size(addresses, why);
    return bytes <= addresses;
}

void larm_heap_set_registrar(const struct larm_registrar *registrar)
{
    current_registrar = registrar;
}

void larm_heap_start(void)
{
    const uint64_t ranks = (uint64_t)larm_topology.host_size;
    const uint64_t room =
        larm_min(larm_capacity("").available, larm_min(larm_segment.bytes, larm_address_room()));
    char policy[128];

    /* Together the ranks keep at most a sixteenth of the memory idle. */
    larm_heap_arena.idle_limit =
        larm_max(larm_min(room / 16 / ranks, 256 * LARM_MIB), LARM_CHUNK_UNIT);
    huge_pages_on_request = larm_read_text("/sys/kernel/mm/transparent_hugepage/shmem_enabled",
                                           policy, sizeof policy) &&
                            strstr(policy, "[advise]");
    larm_view_start();
}

void larm_heap_stop(void)
{
    larm_arena_abandon(&larm_heap_arena);
    larm_bounds_stop();
    larm_view_stop();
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
