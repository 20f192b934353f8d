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

struct larm_transfer {
    const char *call; /* for messages */
    enum larm_direction direction;
    int target;
    struct larm_scale scale; /* of an accumulate */
    bool blocking;
    struct larm_handle *handle; /* that counts a non-blocking one, or NULL */
};

/* Both sides of a contiguous or strided transfer. */
struct larm_patches {
    struct larm_layout local;
    struct larm_layout remote;
    struct larm_span local_span;
    struct larm_span remote_span;
    size_t bytes;
};

#endif
