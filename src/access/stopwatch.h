/* Times an operation for the profile, if one is being kept. */
#ifndef LARM_ACCESS_STOPWATCH_H
#define LARM_ACCESS_STOPWATCH_H

#include "base/profile.h"

/* How the caller reaches peer; for LARM_NO_PEER, how the job's nodes reach each other. */
enum larm_path larm_path_to(int peer);

static inline uint64_t larm_stopwatch_start(void)
{
    return LARM_UNLIKELY(larm_profiling) ? larm_profile_enter() : 0;
}

void larm_stopwatch_record(uint64_t start, enum larm_activity activity, int peer, uint64_t bytes);

/* Must follow every start. */
static inline void larm_stopwatch_stop(uint64_t start, enum larm_activity activity, int peer,
                                       uint64_t bytes)
{
    if (LARM_UNLIKELY(start != 0))
        larm_stopwatch_record(start, activity, peer, bytes);
}

#endif
