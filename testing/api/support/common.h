/* What most cases need: blocks of global memory, patterns, groups and waiting. */
#ifndef TESTING_API_COMMON_H
#define TESTING_API_COMMON_H

#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "ranks.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Zeroed private memory, for free(). */
void *zeroed(size_t count, size_t size);
/* Collective: a zeroed block on every rank, ready for use. Returns the table of addresses. */
void **allocate(size_t bytes);
void release(void **table);

static inline void *at(void *base, size_t offset)
{
    return (char *)base + offset;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Below a tenth of the usual scale, as under emulation, fixed sizes and sweeps shrink too. */
static inline bool is_brief(void)
{
    return scaled(100) < 10;
}

/* The rank that many places on, round the ring. */
static inline int rank_after(int places)
{
    return ((me + places) % nproc + nproc) % nproc;
}

/* Collective: rank_after the number of places that takes most ranks off their node. */
int far_partner(void);

/* Bytes that differ for each label, and do not repeat at any likely fragment size. */
void fill(void *buffer, size_t bytes, int label);
bool is_filled(const void *buffer, size_t bytes, int label);
bool is_all(const void *buffer, size_t bytes, unsigned char value);

/* A number below limit, and one up to limit in which every magnitude is as likely. */
size_t random_below(uint64_t *state, size_t limit);
size_t random_size(uint64_t *state, size_t limit);
bool one_in(uint64_t *state, size_t odds);

/* The group of size ranks that starts at first and steps round the ring. Collective. */
ARMCI_Group ring_group(int first, int step, int size);
/* A random subset in random order, the same on every rank that has the same state. Collective. */
ARMCI_Group random_group(uint64_t *state);
ARMCI_Group world_group(void);
/* The caller's rank in a group, or -1. */
int rank_in(ARMCI_Group *group);
int size_of(ARMCI_Group *group);

uint64_t counter(const char *name);
/* A whole number from the environment. */
long knob(const char *name, long otherwise);

void sleep_ms(long milliseconds);
/* Reads plain memory, with no call into the library, until it holds value or more. */
void spin_until(const int *flag, int value);

#endif
