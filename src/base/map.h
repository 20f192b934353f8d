/* A hash table from non-zero 64-bit keys to 64-bit values. All zeroes is an empty one. */
#ifndef LARM_BASE_MAP_H
#define LARM_BASE_MAP_H

#include "base/util.h"

struct larm_map_entry {
    uint64_t key; /* 0 in a vacant entry */
    union {
        uint64_t number;
        void *pointer;
    };
};

struct larm_map {
    struct larm_map_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

/* Entries last until the next insertion or removal. */
struct larm_map_entry *larm_map_find(const struct larm_map *map, uint64_t key);
/* Finds the entry, or adds one whose value is zero. */
struct larm_map_entry *larm_map_insert(struct larm_map *map, uint64_t key);
void larm_map_remove(struct larm_map *map, struct larm_map_entry *entry);
void larm_map_clear(struct larm_map *map);

#endif
