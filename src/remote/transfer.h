/* How a put, get or accumulate is described to the protocol. */
#ifndef LARM_REMOTE_TRANSFER_H
#define LARM_REMOTE_TRANSFER_H

#include "shape/kernels.h"
#include "shape/layout.h"

#define LARM_ALL_TARGETS (-1)

enum larm_direction { LARM_PUT, LARM_GET, LARM_ACC };

/* Names a count of unfinished operations. Any stale or unset one is complete. */
struct larm_handle {
    uint32_t slot; /* 0 names nothing */
    uint32_t generation;
};

/*
 * A short handle fits 32 bits, since its generation has all of the high bits set. One that is
 * replaced stays short, so it is never taken for a handle of the library's own, such as a lock's.
 */
#define LARM_SHORT_GENERATION_BITS 11
#define LARM_SHORT_HANDLE_MARK (UINT32_MAX << LARM_SHORT_GENERATION_BITS)

static inline struct larm_handle larm_handle_widen(uint32_t word)
{
    return (struct larm_handle){word >> LARM_SHORT_GENERATION_BITS, word | LARM_SHORT_HANDLE_MARK};
}

static inline uint32_t larm_handle_shorten(struct larm_handle handle)
{
    return handle.slot << LARM_SHORT_GENERATION_BITS |
           (handle.generation & ~LARM_SHORT_HANDLE_MARK);
}

struct larm_transfer {
    const char *call; /* for messages */
    enum larm_direction direction;
    int target;
    struct larm_scale scale; /* of an accumulate */
    bool blocking;
    struct larm_handle *handle; /* that counts a non-blocking one, or NULL */
};

static inline bool larm_transfer_fetches(const struct larm_transfer *transfer)
{
    const struct larm_operation *operation = larm_operation_of(transfer->scale);

    return transfer->direction == LARM_ACC && operation && operation->old;
}

/* Both sides of a contiguous or strided transfer. */
struct larm_patches {
    struct larm_layout local;
    struct larm_layout remote;
    struct larm_span local_span;
    struct larm_span remote_span;
    size_t bytes;
};

#endif
