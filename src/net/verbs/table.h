/* An intrusive hash table with 64-bit keys, which need not be distinct. All zeros is empty. */
#ifndef LARM_NET_VERBS_TABLE_H
#define LARM_NET_VERBS_TABLE_H

#include "base/util.h"

struct larm_verbs_entry {
    struct larm_verbs_entry *next;
    uint64_t key;
};

struct larm_verbs_table {
    struct larm_verbs_entry **buckets;
    size_t size; /* a power of two */
    size_t count;
};

void larm_verbs_table_add(struct larm_verbs_table *table, struct larm_verbs_entry *entry,
                          uint64_t key);
/* entry is in the table. */
void larm_verbs_table_remove(struct larm_verbs_table *table, struct larm_verbs_entry *entry);
/* Any entry with the key, or NULL. */
struct larm_verbs_entry *larm_verbs_table_find(const struct larm_verbs_table *table, uint64_t key);
/* Leaves the entries alone. */
void larm_verbs_table_free(struct larm_verbs_table *table);

#endif
