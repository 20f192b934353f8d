/* Mutexes that the members of a team create together, each owning any number. */
#ifndef LARM_SYNC_MUTEX_SET_H
#define LARM_SYNC_MUTEX_SET_H

#include "sync/team.h"

struct larm_mutex_set;

/* Collective. NULL, on every member, if there is no memory for it. */
struct larm_mutex_set *larm_mutex_set_create(const char *call, struct larm_team *team, int count);
void larm_mutex_set_destroy(const char *call, struct larm_mutex_set *set);
/* Whether set is one that has been created and not destroyed. */
bool larm_mutex_set_is_live(const struct larm_mutex_set *set);
void larm_mutex_sets_stop(void);

/* Each checks index, and that owner, a world rank, is a member. False only without may_wait. */
bool larm_mutex_set_lock(const char *call, const struct larm_mutex_set *set, int index, int owner,
                         bool may_wait);
/* First completes the caller's operations on every target. */
void larm_mutex_set_unlock(const char *call, const struct larm_mutex_set *set, int index,
                           int owner);

/* Whether this rank holds the mutex at that address of owner's. Any arguments will do. */
bool larm_mutex_set_holds(int owner, uint64_t address);

#endif
