/* Priorities are a hash of the key, so its shape is the same in every run. */
#include "base/treap.h"

static bool is_below(struct larm_treap_key a, struct larm_treap_key b)
{
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

void larm_treap_insert(struct larm_treap *treap, struct larm_treap_entry *entry,
                       struct larm_treap_key key)
{
    struct larm_treap_entry **place = &treap->root;
    struct larm_treap_entry **ends[2] = {&entry->children[0], &entry->children[1]};

    entry->key = key;
    entry->priority = larm_mix(0, key.minor);
    while (*place && (*place)->priority > entry->priority)
        place = &(*place)->children[is_below((*place)->key, key)];
    /* Splits the subtree that entry displaces into its two children. */
    for (struct larm_treap_entry *rest = *place; rest;) {
        const bool is_lower = is_below(rest->key, key);

        *ends[!is_lower] = rest;
        ends[!is_lower] = &rest->children[is_lower];
        rest = rest->children[is_lower];
    }
    *ends[0] = *ends[1] = NULL;
    *place = entry;
}

void larm_treap_remove(struct larm_treap *treap, struct larm_treap_entry *entry)
{
    struct larm_treap_entry **place = &treap->root;
    struct larm_treap_entry *sides[2] = {entry->children[0], entry->children[1]};

    while (*place != entry)
        place = &(*place)->children[is_below((*place)->key, entry->key)];
    while (sides[0] && sides[1]) {
        const bool top = sides[1]->priority > sides[0]->priority;

        *place = sides[top];
        place = &sides[top]->children[!top];
        sides[top] = *place;
    }
    *place = sides[0] ? sides[0] : sides[1];
}

struct larm_treap_entry *larm_treap_ceiling(const struct larm_treap *treap,
                                            struct larm_treap_key key)
{
    struct larm_treap_entry *lowest = NULL;

    for (struct larm_treap_entry *entry = treap->root; entry;) {
        const bool is_lower = is_below(entry->key, key);

        if (!is_lower)
            lowest = entry;
        entry = entry->children[is_lower];
    }
    return lowest;
}
