/* Collective allocation in the nodes' heaps. */
#ifndef LARM_SYNC_ALLOCATION_H
#define LARM_SYNC_ALLOCATION_H

#include "sync/team.h"

/* Fills table by index in the team. If any member fails, all get false, and that one says why. */
bool larm_allocate(const char *call, struct larm_team *team, size_t bytes, void **table);
/*
 * block is the caller's entry, which is NULL if it asked for nothing. Fences first. If the members
 * name different allocations the job ends, or with in_any_order those last until each member has
 * named them all.
 */
void larm_deallocate(const char *call, struct larm_team *team, void *block, bool in_any_order);
/* Ends the job if such allocations are left. */
void larm_check_frees_matched(const char *call);

/* Those of the live collective allocation of which block is the caller's part, or else NULL. */
const struct larm_members *larm_members_of_block(const void *block);

/* Forgets those still live, whose memory goes with the heap. */
void larm_allocations_stop(void);

#endif
