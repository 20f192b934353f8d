/*
 * This process's mappings of the node's heap. They follow the live chunks, so that nothing else can
 * be touched or counts against a limit on addresses. A rank that adds or removes a chunk marks
 * every neighbour's view stale, and each brings its own up to date when it next needs it. So
 * whoever learns the address of a neighbour's new block must refresh before touching it.
 *
 * Functions that take a segment accept any whose extent is never stale, besides this process's.
 */
#ifndef LARM_NODE_VIEW_H
#define LARM_NODE_VIEW_H

#include "node/capacity.h"
#include "node/segment.h"
#include "shape/layout.h"

/* A view's extent is the bytes of the segment that a quick check may trust, or one of these. */
enum { LARM_VIEW_OUTDATED, LARM_VIEW_INCOMPLETE };

void larm_view_start(void);
void larm_view_stop(void);

/* Has all the node's ranks map a chunk, or unmap it. The caller holds the lock on chunks. */
void larm_view_announce(struct larm_span chunk, bool is_live);

/* Maps every live chunk and unmaps the rest. After a failure the view stays stale. */
bool larm_view_update(char why[LARM_WHY_BYTES]);

static inline bool larm_view_is_stale(const struct larm_segment *segment)
{
    /* Acquire: another thread may have made the mappings. */
    return atomic_load_explicit(segment->extent, memory_order_acquire) <= LARM_VIEW_INCOMPLETE;
}

/* Updates it, unless that has failed and nothing has changed since. */
void larm_view_catch_up(void);

/* Updates a stale view as far as there is room. */
static inline void larm_view_refresh(const struct larm_segment *segment)
{
    if (LARM_UNLIKELY(larm_view_is_stale(segment)))
        larm_view_catch_up();
}

/* Whether ulimit -v leaves room for that many bytes of new chunks. */
bool larm_view_could_grow(uint64_t bytes, char why[LARM_WHY_BYTES]);
/* Maps a chunk. Unless it is live or held, the next update unmaps it. */
bool larm_view_include(struct larm_span chunk, char why[LARM_WHY_BYTES]);
/* Has updates treat a chunk of the caller's as live, in place of the last. It may be empty. */
void larm_view_hold(struct larm_span chunk);

/*
 * Refreshes, and ends the job if a live part of span, which may be any, cannot be mapped. Returns
 * the bytes of the segment for which the page map can be read.
 */
size_t larm_view_require(const struct larm_segment *segment, struct larm_span span);

/*
 * From now on neighbours may allocate without the caller, and tell it an address with no call of
 * its own. So the addresses that are still free are mapped ahead, as far as limits allow. The
 * node's other ranks do the same at their next update.
 */
void larm_view_map_ahead(void);

#endif
