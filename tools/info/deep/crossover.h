/* Finds the size at which one route becomes quicker than another. Nothing here communicates. */
#ifndef LARM_TOOLS_INFO_DEEP_CROSSOVER_H
#define LARM_TOOLS_INFO_DEEP_CROSSOVER_H

#include "base/util.h"

#define SAMPLES_OF_ROUTE 12
#define MOST_COMPARISONS 16

/* The routes are named for the sizes that take them. */
enum route { ROUTE_OF_SMALL, ROUTE_OF_LARGE, ROUTES };
enum winner { SMALL_WINS = ROUTE_OF_SMALL, LARGE_WINS = ROUTE_OF_LARGE, TIE, NO_CHOICE };

struct comparison {
    size_t size;
    float time[ROUTES]; /* medians */
    enum winner winner;
};

struct ladder {
    size_t smallest;
    size_t largest;
    /* False if there is no time for a comparison that is not needed. */
    bool (*compare)(void *context, bool is_needed, struct comparison *comparison);
    void *context;
};

struct crossover {
    size_t better; /* the boundary to prefer, or 0 if there is none */
    float gain;    /* the most that it brings: how many times as fast */
    size_t gain_at;
    int count;
    struct comparison comparisons[MOST_COMPARISONS]; /* by size */
};

/* Samples with the same index were taken one after the other. Reorders them. */
void judge_samples(float samples[ROUTES][SAMPLES_OF_ROUTE], struct comparison *comparison);
/* The boundary is the smallest size that takes the route of the large. */
struct crossover find_crossover(const struct ladder *ladder, size_t boundary);

#endif
