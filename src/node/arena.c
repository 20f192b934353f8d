#include "node/arena.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "node/segment.h"

/* A chunk holds about this many small blocks, and so wastes less than one part in as many. */
#define BLOCKS_IN_CHUNK 8
#define LARGEST_CHUNK_OF_SMALL_BLOCKS (16 * LARM_MIB)

/* Gaps are sorted by whether their chunk is hollow, then by its grade, then by their size. */
#define GRADE_SHIFT 56
#define HOLLOW (UINT64_C(1) << 63)
/* Beyond any address space, and so the most that needs to be told apart. */
#define TOO_LARGE ((size_t)1 << (GRADE_SHIFT - 1))

/* Free bytes of one chunk. No two gaps of a chunk are adjacent. */
struct gap {
    struct larm_treap_entry by_end;
    struct larm_treap_entry by_size;
    struct larm_chunk *chunk;
    struct larm_span span;
};

static void lock(struct larm_arena *arena)
{
    larm_check("pthread_rwlock_wrlock", pthread_rwlock_wrlock(&arena->lock));
}

static void unlock(struct larm_arena *arena)
{
    larm_check("pthread_rwlock_unlock", pthread_rwlock_unlock(&arena->lock));
}

static struct larm_span span_of(const struct larm_chunk *chunk)
{
    return (struct larm_span){(uintptr_t)chunk->base, chunk->bytes};
}

static uintptr_t end_of(struct larm_span span)
{
    return span.start + span.bytes;
}

static struct larm_treap_key address_key(uintptr_t address)
{
    return (struct larm_treap_key){0, address};
}

/* The first chunk that ends above address, or NULL. */
static struct larm_chunk *chunk_from(const struct larm_arena *arena, uintptr_t address)
{
    struct larm_treap_entry *entry = larm_treap_ceiling(&arena->chunks, address_key(address + 1));

    return entry ? LARM_CONTAINER_OF(entry, struct larm_chunk, in_chunks) : NULL;
}

/* The chunk's first gap that ends above address, or NULL. */
static struct gap *gap_from(const struct larm_arena *arena, const struct larm_chunk *chunk,
                            uintptr_t address)
{
    struct larm_treap_entry *entry =
        larm_treap_ceiling(&arena->gaps_by_end, address_key(address + 1));
    struct gap *gap = entry ? LARM_CONTAINER_OF(entry, struct gap, by_end) : NULL;

    return gap && gap->chunk == chunk ? gap : NULL;
}

/* Chunks of one grade are within a factor of two in size. */
static uint64_t grade_of(size_t bytes)
{
    return 64 - (uint64_t)__builtin_clzll(larm_max(bytes, LARM_CHUNK_UNIT) - 1);
}

static uint64_t highest_grade_for(size_t need)
{
    return grade_of(
        larm_max(2 * need, larm_min(BLOCKS_IN_CHUNK * need, LARGEST_CHUNK_OF_SMALL_BLOCKS)));
}

static void index_by_size(struct larm_arena *arena, struct gap *gap)
{
    const uint64_t kind = (gap->chunk->is_hollow ? HOLLOW : 0) | grade_of(gap->chunk->bytes)
                                                                     << GRADE_SHIFT;

    larm_treap_insert(&arena->gaps_by_size, &gap->by_size,
                      (struct larm_treap_key){kind | gap->span.bytes, end_of(gap->span)});
}

static struct gap *add_gap(struct larm_arena *arena, struct larm_chunk *chunk,
                           struct larm_span span)
{
    struct gap *gap = larm_malloc(sizeof *gap);

    gap->chunk = chunk;
    gap->span = span;
    larm_treap_insert(&arena->gaps_by_end, &gap->by_end, address_key(end_of(span)));
    index_by_size(arena, gap);
    return gap;
}

static void remove_gap(struct larm_arena *arena, struct gap *gap)
{
    larm_treap_remove(&arena->gaps_by_end, &gap->by_end);
    larm_treap_remove(&arena->gaps_by_size, &gap->by_size);
    free(gap);
}

static void move_gap_start(struct larm_arena *arena, struct gap *gap, uintptr_t start)
{
    larm_treap_remove(&arena->gaps_by_size, &gap->by_size);
    gap->span = (struct larm_span){start, end_of(gap->span) - start};
    index_by_size(arena, gap);
}

/* The tightest gap in the smallest chunks, which keeps small blocks together. */
static struct gap *find_gap(const struct larm_arena *arena, size_t need, uint64_t hollowness)
{
    if (need >= TOO_LARGE)
        return NULL;
    for (uint64_t grade = grade_of(need); grade <= highest_grade_for(need); grade++) {
        const uint64_t kind = hollowness | grade << GRADE_SHIFT;
        struct larm_treap_entry *entry =
            larm_treap_ceiling(&arena->gaps_by_size, (struct larm_treap_key){kind | need, 0});

        if (entry && entry->key.major >> GRADE_SHIFT == kind >> GRADE_SHIFT)
            return LARM_CONTAINER_OF(entry, struct gap, by_size);
    }
    return NULL;
}

/* What could go back to the system, if that much of the chunk were used. */
static size_t idle_bytes(const struct larm_chunk *chunk, size_t used)
{
    const bool is_registered = larm_rkey_exists(chunk->rkey) || chunk->pin;

    if (used > 0 && (used > chunk->bytes / 2 || is_registered || chunk->is_hollow))
        return 0;
    return chunk->bytes - used;
}

/* Follows every change to a chunk, and makes it the most recently used. */
static void recount(struct larm_arena *arena, struct larm_chunk *chunk)
{
    arena->idle -= chunk->idle;
    chunk->idle = idle_bytes(chunk, chunk->used);
    arena->idle += chunk->idle;
    larm_list_remove(&chunk->in_idle);
    if (chunk->idle > 0)
        larm_list_append(&arena->idle_chunks, &chunk->in_idle);
}

/* Releases the pages that lie wholly in gap and hold some of part. */
static void release_pages(const struct larm_arena *arena, const struct gap *gap,
                          struct larm_span part)
{
    const size_t page = (size_t)getpagesize();
    const uintptr_t start =
        larm_max(larm_round_up(gap->span.start, page), larm_round_down(part.start, page));
    const uintptr_t end =
        larm_min(larm_round_down(end_of(gap->span), page), larm_round_up(end_of(part), page));

    if (start >= end)
        return;
    arena->supplier->release((struct larm_span){start, end - start});
    gap->chunk->released += end - start;
}

static void set_hollow(struct larm_arena *arena, struct larm_chunk *chunk, bool is_hollow)
{
    chunk->is_hollow = is_hollow;
    chunk->released = 0;
    for (struct gap *gap = gap_from(arena, chunk, (uintptr_t)chunk->base); gap;
         gap = gap_from(arena, chunk, end_of(gap->span))) {
        larm_treap_remove(&arena->gaps_by_size, &gap->by_size);
        index_by_size(arena, gap);
        if (is_hollow)
            release_pages(arena, gap, gap->span);
    }
    recount(arena, chunk);
}

static bool refill(struct larm_arena *arena, struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    const bool is_whole = !arena->supplier->restore || arena->supplier->restore(chunk, why);

    set_hollow(arena, chunk, !is_whole);
    return is_whole;
}

static void unpin(const struct larm_arena *arena, struct larm_chunk *chunk)
{
    if (chunk->pin)
        arena->pinner->unpin(chunk->pin);
    chunk->pin = NULL;
    chunk->pin_tried = false;
}

static void forget_chunk(struct larm_arena *arena, struct larm_chunk *chunk)
{
    for (struct gap *gap; (gap = gap_from(arena, chunk, (uintptr_t)chunk->base));)
        remove_gap(arena, gap);
    arena->idle -= chunk->idle;
    larm_list_remove(&chunk->in_idle);
    larm_treap_remove(&arena->chunks, &chunk->in_chunks);
    free(chunk);
}

static void give_back_idle_part(struct larm_arena *arena, struct larm_chunk *chunk)
{
    if (chunk->used > 0) {
        set_hollow(arena, chunk, true);
        return;
    }
    /* First, or the device would keep the old pages. */
    unpin(arena, chunk);
    arena->supplier->give_back(chunk);
    forget_chunk(arena, chunk);
}

static void trim(struct larm_arena *arena, size_t limit)
{
    while (arena->idle > limit)
        give_back_idle_part(arena, LARM_CONTAINER_OF(larm_list_pop(&arena->idle_chunks),
                                                     struct larm_chunk, in_idle));
}

/* The smallest chunk that blocks of this size nearly fill, or else the one that they fill best. */
static size_t usual_chunk_for(size_t need)
{
    size_t best = larm_round_up(need, LARM_CHUNK_UNIT);

    for (size_t bytes = best + LARM_CHUNK_UNIT;
         best % need > best / BLOCKS_IN_CHUNK && grade_of(bytes) <= highest_grade_for(need);
         bytes += LARM_CHUNK_UNIT)
        if (bytes % need * best < best % need * bytes)
            best = bytes;
    return best;
}

static struct gap *add_chunk(struct larm_arena *arena, size_t bytes, char why[LARM_WHY_BYTES])
{
    struct larm_chunk *chunk = larm_calloc(1, sizeof *chunk);

    chunk->bytes = bytes;
    if (!arena->supplier->obtain(chunk, why)) {
        free(chunk);
        return NULL;
    }
    larm_list_init(&chunk->in_idle);
    larm_treap_insert(&arena->chunks, &chunk->in_chunks, address_key(end_of(span_of(chunk))));
    return add_gap(arena, chunk, span_of(chunk));
}

/* Refills a hollow chunk if one will do, so that those do not use up the addresses. */
static struct gap *grow(struct larm_arena *arena, size_t need, size_t chunk_bytes,
                        char why[LARM_WHY_BYTES])
{
    struct gap *gap = find_gap(arena, need, HOLLOW);

    return gap && refill(arena, gap->chunk, why) ? gap : add_chunk(arena, chunk_bytes, why);
}

static struct gap *make_room(struct larm_arena *arena, size_t need, char why[LARM_WHY_BYTES])
{
    struct gap *gap = grow(arena, need, usual_chunk_for(need), why);

    if (gap)
        return gap;
    trim(arena, 0);
    return grow(arena, need, larm_round_up(need, LARM_CHUNK_UNIT), why);
}

static void *take_from_gap(struct larm_arena *arena, struct gap *gap, size_t need)
{
    struct larm_chunk *chunk = gap->chunk;
    char *block = chunk->base + (gap->span.start - (uintptr_t)chunk->base);

    if (gap->span.bytes == need)
        remove_gap(arena, gap);
    else
        move_gap_start(arena, gap, gap->span.start + need);
    chunk->used += need;
    arena->live += need;
    atomic_store_explicit(&arena->peak, larm_max(larm_arena_peak(arena), arena->live),
                          memory_order_relaxed);
    recount(arena, chunk);
    return block;
}

void *larm_arena_allocate(struct larm_arena *arena, size_t bytes, struct larm_rkey *rkey,
                          char why[LARM_WHY_BYTES])
{
    const size_t need = larm_round_up(bytes, arena->granule);
    void *block = NULL;

    lock(arena);
    struct gap *gap = find_gap(arena, need, 0);

    if (!gap)
        gap = make_room(arena, need, why);
    if (gap) {
        if (rkey)
            *rkey = gap->chunk->rkey;
        block = take_from_gap(arena, gap, need);
        larm_map_insert(&arena->blocks, (uintptr_t)block)->number = bytes;
    }
    unlock(arena);
    return block;
}

bool larm_arena_has_room(struct larm_arena *arena, size_t bytes)
{
    lock(arena);
    const bool has_room = find_gap(arena, larm_round_up(bytes, arena->granule), 0) != NULL;

    unlock(arena);
    return has_room;
}

size_t larm_arena_block_size(struct larm_arena *arena, const void *address)
{
    lock(arena);
    const struct larm_map_entry *entry = larm_map_find(&arena->blocks, (uintptr_t)address);
    const size_t bytes = entry ? entry->number : 0;

    unlock(arena);
    return bytes;
}

bool larm_arena_would_shrink(struct larm_arena *arena, struct larm_span block)
{
    lock(arena);
    const struct larm_chunk *chunk = chunk_from(arena, block.start);
    const size_t used = chunk->used - larm_round_up(block.bytes, arena->granule);
    const bool shrinks =
        chunk->is_hollow || arena->idle - chunk->idle + idle_bytes(chunk, used) > arena->idle_limit;

    unlock(arena);
    return shrinks;
}

/* Returns the gap that block becomes part of. */
static struct gap *merge_into_gaps(struct larm_arena *arena, struct larm_chunk *chunk,
                                   struct larm_span block)
{
    struct gap *gap = gap_from(arena, chunk, block.start - (block.start > (uintptr_t)chunk->base));
    uintptr_t start = block.start;

    if (gap && end_of(gap->span) == block.start) {
        start = gap->span.start;
        remove_gap(arena, gap);
        gap = gap_from(arena, chunk, block.start);
    }
    if (!gap || gap->span.start != end_of(block))
        return add_gap(arena, chunk, (struct larm_span){start, end_of(block) - start});
    move_gap_start(arena, gap, start);
    return gap;
}

static void free_block(struct larm_arena *arena, struct larm_span block)
{
    struct larm_chunk *chunk = chunk_from(arena, block.start);
    const struct gap *gap = merge_into_gaps(arena, chunk, block);

    chunk->used -= block.bytes;
    arena->live -= block.bytes;
    recount(arena, chunk);
    if (chunk->is_hollow && chunk->used > 0)
        release_pages(arena, gap, block);
    else if (chunk->is_hollow || chunk->idle > arena->idle_limit)
        give_back_idle_part(arena, chunk);
    trim(arena, arena->idle_limit);
}

bool larm_arena_free(struct larm_arena *arena, void *address)
{
    lock(arena);
    struct larm_map_entry *entry = larm_map_find(&arena->blocks, (uintptr_t)address);

    if (entry) {
        const struct larm_span block = {entry->key, larm_round_up(entry->number, arena->granule)};

        larm_map_remove(&arena->blocks, entry);
        free_block(arena, block);
    }
    unlock(arena);
    return entry != NULL;
}

size_t larm_arena_peak(struct larm_arena *arena)
{
    return atomic_load_explicit(&arena->peak, memory_order_relaxed);
}

void larm_arena_trim(struct larm_arena *arena)
{
    lock(arena);
    trim(arena, 0);
    unlock(arena);
}

void larm_arena_abandon(struct larm_arena *arena)
{
    lock(arena);
    for (struct larm_chunk *chunk; (chunk = chunk_from(arena, 0));) {
        unpin(arena, chunk);
        forget_chunk(arena, chunk);
    }
    larm_map_clear(&arena->blocks);
    arena->live = 0;
    atomic_store_explicit(&arena->peak, 0, memory_order_relaxed);
    unlock(arena);
}

void larm_arena_set_pinner(struct larm_arena *arena, const struct larm_pinner *pinner)
{
    lock(arena);
    for (struct larm_chunk *chunk = chunk_from(arena, 0); chunk;
         chunk = chunk_from(arena, end_of(span_of(chunk)))) {
        unpin(arena, chunk);
        recount(arena, chunk);
    }
    arena->pinner = pinner;
    unlock(arena);
}

static void try_to_pin(struct larm_arena *arena, struct larm_chunk *chunk)
{
    char why[LARM_WHY_BYTES];

    /* The device takes every page, so they must be ours again. */
    if (!chunk->is_hollow || refill(arena, chunk, why))
        chunk->pin = arena->pinner->pin(chunk->base, chunk->bytes);
    chunk->pin_tried = true;
    recount(arena, chunk);
}

static struct larm_chunk *chunk_holding(const struct larm_arena *arena, struct larm_span span)
{
    struct larm_chunk *chunk = chunk_from(arena, span.start);

    return chunk && larm_span_contains(span_of(chunk), span) ? chunk : NULL;
}

bool larm_arena_pin(struct larm_arena *arena, struct larm_span span, void **pin)
{
    larm_check("pthread_rwlock_rdlock", pthread_rwlock_rdlock(&arena->lock));
    struct larm_chunk *chunk = chunk_holding(arena, span);

    if (chunk && !chunk->pin_tried) {
        unlock(arena);
        lock(arena);
        chunk = chunk_holding(arena, span);
        if (chunk && !chunk->pin_tried)
            try_to_pin(arena, chunk);
    }
    if (chunk)
        *pin = chunk->pin;
    unlock(arena);
    return chunk;
}
