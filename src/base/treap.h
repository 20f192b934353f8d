/*
 * An intrusive ordered set, whose operations take logarithmic time and never allocate. All zeroes
 * is an empty one.
 */
#ifndef LARM_BASE_TREAP_H
#define LARM_BASE_TREAP_H

#include "base/util.h"

/* Ordered by major and then by minor. No two members have the same minor. */
struct larm_treap_key {
    uint64_t major;
    uint64_t minor;
};

struct larm_treap_entry {
    struct larm_treap_key key;
    struct larm_treap_entry *children[2]; /* the lower and the higher */
    uint64_t priority;
};

struct larm_treap {
    struct larm_treap_entry *root;
};

void larm_treap_insert(struct larm_treap *treap, struct larm_treap_entry *entry,
                       struct larm_treap_key key);
/* entry is a member. */
void larm_treap_remove(struct larm_treap *treap, struct larm_treap_entry *entry);
/* The lowest member that is not below key, or NULL. */
struct larm_treap_entry *larm_treap_ceiling(const struct larm_treap *treap,
                                            struct larm_treap_key key);

#endif
