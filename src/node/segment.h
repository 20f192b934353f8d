/*
 * The node's shared segment: one anonymous file, each part of which has the same address in all its
 * ranks. It begins with control structures, all valid as zeroes and always mapped. Then come the
 * page map, the stripes' locks and the heap, of which view.h maps what is in use.
 */
#ifndef LARM_NODE_SEGMENT_H
#define LARM_NODE_SEGMENT_H

#include <stdatomic.h>

#include "base/bitmap.h"
#include "base/profile.h"
#include "base/stall.h"
#include "node/capacity.h"
#include "node/inbox.h"
#include "node/local_socket.h"
#include "node/rkey.h"
#include "node/topology.h"
#include "shape/layout.h"

#define LARM_PAGE_SHIFT 12
#define LARM_PAGE ((size_t)1 << LARM_PAGE_SHIFT)
#define LARM_CHUNK_UNIT (2 * LARM_MIB)
#define LARM_STRIPE (32 * LARM_KIB)
#define LARM_LARGEST_PAGE (64 * LARM_KIB) /* of the system's ordinary ones */
#define LARM_COMBINERS 64
#define LARM_CLOSING_BLOCKS 16 /* for each rank */

struct larm_spinlock {
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t held;
    _Atomic uint32_t claimed;
    struct larm_eventcount event; /* signalled by those that stand back for a claim */
};

/* A rank's standing request that its server register or release a chunk. */
struct larm_rkey_request {
    _Atomic uint32_t state;
    char *address;
    size_t bytes;
    struct larm_rkey rkey;
};

/* These two are for combiner.c. */
struct larm_combiner {
    _Alignas(LARM_CACHE_LINE) _Atomic uint64_t word;
    _Atomic uintptr_t address;
    _Atomic uint64_t owner_and_width;
    struct larm_eventcount event;
};

struct larm_addend {
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t state;
    _Atomic uint32_t below;
    _Atomic uint64_t value; /* the increment, and then the answer */
    _Atomic bool has_link;
};

struct larm_neighbour {
    struct larm_inbox inbox;
    _Alignas(LARM_CACHE_LINE) _Atomic bool has_left; /* it finalised, so its exit is no loss */
    struct larm_local_socket_name local_socket;
    struct larm_rkey_request rkey_request;
    _Atomic uint64_t knocked_at; /* by another server that has had no answer yet; else 0 */
    _Alignas(LARM_CACHE_LINE) _Atomic size_t extent; /* of its view: see view.h */
    struct larm_addend addend;
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t word_sleepers[16]; /* see word.h */
};

/* See bounds.h. */
struct larm_closing_block {
    _Atomic uint64_t allocation;
    _Atomic uintptr_t start;
    _Atomic size_t bytes;
};

/* See budget.h. */
struct larm_budget {
    struct larm_capacity left;
    size_t commits;   /* under way; the rest means nothing if there are none */
    uint64_t drawn;   /* by those */
    uint64_t binding; /* a hash of the NUMA nodes that it is for */
};

struct larm_node_state {
    _Atomic bool failure_claimed;
    _Atomic int failure_status; /* non-zero once the failure has been reported */
    _Atomic uint64_t health_round;

    struct larm_spinlock budget_lock; /* guards the budgets of bindings too */
    struct larm_budget budget;
    _Atomic uint64_t small_page_bytes; /* of the heap: see budget.h */

    struct larm_spinlock chunk_lock; /* guards changes to top_unit and to the maps of units */
    _Atomic size_t top_unit;         /* the end of the highest chunk so far, and of the file */
    _Atomic bool is_divided;         /* by a group, so that views are mapped ahead */

    struct larm_combiner combiners[LARM_COMBINERS];
};

/* What decided a segment's size. */
enum larm_size_limit {
    LARM_SIZE_BY_MEMORY,
    LARM_SIZE_BY_SETTING,
    LARM_SIZE_BY_FILE_LIMIT,
    LARM_SIZE_BY_ADDRESSES
};

struct larm_segment {
    int fd;
    char *base;
    size_t bytes; /* that it may grow to */
    enum larm_size_limit size_limit;
    bool is_confined; /* some rank of the node runs under ulimit -v */

    struct larm_node_state *state;
    struct larm_neighbour *neighbours; /* by local rank */
    _Atomic size_t *extent;            /* the caller's */
    _Atomic uint32_t *notifications;   /* by local rank of the target, then by rank of the origin */
    struct larm_closing_block *closing_blocks;
    struct larm_budget *binding_budgets;
    struct larm_stall_board *stalls;
    struct larm_node_profile *profile; /* NULL unless one is wanted */
    char *gates;                       /* see gate.h */
    /* By LARM_CHUNK_UNIT of the segment. A chunk is taken first, and live once it has its pages. */
    larm_bitmap *taken_units;
    larm_bitmap *live_units;
    _Atomic uint64_t *pages;            /* by page of the segment: see bounds.h */
    struct larm_spinlock *stripe_locks; /* by stripe of the segment */
    char *heap;
};

extern LARM_HIDDEN struct larm_segment larm_segment;

/* The largest segment that this process can have, and a bit for each address at which it can. */
struct larm_segment_proposal {
    uint64_t bytes;
    uint64_t places;
    enum larm_size_limit size_limit;
    uint32_t is_confined;
};

struct larm_segment_proposal larm_segment_proposal(void);
/* Narrows common to what suits other too. */
void larm_segment_agree(struct larm_segment_proposal *common,
                        const struct larm_segment_proposal *other);
int larm_segment_create(void);
/* Takes over fd, once the topology is built. agreed is what every rank of the node offered. */
void larm_segment_map(int fd, struct larm_segment_proposal agreed);
void larm_segment_unmap(void);

/* Maps a part of the segment, a multiple of LARM_LARGEST_PAGE, at its address. */
bool larm_segment_map_part(char *part, size_t bytes, int protection, char why[LARM_WHY_BYTES]);
/* Why the segment has no more than that much room left. */
void larm_segment_explain_size(size_t left, char why[LARM_WHY_BYTES]);

/* How much of the page map describes that many bytes. Their stripes' locks take as much. */
static inline size_t larm_page_map_bytes(size_t described)
{
    _Static_assert(sizeof(struct larm_spinlock) == LARM_STRIPE / LARM_PAGE * sizeof(uint64_t),
                   "the two tables grow in step");
    return described / LARM_PAGE * sizeof(uint64_t);
}

/* The units that hold span, which lies in the segment. */
static inline struct larm_range larm_units_of(struct larm_span span)
{
    const size_t offset = span.start - (uintptr_t)larm_segment.base;

    return (struct larm_range){offset / LARM_CHUNK_UNIT,
                               (offset + span.bytes + LARM_CHUNK_UNIT - 1) / LARM_CHUNK_UNIT};
}

static inline struct larm_range larm_heap_units(void)
{
    return (struct larm_range){(size_t)(larm_segment.heap - larm_segment.base) / LARM_CHUNK_UNIT,
                               larm_segment.bytes / LARM_CHUNK_UNIT};
}

#endif
