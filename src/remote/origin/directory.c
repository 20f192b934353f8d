/*
 * Programs mostly use a few arrays at a time, so the listings are searched in order of last use.
 * Once long searches for some rank have cost as much as sorting its blocks would, it gets an index,
 * which every later allocation and free keeps up to date.
 */
#include "remote/origin/directory.h"

#include <search.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"

#define SHORT_SEARCH 8
#define SORT_COST 16 /* steps of searching that indexing costs, for each block */
/* The trees are only a cache, and start afresh beyond this. */
#define MOST_TREE_ENTRIES ((size_t)1 << 19)

/* The blocks of a tree do not overlap, so overlapping can count as equal. */
static int compare_blocks(const void *a, const void *b)
{
    const struct larm_span first = ((const struct larm_block *)a)->span;
    const struct larm_span second = ((const struct larm_block *)b)->span;

    return (first.start >= second.start + second.bytes) -
           (second.start >= first.start + first.bytes);
}

static struct larm_block *find_overlap(void *const *tree, struct larm_span span)
{
    struct larm_block **found = tfind(&(struct larm_block){.span = span}, tree, compare_blocks);

    return found ? *found : NULL;
}

/* Returns the block that it overlaps, or else itself. */
static const struct larm_block *insert(struct larm_directory *directory, void **tree,
                                       const struct larm_block *block)
{
    const struct larm_block **placed = tsearch(block, tree, compare_blocks);

    if (!placed)
        larm_fatal_errno("tsearch");
    directory->tree_entries += *placed == block;
    return *placed;
}

static void erase(struct larm_directory *directory, void **tree, const struct larm_block *block)
{
    directory->tree_entries -= tdelete(block, tree, compare_blocks) != NULL;
}

static void keep(void *block)
{
    (void)block;
}

static void drop_trees(struct larm_map *trees, void (*drop_block)(void *))
{
    for (size_t i = 0; i < trees->capacity; i++)
        if (trees->entries[i].key != 0)
            tdestroy(trees->entries[i].pointer, drop_block);
    larm_map_clear(trees);
}

void larm_directory_init(struct larm_directory *directory)
{
    *directory = (struct larm_directory){0};
    larm_list_init(&directory->listings);
}

static void start_afresh(struct larm_directory *directory)
{
    drop_trees(&directory->indexes, keep);
    drop_trees(&directory->remembered, free);
    larm_map_clear(&directory->effort);
    directory->tree_entries = 0;
}

void larm_directory_destroy(struct larm_directory *directory)
{
    start_afresh(directory);
}

static const struct larm_block *block_in(const struct larm_listing *listing, int rank)
{
    const int index = larm_members_index(listing->members, rank);

    return index == LARM_NOT_A_MEMBER || listing->blocks[index].span.bytes == 0
               ? NULL
               : &listing->blocks[index];
}

static int rank_of(const struct larm_map_entry *entry)
{
    return (int)entry->key - 1;
}

/* False if its place is taken, by a block that another thread has yet to finish freeing. */
static bool add_to_index(struct larm_directory *directory, struct larm_map_entry *index,
                         const struct larm_listing *listing)
{
    const struct larm_block *block = block_in(listing, rank_of(index));

    return !block || insert(directory, &index->pointer, block) == block;
}

void larm_directory_add(struct larm_directory *directory, struct larm_listing *listing)
{
    larm_list_prepend(&directory->listings, &listing->entry);
    directory->listing_count++;
    for (size_t i = 0; i < directory->indexes.capacity; i++) {
        struct larm_map_entry *index = &directory->indexes.entries[i];

        if (index->key != 0 && (!add_to_index(directory, index, listing) ||
                                directory->tree_entries > MOST_TREE_ENTRIES))
            start_afresh(directory);
    }
}

static void forget_overlaps(struct larm_directory *directory, void **tree, struct larm_span span)
{
    for (struct larm_block *stale; (stale = find_overlap(tree, span));) {
        erase(directory, tree, stale);
        free(stale);
    }
}

void larm_directory_remove(struct larm_directory *directory, struct larm_listing *listing)
{
    larm_list_remove(&listing->entry);
    directory->listing_count--;
    for (size_t i = 0; i < directory->indexes.capacity; i++) {
        struct larm_map_entry *index = &directory->indexes.entries[i];
        const struct larm_block *block = index->key != 0 ? block_in(listing, rank_of(index)) : NULL;

        if (block)
            erase(directory, &index->pointer, block);
    }
    /* An earlier block in the same place must not vouch for an access to the freed one. */
    for (size_t i = 0; i < directory->remembered.capacity; i++) {
        struct larm_map_entry *tree = &directory->remembered.entries[i];
        const struct larm_block *block = tree->key != 0 ? block_in(listing, rank_of(tree)) : NULL;

        if (block)
            forget_overlaps(directory, &tree->pointer, block->span);
    }
}

static struct larm_listing *listing_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_listing, entry);
}

static LARM_NOINLINE void charge_search(struct larm_directory *directory, int rank, size_t steps)
{
    struct larm_map_entry *effort = larm_map_insert(&directory->effort, (uint64_t)rank + 1);

    effort->number += steps;
    if (effort->number < SORT_COST * directory->listing_count)
        return;
    if (directory->tree_entries + directory->listing_count > MOST_TREE_ENTRIES)
        start_afresh(directory);

    struct larm_map_entry *index = larm_map_insert(&directory->indexes, (uint64_t)rank + 1);

    LARM_LIST_FOREACH(item, &directory->listings) {
        if (!add_to_index(directory, index, listing_at(item))) {
            start_afresh(directory);
            return;
        }
    }
}

static const struct larm_block *search_listings(struct larm_directory *directory, int rank,
                                                struct larm_span span)
{
    const struct larm_block *found = NULL;
    size_t steps = 0;

    LARM_LIST_FOREACH(item, &directory->listings) {
        const struct larm_block *block = block_in(listing_at(item), rank);

        steps++;
        if (block && larm_span_contains(block->span, span)) {
            larm_list_remove(item);
            larm_list_prepend(&directory->listings, item);
            found = block;
            break;
        }
    }
    directory->steps += steps;
    if (steps > SHORT_SEARCH)
        charge_search(directory, rank, steps);
    return found;
}

static const struct larm_block *search_tree(const struct larm_map_entry *tree,
                                            struct larm_span span)
{
    const struct larm_block *block =
        tree ? find_overlap(&tree->pointer, (struct larm_span){span.start, 1}) : NULL;

    return block && larm_span_contains(block->span, span) ? block : NULL;
}

const struct larm_block *larm_directory_find(struct larm_directory *directory, int rank,
                                             struct larm_span span)
{
    const struct larm_map_entry *index = larm_map_find(&directory->indexes, (uint64_t)rank + 1);
    const struct larm_block *listed =
        index ? search_tree(index, span) : search_listings(directory, rank, span);

    return listed ? listed
                  : search_tree(larm_map_find(&directory->remembered, (uint64_t)rank + 1), span);
}

const struct larm_block *larm_directory_remember(struct larm_directory *directory, int rank,
                                                 struct larm_span span)
{
    if (directory->tree_entries >= MOST_TREE_ENTRIES)
        start_afresh(directory);

    void **tree = &larm_map_insert(&directory->remembered, (uint64_t)rank + 1)->pointer;
    struct larm_block *block = larm_malloc(sizeof *block);

    forget_overlaps(directory, tree, span);
    *block = (struct larm_block){.span = span};
    return insert(directory, tree, block);
}
