/* The time that a stage of a deep check may take, and its progress on standard error. */
#ifndef LARM_TOOLS_INFO_DEEP_STAGE_H
#define LARM_TOOLS_INFO_DEEP_STAGE_H

#include "base/clock.h"

struct stage {
    const char *doing;
    uint64_t time;
    uint64_t start;
    uint64_t last_shown;
    bool is_shown; /* by the caller */
};

struct stage stage_begin(const char *doing, uint64_t time, bool is_shown);
/* Says how far the stage has come, unless that was said a moment ago. */
void stage_show(struct stage *stage, uint64_t done, uint64_t whole);
/* Collective. False once a rank has failed, or has used up the time and has no work owing. */
bool stage_goes_on(struct stage *stage, bool owes_work, bool has_failed);

#endif
