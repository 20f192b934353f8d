/*
 * Programs mostly use a few arrays at a time, so the listings are searched in order of last use.
 * Once long searches for some rank have cost as much as sorting its blocks would, it gets an index,
 * which lasts until the next allocation or free.
 */
#include "remote/origin/directory.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/system.h"
#include "remote/rkeys.h"

#define SHORT_SEARCH 8
#define SORT_COST 16 /* steps of searching that sorting costs, for each block */
#define REMEMBERED 64

struct rank_index {
    size_t steps;
    size_t count;
    const struct larm_block **sorted; /* NULL until it is worth making */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_list listings = LARM_LIST_INITIALIZER(listings);
static size_t listing_count;
static struct larm_map indexes; /* by rank plus one */

static struct {
    int rank;
    struct larm_span span;
} remembered[REMEMBERED];
static size_t remembered_so_far;

static void drop_indexes(void)
{
    for (size_t i = 0; i < indexes.capacity; i++) {
        if (indexes.entries[i].key != 0) {
            struct rank_index *index = indexes.entries[i].pointer;

            free(index->sorted);
            free(index);
        }
    }
    larm_map_clear(&indexes);
}

void larm_directory_add(struct larm_listing *listing)
{
    larm_lock(&lock);
    larm_list_prepend(&listings, &listing->link);
    listing_count++;
    drop_indexes();
    larm_unlock(&lock);
}

void larm_directory_remove(struct larm_listing *listing)
{
    larm_lock(&lock);
    larm_list_remove(&listing->link);
    listing_count--;
    drop_indexes();
    larm_unlock(&lock);
}

void larm_directory_stop(void)
{
    drop_indexes();
    memset(remembered, 0, sizeof remembered);
}

static const struct larm_block *block_in(struct larm_list *item, int rank)
{
    const struct larm_listing *listing = LARM_CONTAINER_OF(item, struct larm_listing, link);
    const int index = larm_members_index(listing->members, rank);

    return index == LARM_NOT_A_MEMBER ? NULL : &listing->blocks[index];
}

static int compare_starts(const void *a, const void *b)
{
    const uintptr_t first = (*(const struct larm_block *const *)a)->span.start;
    const uintptr_t second = (*(const struct larm_block *const *)b)->span.start;

    return (first > second) - (first < second);
}

static void charge_search(int rank, size_t steps)
{
    struct larm_map_entry *entry = larm_map_insert(&indexes, (uint64_t)rank + 1);

    if (!entry->pointer)
        entry->pointer = larm_calloc(1, sizeof(struct rank_index));
    struct rank_index *index = entry->pointer;

    index->steps += steps;
    if (index->steps < SORT_COST * listing_count)
        return;
    index->sorted = larm_calloc(listing_count, sizeof(void *));
    LARM_LIST_FOREACH(item, &listings) {
        const struct larm_block *block = block_in(item, rank);

        if (block)
            index->sorted[index->count++] = block;
    }
    qsort(index->sorted, index->count, sizeof(void *), compare_starts);
}

static const struct larm_block *search_listings(int rank, struct larm_span span)
{
    const struct larm_block *found = NULL;
    size_t steps = 0;

    LARM_LIST_FOREACH(item, &listings) {
        const struct larm_block *block = block_in(item, rank);

        steps++;
        if (block && larm_span_contains(block->span, span)) {
            larm_list_remove(item);
            larm_list_prepend(&listings, item);
            found = block;
            break;
        }
    }
    if (steps > SHORT_SEARCH)
        charge_search(rank, steps);
    return found;
}

static const struct larm_block *search_index(const struct rank_index *index, struct larm_span span)
{
    size_t low = 0;

    for (size_t high = index->count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (index->sorted[middle]->span.start <= span.start)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || !larm_span_contains(index->sorted[low - 1]->span, span))
        return NULL;
    return index->sorted[low - 1];
}

static bool find_locked(int rank, struct larm_span span, struct larm_block *block)
{
    const struct larm_map_entry *entry = larm_map_find(&indexes, (uint64_t)rank + 1);
    const struct rank_index *index = entry ? entry->pointer : NULL;
    const struct larm_block *listed =
        index && index->sorted ? search_index(index, span) : search_listings(rank, span);

    if (listed) {
        *block = *listed;
        return true;
    }
    for (size_t i = 0; i < REMEMBERED; i++) {
        if (remembered[i].rank == rank && larm_span_contains(remembered[i].span, span)) {
            *block = (struct larm_block){remembered[i].span, LARM_NO_RKEY};
            return true;
        }
    }
    return false;
}

bool larm_directory_find(int rank, struct larm_span span, struct larm_block *block)
{
    larm_lock(&lock);
    const bool found = find_locked(rank, span, block);

    larm_unlock(&lock);
    return found;
}

void larm_directory_remember(int rank, struct larm_span span)
{
    larm_lock(&lock);
    remembered[remembered_so_far % REMEMBERED].rank = rank;
    remembered[remembered_so_far++ % REMEMBERED].span = span;
    larm_unlock(&lock);
}
