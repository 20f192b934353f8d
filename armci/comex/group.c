/* Groups. An ARMCI_Group counts from the world, and none is used twice while the library runs. */
#include "api.h"

_Static_assert(sizeof(MPI_Comm) <= sizeof LARM_WORLD->comm, "the core must have room for one");

/* For programs to read. The native library also knows ComEx's ABI by this name. */
ARMCI_Group ARMCI_Default_Proc_Group;

const struct larm_group *larm_group_of(const char *call, const char *name, const ARMCI_Group *group)
{
    const struct larm_group *world = larm_core_world(call);

    larm_check_pointer(call, name, group);

    const struct larm_group *found =
        *group < 0 ? NULL : larm_core_find_group(world->number + (size_t)*group);

    if (!found)
        larm_fatal(call,
                   "%s is %d, which is no live group; it must have been created since "
                   "ARMCI_Init, and not freed",
                   name, *group);
    return found;
}

ARMCI_Group larm_abi_name_group(const char *call, const struct larm_group *group)
{
    const size_t number = group->number - larm_core_world(call)->number;

    larm_check_range(call, "the number of groups created", (int64_t)number, 0, INT32_MAX);
    return (ARMCI_Group)number;
}

void larm_comex_set_default_group(const char *call, const struct larm_group *group)
{
    larm_core_set_default_group(group);
    ARMCI_Default_Proc_Group = larm_abi_name_group(call, group);
}

void ARMCI_Group_set_default(const ARMCI_Group *group)
{
    larm_comex_set_default_group(__func__, larm_group_of(__func__, "group", group));
}

void ARMCI_Group_free(ARMCI_Group *group)
{
    const struct larm_group *found = larm_group_of(__func__, "group", group);

    if (found == larm_core_default_group(__func__))
        larm_comex_set_default_group(__func__, larm_core_world(__func__));
    larm_core_free_group(found);
}

int ARMCI_Group_rank(const ARMCI_Group *group, int *rank)
{
    const struct larm_group *found = larm_group_of(__func__, "group", group);

    larm_check_pointer(__func__, "rank", rank);
    *rank = found->rank < 0 ? MPI_UNDEFINED : found->rank;
    return 0;
}
