#include "sync/team.h"

#include <stdlib.h>

#include "base/system.h"

struct larm_team *larm_world;

void larm_teams_start(struct larm_messenger *messenger)
{
    struct larm_members *all = larm_members_of_job(&larm_topology);

    larm_world = larm_team_form(messenger, all, 1);
    larm_members_release(all);
    larm_team_use_gate(larm_world, LARM_GATE_OF_ALL);
}

void larm_teams_stop(void)
{
    larm_team_destroy(larm_world);
    larm_world = NULL;
}

static void find_circles(struct larm_team *team)
{
    const struct larm_topology *t = team->topology;
    int *near = larm_calloc((size_t)t->local_size, sizeof *near);
    int *leaders = larm_calloc((size_t)t->nodes, sizeof *leaders);
    bool *has_leader = larm_calloc((size_t)t->nodes, sizeof *has_leader);

    for (int i = 0; i < team->members->size; i++) {
        const int rank = team->members->ranks[i];
        const int node = t->node_of[rank];

        if (rank == t->rank)
            team->node.place = team->node.size;
        if (node == t->node)
            near[team->node.size++] = rank;
        if (has_leader[node])
            continue;
        has_leader[node] = true;
        if (node == t->node)
            team->leaders.place = team->leaders.size;
        leaders[team->leaders.size++] = rank;
    }
    team->node.ranks = near;
    team->leaders.ranks = leaders;
    free(has_leader);
}

struct larm_team *larm_team_form(struct larm_messenger *messenger, struct larm_members *members,
                                 uint64_t context)
{
    struct larm_team *team = larm_calloc(1, sizeof *team);

    team->messenger = messenger;
    team->access = larm_messenger_access(messenger);
    team->topology = team->access->node->topology;
    team->members = larm_members_share(members);
    team->index = larm_members_index(members, team->topology->rank);
    team->context = context;
    find_circles(team);
    return team;
}

void larm_team_use_gate(struct larm_team *team, int number)
{
    if (number != LARM_NO_GATE && team->node.size > 1)
        team->gate = larm_gate_join(team->access->node, number, team->node.size, team->node.place);
}

static void free_team(struct larm_team *team)
{
    larm_gate_leave(&team->gate);
    larm_members_release(team->members);
    free((void *)team->node.ranks);
    free((void *)team->leaders.ranks);
    free(team);
}

void larm_team_destroy(struct larm_team *team)
{
    for (size_t scope = 0; scope < LARM_SCOPE_COUNT; scope++)
        if (team->scopes[scope])
            free_team(team->scopes[scope]);
    free_team(team);
}

uint64_t larm_members_hash(const struct larm_members *members)
{
    uint64_t hash = 0;

    for (int i = 0; i < members->size; i++)
        hash = larm_mix(hash, (uint64_t)members->ranks[i]);
    /* Closed off, or a context derived from it would be the hash of some longer list. */
    return larm_mix(~hash, (uint64_t)members->size);
}

static struct larm_members *members_in_scope(const struct larm_team *team, enum larm_scope scope)
{
    const struct larm_topology *t = team->topology;
    const struct larm_members *all = team->members;
    const int length = t->domain_size;
    int *ranks = larm_calloc((size_t)all->size, sizeof *ranks);
    bool *has_master = larm_calloc((size_t)(t->size / length), sizeof *has_master);
    int count = 0;

    for (int i = 0; i < all->size; i++) {
        const int domain = all->ranks[i] / length;

        if (scope == LARM_SCOPE_DOMAIN ? domain == t->rank / length : !has_master[domain])
            ranks[count++] = all->ranks[i];
        has_master[domain] = true;
    }
    struct larm_members *members = larm_members_create(ranks, count);

    free(has_master);
    free(ranks);
    return members;
}

static struct larm_team *form_scope(struct larm_team *team, enum larm_scope scope)
{
    if (!team->scopes[scope]) {
        struct larm_members *members = members_in_scope(team, scope);

        team->scopes[scope] =
            larm_team_form(team->messenger, members, larm_mix(team->context, scope));
        larm_members_release(members);
    }
    return team->scopes[scope];
}

struct larm_team *larm_team_scope(struct larm_team *team, enum larm_scope scope)
{
    struct larm_team *domain = form_scope(team, LARM_SCOPE_DOMAIN);

    if (scope == LARM_SCOPE_DOMAIN)
        return domain;
    return domain->index == 0 ? form_scope(team, scope) : NULL;
}
