#include "node/bounds.h"

#define PAGE_STEP ((uint64_t)LARM_PAGE << LARM_OWNER_BITS)

static size_t page_of(const struct larm_segment *segment, uintptr_t address)
{
    return (address - (uintptr_t)segment->heap) >> LARM_PAGE_SHIFT;
}

static uint64_t entry_at(const struct larm_segment *segment, size_t page)
{
    return atomic_load_explicit(&segment->pages[page], memory_order_relaxed);
}

struct larm_span larm_bounds_block(const struct larm_segment *segment, uintptr_t address, int rank)
{
    size_t page = page_of(segment, address);

    if (page >= segment->heap_bytes >> LARM_PAGE_SHIFT)
        return (struct larm_span){0};
    uint64_t entry = entry_at(segment, page);

    if ((entry & LARM_OWNER_MASK) != (uint64_t)rank + 1)
        return (struct larm_span){0};
    for (; page > 0 && entry_at(segment, page - 1) == entry + PAGE_STEP; page--)
        entry += PAGE_STEP;
    return (struct larm_span){(uintptr_t)segment->heap + page * LARM_PAGE,
                              entry >> LARM_OWNER_BITS};
}

static void fill(const struct larm_node *node, const void *block, size_t bytes, uint64_t entry,
                 uint64_t step)
{
    _Atomic uint64_t *page = &node->segment->pages[page_of(node->segment, (uintptr_t)block)];

    /* Relaxed: see larm_bounds_hold. */
    for (size_t done = 0; done < bytes; done += LARM_PAGE, entry -= step)
        atomic_store_explicit(page++, entry, memory_order_relaxed);
}

void larm_bounds_add(const struct larm_node *node, const void *block, size_t bytes)
{
    fill(node, block, bytes,
         (uint64_t)bytes << LARM_OWNER_BITS | ((uint64_t)node->topology->rank + 1), PAGE_STEP);
}

void larm_bounds_remove(const struct larm_node *node, const void *block, size_t bytes)
{
    fill(node, block, bytes, 0, 0);
}
