/*
 * Finds the block, and its rkey, that holds an address on another node. Each allocation's table of
 * blocks lies once in the node's heap; a rank keeps a list of the tables. Guarded by the origin's
 * lock.
 */
#ifndef LARM_REMOTE_ORIGIN_DIRECTORY_H
#define LARM_REMOTE_ORIGIN_DIRECTORY_H

#include "base/list.h"
#include "base/map.h"
#include "node/members.h"
#include "node/rkey.h"
#include "shape/layout.h"

struct larm_block {
    struct larm_span span;
    struct larm_rkey rkey;
};

struct larm_listing {
    struct larm_list entry;
    struct larm_members *members;
    const struct larm_block *blocks; /* by index of the member */
    struct larm_listing *copies;     /* for the directories of the rank's further origins */
};

struct larm_directory {
    struct larm_list listings; /* most recently used first */
    size_t listing_count;
    struct larm_map effort;     /* by rank plus one: the steps of its long searches */
    struct larm_map indexes;    /* by rank plus one: a tree of its listed blocks */
    struct larm_map remembered; /* by rank plus one: a tree of blocks that its server vouched for */
    size_t tree_entries;
    uint64_t steps; /* listings that all searches so far have looked at */
};

void larm_directory_init(struct larm_directory *directory);
void larm_directory_destroy(struct larm_directory *directory);

void larm_directory_add(struct larm_directory *directory, struct larm_listing *listing);
void larm_directory_remove(struct larm_directory *directory, struct larm_listing *listing);

/* The listed or remembered block of rank's that holds all of span, until the next change; or NULL.
 */
const struct larm_block *larm_directory_find(struct larm_directory *directory, int rank,
                                             struct larm_span span);

/*
 * Keeps a block that rank's server has vouched for. It may be freed without our knowledge, so it
 * gets no rkey, and the server checks each access again.
 */
const struct larm_block *larm_directory_remember(struct larm_directory *directory, int rank,
                                                 struct larm_span span);

#endif
