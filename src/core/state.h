/* What the core keeps while the library runs, beyond the layers below it. Not for front ends. */
#ifndef LARM_CORE_STATE_H
#define LARM_CORE_STATE_H

#include "core/core.h"
#include "sync/team.h"

void larm_groups_start(void);
/* Frees all that are left. */
void larm_groups_stop(void);

/* For the last Finalize, which takes the set with it. */
void larm_forget_world_mutexes(void);

/* group is LARM_WORLD, or has the caller as a member. */
static inline struct larm_team *larm_team_of(const char *call, const struct larm_group *group)
{
    larm_check_running(call);
    return group == LARM_WORLD ? larm_world : group->team;
}

/* NULL if the caller is not selected. */
static inline struct larm_team *larm_team_of_party(const struct larm_party *party)
{
    struct larm_team *all = larm_team_of(party->call, party->group);

    if (party->selector == LARM_EVERY_MEMBER)
        return all;
    return larm_team_scope(all, party->selector == LARM_OWN_DOMAIN ? LARM_SCOPE_DOMAIN
                                                                   : LARM_SCOPE_MASTERS);
}

#endif
