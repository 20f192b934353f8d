/* The vector shape: segments of one length, at listed addresses, taken in order. */
#ifndef LARM_SHAPE_SEGMENTS_H
#define LARM_SHAPE_SEGMENTS_H

#include "shape/layout.h"

/* count is at least 1. */
struct larm_span larm_segments_span(void *const *segments, size_t bytes, size_t count);

void larm_segments_copy(void *const *dst, void *const *src, size_t bytes, size_t count);
void larm_segments_pack(void *const *segments, size_t bytes, char *packed, size_t count);
void larm_segments_unpack(void *const *segments, size_t bytes, const char *packed, size_t count);

#endif
