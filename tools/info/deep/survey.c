#include "tools/info/deep/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/system.h"

struct survey survey_create(int nodes, double crawl)
{
    return (struct survey){nodes, crawl,
                           larm_calloc((size_t)nodes * (size_t)nodes, sizeof(struct link))};
}

void survey_destroy(struct survey *survey)
{
    free(survey->links);
}

void survey_record(struct survey *survey, int origin, int target, struct timing timing)
{
    struct link *link = link_of(survey, origin, target);

    for (int measure = 0; measure < MEASURES; measure++) {
        float *best = &link->best.cost[measure];
        float *next_best = &link->next_best.cost[measure];

        if (link->tries == 0)
            *best = *next_best = INFINITY;
        *next_best = fminf(*next_best, fmaxf(*best, timing.cost[measure]));
        *best = fminf(*best, timing.cost[measure]);
    }
    link->tries++;
}

bool pair_crawls(const struct survey *survey, int one, int other)
{
    return link_of(survey, one, other)->best.cost[BYTE_TIME] > survey->crawl ||
           link_of(survey, other, one)->best.cost[BYTE_TIME] > survey->crawl;
}
