/* Collectives in which every member gives every member a block, of the same number of bytes. */
#ifndef LARM_SYNC_ALL_TO_ALL_H
#define LARM_SYNC_ALL_TO_ALL_H

#include "sync/collective.h"

/* All get the block own, which may lie in table. table is in the order of the members. */
void larm_gather_to_all(const struct larm_collective *collective, const void *own, void *table,
                        size_t bytes);
/* Member i gets the caller's block i of src, and gives it block i of dst. They do not overlap. */
void larm_all_to_all(const struct larm_collective *collective, const char *src, char *dst,
                     size_t bytes);

#endif
