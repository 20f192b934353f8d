/*
 * Carves blocks out of large chunks, so that allocation seldom enters the kernel and a device
 * registers chunks, not blocks. Its records are private, out of reach of a stray put. Thread-safe.
 */
#ifndef LARM_NODE_ARENA_H
#define LARM_NODE_ARENA_H

#include <pthread.h>

#include "base/map.h"
#include "node/rkey.h"
#include "shape/layout.h"

#define LARM_WHY_BYTES 320

struct larm_chunk {
    char *base;
    size_t bytes;
    struct larm_rkey rkey; /* set by its supplier */

    size_t used;
    struct larm_span *gaps; /* in address order, none adjacent */
    size_t gap_count;
    size_t gap_capacity;
    bool pin_tried;
    void *pin;
};

/* How a chunk is registered as a local buffer. pin may return NULL. */
struct larm_pinner {
    void *(*pin)(void *address, size_t bytes);
    void (*unpin)(void *pin);
};

struct larm_arena {
    /* Sets base for the given bytes, a multiple of LARM_CHUNK_UNIT, or says why it cannot. */
    bool (*obtain)(struct larm_chunk *chunk, char why[LARM_WHY_BYTES]);
    void (*give_back)(const struct larm_chunk *chunk);
    size_t granule;
    size_t idle_limit; /* bytes of empty chunks that are kept for reuse */
    pthread_mutex_t lock;

    struct larm_chunk **chunks; /* in address order */
    size_t chunk_count;
    size_t held;
    size_t idle;
    struct larm_map blocks; /* address to bytes */
    const struct larm_pinner *pinner;
};

/* bytes is 1 to INT64_MAX. Returns NULL, and why, on failure. rkey may be NULL. */
void *larm_arena_allocate(struct larm_arena *arena, size_t bytes, struct larm_rkey *rkey,
                          char why[LARM_WHY_BYTES]);
/* Whether such a block would need no new chunk. */
bool larm_arena_has_room(struct larm_arena *arena, size_t bytes);
/* The size of the block that starts at address, or 0 if none does. */
size_t larm_arena_block_size(struct larm_arena *arena, const void *address);
/* False if no block starts at address. */
bool larm_arena_free(struct larm_arena *arena, void *address);
/* Gives back every empty chunk. */
void larm_arena_trim(struct larm_arena *arena);
/* Forgets every block and chunk, without giving any back. */
void larm_arena_abandon(struct larm_arena *arena);

/* Drops all pins, and uses pinner, which may be NULL, from now on. */
void larm_arena_set_pinner(struct larm_arena *arena, const struct larm_pinner *pinner);
/* Whether one chunk holds all of span. If so *pin is that chunk's, made on first use, or NULL. */
bool larm_arena_pin(struct larm_arena *arena, struct larm_span span, void **pin);

#endif
