/* A transfer's shape, both as ARMCI's arguments and as a plain list of segments. */
#ifndef TESTING_API_SHAPES_H
#define TESTING_API_SHAPES_H

#include "common.h"
#include "elements.h"

enum shape_form { CONTIGUOUS, STRIDED, VECTOR, SHAPE_FORMS };
enum verb { PUT, GET, ACC, VERBS };
enum { MAX_DESCRIPTORS = 4, MAX_SEGMENTS = 4096 };

/* Offsets from the local and remote bases. */
struct segment {
    size_t local;
    size_t remote;
    size_t bytes;
};

struct strides {
    int levels;
    int count[ARMCI_MAX_STRIDE_LEVEL + 1];
    int local[ARMCI_MAX_STRIDE_LEVEL];
    int remote[ARMCI_MAX_STRIDE_LEVEL];
};

struct shape {
    enum shape_form form;
    struct segment first; /* where a contiguous or strided transfer starts */
    struct strides strides;
    int descriptors; /* of a vector; each takes the next of the segments */
    int descriptor_bytes[MAX_DESCRIPTORS];
    int descriptor_length[MAX_DESCRIPTORS];
    size_t local_bytes; /* the local buffer's extent */
    size_t segment_count;
    struct segment segments[MAX_SEGMENTS];
};

struct shape_rules {
    enum verb verb;
    size_t room;      /* on either side */
    size_t element;   /* divides every length */
    size_t alignment; /* divides every offset and stride */
};

void random_shape(struct shape *shape, uint64_t *state, const struct shape_rules *rules);
/* Covers rows * row_bytes consecutive bytes on both sides, in an order that cannot be merged. */
void dense_shape(struct shape *shape, enum shape_form form, int rows, int row_bytes);

struct transfer {
    enum verb verb;
    int type; /* with scale, for an accumulate */
    struct element scale;
    void *local;
    void *remote;
    int proc;
    bool blocking;
    bool extended; /* contiguous, through ARMCIX_ */
    armci_hdl_t *handle;
};

/* Makes the call, then overwrites every array and the scale that it was given. */
void issue(const struct transfer *transfer, const struct shape *shape);
/* The same in plain loops, on two local buffers. */
void imitate(const struct transfer *transfer, const struct shape *shape, void *local, void *remote);

/* What ARMCIX_AccOp and its like have in place of a scale. */
struct acc_op {
    int op;
    void *old;
};

/* As issue, for an accumulate. */
void issue_operation(const struct transfer *transfer, struct acc_op operation,
                     const struct shape *shape);

#endif
