#include "node/heap.h"

#include <errno.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/log.h"
#include "node/bounds.h"
#include "node/budget.h"
#include "node/pages.h"
#include "node/spinlock.h"
#include "node/view.h"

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

/* First fit, from a multiple of alignment. If nothing fits, the longest that there is. */
static struct larm_range find_units_locked(size_t wanted, size_t alignment)
{
    struct larm_range rest = larm_heap_units();
    struct larm_range longest = {0};

    for (struct larm_range run;
         larm_bitmap_next_run(larm_segment.taken_units, &rest, false, &run);) {
        run.first = larm_min(larm_round_up(run.first, alignment), run.end);
        if (run.end - run.first >= wanted)
            return (struct larm_range){run.first, run.first + wanted};
        if (run.end - run.first > longest.end - longest.first)
            longest = run;
    }
    return longest;
}

static bool take_addresses(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    const size_t wanted = chunk->bytes / LARM_CHUNK_UNIT;
    const size_t grain = larm_pages_grain() / LARM_CHUNK_UNIT;

    lock_chunks();
    struct larm_range units = find_units_locked(wanted, wanted >= grain ? grain : 1);

    if (units.end - units.first < wanted)
        units = find_units_locked(wanted, 1);

    const size_t found = units.end - units.first;

    if (found == wanted) {
        larm_bitmap_fill(larm_segment.taken_units, units, true);
        lengthen_file_locked(units.end);
        chunk->base = larm_segment.base + units.first * LARM_CHUNK_UNIT;
    }
    unlock_chunks();
    if (found < wanted)
        larm_segment_explain_size(found * LARM_CHUNK_UNIT, why);
    return found == wanted;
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
    larm_pages_release(span_of(chunk));
    lock_chunks();
    larm_bitmap_fill(larm_segment.taken_units, larm_units_of(span_of(chunk)), false);
    unlock_chunks();
}

static bool take_from_node(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    if (!take_addresses(chunk, why))
        return false;
    /* Another thread may update the view at any time. */
    larm_view_hold(span_of(chunk));

    const bool is_whole =
        larm_view_include(span_of(chunk), why) && larm_pages_commit(span_of(chunk), why);

    if (is_whole)
        announce(chunk, true);
    larm_view_hold((struct larm_span){0});
    if (!is_whole)
        return_to_node(chunk);
    return is_whole;
}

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
    larm_pages_release(pages);
    larm_count(LARM_COUNTER_HEAP_BYTES, -(int64_t)pages.bytes);
}

static bool restore(const struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    struct larm_commit commit;

    larm_count(LARM_COUNTER_HEAP_BYTES, (int64_t)chunk->released);
    if (!larm_budget_begin(&commit, chunk->released, why))
        return false;
    const bool is_whole = larm_pages_commit(span_of(chunk), why);

    larm_budget_end(&commit);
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

    /* Together the ranks keep at most a sixteenth of the memory idle. */
    larm_heap_arena.idle_limit =
        larm_max(larm_min(room / 16 / ranks, 256 * LARM_MIB), LARM_CHUNK_UNIT);
    larm_budget_start();
    larm_pages_start("");
    larm_view_start();
}

void larm_heap_stop(void)
{
    larm_arena_abandon(&larm_heap_arena);
    larm_bounds_stop();
    larm_view_stop();
    larm_pages_stop();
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
