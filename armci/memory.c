/* Collective, private and single-owner allocation. */
#include "api.h"

/* A meminfo's idlist holds these, since programs move its addresses on. */
enum { MEMINFO_BASE, MEMINFO_SEAL };

int PARMCI_Malloc(void **table, armci_size_t bytes)
{
    return !larm_core_allocate("ARMCI_Malloc", larm_abi_implied_group("ARMCI_Malloc"), table,
                               bytes);
}
LARM_PROFILED(ARMCI_Malloc);

int PARMCI_Malloc_group(void **table, armci_size_t bytes, const ARMCI_Group *group)
{
    const char *call = "ARMCI_Malloc_group";

    return !larm_core_allocate(call, larm_own_group_of(call, "group", group), table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_group);

/* There is one kind of memory, whatever device is named. */
int PARMCI_Malloc_memdev(void **table, armci_size_t bytes, const char *device)
{
    (void)device;
    return !larm_core_allocate("ARMCI_Malloc_memdev", larm_abi_implied_group("ARMCI_Malloc_memdev"),
                               table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_memdev);

int PARMCI_Malloc_group_memdev(void **table, armci_size_t bytes, const ARMCI_Group *group,
                               const char *device)
{
    const char *call = "ARMCI_Malloc_group_memdev";

    (void)device;
    return !larm_core_allocate(call, larm_own_group_of(call, "group", group), table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_group_memdev);

int PARMCI_Free(void *ptr)
{
    larm_core_free("ARMCI_Free", larm_abi_group_to_free("ARMCI_Free", ptr), ptr);
    return 0;
}
LARM_PROFILED(ARMCI_Free);

int PARMCI_Free_group(void *ptr, const ARMCI_Group *group)
{
    const char *call = "ARMCI_Free_group";

    larm_core_free(call, larm_own_group_of(call, "group", group), ptr);
    return 0;
}
LARM_PROFILED(ARMCI_Free_group);

int PARMCI_Free_memdev(void *ptr)
{
    larm_core_free("ARMCI_Free_memdev", larm_abi_group_to_free("ARMCI_Free_memdev", ptr), ptr);
    return 0;
}
LARM_PROFILED(ARMCI_Free_memdev);

void *PARMCI_Malloc_local(armci_size_t bytes)
{
    return larm_core_allocate_private("ARMCI_Malloc_local", bytes);
}
LARM_PROFILED(ARMCI_Malloc_local);

int PARMCI_Free_local(void *ptr)
{
    larm_core_free_private("ARMCI_Free_local", ptr);
    return 0;
}
LARM_PROFILED(ARMCI_Free_local);

static long seal_of(const armci_meminfo_t *meminfo)
{
    return (long)larm_mix((uint64_t)meminfo->idlist[MEMINFO_BASE], (uint64_t)meminfo->cpid);
}

void PARMCI_Memget(size_t bytes, armci_meminfo_t *meminfo, int flags)
{
    const char *call = "ARMCI_Memget";

    larm_check_running(call);
    larm_check_pointer(call, "meminfo", meminfo);
    larm_check_range(call, "flags", flags, 0, 0);

    char *block = larm_core_allocate_alone(call, bytes);

    *meminfo = (armci_meminfo_t){block, block, bytes, larm_core_place().rank, {(long)block}};
    meminfo->idlist[MEMINFO_SEAL] = seal_of(meminfo);
}
LARM_PROFILED(ARMCI_Memget);

/* Returns the start of the block. One on this node is also checked to be live. */
static char *check_meminfo(const char *call, const armci_meminfo_t *meminfo)
{
    larm_check_running(call);
    larm_check_pointer(call, "meminfo", meminfo);

    char *block = (char *)meminfo->idlist[MEMINFO_BASE];

    if (meminfo->idlist[MEMINFO_SEAL] != seal_of(meminfo) ||
        !larm_core_may_be_live(block, meminfo->cpid))
        larm_fatal(call, "meminfo describes no live block; it must be from ARMCI_Memget, and not "
                         "have been freed by ARMCI_Memctl");
    return block;
}

/* The check maps a neighbour's block, at the address that it has for its owner. */
void *PARMCI_Memat(const armci_meminfo_t *meminfo, long offset)
{
    return larm_abi_attached(meminfo, check_meminfo("ARMCI_Memat", meminfo), offset);
}
LARM_PROFILED(ARMCI_Memat);

void PARMCI_Memdt(const armci_meminfo_t *meminfo, long offset)
{
    (void)offset;
    check_meminfo("ARMCI_Memdt", meminfo);
}
LARM_PROFILED(ARMCI_Memdt);

/* Only the owner's call frees the block. */
void PARMCI_Memctl(armci_meminfo_t *meminfo)
{
    const char *call = "ARMCI_Memctl";
    char *block = check_meminfo(call, meminfo);

    if (!larm_core_free_alone(block, meminfo->cpid))
        larm_fatal(call, "meminfo describes a block that has been freed already");
    memset(meminfo, 0, sizeof *meminfo);
}
LARM_PROFILED(ARMCI_Memctl);

/* The heap needs no hint of its size, and Global Arrays enforces this limit itself. */
void ARMCI_Set_shm_limit(unsigned long bytes)
{
    (void)bytes;
}

int ARMCI_Uses_shm(void)
{
    return larm_core_shares_memory(larm_core_world(__func__));
}

int ARMCI_Uses_shm_grp(const ARMCI_Group *group)
{
    return larm_core_shares_memory(larm_group_of(__func__, "group", group));
}
