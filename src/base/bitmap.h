/* Arrays of bits that one thread at a time changes, while any may read. They order nothing. */
#ifndef LARM_BASE_BITMAP_H
#define LARM_BASE_BITMAP_H

#include <stdatomic.h>

#include "base/util.h"

typedef _Atomic uint64_t larm_bitmap;

/* The bits from first up to, but not including, end. */
struct larm_range {
    size_t first;
    size_t end;
};

static inline size_t larm_bitmap_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline uint64_t larm_bitmap_word(const larm_bitmap *map, size_t word)
{
    return atomic_load_explicit(&map[word], memory_order_relaxed);
}

static inline void larm_bitmap_set_word(larm_bitmap *map, size_t word, uint64_t bits)
{
    atomic_store_explicit(&map[word], bits, memory_order_relaxed);
}

/* The first bit of range that has value, or its end. */
static inline size_t larm_bitmap_find(const larm_bitmap *map, struct larm_range range, bool value)
{
    for (size_t bit = range.first; bit < range.end; bit = larm_round_down(bit, 64) + 64) {
        const uint64_t word = larm_bitmap_word(map, bit / 64);
        const uint64_t matches = (value ? word : ~word) >> bit % 64;

        if (matches != 0)
            return larm_min(bit + (size_t)__builtin_ctzll(matches), range.end);
    }
    return range.end;
}

/* Takes the first run of bits with value off the front of rest. False if there is none. */
static inline bool larm_bitmap_next_run(const larm_bitmap *map, struct larm_range *rest, bool value,
                                        struct larm_range *run)
{
    run->first = rest->first = larm_bitmap_find(map, *rest, value);
    run->end = rest->first = larm_bitmap_find(map, *rest, !value);
    return run->first < run->end;
}

static inline void larm_bitmap_fill(larm_bitmap *map, struct larm_range range, bool value)
{
    for (size_t bit = range.first; bit < range.end; bit = larm_round_down(bit, 64) + 64) {
        const size_t count = larm_min(range.end - bit, 64);
        const uint64_t mask = UINT64_MAX >> (64 - count) << bit % 64;
        const uint64_t word = larm_bitmap_word(map, bit / 64);

        larm_bitmap_set_word(map, bit / 64, value ? word | mask : word & ~mask);
    }
}

#endif
