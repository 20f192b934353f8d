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

ARMCI_Group larm_abi_name_group(const char *call, const struct larm_group *group)
{
    ARMCI_Group named = {
        .opaque = {group->number, ~group->number}, .rank = group->rank, .size = group->size};

    (void)call;
    memcpy(&named.comm, &group->comm, sizeof(armci_comm_t));
    larm_core_null_comm(&named.reserved);
    return named;
}

int ARMCIX_Group_dup(const ARMCI_Group *parent, ARMCI_Group *group)
{
    const struct larm_group *original = larm_group_of(__func__, "parent", parent);

    larm_check_pointer(__func__, "group", group);
    *group = larm_abi_name_group(__func__, larm_core_duplicate_group(__func__, original));
    return 0;
}

int ARMCIX_Group_split(const ARMCI_Group *parent, int color, int key, ARMCI_Group *group)
{
    const struct larm_group *whole = larm_own_group_of(__func__, "parent", parent);

    larm_check_pointer(__func__, "group", group);
    *group = larm_abi_name_group(__func__, larm_core_split_group(__func__, whole, color, key));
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

void ARMCI_Group_set_default(const ARMCI_Group *group)
{
    larm_core_set_default_group(larm_group_of(__func__, "group", group));
}
