/* Barriers, broadcasts and the exchange of addresses. */
#include "sync/collective.h"

#include "access/access.h"
#include "access/stopwatch.h"
#include "scope.h"

static void barrier(const char *call, struct larm_team *team)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_running(call);
    /* The barrier's own packets order the caller's stores. */
    if (!larm_remote_is_idle())
        larm_remote_fence(LARM_ALL_TARGETS);
    larm_barrier((struct larm_collective){call, team, LARM_FOR_BARRIER});
    larm_stopwatch_stop(start, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0);
}

void PARMCI_Barrier(void)
{
    barrier("ARMCI_Barrier", larm_world);
}
LARM_PROFILED(ARMCI_Barrier);

void parmci_msg_barrier(void)
{
    barrier("armci_msg_barrier", larm_world);
}
LARM_WEAK_NAME(armci_msg_barrier, parmci_msg_barrier);

void parmci_msg_group_barrier(ARMCI_Group *group)
{
    const char *call = "armci_msg_group_barrier";

    barrier(call, larm_team_of(call, "group", group));
}
LARM_WEAK_NAME(armci_msg_group_barrier, parmci_msg_group_barrier);

static int rank_at(const struct larm_team *team, int index)
{
    return team && index < team->members->size ? team->members->ranks[index] : -1;
}

void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
    const struct larm_team *team = larm_team_in_scope(__func__, larm_world, scope);
    const int index = team ? team->index : 0;

    larm_check_pointer(__func__, "root", root);
    larm_check_pointer(__func__, "up", up);
    larm_check_pointer(__func__, "left", left);
    larm_check_pointer(__func__, "right", right);
    *root = team ? rank_at(team, 0) : 0;
    *up = index > 0 ? rank_at(team, (index - 1) / 2) : -1;
    *left = rank_at(team, 2 * index + 1);
    *right = rank_at(team, 2 * index + 2);
}

static void broadcast(const char *call, struct larm_team *all, int scope, void *buffer, int bytes,
                      int root)
{
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_in_scope(call, all, scope);

    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "bytes", bytes));
    larm_check_rank(call, "root", root);
    if (!team)
        return;
    if (larm_members_index(team->members, root) == LARM_NOT_A_MEMBER)
        larm_fatal(call, "root is %d, but must be the world rank of a member in the scope", root);
    larm_broadcast(
        (struct larm_collective){call, team, larm_purpose_with(LARM_FOR_BROADCAST, (unsigned)root)},
        buffer, (size_t)bytes, root);
    larm_stopwatch_stop(start, LARM_ACTIVITY_BROADCAST, LARM_NO_PEER, (size_t)bytes);
}

void armci_msg_bcast(void *buffer, int bytes, int root)
{
    broadcast(__func__, larm_world, SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_brdcst(void *buffer, int bytes, int root)
{
    broadcast(__func__, larm_world, SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root)
{
    broadcast(__func__, larm_world, scope, buffer, bytes, root);
}

void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group)
{
    broadcast(__func__, larm_team_of(__func__, "group", group), scope, buffer, bytes, root);
}

void armci_msg_clus_brdcst(void *buffer, int bytes)
{
    const int root = rank_at(larm_team_in_scope(__func__, larm_world, SCOPE_NODE), 0);

    broadcast(__func__, larm_world, SCOPE_NODE, buffer, bytes, root);
}

void armci_grp_clus_brdcst(void *buffer, int bytes, int first, int count, ARMCI_Group *group)
{
    const struct larm_team *all = larm_team_of(__func__, "group", group);

    larm_check_range(__func__, "first", first, 0, all->index);
    larm_check_range(__func__, "count", count, all->index - first + 1, all->members->size - first);
    larm_check_buffer(__func__, "buffer", buffer, larm_check_count(__func__, "bytes", bytes));

    struct larm_members *members = larm_members_create(all->members->ranks + first, count);
    struct larm_team *team = larm_team_create(__func__, all, members);

    broadcast(__func__, team, SCOPE_ALL, buffer, bytes, members->ranks[0]);
    larm_team_destroy(team);
    larm_members_release(members);
}

static void exchange_addresses(const char *call, struct larm_team *team, void **table, int n)
{
    larm_check_running(call);
    larm_check_pointer(call, "table", table);
    larm_check_range(call, "n", n, team->members->size, team->members->size);

    void *own = table[team->index];

    memset(table, 0, (size_t)n * sizeof *table);
    table[team->index] = own;
    larm_allgather((struct larm_collective){call, team, LARM_FOR_REDUCTION}, table,
                   (size_t)n * sizeof *table);
}

void armci_exchange_address(void *table[], int n)
{
    exchange_addresses(__func__, larm_world, table, n);
}

void armci_exchange_address_grp(void *table[], int n, ARMCI_Group *group)
{
    exchange_addresses(__func__, larm_team_of(__func__, "group", group), table, n);
}
