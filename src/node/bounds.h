/*
 * Checks addresses against the node's live blocks, in one load however many there are.
 *
 * Blocks start on a page. The page map holds, for each page of a live block, the block's owner and
 * the offset of its end in the segment.
 *
 * While its owner is in a collective free, a block is closing: slower members may still use it, but
 * those that have left the free may not. In place of the end, its pages then hold the number of a
 * record that names its allocation. That is below any block's offset, so the quick check fails.
 */
#ifndef LARM_NODE_BOUNDS_H
#define LARM_NODE_BOUNDS_H

#include "node/node.h"
#include "shape/layout.h"

#define LARM_OWNER_BITS 22
#define LARM_OWNER_MASK ((UINT64_C(1) << LARM_OWNER_BITS) - 1)
#define LARM_MAX_RANKS ((int)LARM_OWNER_MASK)

struct larm_bounds {
    uintptr_t base;
    const _Atomic size_t *extent;
    const _Atomic uint64_t *pages;
};

extern LARM_HIDDEN const _Atomic size_t larm_no_extent;

/* Initialises bounds that hold nothing. */
#define LARM_NO_BOUNDS                                                                             \
    {                                                                                              \
        0, &larm_no_extent, NULL                                                                   \
    }

static inline struct larm_bounds larm_bounds(const struct larm_segment *segment)
{
    return (struct larm_bounds){(uintptr_t)segment->base, segment->extent, segment->pages};
}

/*
 * The quick check: true only if a live block of rank's, on this node, holds all of span and is
 * mapped. Any rank and any span may be given; an empty span is not held. It is also false while the
 * view is stale or the block is closing, so only larm_bounds_admit can refuse an access.
 */
LARM_INLINE bool larm_bounds_hold(const struct larm_bounds *bounds, struct larm_span span, int rank)
{
    const size_t offset = span.start - bounds->base;

    /* Acquire: another thread may have made the mappings. */
    if (LARM_UNLIKELY(offset >= atomic_load_explicit(bounds->extent, memory_order_acquire)))
        return false;
    /* Relaxed: the address reached the caller by way of a later synchronisation with the owner. */
    const uint64_t entry =
        atomic_load_explicit(&bounds->pages[offset >> LARM_PAGE_SHIFT], memory_order_relaxed);
    size_t room;

    if (LARM_UNLIKELY((uint32_t)(entry & LARM_OWNER_MASK) != (uint32_t)rank) ||
        LARM_UNLIKELY(__builtin_sub_overflow(entry >> LARM_OWNER_BITS, offset, &room)))
        return false;
    return LARM_LIKELY(span.bytes - 1 < room);
}

/* The full check: whether this process may access span, in a block of rank's. Maps it if so. */
bool larm_bounds_admit(const struct larm_segment *segment, struct larm_span span, int rank);

struct larm_found_block {
    struct larm_span span; /* empty if there is none */
    uint64_t closing;      /* the allocation that its owner is freeing, or 0 */
};

/* The block of rank's on whose pages address lies, unless we have freed it. Linear in its size. */
struct larm_found_block larm_bounds_block(const struct larm_segment *segment, uintptr_t address,
                                          int rank);

/* Enter and remove a block of the caller's own. */
void larm_bounds_add(const struct larm_node *node, const void *block, size_t bytes);
void larm_bounds_remove(const struct larm_node *node, const void *block, size_t bytes);

/*
 * Removes a block in two steps, before and after the members agree to free it. allocation is odd.
 * The first does nothing and returns NULL if LARM_CLOSING_BLOCKS other threads are between the two.
 */
struct larm_closing_block *larm_bounds_begin_closing(const struct larm_node *node,
                                                     struct larm_span block, uint64_t allocation);
void larm_bounds_end_closing(struct larm_closing_block *closing);

/* Records that every member has entered the free of an allocation, and tells whether that is so. */
void larm_bounds_note_freed(uint64_t allocation);
bool larm_bounds_was_freed(uint64_t allocation);
/* Forgets those records, since the next job numbers its allocations alike. */
void larm_bounds_stop(void);

#endif
