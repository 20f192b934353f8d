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

    if (link->tries++ == 0)
        link->best = link->usual = timing;
    for (int measure = 0; measure < MEASURES; measure++) {
        const float cost = timing.cost[measure];
        float *usual = &link->usual.cost[measure];

        link->best.cost[measure] = fminf(link->best.cost[measure], cost);
        *usual *= powf(cost / *usual, 1 / (float)link->tries);
    }
}

bool pair_crawls(const struct survey *survey, int one, int other)
{
    return link_of(survey, one, other)->best.cost[BYTE_TIME] > survey->crawl ||
           link_of(survey, other, one)->best.cost[BYTE_TIME] > survey->crawl;
}
