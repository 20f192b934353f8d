/*
 * Carves blocks out of large chunks, so that allocation seldom enters the kernel and a device
 * registers chunks, not blocks. Its records are private, out of reach of a stray put. Thread-safe.
 *
 * A few small blocks must not hold on to much freed memory. So a block lies only in a chunk that is
 * not many times its size, and a chunk that is mostly free is made hollow: the pages of its gaps go
 * back to the system. A registered chunk never is, since the device would keep the old pages.
 */
#ifndef LARM_NODE_ARENA_H
#define LARM_NODE_ARENA_H

#include <pthread.h>

#include "base/list.h"
#include "base/map.h"
#include "base/treap.h"
#include "node/capacity.h"
#include "node/rkey.h"
#include "shape/layout.h"

struct larm_chunk {
    char *base;
    size_t bytes;
    struct larm_rkey rkey; /* set by its supplier */
    size_t released;       /* bytes whose pages have gone back */

    struct larm_treap_entry in_chunks;
    struct larm_list in_idle;
    size_t idle; /* what it adds to the arena's count */
    size_t used;
    bool is_hollow;
    bool pin_tried;
    void *pin;
};

/* Where an arena's memory comes from. */
struct larm_supplier {
    /* Sets base for the given bytes, a multiple of LARM_CHUNK_UNIT, or says why it cannot. */
    bool (*obtain)(struct larm_chunk *chunk, char why[LARM_WHY_BYTES]);
    void (*give_back)(const struct larm_chunk *chunk);
    /*
     * Takes back whole pages of a chunk, and provides all such again. restore may be NULL. Even if
     * it fails they count as provided, since some may be, and they are released once more.
     */
    void (*release)(struct larm_span pages);
    bool (*restore)(const struct larm_chunk *chunk, char why[LARM_WHY_BYTES]);
};

/* How a chunk is registered as a local buffer. pin may return NULL. */
struct larm_pinner {
    void *(*pin)(void *address, size_t bytes);
    void (*unpin)(void *pin);
};

struct larm_arena {
    const struct larm_supplier *supplier;
    size_t granule;
    size_t idle_limit;     /* free bytes that are kept for reuse, of those that could go back */
    pthread_rwlock_t lock; /* transfers only read, so they do not wait for each other */

    struct larm_treap chunks;
    struct larm_treap gaps_by_end;
    struct larm_treap gaps_by_size;
    struct larm_list idle_chunks; /* the least recently used first */
    size_t idle;
    struct larm_map blocks; /* address to bytes */
    size_t live;            /* in those, each rounded up to the granule */
    _Atomic size_t peak;    /* of live; relaxed, being only a number */
    const struct larm_pinner *pinner;
};

#define LARM_ARENA_INITIALIZER(arena, supplier_, granule_, idle_limit_)                            \
    {                                                                                              \
        .supplier = (supplier_), .granule = (granule_), .idle_limit = (idle_limit_),               \
        .lock = PTHREAD_RWLOCK_INITIALIZER,                                                        \
        .idle_chunks = LARM_LIST_INITIALIZER((arena).idle_chunks)                                  \
    }

/* bytes is 1 to INT64_MAX. Returns NULL, and why, on failure. rkey may be NULL. */
void *larm_arena_allocate(struct larm_arena *arena, size_t bytes, struct larm_rkey *rkey,
                          char why[LARM_WHY_BYTES]);
/* Whether such a block would need no new memory. */
bool larm_arena_has_room(struct larm_arena *arena, size_t bytes);
/* The size of the block that starts at address, or 0 if none does. */
size_t larm_arena_block_size(struct larm_arena *arena, const void *address);
/* Whether freeing this live block now would give memory back. */
bool larm_arena_would_shrink(struct larm_arena *arena, struct larm_span block);
/* False if no block starts at address. */
bool larm_arena_free(struct larm_arena *arena, void *address);
/* The most that has been live at once. Takes no lock. */
size_t larm_arena_peak(struct larm_arena *arena);
/* Gives back all the free memory that it can. */
void larm_arena_trim(struct larm_arena *arena);
/* Forgets every block and chunk, without giving any back. */
void larm_arena_abandon(struct larm_arena *arena);

/* Drops all pins, and uses pinner, which may be NULL, from now on. */
void larm_arena_set_pinner(struct larm_arena *arena, const struct larm_pinner *pinner);
/* Whether one chunk holds all of span. If so *pin is that chunk's, made on first use, or NULL. */
bool larm_arena_pin(struct larm_arena *arena, struct larm_span span, void **pin);

#endif
