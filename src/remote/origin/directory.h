/*
 * Finds the block, and its key, that holds an address on another node. Each allocation's table of
 * blocks lies once in the node's heap; a rank keeps only a list of the tables. Thread-safe.
 */
#ifndef LARM_REMOTE_ORIGIN_DIRECTORY_H
#define LARM_REMOTE_ORIGIN_DIRECTORY_H

#include "base/list.h"
#include "node/members.h"
#include "shape/layout.h"

struct larm_block {
    struct larm_span span;
    uint64_t key; /* as in keys.h */
};

struct larm_listing {
    struct larm_list link;
    struct larm_members *members;
    const struct larm_block *blocks; /* by index of the member */
};

void larm_directory_add(struct larm_listing *listing);
void larm_directory_remove(struct larm_listing *listing);
/* Call when no listing is left. */
void larm_directory_stop(void);

/* False if no listed or remembered block of rank's holds all of span. */
bool larm_directory_find(int rank, struct larm_span span, struct larm_block *block);

/*
 * Keeps, for a while, a block that rank's server has vouched for. It may be freed without our
 * knowledge, so it gets no key, and the server checks each access again.
 */
void larm_directory_remember(int rank, struct larm_span span);

#endif
