/* This rank's blocks in the node's heap, which neighbours and the server can reach. */
#ifndef LARM_NODE_HEAP_H
#define LARM_NODE_HEAP_H

#include "node/arena.h"
#include "node/node.h"

extern LARM_HIDDEN struct larm_arena larm_heap_arena;

/* How a chunk is opened to other nodes' RDMA, and closed again. */
struct larm_registrar {
    struct larm_rkey (*obtain)(const struct larm_node *node, char *address, size_t bytes);
    void (*revoke)(const struct larm_node *node, char *address);
};

/* While it is NULL, no new chunk gets an rkey. */
void larm_heap_set_registrar(const struct larm_registrar *registrar);

void larm_heap_start(void);
/* Live blocks go with the segment. */
void larm_heap_stop(void);

/* As larm_arena_allocate, and makes the block a valid target. */
void *larm_heap_allocate(size_t bytes, struct larm_rkey *rkey, char why[LARM_WHY_BYTES]);
/* Whether the node has that much memory left. Takes none. */
bool larm_heap_could_grow(uint64_t bytes, char why[LARM_WHY_BYTES]);
/* False if no block of this rank's starts at address. */
bool larm_heap_free(void *address);

#endif
