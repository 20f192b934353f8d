/* The timings between all pairs of nodes, which one rank keeps. Nothing here communicates. */
#ifndef LARM_TOOLS_INFO_DEEP_SURVEY_H
#define LARM_TOOLS_INFO_DEEP_SURVEY_H

#include "base/util.h"

enum measure { BYTE_TIME, GET_TIME, ATOMIC_TIME, MEASURES };

/* Nanoseconds for a byte of a long get, for a get of one word, and for a fetch-and-add. */
struct timing {
    float cost[MEASURES];
};

/* One direction of a pair: the origin makes the calls, so the data of a get leaves the target. */
struct link {
    struct timing best;  /* interference only ever adds time */
    struct timing usual; /* the geometric mean */
    int tries;
};

struct survey {
    int nodes;
    double crawl; /* the time of a byte above which a link cannot carry the tests */
    struct link *links;
};

struct survey survey_create(int nodes, double crawl);
void survey_destroy(struct survey *survey);
void survey_record(struct survey *survey, int origin, int target, struct timing timing);
/* Whether the two have been timed, and one direction has crawled every time. */
bool pair_crawls(const struct survey *survey, int one, int other);

static inline struct link *link_of(const struct survey *survey, int origin, int target)
{
    return &survey->links[(size_t)origin * (size_t)survey->nodes + (size_t)target];
}

#endif
