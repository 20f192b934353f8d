/* Groups. An ARMCI_Group holds a number, so copies work and a stale one is caught. */
#include "api.h"

_Static_assert(sizeof(armci_comm_t) <= sizeof LARM_WORLD->comm, "the core must have room for one");

const struct larm_group *larm_group_of(const char *call, const char *name, const ARMCI_Group *group)
{
    larm_check_running(call);
    larm_check_pointer(call, name, group);

    const struct larm_group *found = larm_core_find_group(group->opaque[0]);

    if (!found || group->opaque[1] != ~found->number)
        larm_fatal(call,
                   "%s is no live group; it must have been created since ARMCI_Init, and not "
                   "freed",
                   name);
    return found;
}

const struct larm_group *larm_own_group_of(const char *call, const char *name,
                                           const ARMCI_Group *group)
{
    const struct larm_group *found = larm_group_of(call, name, group);

    if (found->rank < 0)
        larm_fatal(call, "%s does not include this rank; only members may make this call", name);
    return found;
}

static void describe(const struct larm_group *group, ARMCI_Group *out)
{
    *out = (ARMCI_Group){
        .opaque = {group->number, ~group->number}, .rank = group->rank, .size = group->size};
    memcpy(&out->comm, &group->comm, sizeof(armci_comm_t));
    larm_core_null_comm(&out->reserved);
}

static void create(const char *call, int size, const int *ranks, ARMCI_Group *group,
                   const struct larm_group *parent)
{
    larm_check_pointer(call, "group", group);
    describe(larm_core_create_group(call, parent, ranks, size), group);
}

void ARMCI_Group_create(int size, const int *ranks, ARMCI_Group *group)
{
    create(__func__, size, ranks, group, larm_core_default_group(__func__));
}

void ARMCI_Group_create_child(int size, const int *ranks, ARMCI_Group *group,
                              const ARMCI_Group *parent)
{
    create(__func__, size, ranks, group, larm_group_of(__func__, "parent", parent));
}

int ARMCIX_Group_dup(const ARMCI_Group *parent, ARMCI_Group *group)
{
    const struct larm_group *original = larm_group_of(__func__, "parent", parent);

    larm_check_pointer(__func__, "group", group);
    describe(larm_core_duplicate_group(__func__, original), group);
    return 0;
}

int ARMCIX_Group_split(const ARMCI_Group *parent, int color, int key, ARMCI_Group *group)
{
    const struct larm_group *whole = larm_own_group_of(__func__, "parent", parent);

    larm_check_pointer(__func__, "group", group);
    describe(larm_core_split_group(__func__, whole, color, key), group);
    return 0;
}

void ARMCI_Group_free(ARMCI_Group *group)
{
    if (larm_core_free_group(larm_group_of(__func__, "group", group)))
        larm_core_null_comm(&group->comm);
}

int ARMCI_Group_rank(const ARMCI_Group *group, int *rank)
{
    const struct larm_group *found = larm_group_of(__func__, "group", group);

    larm_check_pointer(__func__, "rank", rank);
    *rank = found->rank;
    return found->rank < 0;
}

void ARMCI_Group_size(const ARMCI_Group *group, int *size)
{
    const struct larm_group *found = larm_group_of(__func__, "group", group);

    larm_check_pointer(__func__, "size", size);
    *size = found->size;
}

int ARMCI_Absolute_id(const ARMCI_Group *group, int group_rank)
{
    const struct larm_group *found = larm_group_of(__func__, "group", group);

    larm_check_range(__func__, "group_rank", group_rank, 0, found->size - 1);
    return found->ranks[group_rank];
}

void ARMCI_Group_set_default(const ARMCI_Group *group)
{
    larm_core_set_default_group(larm_group_of(__func__, "group", group));
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
    const struct larm_group *found = larm_core_default_group(__func__);

    larm_check_pointer(__func__, "group", group);
    describe(found, group);
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
    const struct larm_group *world = larm_core_world(__func__);

    larm_check_pointer(__func__, "group", group);
    describe(world, group);
}
