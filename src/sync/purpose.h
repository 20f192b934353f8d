/* What a message is part of. Its receiver compares that with what it is doing itself. */
#ifndef LARM_SYNC_PURPOSE_H
#define LARM_SYNC_PURPOSE_H

#include "node/topology.h"

/* A purpose is one of these, plus details that must also agree in its high byte. */
enum larm_purpose {
    LARM_FOR_MESSAGE,
    LARM_FOR_COMPLETION,
    LARM_FOR_NOTIFICATION,
    LARM_FOR_LOCK,
    LARM_FOR_BARRIER, /* the rest are collective */
    LARM_FOR_BROADCAST,
    LARM_FOR_REDUCTION,
    LARM_FOR_SELECTION,
    LARM_FOR_MALLOC,
    LARM_FOR_FREE,
    LARM_FOR_GROUP,
    LARM_FOR_MUTEXES,
    LARM_FOR_FINALIZE,
    LARM_FOR_GATHER,
    LARM_FOR_ALL_TO_ALL,
    LARM_PURPOSE_COUNT
};

/* Marks on one round of a collective, which tell apart sizes whose packets would look alike. */
#define LARM_MORE_ROUNDS 0x80U
#define LARM_SHARED_OUT 0x40U

static inline uint16_t larm_purpose_of_call(uint16_t purpose)
{
    return purpose & (uint16_t) ~(LARM_MORE_ROUNDS | LARM_SHARED_OUT);
}

static inline unsigned larm_purpose_kind(uint16_t purpose)
{
    return larm_purpose_of_call(purpose) & 0xffU;
}

static inline bool larm_purpose_is_collective(uint16_t purpose)
{
    return larm_purpose_kind(purpose) >= LARM_FOR_BARRIER;
}

static inline uint16_t larm_purpose_with(enum larm_purpose purpose, unsigned details)
{
    return (uint16_t)(purpose | details << 8);
}

const char *larm_purpose_name(uint16_t purpose);

/* Ends the job, since peer is doing `theirs` where this rank, in call, is doing `ours`. */
_Noreturn void larm_report_mismatch(const struct larm_topology *t, const char *call, uint16_t ours,
                                    int peer, uint16_t theirs);
/* The same, where only the size differs. */
_Noreturn void larm_report_other_size(const struct larm_topology *t, const char *call,
                                      uint16_t purpose, int peer);

#endif
