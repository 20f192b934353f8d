#include "node/bounds.h"

#include "node/view.h"

/* In place of a closing block's allocation. */
enum { VACANT = 0, BEING_FILLED = 2 };

/*
 * The allocations that this rank freed last, by hash. One matters only until its other members have
 * left the free too, and stays for some thousands of later frees.
 */
#define FREED_SETS 512
#define FREED_WAYS 8

static struct freed_set {
    _Atomic uint64_t allocations[FREED_WAYS];
    _Atomic size_t count;
} freed[FREED_SETS];

const _Atomic size_t larm_no_extent = 0;

static struct freed_set *set_of(uint64_t allocation)
{
    return &freed[allocation / 2 % FREED_SETS];
}

/* Relaxed, here and below: only an access that comes after the free need find its record. */
void larm_bounds_note_freed(uint64_t allocation)
{
    struct freed_set *set = set_of(allocation);
    const size_t way = atomic_fetch_add_explicit(&set->count, 1, memory_order_relaxed) % FREED_WAYS;

    atomic_store_explicit(&set->allocations[way], allocation, memory_order_relaxed);
}

bool larm_bounds_was_freed(uint64_t allocation)
{
    const struct freed_set *set = set_of(allocation);

    for (size_t way = 0; allocation != VACANT && way < FREED_WAYS; way++)
        if (atomic_load_explicit(&set->allocations[way], memory_order_relaxed) == allocation)
            return true;
    return false;
}

void larm_bounds_stop(void)
{
    for (size_t i = 0; i < FREED_SETS; i++)
        for (size_t way = 0; way < FREED_WAYS; way++)
            atomic_store_explicit(&freed[i].allocations[way], VACANT, memory_order_relaxed);
}

static size_t page_of(const struct larm_segment *segment, uintptr_t address)
{
    return (address - (uintptr_t)segment->base) >> LARM_PAGE_SHIFT;
}

static uint64_t entry_at(const struct larm_segment *segment, size_t page)
{
    /* Acquire: we must see the record that the entry of a closing block names. */
    return atomic_load_explicit(&segment->pages[page], memory_order_acquire);
}

/* An entry outlasts its record, which may by now describe another block of the same owner. */
static struct larm_found_block read_closing(const struct larm_segment *segment, size_t index,
                                            uintptr_t address)
{
    const struct larm_closing_block *record = &segment->closing_blocks[index];
    /* All acquire: if the allocation is then still the same, the rest belongs to it. */
    const uint64_t allocation = atomic_load_explicit(&record->allocation, memory_order_acquire);
    const struct larm_span block = {atomic_load_explicit(&record->start, memory_order_acquire),
                                    atomic_load_explicit(&record->bytes, memory_order_acquire)};

    if (allocation == VACANT || allocation == BEING_FILLED ||
        atomic_load_explicit(&record->allocation, memory_order_relaxed) != allocation ||
        larm_round_down(address, LARM_PAGE) - block.start >= block.bytes ||
        larm_bounds_was_freed(allocation))
        return (struct larm_found_block){0};
    return (struct larm_found_block){block, allocation};
}

static uint64_t entry_for(uint64_t end, int owner)
{
    return end << LARM_OWNER_BITS | (uint64_t)owner;
}

static uint64_t entry_of_live(const struct larm_segment *segment, struct larm_span block, int owner)
{
    return entry_for(block.start + block.bytes - (uintptr_t)segment->base, owner);
}

/* The block in which span starts: whole if it is closing, and otherwise from that page on. */
static struct larm_found_block find(const struct larm_segment *segment, struct larm_span span,
                                    int rank)
{
    const uintptr_t base = (uintptr_t)segment->base;

    if (span.start - base >= larm_view_require(segment, span))
        return (struct larm_found_block){0};
    const uintptr_t page_start = larm_round_down(span.start, LARM_PAGE);
    const uint64_t entry = entry_at(segment, page_of(segment, span.start));
    const uint64_t end = entry >> LARM_OWNER_BITS;

    if (end == 0 || (entry & LARM_OWNER_MASK) != (uint64_t)rank)
        return (struct larm_found_block){0};
    if (base + end <= page_start)
        return read_closing(segment, end - 1, span.start);
    return (struct larm_found_block){{page_start, base + end - page_start}, 0};
}

bool larm_bounds_admit(const struct larm_segment *segment, struct larm_span span, int rank)
{
    return span.bytes > 0 && larm_span_contains(find(segment, span, rank).span, span);
}

struct larm_found_block larm_bounds_block(const struct larm_segment *segment, uintptr_t address,
                                          int rank)
{
    struct larm_found_block found = find(segment, (struct larm_span){address, 1}, rank);

    if (found.span.bytes == 0 || found.closing != 0)
        return found;
    const uint64_t entry = entry_of_live(segment, found.span, rank);

    /* The segment's first page is in no block. */
    while (entry_at(segment, page_of(segment, found.span.start) - 1) == entry)
        found.span = (struct larm_span){found.span.start - LARM_PAGE, found.span.bytes + LARM_PAGE};

    /* Its owner may have begun to close it meanwhile, from the front. */
    const struct larm_found_block before =
        find(segment, (struct larm_span){found.span.start - 1, 1}, rank);

    return before.closing != 0 && larm_spans_overlap(before.span, found.span) ? before : found;
}

static void fill(const struct larm_segment *segment, struct larm_span block, uint64_t entry)
{
    _Atomic uint64_t *pages = &segment->pages[page_of(segment, block.start)];

    /* Relaxed: see larm_bounds_hold. */
    for (size_t left = larm_round_up(block.bytes, LARM_PAGE) / LARM_PAGE; left > 0; left--)
        atomic_store_explicit(pages++, entry, memory_order_relaxed);
}

void larm_bounds_add(const struct larm_node *node, const void *block, size_t bytes)
{
    const struct larm_span span = {(uintptr_t)block, bytes};

    fill(node->segment, span, entry_of_live(node->segment, span, node->topology->rank));
}

void larm_bounds_remove(const struct larm_node *node, const void *block, size_t bytes)
{
    fill(node->segment, (struct larm_span){(uintptr_t)block, bytes}, 0);
}

struct larm_closing_block *larm_bounds_begin_closing(const struct larm_node *node,
                                                     struct larm_span block, uint64_t allocation)
{
    const struct larm_segment *segment = node->segment;
    const size_t first = (size_t)node->topology->local_rank * LARM_CLOSING_BLOCKS;

    for (size_t index = first; index < first + LARM_CLOSING_BLOCKS; index++) {
        struct larm_closing_block *record = &segment->closing_blocks[index];
        uint64_t vacant = VACANT;

        if (!atomic_compare_exchange_strong(&record->allocation, &vacant, BEING_FILLED))
            continue;
        /* All release: see read_closing. */
        atomic_store_explicit(&record->start, block.start, memory_order_release);
        atomic_store_explicit(&record->bytes, block.bytes, memory_order_release);
        atomic_store_explicit(&record->allocation, allocation, memory_order_release);
        /* Whoever finds a new entry must find the record filled. */
        atomic_thread_fence(memory_order_release);
        fill(segment, block, entry_for(index + 1, node->topology->rank));
        return record;
    }
    return NULL;
}

void larm_bounds_end_closing(struct larm_closing_block *closing)
{
    /* Release: our next thread to take the record must write after us. */
    atomic_store_explicit(&closing->allocation, VACANT, memory_order_release);
}
