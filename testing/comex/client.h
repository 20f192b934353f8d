/* What the cases of the ComEx client share. */
#ifndef TESTING_COMEX_CLIENT_H
#define TESTING_COMEX_CLIENT_H

#include <stdlib.h>
#include <string.h>

#include "declarations.h"
#include "tap.h"

enum { MOST_RANKS = 64 };

extern int me;
extern int nproc;

/* Runs a function as one case on every rank. */
#define RUN(function) run_case(#function, function)
void run_case(const char *name, void (*function)(void));

void run_transfers(void);
void run_handles(void);
void run_groups(void);

struct blocks {
    void *of[MOST_RANKS];
};

/* Collective over the world: a zeroed block on every rank, ready for use. */
struct blocks allocate(size_t bytes);
void release(const struct blocks *blocks);
void *zeroed(size_t count, size_t size);

/* The rank half-way round the ring, which is on another node if there is one. */
static inline int partner(void)
{
    return (me + nproc / 2) % nproc;
}

/* The rank whose partner the caller is. */
static inline int suitor(void)
{
    return (me + nproc - nproc / 2) % nproc;
}

#endif
