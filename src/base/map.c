#include "base/map.h"

#include <stdlib.h>

#include "base/system.h"

static size_t home_of(const struct larm_map *map, uint64_t key)
{
    return larm_mix(0, key) & (map->capacity - 1);
}

/* The key's entry, or the vacant one where it belongs. */
static struct larm_map_entry *probe(const struct larm_map *map, uint64_t key)
{
    size_t at = home_of(map, key);

    while (map->entries[at].key != 0 && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

struct larm_map_entry *larm_map_find(const struct larm_map *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    struct larm_map_entry *entry = probe(map, key);

    return entry->key != 0 ? entry : NULL;
}

static void grow(struct larm_map *map)
{
    const struct larm_map old = *map;

    map->capacity = larm_max(16, 2 * old.capacity);
    map->entries = larm_calloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key != 0)
            *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

struct larm_map_entry *larm_map_insert(struct larm_map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct larm_map_entry *entry = probe(map, key);

    if (entry->key == 0) {
        *entry = (struct larm_map_entry){.key = key};
        map->count++;
    }
    return entry;
}

void larm_map_remove(struct larm_map *map, struct larm_map_entry *entry)
{
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);

    /* Later entries whose search passes the hole move into it. */
    for (size_t at = (hole + 1) & mask; map->entries[at].key != 0; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
}

void larm_map_clear(struct larm_map *map)
{
    free(map->entries);
    *map = (struct larm_map){0};
}
