/*
 * Checks addresses against the node's live blocks, in one load however many there are.
 *
 * Blocks start on a page. The page map holds, for each page of a live block, the block's owner and
 * the distance from the start of that page to the block's end.
 */
#ifndef LARM_NODE_BOUNDS_H
#define LARM_NODE_BOUNDS_H

#include "node/node.h"
#include "shape/layout.h"

#define LARM_OWNER_BITS 22
#define LARM_OWNER_MASK ((UINT64_C(1) << LARM_OWNER_BITS) - 1)
#define LARM_MAX_RANKS ((int)LARM_OWNER_MASK)

/* All zeroes holds nothing. */
struct larm_bounds {
    uintptr_t heap;
    size_t heap_bytes;
    const _Atomic uint64_t *pages;
};

static inline struct larm_bounds larm_bounds(const struct larm_segment *segment)
{
    return (struct larm_bounds){(uintptr_t)segment->heap, segment->heap_bytes, segment->pages};
}

/*
 * Whether a live block of rank's, on this node, holds all of span. Any rank and any span may be
 * given; an empty span is not held.
 */
LARM_INLINE bool larm_bounds_hold(const struct larm_bounds *bounds, struct larm_span span, int rank)
{
    const size_t offset = span.start - bounds->heap;

    if (LARM_UNLIKELY(offset >= bounds->heap_bytes))
        return false;
    /* Relaxed: the address reached the caller by way of a later synchronisation with the owner. */
    const uint64_t entry =
        atomic_load_explicit(&bounds->pages[offset >> LARM_PAGE_SHIFT], memory_order_relaxed);
    size_t room;

    if (LARM_UNLIKELY((entry & LARM_OWNER_MASK) != (uint64_t)(uint32_t)rank + 1) ||
        LARM_UNLIKELY(__builtin_sub_overflow(entry >> LARM_OWNER_BITS, offset % LARM_PAGE, &room)))
        return false;
    return LARM_LIKELY(span.bytes - 1 < room);
}

/* The live block of rank's on whose pages address lies, or an empty span. Linear in its size. */
struct larm_span larm_bounds_block(const struct larm_segment *segment, uintptr_t address, int rank);

/* Enter and remove a block of the caller's own. */
void larm_bounds_add(const struct larm_node *node, const void *block, size_t bytes);
void larm_bounds_remove(const struct larm_node *node, const void *block, size_t bytes);

#endif
