/* An ordered set of ranks, shared by count between a group and the allocations made in it. */
#ifndef LARM_NODE_MEMBERS_H
#define LARM_NODE_MEMBERS_H

#include <stdatomic.h>

#include "base/util.h"

#define LARM_NOT_A_MEMBER (-1)

struct larm_members {
    atomic_size_t references;
    int size;
    int *ranks;  /* by index */
    int *sorted; /* the indices, in the order of their ranks */
};

/* Copies ranks, or numbers them from 0 if that is NULL. */
struct larm_members *larm_members_create(const int *ranks, int size);
struct larm_members *larm_members_share(struct larm_members *members);
void larm_members_release(struct larm_members *members);

int larm_members_index(const struct larm_members *members, int rank);
/* The index of a rank that is listed twice, or LARM_NOT_A_MEMBER. */
int larm_members_find_repeat(const struct larm_members *members);

#endif
