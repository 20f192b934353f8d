/* Gives each node one table of every member's entry. Only the leaders handle more than their own.
 */
#ifndef LARM_SYNC_GATHER_H
#define LARM_SYNC_GATHER_H

#include "sync/collective.h"

/*
 * For a team that spans nodes. own is the caller's entry, of `bytes`. A leader gets all of them in
 * table, by index of the member; the others pass NULL. They return at once, so this is no barrier.
 * Returns the call's label.
 */
struct larm_label larm_gather_to_leaders(const struct larm_collective *collective, const void *own,
                                         size_t bytes, void *table);

#endif
