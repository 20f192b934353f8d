/* The members of a collective, as seen by one of them. Its calls come from one thread at a time. */
#ifndef LARM_SYNC_TEAM_H
#define LARM_SYNC_TEAM_H

#include "node/gate.h"
#include "node/members.h"
#include "sync/message.h"

/* Ranks that take a step of a collective together, and the caller's place among them. */
struct larm_circle {
    const int *ranks;
    int size;
    int place;
};

/* The most of them that can pair off at every step: the largest power of two. */
static inline int larm_circle_core(struct larm_circle circle)
{
    return 1 << (31 - __builtin_clz((unsigned)circle.size));
}

enum larm_scope { LARM_SCOPE_DOMAIN, LARM_SCOPE_MASTERS, LARM_SCOPE_COUNT };

struct larm_team {
    struct larm_messenger *messenger;
    const struct larm_access *access;
    const struct larm_topology *topology;
    struct larm_members *members;
    int index; /* the caller's */
    uint64_t context;
    uint32_t sequence;          /* of collectives begun */
    struct larm_circle node;    /* the members on the caller's node; the first leads them */
    struct larm_circle leaders; /* one for each node; place is that of the caller's node */
    struct larm_gate gate;      /* of the node's members; with none, barriers use messages */
    struct larm_team *scopes[LARM_SCOPE_COUNT];
};

/* All ranks, while the library runs. */
extern LARM_HIDDEN struct larm_team *larm_world;

void larm_teams_start(struct larm_messenger *messenger);
void larm_teams_stop(void);

/* Needs no communication. The caller is a member, and context is the team's alone. */
struct larm_team *larm_team_form(struct larm_messenger *messenger, struct larm_members *members,
                                 uint64_t context);
/* The node's members all give the same number, which may be LARM_NO_GATE. */
void larm_team_use_gate(struct larm_team *team, int number);
void larm_team_destroy(struct larm_team *team);

/* The same on every rank that gives the same list. */
uint64_t larm_members_hash(const struct larm_members *members);

/* The members in the caller's domain, or the first of each domain; NULL if the caller is none. */
struct larm_team *larm_team_scope(struct larm_team *team, enum larm_scope scope);

#endif
