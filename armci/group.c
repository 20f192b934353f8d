#include "group.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/system.h"
#include "boot/mpi_bridge.h"
#include "sync/collective.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_map live_groups; /* by number */
static size_t last_number;          /* never restarts, so that no group outlives Finalize */
static struct larm_group *world;
static struct larm_group *default_group;

/* Takes over members and team. Collective over the members if MPI is to give a communicator. */
static struct larm_group *add_group(const struct larm_group *parent, struct larm_members *members,
                                    struct larm_team *team)
{
    struct larm_group *group = larm_malloc(sizeof *group);

    group->members = members;
    group->team = team;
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

struct larm_group *larm_group_of(const char *call, const char *name, const ARMCI_Group *group)
{
    larm_check_running(call);
    larm_check_pointer(call, name, group);
    larm_lock(&lock);
    const struct larm_map_entry *entry = larm_map_find(&live_groups, group->opaque[0]);
    struct larm_group *found = entry ? entry->pointer : NULL;

    larm_unlock(&lock);
    if (!found || group->opaque[1] != ~found->number)
        larm_fatal(call,
                   "%s is no live group; it must have been created since ARMCI_Init, and not "
                   "freed",
                   name);
    return found;
}

struct larm_team *larm_team_of(const char *call, const char *name, const ARMCI_Group *group)
{
    struct larm_team *team = larm_group_of(call, name, group)->team;

    if (!team)
        larm_fatal(call, "%s does not include this rank; only members may make this call", name);
    return team;
}

static void describe(const struct larm_group *group, ARMCI_Group *out)
{
    *out = (ARMCI_Group){.comm = group->comm,
                         .opaque = {group->number, ~group->number},
                         .rank = group->team ? group->team->index : -1,
                         .size = group->members->size};
    larm_mpi_comm_null(&out->reserved);
}

/* ranks are world ranks. */
static void create(const char *call, const struct larm_group *parent, const int *ranks, int size,
                   ARMCI_Group *out)
{
    struct larm_members *members = larm_members_create(ranks, size);
    const int repeat = larm_members_find_repeat(members);

    if (repeat != LARM_NOT_A_MEMBER)
        larm_fatal(call, "ranks[%d] is listed twice, but each must differ", repeat);
    const bool is_member = larm_members_index(members, larm_topology.rank) != LARM_NOT_A_MEMBER;

    describe(add_group(parent, members,
                       is_member ? larm_team_create(call, parent->team, members) : NULL),
             out);
}

static void create_child(const char *call, int size, const int *ranks, ARMCI_Group *out,
                         const struct larm_group *parent)
{
    larm_check_range(call, "size", size, 0, parent->members->size);
    larm_check_buffer(call, "ranks", ranks, (size_t)size);
    larm_check_pointer(call, "group", out);

    int *world_ranks = larm_calloc((size_t)size, sizeof *world_ranks);

    for (int i = 0; i < size; i++) {
        larm_check_range(call, "an entry of ranks", ranks[i], 0, parent->members->size - 1);
        world_ranks[i] = parent->members->ranks[ranks[i]];
    }
    create(call, parent, world_ranks, size, out);
    free(world_ranks);
}

void ARMCI_Group_create(int size, int *ranks, ARMCI_Group *group)
{
    larm_check_running(__func__);
    create_child(__func__, size, ranks, group, default_group);
}

void ARMCI_Group_create_child(int size, int *ranks, ARMCI_Group *group, ARMCI_Group *parent)
{
    create_child(__func__, size, ranks, group, larm_group_of(__func__, "parent", parent));
}

int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *group)
{
    const struct larm_group *original = larm_group_of(__func__, "parent", parent);

    larm_check_pointer(__func__, "group", group);
    create(__func__, original, original->members->ranks, original->members->size, group);
    return 0;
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

int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *group)
{
    struct larm_team *team = larm_team_of(__func__, "parent", parent);
    const size_t size = (size_t)team->members->size;
    int count = 0;

    larm_check_pointer(__func__, "group", group);

    struct split_entry *entries = larm_calloc(size, sizeof *entries);
    int *ranks = larm_calloc(size, sizeof *ranks);

    entries[team->index] = (struct split_entry){color, key, team->index};
    larm_allgather((struct larm_collective){__func__, team, LARM_FOR_GROUP}, entries,
                   size * sizeof *entries);
    qsort(entries, size, sizeof *entries, compare_split_entries);
    for (size_t i = 0; color >= 0 && i < size; i++)
        if (entries[i].color == color)
            ranks[count++] = team->members->ranks[entries[i].index];
    create(__func__, larm_group_of(__func__, "parent", parent), ranks, count, group);
    free(ranks);
    free(entries);
    return 0;
}

void ARMCI_Group_free(ARMCI_Group *group)
{
    struct larm_group *freed = larm_group_of(__func__, "group", group);

    /* The world is only ever lent to the program. */
    if (freed == world)
        return;
    larm_lock(&lock);
    larm_map_remove(&live_groups, larm_map_find(&live_groups, freed->number));
    if (default_group == freed)
        default_group = world;
    larm_unlock(&lock);
    free_group(freed);
    larm_mpi_comm_null(&group->comm);
}

int ARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
    const struct larm_team *team = larm_group_of(__func__, "group", group)->team;

    larm_check_pointer(__func__, "rank", rank);
    *rank = team ? team->index : -1;
    return team == NULL;
}

void ARMCI_Group_size(ARMCI_Group *group, int *size)
{
    const struct larm_members *members = larm_group_of(__func__, "group", group)->members;

    larm_check_pointer(__func__, "size", size);
    *size = members->size;
}

int ARMCI_Absolute_id(ARMCI_Group *group, int group_rank)
{
    const struct larm_members *members = larm_group_of(__func__, "group", group)->members;

    larm_check_range(__func__, "group_rank", group_rank, 0, members->size - 1);
    return members->ranks[group_rank];
}

void ARMCI_Group_set_default(ARMCI_Group *group)
{
    default_group = larm_group_of(__func__, "group", group);
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
    larm_check_running(__func__);
    larm_check_pointer(__func__, "group", group);
    describe(default_group, group);
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
    larm_check_running(__func__);
    larm_check_pointer(__func__, "group", group);
    describe(world, group);
}
