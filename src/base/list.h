/* Intrusive circular lists. A head and an unlinked item both point to themselves. */
#ifndef LARM_BASE_LIST_H
#define LARM_BASE_LIST_H

#include "base/util.h"

struct larm_list {
    struct larm_list *next;
    struct larm_list *previous;
};

#define LARM_LIST_INITIALIZER(head)                                                                \
    {                                                                                              \
        &(head), &(head)                                                                           \
    }

/* The body may remove item, but no other member. */
#define LARM_LIST_FOREACH(item, head)                                                              \
    for (struct larm_list *item = (head)->next, *item##_after = item->next; item != (head);        \
         item = item##_after, item##_after = item->next)

static inline void larm_list_init(struct larm_list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool larm_list_empty(const struct larm_list *list)
{
    return list->next == list;
}

/* Harmless on an item that is in no list. */
static inline void larm_list_remove(struct larm_list *item)
{
    item->previous->next = item->next;
    item->next->previous = item->previous;
    larm_list_init(item);
}

/* item is in no list, and need not be initialised. */
static inline void larm_list_append(struct larm_list *head, struct larm_list *item)
{
    item->next = head;
    item->previous = head->previous;
    head->previous->next = item;
    head->previous = item;
}

static inline void larm_list_prepend(struct larm_list *head, struct larm_list *item)
{
    larm_list_append(head->next, item);
}

/* Unlinks and returns the first item of a list that is not empty. */
static inline struct larm_list *larm_list_pop(struct larm_list *head)
{
    struct larm_list *first = head->next;

    head->next = first->next;
    first->next->previous = head;
    larm_list_init(first);
    return first;
}

#endif
