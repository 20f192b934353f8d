/* Collective, private and single-owner allocation. */
#include "access/access.h"
#include "access/locate.h"
#include "access/stopwatch.h"
#include "group.h"
#include "node/heap.h"
#include "node/private_heap.h"
#include "sync/allocation.h"

/* A meminfo's idlist holds these, since programs move its addresses on. */
enum { MEMINFO_BASE, MEMINFO_SEAL };

static int allocate(const char *call, struct larm_team *team, void **table, armci_size_t bytes)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_running(call);
    larm_check_pointer(call, "table", table);
    larm_check_range(call, "bytes", bytes, 0, INT64_MAX);
    const bool done = larm_allocate(call, team, (size_t)bytes, table);

    larm_stopwatch_stop(start, LARM_ACTIVITY_MALLOC, LARM_NO_PEER, done ? (size_t)bytes : 0);
    return !done;
}

static int deallocate(const char *call, struct larm_team *team, void *block)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_running(call);
    larm_deallocate(call, team, block);
    larm_stopwatch_stop(start, LARM_ACTIVITY_FREE, LARM_NO_PEER, 0);
    return 0;
}

int PARMCI_Malloc(void **table, armci_size_t bytes)
{
    return allocate("ARMCI_Malloc", larm_world, table, bytes);
}
LARM_PROFILED(ARMCI_Malloc);

int PARMCI_Malloc_group(void **table, armci_size_t bytes, ARMCI_Group *group)
{
    const char *call = "ARMCI_Malloc_group";

    return allocate(call, larm_team_of(call, "group", group), table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_group);

/* There is one kind of memory, whatever device is named. */
int PARMCI_Malloc_memdev(void **table, armci_size_t bytes, const char *device)
{
    (void)device;
    return allocate("ARMCI_Malloc_memdev", larm_world, table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_memdev);

int PARMCI_Malloc_group_memdev(void **table, armci_size_t bytes, ARMCI_Group *group,
                               const char *device)
{
    const char *call = "ARMCI_Malloc_group_memdev";

    (void)device;
    return allocate(call, larm_team_of(call, "group", group), table, bytes);
}
LARM_PROFILED(ARMCI_Malloc_group_memdev);

int PARMCI_Free(void *ptr)
{
    return deallocate("ARMCI_Free", larm_world, ptr);
}
LARM_PROFILED(ARMCI_Free);

int PARMCI_Free_group(void *ptr, ARMCI_Group *group)
{
    const char *call = "ARMCI_Free_group";

    return deallocate(call, larm_team_of(call, "group", group), ptr);
}
LARM_PROFILED(ARMCI_Free_group);

int PARMCI_Free_memdev(void *ptr)
{
    return deallocate("ARMCI_Free_memdev", larm_world, ptr);
}
LARM_PROFILED(ARMCI_Free_memdev);

void *PARMCI_Malloc_local(armci_size_t bytes)
{
    char why[LARM_WHY_BYTES];

    larm_check_range("ARMCI_Malloc_local", "bytes", bytes, 0, INT64_MAX);
    /* Programs take NULL for failure, so even an empty block gets an address. */
    void *block = larm_arena_allocate(&larm_private_arena, larm_max((size_t)bytes, 1), NULL, why);

    if (!block)
        larm_warn("ARMCI_Malloc_local: fails, since it needs %s and %s",
                  larm_size_text((size_t)bytes).text, why);
    return block;
}
LARM_PROFILED(ARMCI_Malloc_local);

int PARMCI_Free_local(void *ptr)
{
    if (ptr && !larm_arena_free(&larm_private_arena, ptr))
        larm_fatal("ARMCI_Free_local",
                   "ptr is %p, but must come from ARMCI_Malloc_local and not have been freed", ptr);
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
    char why[LARM_WHY_BYTES];

    larm_check_running(call);
    larm_check_range(call, "bytes", (int64_t)bytes, 1, (int64_t)LARM_MAX_BYTES);
    larm_check_pointer(call, "meminfo", meminfo);
    larm_check_range(call, "flags", flags, 0, 0);

    char *block = larm_heap_allocate(bytes, NULL, why);

    if (!block)
        larm_fatal(call, "bytes is %zu, and %s", bytes, why);
    *meminfo = (armci_meminfo_t){block, block, bytes, larm_topology.rank, {(long)block}};
    meminfo->idlist[MEMINFO_SEAL] = seal_of(meminfo);
}
LARM_PROFILED(ARMCI_Memget);

/* Returns the start of the block. One on this node is also checked to be live. */
static char *check_meminfo(const char *call, const armci_meminfo_t *meminfo)
{
    const struct larm_bounds bounds = larm_bounds();

    larm_check_running(call);
    larm_check_pointer(call, "meminfo", meminfo);

    char *block = (char *)meminfo->idlist[MEMINFO_BASE];
    const int owner = meminfo->cpid;

    if (meminfo->idlist[MEMINFO_SEAL] != seal_of(meminfo) || owner >= larm_topology.size ||
        (larm_is_near(owner) &&
         !larm_bounds_hold(&bounds, (struct larm_span){(uintptr_t)block, 1}, owner)))
        larm_fatal(call, "meminfo describes no live block; it must be from ARMCI_Memget, and not "
                         "have been freed by ARMCI_Memctl");
    return block;
}

/* A neighbour's block is mapped already, at the address that it has for its owner. */
void *PARMCI_Memat(armci_meminfo_t *meminfo, long offset)
{
    return check_meminfo("ARMCI_Memat", meminfo) + offset;
}
LARM_PROFILED(ARMCI_Memat);

void PARMCI_Memdt(armci_meminfo_t *meminfo, long offset)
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

    /* A get into the block may still be under way. */
    larm_access_fence(LARM_ALL_TARGETS);
    if (meminfo->cpid == larm_topology.rank &&
        (larm_is_collective_block(block) || !larm_heap_free(block)))
        larm_fatal(call, "meminfo describes a block that has been freed already");
    memset(meminfo, 0, sizeof *meminfo);
}
LARM_PROFILED(ARMCI_Memctl);

/* The heap is always coherent, so these only order the caller's own loads and stores. */
static void mark_access(const char *call, void *ptr)
{
    larm_check_running(call);
    if (ptr)
        larm_locate(&(struct larm_argument){call, "ptr", SIZE_MAX, ptr}, larm_topology.rank,
                    (struct larm_span){(uintptr_t)ptr, 1});
    larm_fence_locally();
}

void PARMCI_Access_begin(void *ptr)
{
    mark_access("ARMCI_Access_begin", ptr);
}
LARM_PROFILED(ARMCI_Access_begin);

void PARMCI_Access_end(void *ptr)
{
    mark_access("ARMCI_Access_end", ptr);
}
LARM_PROFILED(ARMCI_Access_end);

/* The heap needs no hint of its size, and Global Arrays enforces this limit itself. */
void ARMCI_Set_shm_limit(unsigned long bytes)
{
    (void)bytes;
}

int ARMCI_Uses_shm(void)
{
    larm_check_running(__func__);
    return larm_topology.nodes < larm_topology.size;
}

int ARMCI_Uses_shm_grp(ARMCI_Group *group)
{
    const struct larm_team *team = larm_group_of(__func__, "group", group)->team;

    return team && team->leaders.size < team->members->size;
}
