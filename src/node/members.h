/* An ordered set of ranks, shared by count between a group and the allocations made in it. */
#ifndef LARM_NODE_MEMBERS_H
#define LARM_NODE_MEMBERS_H

#include <stdatomic.h>

#include "node/topology.h"

#define LARM_NOT_A_MEMBER (-1)

struct larm_members {
    atomic_size_t references;
    int size;
    const int *ranks;  /* by index */
    const int *sorted; /* the indices, in the order of their ranks */
    int storage[];     /* for those two, unless they are borrowed */
};

/* Copies ranks. */
struct larm_members *larm_members_create(const int *ranks, int size);
/* The whole job, in the topology's own table, which must outlast it. */
struct larm_members *larm_members_of_job(const struct larm_topology *t);
struct larm_members *larm_members_share(struct larm_members *members);
void larm_members_release(struct larm_members *members);

int larm_members_index(const struct larm_members *members, int rank);
/* The index of a rank that is listed twice, or LARM_NOT_A_MEMBER. */
int larm_members_find_repeat(const struct larm_members *members);

#endif
