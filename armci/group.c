/* The calls on groups that are the same however a group is named. */
#include "api.h"

static void create(const char *call, int size, const int *ranks, ARMCI_Group *group,
                   const struct larm_group *parent)
{
    larm_check_pointer(call, "group", group);
    *group = larm_abi_name_group(call, larm_core_create_group(call, parent, ranks, size));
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

void ARMCI_Group_get_default(ARMCI_Group *group)
{
    const struct larm_group *found = larm_core_default_group(__func__);

    larm_check_pointer(__func__, "group", group);
    *group = larm_abi_name_group(__func__, found);
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
    const struct larm_group *world = larm_core_world(__func__);

    larm_check_pointer(__func__, "group", group);
    *group = larm_abi_name_group(__func__, world);
}
