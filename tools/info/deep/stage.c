#include "tools/info/deep/stage.h"

#include <armcix.h>
#include <stdio.h>

#define TIME_BETWEEN_LINES (5 * LARM_SECOND)

struct stage stage_begin(const char *doing, uint64_t time, bool is_shown)
{
    const uint64_t now = larm_now();

    if (is_shown)
        fprintf(stderr, "armci-info: %s\n", doing);
    return (struct stage){doing, time, now, now, is_shown};
}

void stage_show(struct stage *stage, uint64_t done, uint64_t whole)
{
    const uint64_t now = larm_now();

    if (!stage->is_shown || now - stage->last_shown < TIME_BETWEEN_LINES)
        return;
    stage->last_shown = now;
    fprintf(stderr, "armci-info: %s: %d%%\n", stage->doing, (int)larm_min(100 * done / whole, 99));
}

bool stage_goes_on(struct stage *stage, bool owes_work, bool has_failed)
{
    const uint64_t elapsed = larm_now() - stage->start;
    int ends = has_failed || (elapsed >= stage->time && !owes_work);

    armci_msg_igop(&ends, 1, "max");
    if (!ends)
        stage_show(stage, elapsed, stage->time);
    return !ends;
}
