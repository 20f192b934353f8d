/* Barriers, broadcasts, gathers and the exchange of addresses. */
#include "sync/collective.h"

#include "access/stopwatch.h"
#include "core/state.h"
#include "sync/all_to_all.h"

void larm_core_barrier(const char *call, const struct larm_group *group)
{
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_of(call, group);

    /* The barrier itself orders the caller's stores. */
    if (!larm_remote_is_idle(&larm_access.remote))
        larm_remote_fence(&larm_access.remote, LARM_ALL_TARGETS);
    larm_barrier(&(struct larm_collective){call, team, LARM_FOR_BARRIER});
    larm_stopwatch_stop(start, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0);
}

static int rank_at(const struct larm_team *team, int index)
{
    return team && index < team->members->size ? team->members->ranks[index] : -1;
}

struct larm_tree larm_core_tree(const struct larm_party *party)
{
    const struct larm_team *team = larm_team_of_party(party);
    const int index = team ? team->index : 0;

    return (struct larm_tree){.root = team ? rank_at(team, 0) : 0,
                              .up = index > 0 ? rank_at(team, (index - 1) / 2) : -1,
                              .left = rank_at(team, 2 * index + 1),
                              .right = rank_at(team, 2 * index + 2)};
}

/* team is NULL if the caller takes no part. */
static void broadcast(const char *call, struct larm_team *team, void *buffer, int bytes, int root)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "bytes", bytes));
    larm_check_rank(call, "root", root);
    if (!team)
        return;
    if (larm_members_index(team->members, root) == LARM_NOT_A_MEMBER)
        larm_fatal(call, "root is %d, but must be the world rank of a member in the scope", root);
    larm_broadcast(&(struct larm_collective){call, team,
                                             larm_purpose_with(LARM_FOR_BROADCAST, (unsigned)root)},
                   buffer, (size_t)bytes, root);
    larm_stopwatch_stop(start, LARM_ACTIVITY_BROADCAST, LARM_NO_PEER, (size_t)bytes);
}

void larm_core_broadcast(const struct larm_party *party, void *buffer, int bytes, int root)
{
    broadcast(party->call, larm_team_of_party(party), buffer, bytes, root);
}

void larm_core_broadcast_to_range(const char *call, const struct larm_group *group, void *buffer,
                                  int bytes, int first, int count)
{
    const struct larm_team *all = larm_team_of(call, group);

    larm_check_range(call, "first", first, 0, all->index);
    larm_check_range(call, "count", count, all->index - first + 1, all->members->size - first);
    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "bytes", bytes));

    struct larm_members *members = larm_members_create(all->members->ranks + first, count);
    struct larm_team *team = larm_team_create(call, all, members);

    broadcast(call, team, buffer, bytes, members->ranks[0]);
    larm_team_destroy(team);
    larm_members_release(members);
}

void larm_core_exchange_addresses(const char *call, const struct larm_group *group, void **table,
                                  int n)
{
    struct larm_team *team = larm_team_of(call, group);

    larm_check_pointer(call, "table", table);
    larm_check_range(call, "n", n, team->members->size, team->members->size);

    void *own = table[team->index];

    memset(table, 0, (size_t)n * sizeof *table);
    table[team->index] = own;
    larm_allgather(&(struct larm_collective){call, team, LARM_FOR_REDUCTION}, table,
                   (size_t)n * sizeof *table);
}

void larm_core_gather(const char *call, const struct larm_group *group, const void *src, void *dst,
                      size_t bytes, bool each)
{
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_of(call, group);
    const size_t members = (size_t)team->members->size;
    char nothing = 0;

    larm_check_range(call, "bytes", (int64_t)bytes, 0, (int64_t)(LARM_MAX_BYTES / members));
    larm_check_buffer(call, "src", src, bytes);
    larm_check_buffer(call, "dst", dst, bytes);
    if (bytes == 0)
        src = dst = &nothing;
    if (each && larm_spans_overlap((struct larm_span){(uintptr_t)src, members * bytes},
                                   (struct larm_span){(uintptr_t)dst, members * bytes}))
        larm_fatal(call, "src is %p and dst is %p, but their %zu bytes must not overlap", src, dst,
                   members * bytes);
    if (each)
        larm_all_to_all(&(struct larm_collective){call, team, LARM_FOR_ALL_TO_ALL}, src, dst,
                        bytes);
    else
        larm_gather_to_all(&(struct larm_collective){call, team, LARM_FOR_GATHER}, src, dst, bytes);
    larm_stopwatch_stop(start, LARM_ACTIVITY_GATHER, LARM_NO_PEER, members * bytes);
}
