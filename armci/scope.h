/* The team that a collective call's scope argument selects. */
#ifndef LARM_ARMCI_SCOPE_H
#define LARM_ARMCI_SCOPE_H

#include "group.h"

/* NULL if the caller is outside the scope, for whom the call then does nothing. */
static inline struct larm_team *larm_team_in_scope(const char *call, struct larm_team *team,
                                                   int scope)
{
    larm_check_running(call);
    larm_check_range(call, "scope", scope, SCOPE_ALL, SCOPE_MASTERS);
    if (scope == SCOPE_ALL)
        return team;
    return larm_team_scope(team, scope == SCOPE_NODE ? LARM_SCOPE_DOMAIN : LARM_SCOPE_MASTERS);
}

#endif
