/*
 * The node's shared segment: one anonymous file, mapped at the same address by all its ranks. It
 * begins with control structures, all valid as zeroes, and the rest is the heap. Only pages in use
 * take memory.
 */
#ifndef LARM_NODE_SEGMENT_H
#define LARM_NODE_SEGMENT_H

#include <stdatomic.h>

#include "node/inbox.h"
#include "node/local_socket.h"
#include "node/rkey.h"
#include "node/topology.h"

#define LARM_PAGE_SHIFT 12
#define LARM_PAGE ((size_t)1 << LARM_PAGE_SHIFT)
#define LARM_CHUNK_UNIT (2 * LARM_MIB)
#define LARM_STRIPE_LOCKS ((size_t)8192)

struct larm_spinlock {
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t held;
};

/* A rank's standing request that its server register or release a chunk. */
struct larm_rkey_request {
    _Atomic uint32_t state;
    char *address;
    size_t bytes;
    struct larm_rkey rkey;
};

struct larm_neighbour {
    struct larm_inbox inbox;
    _Alignas(LARM_CACHE_LINE) _Atomic bool has_left; /* it finalised, so its exit is no loss */
    struct larm_local_socket_name local_socket;
    struct larm_rkey_request rkey_request;
};

struct larm_node_state {
    _Atomic bool failure_claimed;
    _Atomic int failure_status; /* non-zero once the failure has been reported */
    _Atomic uint64_t health_round;

    /* Guards the rest, and the map of chunks. */
    struct larm_spinlock chunk_lock;
    size_t commits_under_way;
    uint64_t commit_budget;
};

struct larm_segment {
    int fd;
    char *base;
    size_t bytes;

    struct larm_node_state *state;
    struct larm_neighbour *neighbours; /* by local rank */
    struct larm_spinlock *stripe_locks;
    _Atomic uint32_t *notifications; /* by local rank of the target, then by rank of the origin */
    bool *chunk_taken;               /* by LARM_CHUNK_UNIT of the heap */
    _Atomic uint64_t *pages;         /* by page of the heap: see bounds.h */
    char *heap;
    size_t heap_bytes;
};

extern LARM_HIDDEN struct larm_segment larm_segment;

/* The largest segment that this process can map, and a bit for each address at which it can. */
struct larm_segment_proposal {
    uint64_t bytes;
    uint64_t places;
};

struct larm_segment_proposal larm_segment_proposal(void);
int larm_segment_create(size_t bytes);
/* Takes over fd, once the topology is built. agreed is what every rank of the node offered. */
void larm_segment_map(int fd, struct larm_segment_proposal agreed);
void larm_segment_unmap(void);

#endif
