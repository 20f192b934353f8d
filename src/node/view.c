#include "node/view.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/system.h"
#include "node/pages.h"

/* Keeps the heap's mappings far below vm.max_map_count, which is 65,530 by default. */
#define MOST_RUNS 1024
/* Under ulimit -v, mapping ahead takes this part of what is left. */
#define AHEAD_SHARE 8
/* The page map and the stripes' locks are mapped for this much of the segment at a time. */
#define TABLE_STEP LARM_GIB

/*
 * Linux lets a process read what it may write, but Valgrind's search for leaks passes such memory
 * by. It would commit every readable page, and take a signal for each word past the file's end.
 */
#define AHEAD PROT_WRITE
#define IN_USE (PROT_READ | PROT_WRITE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By unit of the segment. */
static larm_bitmap *in_use;
static larm_bitmap *wanted;
static larm_bitmap *changes;
static struct larm_range held; /* see larm_view_hold */
/* Units below this that are not in use are mapped ahead. */
static size_t ahead_end;
static bool has_mapped_ahead;
static size_t extent; /* of the segment, for which the page map and the stripes' locks are mapped */

static size_t bytes_of(struct larm_range units)
{
    return (units.end - units.first) * LARM_CHUNK_UNIT;
}

static char *address_of(struct larm_range units)
{
    return larm_segment.base + units.first * LARM_CHUNK_UNIT;
}

static void protect(struct larm_range units, int protection)
{
    if (units.first < units.end && mprotect(address_of(units), bytes_of(units), protection) != 0)
        larm_fatal_errno("mprotect");
}

static void unmap(struct larm_range units)
{
    if (units.first < units.end && munmap(address_of(units), bytes_of(units)) != 0)
        larm_fatal_errno("munmap");
}

static bool map(struct larm_range units, int protection, char why[LARM_WHY_BYTES])
{
    if (units.first >= units.end)
        return true;
    if (!larm_segment_map_part(address_of(units), bytes_of(units), protection, why))
        return false;
    larm_pages_advise(address_of(units), bytes_of(units));
    return true;
}

static struct larm_range part_ahead(struct larm_range units)
{
    return (struct larm_range){units.first, larm_min(units.end, ahead_end)};
}

static struct larm_range part_beyond(struct larm_range units)
{
    return (struct larm_range){larm_max(units.first, ahead_end), units.end};
}

static bool begin_use(struct larm_range units, char why[LARM_WHY_BYTES])
{
    if (!map(part_beyond(units), IN_USE, why))
        return false;
    protect(part_ahead(units), IN_USE);
    larm_bitmap_fill(in_use, units, true);
    return true;
}

static void end_use(struct larm_range units)
{
    unmap(part_beyond(units));
    protect(part_ahead(units), AHEAD);
    larm_bitmap_fill(in_use, units, false);
}

static size_t table_bytes(size_t described)
{
    return larm_round_up(larm_page_map_bytes(described), LARM_LARGEST_PAGE);
}

static void unmap_table(void *part, size_t bytes)
{
    if (munmap(part, bytes) != 0)
        larm_fatal_errno("munmap");
}

/* They never shrink, since another thread may be looking up a wrong address. */
static bool extend_tables(size_t end_unit, char why[LARM_WHY_BYTES])
{
    const size_t needed =
        larm_min(larm_round_up(end_unit * LARM_CHUNK_UNIT, TABLE_STEP), larm_segment.bytes);

    if (needed <= extent)
        return true;
    const size_t mapped = table_bytes(extent);
    const size_t more = table_bytes(needed) - mapped;
    char *const entries = (char *)larm_segment.pages + mapped;

    if (!larm_segment_map_part(entries, more, IN_USE, why))
        return false;
    if (!larm_segment_map_part((char *)larm_segment.stripe_locks + mapped, more, IN_USE, why)) {
        unmap_table(entries, more);
        return false;
    }
    extent = needed;
    return true;
}

static bool include(struct larm_range units, char why[LARM_WHY_BYTES])
{
    if (!extend_tables(units.end, why))
        return false;
    for (struct larm_range run; larm_bitmap_next_run(in_use, &units, false, &run);)
        if (!begin_use(run, why))
            return false;
    return true;
}

/* Fills those of wanted's holes that are no longer than that. Returns how many are left. */
static size_t bridge_holes(struct larm_range units, size_t longest)
{
    size_t left = 0;

    for (struct larm_range hole; larm_bitmap_next_run(wanted, &units, false, &hole);) {
        if (hole.end - hole.first <= longest)
            larm_bitmap_fill(wanted, hole, true);
        else
            left++;
    }
    return left;
}

static bool follow_live_chunks(char why[LARM_WHY_BYTES])
{
    /* Relaxed: see update_locked. */
    const size_t top = atomic_load_explicit(&larm_segment.state->top_unit, memory_order_relaxed);
    const struct larm_range units = {larm_heap_units().first, top};
    struct larm_range rest = units;
    struct larm_range run;

    for (size_t word = 0; word < larm_bitmap_words(top); word++)
        larm_bitmap_set_word(wanted, word, larm_bitmap_word(larm_segment.live_units, word));
    larm_bitmap_fill(wanted, held, true);
    for (size_t longest = 0; bridge_holes(units, longest) > MOST_RUNS;)
        longest = 2 * longest + 1;
    for (size_t word = 0; word < larm_bitmap_words(top); word++)
        larm_bitmap_set_word(changes, word,
                             larm_bitmap_word(in_use, word) & ~larm_bitmap_word(wanted, word));
    /* First, to make room for the new. */
    while (larm_bitmap_next_run(changes, &rest, true, &run))
        end_use(run);
    for (rest = units; larm_bitmap_next_run(wanted, &rest, true, &run);)
        if (!include(run, why))
            return false;
    return true;
}

static void map_ahead_locked(void)
{
    struct larm_range rest = larm_heap_units();
    char why[LARM_WHY_BYTES];

    if (has_mapped_ahead)
        return;
    has_mapped_ahead = true;

    const uint64_t room = larm_address_room();
    /* Whoever has set the heap's size has chosen how to share out the addresses. */
    const bool is_chosen = larm_settings.heap_size != 0 && larm_segment.bytes < room;
    size_t allowance = (is_chosen ? room : room / AHEAD_SHARE) / LARM_CHUNK_UNIT;

    for (struct larm_range run;
         allowance > 0 && larm_bitmap_next_run(in_use, &rest, false, &run);) {
        run.end = run.first + larm_min(run.end - run.first, allowance);
        if (!map(run, AHEAD, why)) {
            larm_info("mmap: the heap is not mapped ahead of use, since %s", why);
            break;
        }
        allowance -= run.end - run.first;
        ahead_end = run.end;
    }
}

static bool update_locked(char why[LARM_WHY_BYTES])
{
    size_t incomplete = LARM_VIEW_INCOMPLETE;

    /* We see every change announced before this, and a later one makes the second step fail. */
    atomic_exchange(larm_segment.extent, incomplete);
    if (!follow_live_chunks(why))
        return false;
    if (atomic_load(&larm_segment.state->is_divided))
        map_ahead_locked();
    atomic_compare_exchange_strong(larm_segment.extent, &incomplete, extent);
    return true;
}

bool larm_view_update(char why[LARM_WHY_BYTES])
{
    larm_lock(&lock);
    const bool is_whole = update_locked(why);

    larm_unlock(&lock);
    return is_whole;
}

void larm_view_catch_up(void)
{
    char why[LARM_WHY_BYTES];

    larm_lock(&lock);
    if (atomic_load(larm_segment.extent) == LARM_VIEW_OUTDATED && !update_locked(why))
        larm_debug("mmap: some of the neighbours' blocks are not mapped, since %s", why);
    larm_unlock(&lock);
}

static void outdate_views(void)
{
    /* Release: whoever finds its view stale must see the change. */
    for (int local = 0; local < larm_topology.local_size; local++)
        atomic_store_explicit(&larm_segment.neighbours[local].extent, LARM_VIEW_OUTDATED,
                              memory_order_release);
}

void larm_view_announce(struct larm_span chunk, bool is_live)
{
    larm_bitmap_fill(larm_segment.live_units, larm_units_of(chunk), is_live);
    outdate_views();
}

bool larm_view_could_grow(uint64_t bytes, char why[LARM_WHY_BYTES])
{
    uint64_t mapped_ahead = 0;

    larm_view_refresh(&larm_segment);
    larm_lock(&lock);
    struct larm_range rest = part_ahead(larm_heap_units());

    for (struct larm_range run; larm_bitmap_next_run(in_use, &rest, false, &run);)
        mapped_ahead += bytes_of(run);
    larm_unlock(&lock);
    if (bytes <= mapped_ahead || bytes - mapped_ahead <= larm_address_room())
        return true;
    larm_explain_mmap(ENOMEM, bytes, false, why);
    return false;
}

bool larm_view_include(struct larm_span chunk, char why[LARM_WHY_BYTES])
{
    larm_lock(&lock);
    const bool is_mapped = include(larm_units_of(chunk), why);

    larm_unlock(&lock);
    return is_mapped;
}

void larm_view_hold(struct larm_span chunk)
{
    larm_lock(&lock);
    held = chunk.bytes > 0 ? larm_units_of(chunk) : (struct larm_range){0};
    larm_unlock(&lock);
}

/* For a process that has no room for the whole heap, but may have for what it uses. */
static size_t require_part(struct larm_span span)
{
    const size_t offset = span.start - (uintptr_t)larm_segment.base;
    struct larm_range rest = {0};
    char why[LARM_WHY_BYTES];

    if (offset < larm_segment.bytes)
        rest = larm_units_of(
            (struct larm_span){span.start, larm_min(span.bytes, larm_segment.bytes - offset)});
    larm_lock(&lock);
    for (struct larm_range run; larm_bitmap_next_run(larm_segment.live_units, &rest, true, &run);)
        if (!include(run, why))
            larm_fatal("mmap", "cannot reach a neighbour's block at %p, since %s",
                       (void *)span.start, why);
    const size_t readable = extent;

    larm_unlock(&lock);
    return readable;
}

size_t larm_view_require(const struct larm_segment *segment, struct larm_span span)
{
    larm_view_refresh(segment);
    /* Acquire: as in larm_view_is_stale. */
    const size_t readable = atomic_load_explicit(segment->extent, memory_order_acquire);

    return readable > LARM_VIEW_INCOMPLETE ? readable : require_part(span);
}

void larm_view_map_ahead(void)
{
    if (!atomic_exchange(&larm_segment.state->is_divided, true))
        outdate_views();
    larm_lock(&lock);
    map_ahead_locked();
    larm_unlock(&lock);
}

void larm_view_start(void)
{
    const size_t words = larm_bitmap_words(larm_heap_units().end);
    char why[LARM_WHY_BYTES];

    in_use = larm_calloc(words, sizeof *in_use);
    wanted = larm_calloc(words, sizeof *wanted);
    changes = larm_calloc(words, sizeof *changes);
    /* A check may read the first entry at any time. */
    if (!extend_tables(1, why))
        larm_fatal("mmap", "cannot map the node's heap, since %s", why);
}

void larm_view_stop(void)
{
    struct larm_range rest = part_beyond(larm_heap_units());

    /* Only our own, since the program may have mapped something in between. */
    unmap(part_ahead(larm_heap_units()));
    for (struct larm_range run; larm_bitmap_next_run(in_use, &rest, true, &run);)
        unmap(run);
    unmap_table((void *)larm_segment.pages, table_bytes(extent));
    unmap_table(larm_segment.stripe_locks, table_bytes(extent));
    free(in_use);
    free(wanted);
    free(changes);
    ahead_end = extent = 0;
    has_mapped_ahead = false;
}
