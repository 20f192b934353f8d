#include "shape/segments.h"

#include "shape/kernels.h"

struct larm_span larm_segments_span(void *const *segments, size_t bytes, size_t count)
{
    const struct larm_extremes found = larm_kernels.extremes(segments, count);
    const size_t reach = (uintptr_t)found.high - (uintptr_t)found.low;

    /* Saturates, so that addresses at both ends of memory do not make a short span. */
    return (struct larm_span){(uintptr_t)found.low, larm_min(reach, LARM_MAX_BYTES) + bytes};
}

void larm_segments_copy(void *const *dst, void *const *src, size_t bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        larm_move(dst[i], src[i], bytes);
}

void larm_segments_pack(void *const *segments, size_t bytes, char *packed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        larm_move(packed + i * bytes, segments[i], bytes);
}

void larm_segments_unpack(void *const *segments, size_t bytes, const char *packed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        larm_move(segments[i], packed + i * bytes, bytes);
}
