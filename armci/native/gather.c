/* All-gather and all-to-all. */
#include "api.h"

int ARMCIX_Allgather(const void *src, void *dst, size_t bytes, const ARMCI_Group *group)
{
    larm_core_gather(__func__, larm_own_group_of(__func__, "group", group), src, dst, bytes, false);
    return 0;
}

int ARMCIX_Alltoall(const void *src, void *dst, size_t bytes, const ARMCI_Group *group)
{
    larm_core_gather(__func__, larm_own_group_of(__func__, "group", group), src, dst, bytes, true);
    return 0;
}
