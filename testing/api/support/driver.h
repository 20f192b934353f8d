/*
 * One thread's part in the model test: random operations on slices of remote memory that nobody
 * else touches, mirrored on private copies.
 */
#ifndef TESTING_API_DRIVER_H
#define TESTING_API_DRIVER_H

#include "shapes.h"

enum { MAX_SLICES = 8, MAX_PENDING = 12, BUFFER_MARGIN = 96 };

/* Floating-point slices hold small whole numbers, so that every sum is exact. */
enum slice_kind { INTEGERS, FLOATS, DOUBLES, SLICE_KINDS };

struct slice {
    enum slice_kind kind;
    int proc;
    void *remote;
    void *copy;
};

struct driver {
    uint64_t state;
    int operations;
    int pending_limit;
    size_t slice_bytes;
    int slice_count;
    struct slice slices[MAX_SLICES];
    /* pending_limit * (slice_bytes + BUFFER_MARGIN) bytes from ARMCI_Malloc */
    void *global_buffers;
};

/* Fills buffer with values of a kind. The same state gives the same values. */
void random_values(enum slice_kind kind, void *buffer, size_t bytes, uint64_t *state);
/* Returns with every operation locally complete and every result checked. */
void drive(struct driver *driver);

#endif
