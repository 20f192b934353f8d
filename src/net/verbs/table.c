#include "net/verbs/table.h"

#include <stdlib.h>

#include "base/system.h"

#define FIRST_SIZE 16

static struct larm_verbs_entry **bucket_of(const struct larm_verbs_table *table, uint64_t key)
{
    return &table->buckets[((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (table->size - 1)];
}

static void insert(struct larm_verbs_table *table, struct larm_verbs_entry *entry)
{
    struct larm_verbs_entry **const bucket = bucket_of(table, entry->key);

    entry->next = *bucket;
    *bucket = entry;
}

static void grow(struct larm_verbs_table *table)
{
    const struct larm_verbs_table old = *table;

    table->size = larm_max(FIRST_SIZE, 2 * old.size);
    table->buckets = larm_calloc(table->size, sizeof(struct larm_verbs_entry *));
    for (size_t i = 0; i < old.size; i++) {
        while (old.buckets[i]) {
            struct larm_verbs_entry *const entry = old.buckets[i];

            old.buckets[i] = entry->next;
            insert(table, entry);
        }
    }
    free(old.buckets);
}

void larm_verbs_table_add(struct larm_verbs_table *table, struct larm_verbs_entry *entry,
                          uint64_t key)
{
    if (table->count++ == table->size)
        grow(table);
    entry->key = key;
    insert(table, entry);
}

void larm_verbs_table_remove(struct larm_verbs_table *table, struct larm_verbs_entry *entry)
{
    struct larm_verbs_entry **place = bucket_of(table, entry->key);

    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    table->count--;
}

struct larm_verbs_entry *larm_verbs_table_find(const struct larm_verbs_table *table, uint64_t key)
{
    struct larm_verbs_entry *entry = table->size ? *bucket_of(table, key) : NULL;

    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

void larm_verbs_table_free(struct larm_verbs_table *table)
{
    free(table->buckets);
    *table = (struct larm_verbs_table){0};
}
