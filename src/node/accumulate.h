/*
 * Accumulates into the heap, atomically for each element. Origins on the node and the server all
 * come here. Locks cover stripes of addresses, so distant parts of a block proceed in parallel.
 */
#ifndef LARM_NODE_ACCUMULATE_H
#define LARM_NODE_ACCUMULATE_H

#include "shape/kernels.h"
#include "shape/layout.h"

/* The destinations have been checked, and lengths are multiples of the element. */
void larm_accumulate_rows(struct larm_scale scale, char *dst, const char *src,
                          const struct larm_rows *rows);
void larm_accumulate_segments(struct larm_scale scale, void *const *dst, void *const *src,
                              size_t bytes, size_t count);

#endif
