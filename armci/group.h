/* What an ARMCI_Group stands for. It holds a number, so copies work and a stale one is caught. */
#ifndef LARM_ARMCI_GROUP_H
#define LARM_ARMCI_GROUP_H

#include "api.h"
#include "sync/team.h"

struct larm_group {
    size_t number;
    struct larm_members *members;
    struct larm_team *team; /* NULL if the caller is no member */
    armci_comm_t comm;
};

void larm_groups_start(void);
/* Frees all that are left. */
void larm_groups_stop(void);

/* Both check that the library runs and that the argument is a live group. */
struct larm_group *larm_group_of(const char *call, const char *name, const ARMCI_Group *group);
/* Also that the caller is a member. */
struct larm_team *larm_team_of(const char *call, const char *name, const ARMCI_Group *group);

#endif
