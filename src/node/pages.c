#include "node/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/falloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/system.h"
#include "node/budget.h"

/* MADV_POPULATE_WRITE of Linux 5.14 and MADV_COLLAPSE of 6.1, which older headers lack. */
#define POPULATE_FOR_WRITING 23
#define COLLAPSE 25

#define POLICIES "sys/kernel/mm/transparent_hugepage/"
/* Each collapse has every processor drain its lists of pages, so it should cover many. */
#define COLLAPSED_AT_ONCE (64 * LARM_MIB)
#define COLLAPSE_ATTEMPTS 3

static size_t huge_page_bytes;
static int advice = MADV_NORMAL;
static larm_bitmap *small_units; /* those of ours that have small pages */

static bool faults_take_huge_pages_unasked(const char *root)
{
    char path[PATH_MAX];
    char policy[128];

    snprintf(path, sizeof path, "%s/" POLICIES "shmem_enabled", root);
    return larm_read_text(path, policy, sizeof policy) &&
           (strstr(policy, "[always]") || strstr(policy, "[within_size]") ||
            strstr(policy, "[force]"));
}

void larm_pages_start(const char *root)
{
    const size_t page = (size_t)getpagesize();
    const uint64_t reported = larm_read_number(root, POLICIES "hpage_pmd_size", "");

    /* Otherwise, what one page of the page tables maps. */
    huge_page_bytes = reported != LARM_UNLIMITED ? reported : page / sizeof(uint64_t) * page;

    /* With 64 KiB pages, a fault in a chunk of 2 MiB could take 512 MiB that nobody budgeted. */
    const bool could_overshoot = huge_page_bytes > LARM_CHUNK_UNIT;

    if (!larm_settings.huge_pages || (could_overshoot && faults_take_huge_pages_unasked(root)))
        advice = MADV_NOHUGEPAGE;
    else
        advice = could_overshoot ? MADV_NORMAL : MADV_HUGEPAGE;
    small_units = larm_calloc(larm_bitmap_words(larm_heap_units().end), sizeof *small_units);
}

void larm_pages_stop(void)
{
    free(small_units);
    small_units = NULL;
}

size_t larm_pages_grain(void)
{
    return advice == MADV_NOHUGEPAGE ? LARM_CHUNK_UNIT : larm_max(huge_page_bytes, LARM_CHUNK_UNIT);
}

void larm_pages_advise(char *mapping, size_t bytes)
{
    if (madvise(mapping, bytes, advice) != 0)
        larm_debug("madvise: %s on the shared heap", larm_strerror(errno));
}

static void mark(struct larm_span span, bool is_small)
{
    struct larm_range rest = larm_units_of(span);

    for (struct larm_range run; larm_bitmap_next_run(small_units, &rest, !is_small, &run);) {
        const int64_t bytes = (int64_t)((run.end - run.first) * LARM_CHUNK_UNIT);

        larm_bitmap_fill(small_units, run, is_small);
        larm_budget_count_small_pages(is_small ? bytes : -bytes);
    }
}

/*
 * Distributions turn huge pages off for shared memory, but a collapse pays no heed to that. It
 * needs one small page in each huge one, and clears the rest instead of copying it. What fails here
 * is left for small pages.
 */
static void collapse(struct larm_span span)
{
    const size_t page = (size_t)getpagesize();
    const size_t step = larm_min(huge_page_bytes, LARM_CHUNK_UNIT);

    for (uintptr_t at = span.start; at < span.start + span.bytes; at += step) {
        /* It decides the NUMA node, which under interleaving follows from its offset. */
        const uintptr_t seed = at + larm_round_down(larm_mix(0, at) % step, page);

        if (madvise((void *)seed, page, POPULATE_FOR_WRITING) != 0)
            return;
    }
    for (int attempt = 0; attempt < COLLAPSE_ATTEMPTS; attempt++) {
        if (madvise((void *)span.start, span.bytes, COLLAPSE) == 0) {
            mark(span, false);
            return;
        }
        /* EAGAIN: the kernel was using one of the pages for a moment. */
        if (errno != EAGAIN)
            break;
    }
    larm_debug("madvise: %s, so up to %s of the heap has small pages", larm_strerror(errno),
               larm_size_text(span.bytes).text);
}

static void take_huge_pages(struct larm_span chunk)
{
    const size_t step = larm_max(larm_pages_grain(), COLLAPSED_AT_ONCE);
    const uintptr_t end = larm_round_down(chunk.start + chunk.bytes, larm_pages_grain());

    for (uintptr_t at = larm_round_up(chunk.start, larm_pages_grain()); at < end; at += step)
        collapse((struct larm_span){at, larm_min(step, end - at)});
}

static bool has_all_pages(struct larm_span unit)
{
    unsigned char is_there[LARM_CHUNK_UNIT / LARM_PAGE];
    const size_t pages = unit.bytes / (size_t)getpagesize();

    /* The kernel may be short of memory for this too. */
    if (mincore((void *)unit.start, unit.bytes, is_there) != 0)
        return false;
    for (size_t i = 0; i < pages; i++)
        if (!(is_there[i] & 1))
            return false;
    return true;
}

static off_t offset_of(struct larm_span span)
{
    return (off_t)(span.start - (uintptr_t)larm_segment.base);
}

/* fallocate locks the node's file, but needs no recent Linux and tells why it fails. */
static bool take_small_pages(struct larm_span span, char why[LARM_WHY_BYTES])
{
    if (madvise((void *)span.start, span.bytes, POPULATE_FOR_WRITING) == 0)
        return true;
    while (fallocate(larm_segment.fd, 0, offset_of(span), (off_t)span.bytes) != 0) {
        if (errno != EINTR) {
            snprintf(why, LARM_WHY_BYTES, "fallocate: %s; use more nodes or ask for more memory",
                     larm_strerror(errno));
            return false;
        }
    }
    return true;
}

/* The part of the page map, or of the stripes' locks, that describes the chunk. */
static struct larm_span part_of_table(uintptr_t table, struct larm_span chunk)
{
    const size_t page = (size_t)getpagesize();
    const uintptr_t first = table + larm_page_map_bytes((size_t)offset_of(chunk));
    const uintptr_t start = larm_round_down(first, page);

    return (struct larm_span){start, larm_round_up(first + larm_page_map_bytes(chunk.bytes), page) -
                                         start};
}

bool larm_pages_commit(struct larm_span chunk, char why[LARM_WHY_BYTES])
{
    bool has_new_small_pages = false;

    if (advice != MADV_NOHUGEPAGE)
        take_huge_pages(chunk);
    /* In steps, because a signal undoes the fallocate that it interrupts. */
    for (uintptr_t at = chunk.start; at < chunk.start + chunk.bytes; at += LARM_CHUNK_UNIT) {
        const struct larm_span unit = {at, LARM_CHUNK_UNIT};

        if (has_all_pages(unit))
            continue;
        mark(unit, true);
        has_new_small_pages = true;
        if (!take_small_pages(unit, why))
            return false;
    }
    return take_small_pages(part_of_table((uintptr_t)larm_segment.pages, chunk), why) &&
           take_small_pages(part_of_table((uintptr_t)larm_segment.stripe_locks, chunk), why) &&
           (!has_new_small_pages || larm_budget_covers_page_tables(why));
}

void larm_pages_release(struct larm_span pages)
{
    const uintptr_t first = larm_round_up(pages.start, LARM_CHUNK_UNIT);
    const uintptr_t end = larm_round_down(pages.start + pages.bytes, LARM_CHUNK_UNIT);

    while (fallocate(larm_segment.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(pages),
                     (off_t)pages.bytes) != 0)
        if (errno != EINTR)
            larm_fatal_errno("fallocate");
    /* A huge page that loses a part is split. */
    if (first != pages.start)
        mark((struct larm_span){pages.start, 1}, true);
    if (end != pages.start + pages.bytes)
        mark((struct larm_span){end, 1}, true);
    if (first < end)
        mark((struct larm_span){first, end - first}, false);
}
