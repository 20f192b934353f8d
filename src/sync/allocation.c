#include "sync/allocation.h"

#include <stdlib.h>

#include "access/access.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "node/bounds.h"
#include "node/heap.h"
#include "node/view.h"
#include "remote/origin/directory.h"
#include "sync/gather.h"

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
    struct larm_span own_block;
    struct larm_listing listing; /* in the directory only if there is a table */
    struct shared_table *table;  /* NULL if all members are on this node */
    bool owns_table;
    bool has_empty_block;
    bool is_deferred;
    uint64_t context; /* of the team that is freeing it, if it is deferred */
    struct allocation *next_deferred;
};

enum attempt { CAUTIOUSLY, FREELY, FINALLY };

struct request {
    struct larm_collective collective;
    enum attempt attempt;
    struct larm_block own;
    void **addresses;
    char why[LARM_WHY_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Each allocation is in one of these, by_id if this rank has no block in it. */
static struct larm_map by_address;
static struct larm_map by_id;
static struct shared_table *retired; /* ours, and perhaps still read by a neighbour */
/* Freed by this rank while others freed something else, and still whole. Also in by_address. */
static struct allocation *deferred;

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

static bool may_take(enum attempt attempt, size_t bytes)
{
    /* Under ulimit -v a neighbour may be unable to map even a little more. */
    return attempt != CAUTIOUSLY || (bytes <= UNPLANNED_GROWTH && !larm_segment.is_confined) ||
           larm_arena_has_room(&larm_heap_arena, bytes);
}

/* Both ways of gathering return the first member that failed, if any. */
static int gather_on_one_node(struct request *request)
{
    const struct larm_team *team = request->collective.team;
    const size_t bytes = (size_t)team->members->size * sizeof(void *);

    memset(request->addresses, 0, bytes);
    request->addresses[team->index] = (void *)request->own.span.start;
    larm_allgather(&request->collective, request->addresses, bytes);
    for (int i = 0; i < team->members->size; i++)
        if ((uintptr_t)request->addresses[i] == FAILED)
            return i;
    return LARM_NOT_A_MEMBER;
}

static struct shared_table *create_table(struct request *request, size_t block_bytes)
{
    const size_t bytes = sizeof(struct shared_table) + block_bytes;
    struct shared_table *table =
        may_take(request->attempt, bytes)
            ? larm_arena_allocate(&larm_heap_arena, bytes, NULL, request->why)
            : NULL;

    if (table) {
        atomic_init(&table->readers, request->collective.team->node.size);
        larm_count(LARM_COUNTER_TABLE_BYTES, (int64_t)bytes);
    }
    return table;
}

struct outcome {
    struct shared_table *table; /* NULL if a member failed */
    int64_t failed;
};

/* A leader that has no room for the table fails as if it had none for its block. */
static struct larm_label gather_as_leader(struct request *request, struct outcome *outcome)
{
    const size_t size = (size_t)request->collective.team->members->size;
    struct shared_table *table = create_table(request, size * sizeof(struct larm_block));
    struct larm_block *blocks = table ? table->blocks : larm_calloc(size, sizeof *blocks);
    const struct larm_label label = larm_gather_to_leaders(
        &request->collective, table ? &request->own : &(struct larm_block){.span.start = FAILED},
        sizeof *blocks, blocks);
    size_t first = 0;

    while (first < size && blocks[first].span.start != FAILED)
        first++;
    *outcome = first < size ? (struct outcome){NULL, (int64_t)first}
                            : (struct outcome){table, LARM_NOT_A_MEMBER};
    if (!table)
        free(blocks);
    else if (first < size)
        free_table(table);
    return label;
}

static int gather_over_nodes(struct request *request, struct shared_table **table)
{
    const struct larm_team *team = request->collective.team;
    struct outcome outcome = {0};
    const struct larm_label label =
        team->node.place == 0 ? gather_as_leader(request, &outcome)
                              : larm_gather_to_leaders(&request->collective, &request->own,
                                                       sizeof request->own, NULL);

    larm_share_from_leader(team, &label, &outcome, sizeof outcome);
    *table = outcome.table;
    return (int)outcome.failed;
}

/* Maps the neighbours' new blocks. Returns the first member that cannot, if any. */
static int map_on_all_members(struct request *request)
{
    const struct larm_reduction lowest = larm_reduction_of(LARM_MIN, LARM_INT32);
    int32_t failed = larm_view_update(request->why) ? INT32_MAX : request->collective.team->index;

    larm_allreduce(&request->collective, &failed, sizeof failed, &lowest);
    return failed == INT32_MAX ? LARM_NOT_A_MEMBER : failed;
}

/* Where no failure was to be expected, there is no round in which to agree on one. */
static void map_or_end(const struct request *request)
{
    const struct larm_members *members = request->collective.team->members;

    larm_view_refresh(&larm_segment);
    for (int i = 0; larm_view_is_stale(&larm_segment) && i < members->size; i++)
        if (larm_is_near(&larm_topology, members->ranks[i]))
            larm_view_require(&larm_segment,
                              larm_bounds_block(&larm_segment, (uintptr_t)request->addresses[i],
                                                members->ranks[i])
                                  .span);
}

static void read_addresses(const struct request *request, const struct shared_table *table)
{
    const size_t size = (size_t)request->collective.team->members->size;

    larm_view_require(
        &larm_segment,
        (struct larm_span){(uintptr_t)table, sizeof *table + size * sizeof *table->blocks});
    for (size_t i = 0; i < size; i++)
        request->addresses[i] = (void *)table->blocks[i].span.start;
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

static int count_blocks(void *const *addresses, int size)
{
    int blocks = 0;

    for (int i = 0; i < size; i++)
        blocks += addresses[i] != NULL;
    return blocks;
}

static void record(const struct request *request, struct shared_table *table)
{
    const struct larm_team *team = request->collective.team;
    const int blocks = count_blocks(request->addresses, team->members->size);
    struct allocation *allocation = larm_malloc(sizeof *allocation);

    *allocation =
        (struct allocation){.id = (int64_t)(larm_mix(team->context, team->sequence) % ID_LIMIT) | 1,
                            .own_block = request->own.span,
                            .listing = {.members = larm_members_share(team->members),
                                        .blocks = table ? table->blocks : NULL},
                            .table = table,
                            .owns_table = team->node.place == 0,
                            .has_empty_block = blocks < team->members->size};
    if (table)
        larm_remote_add_listing(&larm_access.remote, &allocation->listing);
    larm_lock(&lock);
    /* Nobody could name an allocation of nothing in order to free it. */
    if (blocks == 0)
        drop(allocation);
    else if (allocation->own_block.bytes > 0)
        larm_map_insert(&by_address, allocation->own_block.start)->pointer = allocation;
    else
        larm_map_insert(&by_id, (uint64_t)allocation->id)->pointer = allocation;
    free_unread_tables_locked();
    larm_unlock(&lock);
}

static bool try_allocate(const char *call, struct larm_team *team, size_t bytes, void **table,
                         enum attempt attempt)
{
    struct request request;
    struct shared_table *shared = NULL;
    struct larm_rkey rkey = {0};
    void *block = bytes > 0 && may_take(attempt, bytes)
                      ? larm_heap_allocate(bytes, &rkey, request.why)
                      : NULL;

    request.collective = (struct larm_collective){call, team, LARM_FOR_MALLOC};
    request.own =
        (struct larm_block){{bytes > 0 && !block ? FAILED : (uintptr_t)block, bytes}, rkey};
    request.attempt = attempt;
    request.addresses = table;

    int failed = team->leaders.size == 1 ? gather_on_one_node(&request)
                                         : gather_over_nodes(&request, &shared);

    if (failed == LARM_NOT_A_MEMBER && attempt != CAUTIOUSLY)
        failed = map_on_all_members(&request);
    if (failed == LARM_NOT_A_MEMBER) {
        if (shared)
            read_addresses(&request, shared);
        map_or_end(&request);
        record(&request, shared);
        return true;
    }
    if (failed == team->index && attempt == FINALLY)
        larm_warn("%s: fails on every rank, since this one needs %s (%zu bytes) and %s", call,
                  larm_size_text(bytes).text, bytes, request.why);
    if (shared && team->node.place == 0)
        free_table(shared);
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
    larm_allreduce(&collective, needs, (size_t)team->leaders.size * sizeof *needs, &sum);

    const double wanted = needs[team->leaders.place];
    const bool is_countable = wanted < (double)UINT64_MAX;
    const uint64_t need = is_countable ? (uint64_t)wanted : UINT64_MAX;
    const bool has_room = (team->node.place != 0 || larm_heap_could_grow(need, why)) &&
                          larm_view_could_grow(need, why);
    int32_t first_short = has_room ? INT32_MAX : team->index;

    free(needs);
    larm_allreduce(&collective, &first_short, sizeof first_short, &lowest);
    if (first_short == team->index && warn)
        larm_warn("%s: fails on every rank, since this node needs %s%s and %s", call,
                  is_countable ? "" : "at least ", larm_size_text(need).text, why);
    return first_short == INT32_MAX;
}

/* It may be the memory that is lacking, or break up the addresses. */
static void give_back_idle_memory(void)
{
    larm_lock(&lock);
    free_unread_tables_locked();
    larm_unlock(&lock);
    larm_arena_trim(&larm_heap_arena);
}

/* Waits until every member has given its memory back, and then unmaps that. */
static void finish_together(const struct larm_collective *collective)
{
    larm_barrier(collective);
    larm_view_refresh(&larm_segment);
}

bool larm_allocate(const char *call, struct larm_team *team, size_t bytes, void **table)
{
    if (try_allocate(call, team, bytes, table, CAUTIOUSLY) ||
        (all_nodes_have_room(call, team, bytes, false) &&
         try_allocate(call, team, bytes, table, FREELY)))
        return true;
    give_back_idle_memory();
    if (all_nodes_have_room(call, team, bytes, true) &&
        try_allocate(call, team, bytes, table, FINALLY))
        return true;
    /* Leaves nothing of the attempts behind. */
    give_back_idle_memory();
    finish_together(&(struct larm_collective){call, team, LARM_FOR_MALLOC});
    return false;
}

const struct larm_members *larm_members_of_block(const void *block)
{
    larm_lock(&lock);
    const struct larm_map_entry *entry = larm_map_find(&by_address, (uintptr_t)block);
    const struct allocation *allocation = entry ? entry->pointer : NULL;
    const struct larm_members *members = allocation ? allocation->listing.members : NULL;

    larm_unlock(&lock);
    return members;
}

/* Takes an allocation out of its map, if it is there. */
static struct allocation *take(struct larm_map *map, uint64_t key)
{
    larm_lock(&lock);
    struct larm_map_entry *entry = larm_map_find(map, key);
    struct allocation *allocation = entry ? entry->pointer : NULL;

    if (entry)
        larm_map_remove(map, entry);
    larm_unlock(&lock);
    return allocation;
}

/* For a rank that passed NULL. */
static void check_has_no_block(const char *call, int64_t id)
{
    uintptr_t block = 0;

    larm_lock(&lock);
    for (size_t i = 0; i < by_address.capacity; i++) {
        const struct larm_map_entry *entry = &by_address.entries[i];

        if (entry->key != 0 && ((const struct allocation *)entry->pointer)->id == id)
            block = entry->key;
    }
    larm_unlock(&lock);
    if (block != 0)
        larm_fatal(call,
                   "ptr is NULL, but this rank has %p in the allocation that the others "
                   "free; pass that",
                   (void *)block);
}

/* What the members of a free agree on: the highest of each. */
struct ballot {
    int64_t id;
    int64_t mirrored_id; /* which finds the lowest */
    int64_t finishes_together;
};

/* id is 0 for no opinion. It is also the members' barrier. */
static struct ballot vote(const struct larm_collective *collective, int64_t id,
                          bool finishes_together)
{
    const struct larm_reduction highest = larm_reduction_of(LARM_MAX, LARM_INT64);
    struct ballot ballot = {id, id ? ID_LIMIT - id : 0, finishes_together};

    larm_allreduce(collective, &ballot, sizeof ballot, &highest);
    return ballot;
}

static bool is_unanimous(struct ballot ballot)
{
    return ballot.id == ID_LIMIT - ballot.mirrored_id;
}

static void check_group(const struct larm_collective *collective, const struct allocation *named,
                        const void *block)
{
    if (!named || named->listing.members->size != collective->team->members->size)
        larm_fatal(collective->call,
                   "ptr is %p, of an allocation made in another group; free it in that one", block);
}

static void forget(struct allocation *allocation)
{
    larm_bounds_note_freed((uint64_t)allocation->id);
    larm_lock(&lock);
    drop(allocation);
    free_unread_tables_locked();
    larm_unlock(&lock);
}

/* Returns a digest of the team's deferred allocations, whatever their order. */
static int64_t add_deferred(struct allocation *named, uint64_t context)
{
    uint64_t digest = 0;

    larm_lock(&lock);
    named->is_deferred = true;
    named->context = context;
    named->next_deferred = deferred;
    deferred = named;
    larm_map_insert(&by_address, named->own_block.start)->pointer = named;
    for (const struct allocation *each = deferred; each; each = each->next_deferred)
        if (each->context == context)
            digest += (uint64_t)each->id;
    larm_unlock(&lock);
    return (int64_t)(digest % ID_LIMIT) | 1;
}

static struct allocation *take_deferred(uint64_t context)
{
    larm_lock(&lock);
    struct allocation **place = &deferred;

    while (*place && (*place)->context != context)
        place = &(*place)->next_deferred;
    struct allocation *allocation = *place;

    if (allocation)
        *place = allocation->next_deferred;
    larm_unlock(&lock);
    return allocation ? take(&by_address, allocation->own_block.start) : NULL;
}

/*
 * The members named different allocations. ComEx lets them, and TAMM destroys its arrays in an
 * order that differs between ranks. Each allocation stays whole until all members have named the
 * same set, so that a rank which still uses one cannot reach memory that has been given out again.
 */
static void defer(const struct larm_collective *collective, struct allocation *named,
                  struct larm_closing_block *closing)
{
    const uint64_t context = collective->team->context;
    const void *block = named ? (void *)named->own_block.start : NULL;

    /* NULL does not say which allocation it stands for. */
    if (!named || named->has_empty_block)
        larm_fatal(collective->call,
                   "ptr is %p here, and belongs to another allocation on some rank; if a rank has "
                   "no block in an allocation, all must free it in the same call",
                   block);
    check_group(collective, named, block);
    larm_bounds_add(&larm_node, block, named->own_block.bytes);

    const struct ballot ballot = vote(collective, add_deferred(named, context), false);

    if (closing)
        larm_bounds_end_closing(closing);
    if (!is_unanimous(ballot))
        return;
    for (struct allocation *allocation; (allocation = take_deferred(context));) {
        void *own = (void *)allocation->own_block.start;

        forget(allocation);
        larm_heap_free(own);
    }
    finish_together(collective);
}

/*
 * The block starts closing before the members meet, so a member that leaves finds every block
 * closing or gone. A second round is then needed only if memory goes back to the system.
 */
void larm_deallocate(const char *call, struct larm_team *team, void *block, bool in_any_order)
{
    const struct larm_collective collective = {call, team, LARM_FOR_FREE};
    struct allocation *named = block ? take(&by_address, (uintptr_t)block) : NULL;

    if (block && (!named || named->is_deferred))
        larm_fatal(call,
                   "ptr is %p, which is not this rank's entry in the table of a live ARMCI_Malloc; "
                   "it may have been freed already",
                   block);
    larm_access_fence(&larm_access, LARM_ALL_TARGETS);

    struct larm_closing_block *closing =
        named ? larm_bounds_begin_closing(&larm_node, named->own_block, (uint64_t)named->id) : NULL;
    const struct ballot ballot =
        vote(&collective, named ? named->id : 0,
             named && (!closing || larm_arena_would_shrink(&larm_heap_arena, named->own_block)));

    if (ballot.id == 0)
        return;
    if (!is_unanimous(ballot)) {
        if (!in_any_order)
            larm_fatal(call,
                       "ptr is %p here, and belongs to another allocation on some rank; all must "
                       "free the same one, unless ARMCI_FREE_IN_ANY_ORDER is set",
                       block);
        defer(&collective, named, closing);
        return;
    }
    if (!named)
        named = take(&by_id, (uint64_t)ballot.id);
    if (!named)
        check_has_no_block(call, ballot.id);
    check_group(&collective, named, block);
    forget(named);
    if (closing) {
        larm_bounds_end_closing(closing);
        larm_arena_free(&larm_heap_arena, block);
    } else if (block) {
        larm_heap_free(block);
    }
    if (ballot.finishes_together)
        finish_together(&collective);
}

void larm_check_frees_matched(const char *call)
{
    larm_lock(&lock);
    const uintptr_t block = deferred ? deferred->own_block.start : 0;

    larm_unlock(&lock);
    if (block != 0)
        larm_fatal(call,
                   "this rank freed %p while others freed another allocation, and they have not "
                   "caught up; all ranks must free the same allocations",
                   (void *)block);
}

static void drop_all(struct larm_map *map)
{
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key != 0)
            drop(map->entries[i].pointer);
    larm_map_clear(map);
}

void larm_allocations_stop(void)
{
    drop_all(&by_address);
    drop_all(&by_id);
    retired = NULL;
}
