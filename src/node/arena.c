#include "node/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "node/segment.h"

#define LARGEST_SHARED_CHUNK (64 * LARM_MIB)

static struct larm_span span_of(const struct larm_chunk *chunk)
{
    return (struct larm_span){(uintptr_t)chunk->base, chunk->bytes};
}

/* The number of chunks that start at or below address. */
static size_t chunks_up_to(const struct larm_arena *arena, uintptr_t address)
{
    size_t low = 0;

    for (size_t high = arena->chunk_count; low < high;) {
        const size_t middle = (low + high) / 2;

        if ((uintptr_t)arena->chunks[middle]->base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert_gap(struct larm_chunk *chunk, size_t index, struct larm_span gap)
{
    if (chunk->gap_count == chunk->gap_capacity) {
        chunk->gap_capacity = larm_max(4, 2 * chunk->gap_capacity);
        chunk->gaps = larm_realloc(chunk->gaps, chunk->gap_capacity, sizeof gap);
    }
    memmove(&chunk->gaps[index + 1], &chunk->gaps[index], (chunk->gap_count - index) * sizeof gap);
    chunk->gaps[index] = gap;
    chunk->gap_count++;
}

static void remove_gap(struct larm_chunk *chunk, size_t index)
{
    chunk->gap_count--;
    memmove(&chunk->gaps[index], &chunk->gaps[index + 1],
            (chunk->gap_count - index) * sizeof *chunk->gaps);
}

static void merge_with_next(struct larm_chunk *chunk, size_t index)
{
    struct larm_span *gap = &chunk->gaps[index];

    if (index + 1 < chunk->gap_count && gap->start + gap->bytes == gap[1].start) {
        gap->bytes += gap[1].bytes;
        remove_gap(chunk, index + 1);
    }
}

static void return_to_chunk(struct larm_chunk *chunk, struct larm_span block)
{
    size_t index = 0;

    while (index < chunk->gap_count && chunk->gaps[index].start < block.start)
        index++;
    insert_gap(chunk, index, block);
    merge_with_next(chunk, index);
    if (index > 0)
        merge_with_next(chunk, index - 1);
    chunk->used -= block.bytes;
}

/* The index of the first gap that will do, or gap_count. */
static size_t find_gap(const struct larm_chunk *chunk, size_t bytes)
{
    size_t index = 0;

    /* A small block must not keep a huge idle chunk from going back to the system. */
    if (chunk->bytes - chunk->used < bytes ||
        (chunk->bytes > LARGEST_SHARED_CHUNK && bytes < chunk->bytes / 4))
        return chunk->gap_count;
    while (index < chunk->gap_count && chunk->gaps[index].bytes < bytes)
        index++;
    return index;
}

static struct larm_chunk *find_chunk(const struct larm_arena *arena, size_t bytes)
{
    for (size_t i = 0; i < arena->chunk_count; i++)
        if (find_gap(arena->chunks[i], bytes) < arena->chunks[i]->gap_count)
            return arena->chunks[i];
    return NULL;
}

static void *take_from_chunk(struct larm_arena *arena, struct larm_chunk *chunk, size_t bytes)
{
    const size_t index = find_gap(chunk, bytes);
    const struct larm_span gap = chunk->gaps[index];

    chunk->gaps[index] = (struct larm_span){gap.start + bytes, gap.bytes - bytes};
    if (gap.bytes == bytes)
        remove_gap(chunk, index);
    if (chunk->used == 0)
        arena->idle -= chunk->bytes;
    chunk->used += bytes;
    return chunk->base + (gap.start - (uintptr_t)chunk->base);
}

static void unpin(const struct larm_arena *arena, struct larm_chunk *chunk)
{
    if (chunk->pin)
        arena->pinner->unpin(chunk->pin);
    chunk->pin = NULL;
    chunk->pin_tried = false;
}

static void forget_chunk(const struct larm_arena *arena, struct larm_chunk *chunk)
{
    unpin(arena, chunk);
    free(chunk->gaps);
    free(chunk);
}

/* Gives back empty chunks, but for spared, until no more than limit bytes of them are left. */
static void trim(struct larm_arena *arena, size_t limit, const struct larm_chunk *spared)
{
    size_t kept = 0;

    for (size_t i = 0; i < arena->chunk_count; i++) {
        struct larm_chunk *chunk = arena->chunks[i];

        if (chunk->used > 0 || chunk == spared || (arena->idle <= limit && chunk->bytes <= limit)) {
            arena->chunks[kept++] = chunk;
            continue;
        }
        arena->idle -= chunk->bytes;
        arena->held -= chunk->bytes;
        /* First, or the device would keep the old pages. */
        unpin(arena, chunk);
        arena->give_back(chunk);
        forget_chunk(arena, chunk);
    }
    arena->chunk_count = kept;
}

static bool obtain_chunk(struct larm_arena *arena, struct larm_chunk *chunk, size_t need,
                         char why[LARM_WHY_BYTES])
{
    const size_t least = larm_round_up(need, LARM_CHUNK_UNIT);
    /* Chunks grow with the arena, so that their number does not. */
    const size_t usual = larm_min(arena->held / 4, LARGEST_SHARED_CHUNK);

    chunk->bytes = larm_max(least, larm_round_up(usual, LARM_CHUNK_UNIT));
    if (arena->obtain(chunk, why))
        return true;
    trim(arena, 0, NULL);
    chunk->bytes = least;
    return arena->obtain(chunk, why);
}

static struct larm_chunk *add_chunk(struct larm_arena *arena, size_t need, char why[LARM_WHY_BYTES])
{
    struct larm_chunk *chunk = larm_calloc(1, sizeof *chunk);

    if (!obtain_chunk(arena, chunk, need, why)) {
        free(chunk);
        return NULL;
    }
    const size_t index = chunks_up_to(arena, (uintptr_t)chunk->base);

    insert_gap(chunk, 0, span_of(chunk));
    arena->chunks = larm_realloc(arena->chunks, arena->chunk_count + 1, sizeof(void *));
    memmove(&arena->chunks[index + 1], &arena->chunks[index],
            (arena->chunk_count - index) * sizeof(void *));
    arena->chunks[index] = chunk;
    arena->chunk_count++;
    arena->held += chunk->bytes;
    arena->idle += chunk->bytes;
    return chunk;
}

void *larm_arena_allocate(struct larm_arena *arena, size_t bytes, struct larm_rkey *rkey,
                          char why[LARM_WHY_BYTES])
{
    const size_t need = larm_round_up(bytes, arena->granule);
    void *block = NULL;

    larm_lock(&arena->lock);
    struct larm_chunk *chunk = find_chunk(arena, need);

    if (!chunk)
        chunk = add_chunk(arena, need, why);
    if (chunk) {
        block = take_from_chunk(arena, chunk, need);
        larm_map_insert(&arena->blocks, (uintptr_t)block)->number = bytes;
        if (rkey)
            *rkey = chunk->rkey;
    }
    larm_unlock(&arena->lock);
    return block;
}

bool larm_arena_has_room(struct larm_arena *arena, size_t bytes)
{
    larm_lock(&arena->lock);
    const bool has_room = find_chunk(arena, larm_round_up(bytes, arena->granule)) != NULL;

    larm_unlock(&arena->lock);
    return has_room;
}

size_t larm_arena_block_size(struct larm_arena *arena, const void *address)
{
    larm_lock(&arena->lock);
    const struct larm_map_entry *entry = larm_map_find(&arena->blocks, (uintptr_t)address);
    const size_t bytes = entry ? entry->number : 0;

    larm_unlock(&arena->lock);
    return bytes;
}

static void free_block(struct larm_arena *arena, struct larm_map_entry *entry)
{
    const struct larm_span block = {entry->key, larm_round_up(entry->number, arena->granule)};
    struct larm_chunk *chunk = arena->chunks[chunks_up_to(arena, block.start) - 1];

    larm_map_remove(&arena->blocks, entry);
    return_to_chunk(chunk, block);
    if (chunk->used > 0)
        return;
    arena->idle += chunk->bytes;
    if (arena->idle > arena->idle_limit)
        trim(arena, arena->idle_limit, chunk->bytes <= arena->idle_limit ? chunk : NULL);
}

bool larm_arena_free(struct larm_arena *arena, void *address)
{
    larm_lock(&arena->lock);
    struct larm_map_entry *entry = larm_map_find(&arena->blocks, (uintptr_t)address);

    if (entry)
        free_block(arena, entry);
    larm_unlock(&arena->lock);
    return entry != NULL;
}

void larm_arena_trim(struct larm_arena *arena)
{
    larm_lock(&arena->lock);
    trim(arena, 0, NULL);
    larm_unlock(&arena->lock);
}

void larm_arena_abandon(struct larm_arena *arena)
{
    larm_lock(&arena->lock);
    for (size_t i = 0; i < arena->chunk_count; i++)
        forget_chunk(arena, arena->chunks[i]);
    free(arena->chunks);
    arena->chunks = NULL;
    arena->chunk_count = arena->held = arena->idle = 0;
    larm_map_clear(&arena->blocks);
    larm_unlock(&arena->lock);
}

void larm_arena_set_pinner(struct larm_arena *arena, const struct larm_pinner *pinner)
{
    larm_lock(&arena->lock);
    for (size_t i = 0; i < arena->chunk_count; i++)
        unpin(arena, arena->chunks[i]);
    arena->pinner = pinner;
    larm_unlock(&arena->lock);
}

bool larm_arena_pin(struct larm_arena *arena, struct larm_span span, void **pin)
{
    larm_lock(&arena->lock);
    const size_t count = chunks_up_to(arena, span.start);
    struct larm_chunk *chunk = count > 0 ? arena->chunks[count - 1] : NULL;
    const bool holds = chunk && larm_span_contains(span_of(chunk), span);

    if (holds) {
        if (!chunk->pin_tried)
            chunk->pin = arena->pinner->pin(chunk->base, chunk->bytes);
        chunk->pin_tried = true;
        *pin = chunk->pin;
    }
    larm_unlock(&arena->lock);
    return holds;
}
