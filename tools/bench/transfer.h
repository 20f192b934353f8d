/* One transfer between the origin's buffer and a patch of a window, repeated and then checked. */
#ifndef BENCH_TRANSFER_H
#define BENCH_TRANSFER_H

#include "bench.h"

enum effect { EFFECT_PUT, EFFECT_GET, EFFECT_ACC };

/* Sizes count doubles. The buffer holds the patch's lines end to end. */
struct patch {
    size_t width;
    size_t lines;
    size_t stride;
    size_t wrap; /* if not 0, lines start at multiples of stride modulo this */
};

enum { MAX_IN_FLIGHT = 64 };

/* A way of calling the library, with a struct transfer for its loop's state. */
struct method {
    timed_loop *loop;
    enum effect effect;
    bool call_per_line;
    bool local; /* it works on the origin's own block */
};

/* What the in-flight methods do between issue and wait. */
struct interlude {
    long steps; /* of computing */
    /* The caller's other processor time for a turn, in each of the last bench.samples loops. */
    double in_calls[MAX_SAMPLES];
    int loops;
};

struct transfer {
    const struct method *method;
    struct patch patch;
    struct window window;
    double *buffer;
    double *remote;
    int holder;
    struct interlude *interlude; /* or NULL */
    armci_giov_t vector;
};

/* Puts and accumulates are fenced after every call, unless they are streamed. */
extern const struct method put_contiguous, get_contiguous, acc_contiguous;
extern const struct method put_burst, acc_burst;
extern const struct method put_strided, get_strided, acc_strided, acc_strided_streamed, acc_vector;
extern const struct method put_in_flight, get_in_flight, acc_in_flight;
extern const struct method plain_memcpy, plain_vector_loop;

size_t patch_line_start(const struct patch *patch, size_t line);

#endif
