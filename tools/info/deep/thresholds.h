/* The settings that choose between two routes, each with the work that shows which is quicker. */
#ifndef LARM_TOOLS_INFO_DEEP_THRESHOLDS_H
#define LARM_TOOLS_INFO_DEEP_THRESHOLDS_H

#include "base/counters.h"
#include "net/net.h"
#include "tools/info/deep/crossover.h"
#include "tools/info/deep/workspace.h"

/* What a setting's value is. */
enum threshold_kind {
    SMALLEST_LARGE, /* the smallest size that takes the route of the large */
    LARGEST_SMALL,
    NAME_OF_ROUTE /* for work that has only one size */
};

struct threshold {
    const char *setting;
    enum threshold_kind kind;
    const char *work;
    const char *routes[ROUTES];
    bool counts_rows; /* rather than bytes */
    size_t smallest;
    size_t largest;
    enum larm_counter sign; /* rises on just one of the routes */
    size_t (*boundary)(const struct larm_net_costs *costs);
    /* Leaves nothing outstanding. */
    void (*run)(const struct workspace *workspace, size_t size, int target);
};

extern const struct threshold thresholds[];
extern const size_t threshold_count;

struct value_text {
    char text[24];
};

/* The value of the setting that puts the boundary there. Only a transport can choose SIZE_MAX. */
struct value_text value_for(const struct threshold *threshold, size_t boundary);

#endif
