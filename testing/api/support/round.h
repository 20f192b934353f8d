/* One round of the model test: allocate, drive, compare with the owners' memory, free. */
#ifndef TESTING_API_ROUND_H
#define TESTING_API_ROUND_H

#include "common.h"

/* The same on every member. */
struct round {
    uint64_t seed;
    size_t slice_bytes; /* a multiple of 16, and at least 4 KiB */
    int slices;         /* of each thread, on consecutive members; at most 8 */
    int operations;     /* of each thread */
    int threads;        /* 1 is the caller alone */
};

/* Collective over the group's members. */
void run_round(ARMCI_Group *group, struct round round);

#endif
