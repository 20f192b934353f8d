#include "sync/allocation.h"

#include <stdlib.h>

#include "access/access.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "node/heap.h"
#include "remote/origin/directory.h"
#include "sync/collective.h"

/* Stands for the address of a block that could not be had. */
#define FAILED ((uintptr_t)1)
#define ID_LIMIT ((int64_t)1 << 62)
/* A member takes more new memory than this only once it is known that all can have theirs. */
#define UNPLANNED_GROWTH (16 * LARM_MIB)

/* Every member's block, kept once in the heap of each node by the node's leader. */
struct shared_table {
    atomic_int readers;
    struct shared_table *next_retired; /* the leader's */
    struct larm_block blocks[];
};

struct allocation {
    int64_t id; /* the same on every member */
    void *own_block;
    struct larm_listing listing; /* in the directory only if there is a table */
    struct shared_table *table;  /* NULL if all members are on this node */
    bool owns_table;
};

enum attempt { CAUTIOUSLY, FREELY, FINALLY };

struct request {
    struct larm_collective collective;
    struct larm_block own;
    void **addresses;
    char why[LARM_WHY_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_map by_id;
static struct larm_map by_address;
static struct shared_table *retired; /* ours, and perhaps still read by a neighbour */

static void free_table(struct shared_table *table)
{
    larm_count(LARM_COUNTER_TABLE_BYTES, -(int64_t)larm_arena_block_size(&larm_heap_arena, table));
    larm_arena_free(&larm_heap_arena, table);
}

static void free_unread_tables_locked(void)
{
    for (struct shared_table **place = &retired; *place;) {
        struct shared_table *table = *place;

        /* Acquire: the neighbours' last reads must come before the memory's next use. */
        if (atomic_load_explicit(&table->readers, memory_order_acquire) == 0) {
            *place = table->next_retired;
            free_table(table);
        } else {
            place = &table->next_retired;
        }
    }
}

/* Both ways of gathering fill the addresses, and return the first member that failed, if any. */
static int gather_on_one_node(struct request *request)
{
    const struct larm_team *team = request->collective.team;
    const size_t bytes = (size_t)team->members->size * sizeof(void *);

    memset(request->addresses, 0, bytes);
    request->addresses[team->index] = (void *)request->own.span.start;
    larm_allgather(request->collective, request->addresses, bytes);
    for (int i = 0; i < team->members->size; i++)
        if ((uintptr_t)request->addresses[i] == FAILED)
            return i;
    return LARM_NOT_A_MEMBER;
}

static struct shared_table *create_table(struct request *request, size_t block_bytes)
{
    const size_t bytes = sizeof(struct shared_table) + block_bytes;
    struct shared_table *table = larm_arena_allocate(&larm_heap_arena, bytes, NULL, request->why);

    if (table) {
        atomic_init(&table->readers, request->collective.team->node.size);
        larm_count(LARM_COUNTER_TABLE_BYTES, (int64_t)bytes);
    }
    return table;
}

static int gather_over_nodes(struct request *request, struct shared_table **table)
{
    const struct larm_team *team = request->collective.team;
    const int size = team->members->size;
    const bool leads = team->node.place == 0;
    struct larm_block *blocks = larm_calloc((size_t)size, sizeof *blocks);
    const size_t bytes = (size_t)size * sizeof *blocks;
    struct {
        struct shared_table *table;
        int64_t failed;
    } outcome = {leads ? create_table(request, bytes) : NULL, LARM_NOT_A_MEMBER};

    blocks[team->index] = request->own;
    if (leads && !outcome.table)
        blocks[team->index].span.start = FAILED;
    larm_gather_to_leaders(request->collective, blocks, bytes);
    for (int i = size - 1; leads && i >= 0; i--)
        if (blocks[i].span.start == FAILED)
            outcome.failed = i;
    if (outcome.table && outcome.failed != LARM_NOT_A_MEMBER)
        free_table(outcome.table);
    else if (outcome.table)
        memcpy(outcome.table->blocks, blocks, bytes);
    free(blocks);
    larm_share_from_leader(request->collective, &outcome, sizeof outcome);
    if (outcome.failed != LARM_NOT_A_MEMBER || !outcome.table)
        return (int)outcome.failed;
    *table = outcome.table;
    for (int i = 0; i < size; i++)
        request->addresses[i] = (void *)outcome.table->blocks[i].span.start;
    return LARM_NOT_A_MEMBER;
}

static void drop(struct allocation *allocation)
{
    struct shared_table *table = allocation->table;

    if (table) {
        larm_remote_remove_listing(&larm_access.remote, &allocation->listing);
        /* Release: see free_unread_tables_locked. */
        atomic_fetch_sub_explicit(&table->readers, 1, memory_order_release);
    }
    if (table && allocation->owns_table) {
        table->next_retired = retired;
        retired = table;
    }
    larm_members_release(allocation->listing.members);
    free(allocation);
}

static bool is_empty(void *const *addresses, int size)
{
    for (int i = 0; i < size; i++)
        if (addresses[i])
            return false;
    return true;
}

static void record(const struct request *request, struct shared_table *table)
{
    const struct larm_team *team = request->collective.team;
    struct allocation *allocation = larm_malloc(sizeof *allocation);

    *allocation =
        (struct allocation){.id = (int64_t)(larm_mix(team->context, team->sequence) % ID_LIMIT) | 1,
                            .own_block = request->addresses[team->index],
                            .listing = {.members = larm_members_share(team->members),
                                        .blocks = table ? table->blocks : NULL},
                            .table = table,
                            .owns_table = team->node.place == 0};
    if (table)
        larm_remote_add_listing(&larm_access.remote, &allocation->listing);
    larm_lock(&lock);
    /* Nobody could name an allocation of nothing in order to free it. */
    if (is_empty(request->addresses, team->members->size)) {
        drop(allocation);
    } else {
        larm_map_insert(&by_id, (uint64_t)allocation->id)->pointer = allocation;
        if (allocation->own_block)
            larm_map_insert(&by_address, (uintptr_t)allocation->own_block)->pointer = allocation;
    }
    free_unread_tables_locked();
    larm_unlock(&lock);
}

static bool try_allocate(const char *call, struct larm_team *team, size_t bytes, void **table,
                         enum attempt attempt)
{
    struct request request;
    struct shared_table *shared = NULL;
    struct larm_rkey rkey = {0};
    const bool may_take = attempt != CAUTIOUSLY || bytes <= UNPLANNED_GROWTH ||
                          larm_arena_has_room(&larm_heap_arena, bytes);
    void *block = bytes > 0 && may_take ? larm_heap_allocate(bytes, &rkey, request.why) : NULL;

    request.collective = (struct larm_collective){call, team, LARM_FOR_MALLOC};
    request.own =
        (struct larm_block){{bytes > 0 && !block ? FAILED : (uintptr_t)block, bytes}, rkey};
    request.addresses = table;

    const int failed = team->leaders.size == 1 ? gather_on_one_node(&request)
                                               : gather_over_nodes(&request, &shared);

    if (failed == LARM_NOT_A_MEMBER) {
        record(&request, shared);
        return true;
    }
    if (failed == team->index && attempt == FINALLY)
        larm_warn("%s: fails on every rank, since this one needs %s (%zu bytes) and %s", call,
                  larm_size_text(bytes).text, bytes, request.why);
    if (block)
        larm_heap_free(block);
    memset(table, 0, (size_t)team->members->size * sizeof *table);
    return false;
}

/* The same on every member: whether each node has the memory that its members want together. */
static bool all_nodes_have_room(const char *call, struct larm_team *team, size_t bytes, bool warn)
{
    const struct larm_collective collective = {call, team, LARM_FOR_MALLOC};
    const struct larm_reduction sum = larm_reduction_of(LARM_SUM, LARM_DOUBLE);
    const struct larm_reduction lowest = larm_reduction_of(LARM_MIN, LARM_INT32);
    double *needs = larm_calloc((size_t)team->leaders.size, sizeof *needs);
    char why[LARM_WHY_BYTES];

    needs[team->leaders.place] = (double)bytes;
    larm_allreduce(collective, needs, (size_t)team->leaders.size * sizeof *needs, &sum);

    const double wanted = needs[team->leaders.place];
    const bool is_countable = wanted < (double)UINT64_MAX;
    const uint64_t need = is_countable ? (uint64_t)wanted : UINT64_MAX;
    int32_t first_short =
        team->node.place == 0 && !larm_heap_could_grow(need, why) ? team->index : INT32_MAX;

    free(needs);
    larm_allreduce(collective, &first_short, sizeof first_short, &lowest);
    if (first_short == team->index && warn)
        larm_warn("%s: fails on every rank, since this node needs %s%s and %s", call,
                  is_countable ? "" : "at least ", larm_size_text(need).text, why);
    return first_short == INT32_MAX;
}

bool larm_allocate(const char *call, struct larm_team *team, size_t bytes, void **table)
{
    if (try_allocate(call, team, bytes, table, CAUTIOUSLY) ||
        (all_nodes_have_room(call, team, bytes, false) &&
         try_allocate(call, team, bytes, table, FREELY)))
        return true;
    /* Idle chunks may hold the memory, or break up the addresses. */
    larm_arena_trim(&larm_heap_arena);
    return all_nodes_have_room(call, team, bytes, true) &&
           try_allocate(call, team, bytes, table, FINALLY);
}

static struct allocation *look_up(const struct larm_map *map, uint64_t key)
{
    larm_lock(&lock);
    const struct larm_map_entry *entry = larm_map_find(map, key);
    struct allocation *allocation = entry ? entry->pointer : NULL;

    larm_unlock(&lock);
    return allocation;
}

bool larm_is_collective_block(const void *block)
{
    return look_up(&by_address, (uintptr_t)block) != NULL;
}

/* Returns the allocation that the members name, if any does. It is also their barrier. */
static struct allocation *agree_on(const char *call, struct larm_team *team, void *block)
{
    const struct larm_reduction highest = larm_reduction_of(LARM_MAX, LARM_INT64);
    struct allocation *named = block ? look_up(&by_address, (uintptr_t)block) : NULL;
    int64_t ids[2] = {named ? named->id : 0, named ? ID_LIMIT - named->id : 0};

    if (block && !named)
        larm_fatal(call,
                   "ptr is %p, which is not this rank's entry in the table of a live ARMCI_Malloc; "
                   "it may have been freed already",
                   block);
    larm_allreduce((struct larm_collective){call, team, LARM_FOR_FREE}, ids, sizeof ids, &highest);
    if (ids[0] == 0)
        return NULL;
    if (ids[0] != ID_LIMIT - ids[1])
        larm_fatal(call,
                   "ptr is %p here, and belongs to another allocation on some rank; all must "
                   "free the same one",
                   block);
    if (!named)
        named = look_up(&by_id, (uint64_t)ids[0]);
    if (!named || named->listing.members->size != team->members->size)
        larm_fatal(call, "ptr is %p, of an allocation made in another group; free it in that one",
                   block);
    if (named->own_block != block)
        larm_fatal(call,
                   "ptr is NULL, but this rank has %p in the allocation that the others "
                   "free; pass that",
                   named->own_block);
    return named;
}

void larm_deallocate(const char *call, struct larm_team *team, void *block)
{
    larm_access_fence(&larm_access, LARM_ALL_TARGETS);

    struct allocation *allocation = agree_on(call, team, block);

    if (!allocation)
        return;
    larm_lock(&lock);
    larm_map_remove(&by_id, larm_map_find(&by_id, (uint64_t)allocation->id));
    if (block)
        larm_map_remove(&by_address, larm_map_find(&by_address, (uintptr_t)block));
    drop(allocation);
    free_unread_tables_locked();
    larm_unlock(&lock);
    if (block)
        larm_heap_free(block);
}

void larm_allocations_stop(void)
{
    for (size_t i = 0; i < by_id.capacity; i++)
        if (by_id.entries[i].key != 0)
            drop(by_id.entries[i].pointer);
    larm_map_clear(&by_id);
    larm_map_clear(&by_address);
    retired = NULL;
}
