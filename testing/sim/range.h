/*
 * Random operations by one thread on a range of some rank's memory that nobody else touches. Each
 * is also applied, at once and in order, to a private copy, which is what the memory model
 * promises.
 */
#ifndef TESTING_SIM_RANGE_H
#define TESTING_SIM_RANGE_H

#include "sim/cluster.h"

#define RANGE_SLOTS 6

/* A non-blocking operation's local bytes. */
struct range_slot {
    bool is_pending;
    bool has_handle;
    bool is_get;
    struct larm_handle handle;
    char *buffer;
    char *expected;
    size_t bytes;
};

struct range {
    struct sim_rank *origin;
    int target;
    char *remote;
    size_t bytes; /* a multiple of 8 */
    char *copy;
    char *heap_buffers; /* RANGE_SLOTS times bytes, in the origin's own heap */
    char *private_buffers;
    uint8_t *ticker; /* a byte at the target, outside the range */
    size_t focus;    /* operations gather here, so that they overlap */
    struct range_slot slots[RANGE_SLOTS];
};

/* The first four members, heap_buffers and ticker are the caller's to set. */
void range_open(struct range *range);
void range_close(struct range *range);

/* One transfer, atomic, wait or fence. */
void range_step(struct range *range);
/* Waits for every operation, and checks what the gets brought. */
void range_finish(struct range *range);
/* Looks at the target's memory from outside the job. `after` completes "is wrong after". */
void range_check_target(const struct range *range, const char *after);

void random_bytes(void *buffer, size_t bytes);

#endif
