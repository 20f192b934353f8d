/*
 * Every way in which the memory model lets a thread tell a target that it is done with a range. A
 * thread of the target looks at the range the moment that it hears, and then overwrites it.
 */
#ifndef TESTING_SIM_HANDOVER_H
#define TESTING_SIM_HANDOVER_H

#include "sim/range.h"

struct handover {
    struct range *range;
    int32_t *flag; /* this and the next: at the target, outside the range */
    int64_t *signal;
    struct larm_mutex *mutex;
    int mutex_owner;
    bool may_notify;   /* no other range has this origin and target */
    bool may_identify; /* no other range of this target uses completion identifiers */
    uint32_t round;
    int64_t signals;   /* heard */
    int64_t unread[2]; /* old values that may come at any time */
};

/* Makes some random steps, and hands the range over and back. */
void handover_run(struct handover *handover);

#endif
