/* What the stages of a deep check share: memory, the nodes that take part, and chance. */
#ifndef LARM_TOOLS_INFO_DEEP_WORKSPACE_H
#define LARM_TOOLS_INFO_DEEP_WORKSPACE_H

#include "tools/info/deep/survey.h"

#define BUFFER_BYTES (2 * LARM_MIB)
#define BUFFER_WORDS (BUFFER_BYTES / sizeof(int64_t))
/* The most that a test of correctness moves at once. It is above every threshold's default. */
#define TESTED_WORDS (BUFFER_WORDS / 2)

/* Each rank's collective memory. */
struct block {
    union {
        int64_t words[BUFFER_WORDS];
        double reals[BUFFER_WORDS];
    };
    int64_t flag;
    int64_t counter;
    int64_t swapped;
    int64_t guarded;
    uint64_t digest;
    struct timing timings[]; /* on rank 0 alone: the latest from each of the job's servers */
};

/* A transfer's route depends on which of these its local bytes lie in. */
enum memory { LIBRARY_MEMORY, PROGRAM_MEMORY, MEMORIES };

struct workspace {
    uint64_t seed;
    void **blocks;           /* by rank */
    void *buffers[MEMORIES]; /* of BUFFER_BYTES */
    bool *is_left_out;       /* by node */
    bool *is_slow;           /* by node */
    int *ring;               /* the ranks of the nodes that are not left out */
    int ring_size;
    int place; /* the caller's in the ring, or -1 */
};

/* Collective. False, with nothing to close, if memory runs out on any rank. */
bool workspace_open(struct workspace *workspace, uint64_t seed);
void workspace_close(struct workspace *workspace);

/* Fills the ring, in an order that depends only on the seed and the step. */
void shuffle_ring(struct workspace *workspace, uint64_t step);

/* The rank so many places after the caller, which must be in the ring. distance is at least -1. */
static inline int ring_neighbour(const struct workspace *workspace, int distance)
{
    return workspace
        ->ring[(workspace->place + workspace->ring_size + distance) % workspace->ring_size];
}

static inline struct block *block_of(const struct workspace *workspace, int rank)
{
    return workspace->blocks[rank];
}

/* The start of a sequence of numbers that any rank can repeat. */
static inline uint64_t chance_of(const struct workspace *workspace, uint64_t step, int rank)
{
    return larm_mix(larm_mix(workspace->seed, step), (uint64_t)rank);
}

/* The next number of a sequence, below bound. */
static inline uint64_t draw(uint64_t *chance, uint64_t bound)
{
    return larm_mix(++*chance, 0) % bound;
}

/* From 1 to most, with each power of two equally likely. */
size_t draw_size(uint64_t *chance, size_t most);

#endif
