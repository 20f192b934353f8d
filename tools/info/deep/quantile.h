/* Medians and quartiles. */
#ifndef LARM_TOOLS_INFO_DEEP_QUANTILE_H
#define LARM_TOOLS_INFO_DEEP_QUANTILE_H

#include <stdlib.h>

enum quartile { LOWER_QUARTILE = 1, MEDIAN, UPPER_QUARTILE };

static inline int compare_floats(const void *one, const void *other)
{
    const float difference = *(const float *)one - *(const float *)other;

    return (difference > 0) - (difference < 0);
}

/* Sorts the values. Takes the lower where it falls between two, and 0 if there are none. */
static inline float quantile(float *values, size_t count, enum quartile which)
{
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, compare_floats);
    return values[(count - 1) * which / 4];
}

#endif
