/* The live groups. Front ends name them by number, so that a stale one is caught. */
#include <stdlib.h>

#include "base/map.h"
#include "base/system.h"
#include "boot/mpi_bridge.h"
#include "core/state.h"
#include "node/view.h"
#include "sync/allocation.h"
#include "sync/collective.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_map live_groups; /* by number */
static size_t last_number;          /* never restarts, so that no group outlives Finalize */
static const struct larm_group *world;
static const struct larm_group *default_group;

/* Takes over members and team. Collective over the members if MPI is to give a communicator. */
static struct larm_group *add_group(const struct larm_group *parent, struct larm_members *members,
                                    struct larm_team *team)
{
    struct larm_group *group = larm_malloc(sizeof *group);

    *group = (struct larm_group){.rank = team ? team->index : -1,
                                 .size = members->size,
                                 .ranks = members->ranks,
                                 .members = members,
                                 .team = team};
    if (team)
        larm_mpi_comm_create(members->ranks, members->size, parent == world, team->context,
                             &group->comm);
    else
        larm_mpi_comm_null(&group->comm);
    larm_lock(&lock);
    group->number = ++last_number;
    larm_map_insert(&live_groups, group->number)->pointer = group;
    larm_unlock(&lock);
    return group;
}

static void free_group(struct larm_group *group)
{
    larm_mpi_comm_free(&group->comm);
    if (group->team && group->team != larm_world)
        larm_team_destroy(group->team);
    larm_members_release(group->members);
    free(group);
}

void larm_groups_start(void)
{
    world = default_group = add_group(NULL, larm_members_share(larm_world->members), larm_world);
}

static int compare_numbers(const void *a, const void *b)
{
    const uint64_t first = ((const struct larm_map_entry *)a)->key;
    const uint64_t second = ((const struct larm_map_entry *)b)->key;

    return (first > second) - (first < second);
}

void larm_groups_stop(void)
{
    /* In the order made, which all members share: MPI may synchronise as it frees. */
    qsort(live_groups.entries, live_groups.capacity, sizeof *live_groups.entries, compare_numbers);
    for (size_t i = 0; i < live_groups.capacity; i++)
        if (live_groups.entries[i].key != 0)
            free_group(live_groups.entries[i].pointer);
    larm_map_clear(&live_groups);
    world = default_group = NULL;
}

const struct larm_group *larm_core_world(const char *call)
{
    larm_check_running(call);
    return world;
}

const struct larm_group *larm_core_default_group(const char *call)
{
    larm_check_running(call);
    return default_group;
}

void larm_core_set_default_group(const struct larm_group *group)
{
    default_group = group;
}

const struct larm_group *larm_core_find_group(size_t number)
{
    larm_lock(&lock);
    const struct larm_map_entry *entry = larm_map_find(&live_groups, number);
    const struct larm_group *found = entry ? entry->pointer : NULL;

    larm_unlock(&lock);
    return found;
}

const struct larm_group *larm_core_group_of_block(const void *block)
{
    const struct larm_members *members = block ? larm_members_of_block(block) : NULL;
    const struct larm_group *found = NULL;

    larm_lock(&lock);
    for (size_t i = 0; members && !found && i < live_groups.capacity; i++) {
        const struct larm_map_entry *entry = &live_groups.entries[i];
        const struct larm_group *group = entry->pointer;

        if (entry->key != 0 && group->members == members)
            found = group;
    }
    larm_unlock(&lock);
    return found;
}

/* Whether some ranks of this node could allocate in the group, or its siblings, without the rest.
 */
static bool divides_node(const int *ranks, int size)
{
    int near = 0;

    for (int i = 0; i < size; i++)
        near += larm_is_near(&larm_topology, ranks[i]);
    return larm_topology.local_size > 1 && near < larm_topology.local_size &&
           (near > 0 || size == 0);
}

/* ranks are world ranks. */
static const struct larm_group *create(const char *call, const struct larm_group *parent,
                                       const int *ranks, int size)
{
    struct larm_members *members = larm_members_create(ranks, size);
    const int repeat = larm_members_find_repeat(members);

    if (repeat != LARM_NOT_A_MEMBER)
        larm_fatal(call, "ranks[%d] is listed twice, but each must differ", repeat);
    if (divides_node(ranks, size))
        larm_view_map_ahead();
    const bool is_member = larm_members_index(members, larm_topology.rank) != LARM_NOT_A_MEMBER;

    return add_group(parent, members,
                     is_member ? larm_team_create(call, parent->team, members) : NULL);
}

const struct larm_group *larm_core_create_group(const char *call, const struct larm_group *parent,
                                                const int *ranks, int size)
{
    larm_check_range(call, "size", size, 0, parent->size);
    larm_check_buffer(call, "ranks", ranks, (size_t)size);

    int *world_ranks = larm_calloc((size_t)size, sizeof *world_ranks);

    for (int i = 0; i < size; i++) {
        larm_check_range(call, "an entry of ranks", ranks[i], 0, parent->size - 1);
        world_ranks[i] = parent->ranks[ranks[i]];
    }
    const struct larm_group *group = create(call, parent, world_ranks, size);

    free(world_ranks);
    return group;
}

const struct larm_group *larm_core_duplicate_group(const char *call,
                                                   const struct larm_group *parent)
{
    return create(call, parent, parent->ranks, parent->size);
}

struct split_entry {
    int color;
    int key;
    int index;
};

static int compare_split_entries(const void *a, const void *b)
{
    const struct split_entry *first = a;
    const struct split_entry *second = b;

    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return first->index - second->index;
}

const struct larm_group *larm_core_split_group(const char *call, const struct larm_group *parent,
                                               int color, int key)
{
    const size_t size = (size_t)parent->size;
    int count = 0;
    struct split_entry *entries = larm_calloc(size, sizeof *entries);
    int *ranks = larm_calloc(size, sizeof *ranks);

    entries[parent->rank] = (struct split_entry){color, key, parent->rank};
    larm_allgather(&(struct larm_collective){call, parent->team, LARM_FOR_GROUP}, entries,
                   size * sizeof *entries);
    qsort(entries, size, sizeof *entries, compare_split_entries);
    for (size_t i = 0; color >= 0 && i < size; i++)
        if (entries[i].color == color)
            ranks[count++] = parent->ranks[entries[i].index];
    const struct larm_group *group = create(call, parent, ranks, count);

    free(ranks);
    free(entries);
    return group;
}

bool larm_core_free_group(const struct larm_group *group)
{
    if (group == world)
        return false;
    larm_lock(&lock);
    struct larm_map_entry *entry = larm_map_find(&live_groups, group->number);
    struct larm_group *freed = entry->pointer;

    larm_map_remove(&live_groups, entry);
    if (default_group == freed)
        default_group = world;
    larm_unlock(&lock);
    free_group(freed);
    return true;
}

bool larm_core_shares_memory(const struct larm_group *group)
{
    return group->team && group->team->leaders.size < group->size;
}

void larm_core_null_comm(void *comm)
{
    larm_mpi_comm_null(comm);
}
