#include "node/members.h"

#include <stdlib.h>

#include "base/system.h"

static int compare_by_rank(const void *a, const void *b, void *ranks)
{
    return ((const int *)ranks)[*(const int *)a] - ((const int *)ranks)[*(const int *)b];
}

struct larm_members *larm_members_create(const int *ranks, int size)
{
    struct larm_members *members = larm_malloc(sizeof *members + 2 * (size_t)size * sizeof(int));
    int *copy = members->storage;
    int *sorted = copy + size;

    for (int i = 0; i < size; i++) {
        copy[i] = ranks[i];
        sorted[i] = i;
    }
    qsort_r(sorted, (size_t)size, sizeof *sorted, compare_by_rank, copy);
    atomic_init(&members->references, 1);
    members->size = size;
    members->ranks = copy;
    members->sorted = sorted;
    return members;
}

struct larm_members *larm_members_of_job(const struct larm_topology *t)
{
    struct larm_members *members = larm_malloc(sizeof *members);

    atomic_init(&members->references, 1);
    members->size = t->size;
    members->ranks = members->sorted = t->all_ranks;
    return members;
}

struct larm_members *larm_members_share(struct larm_members *members)
{
    /* Relaxed: the caller's own reference keeps it alive. */
    atomic_fetch_add_explicit(&members->references, 1, memory_order_relaxed);
    return members;
}

void larm_members_release(struct larm_members *members)
{
    /* Whoever frees it must come after every other holder's last read. */
    if (atomic_fetch_sub_explicit(&members->references, 1, memory_order_acq_rel) == 1)
        free(members);
}

int larm_members_index(const struct larm_members *members, int rank)
{
    if (rank >= 0 && rank < members->size && members->ranks[rank] == rank)
        return rank;
    for (int low = 0, high = members->size; low < high;) {
        const int middle = (low + high) / 2;
        const int index = members->sorted[middle];

        if (members->ranks[index] == rank)
            return index;
        if (members->ranks[index] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return LARM_NOT_A_MEMBER;
}

int larm_members_find_repeat(const struct larm_members *members)
{
    for (int i = 1; i < members->size; i++)
        if (members->ranks[members->sorted[i]] == members->ranks[members->sorted[i - 1]])
            return members->sorted[i];
    return LARM_NOT_A_MEMBER;
}
