/*
 * One thread's part in the model test: random operations on lanes of remote memory that nobody else
 * touches, mirrored on private copies.
 */
#ifndef TESTING_API_DRIVER_H
#define TESTING_API_DRIVER_H

#include "shapes.h"

enum { MAX_LANES = 8, MAX_PENDING = 12, BUFFER_MARGIN = 96 };

/* Floating-point lanes hold small whole numbers, so that every sum is exact. */
enum lane_kind { INTEGERS, FLOATS, DOUBLES, LANE_KINDS };

struct lane {
    enum lane_kind kind;
    int proc;
    void *remote;
    void *copy;
};

struct driver {
    uint64_t state;
    int operations;
    int pending_limit;
    size_t lane_bytes;
    int lane_count;
    struct lane lanes[MAX_LANES];
    void *global_buffers; /* pending_limit * (lane_bytes + BUFFER_MARGIN) bytes from ARMCI_Malloc */
};

/* Fills buffer with values of a kind. The same state gives the same values. */
void random_values(enum lane_kind kind, void *buffer, size_t bytes, uint64_t *state);
/* Returns with every operation locally complete and every result checked. */
void drive(struct driver *driver);

#endif
