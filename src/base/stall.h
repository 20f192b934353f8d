/*
 * The report of a long wait. A node's ranks post such waits on a shared board, so that the first
 * whose report is due speaks for all that wait for the same thing.
 */
#ifndef LARM_BASE_STALL_H
#define LARM_BASE_STALL_H

#include <stdatomic.h>

#include "base/util.h"

/* One rank's long wait. If several of its threads wait, they take turns. */
struct larm_stall {
    _Atomic uint64_t subject; /* a hash of what it waits for, or 0 */
    _Atomic uint64_t posted_at;
    _Atomic uint64_t reported_at; /* by a neighbour */
    _Atomic int rank;
    _Atomic int peer;
};

/* All zeroes is an empty board. */
struct larm_stall_board {
    _Atomic uint64_t taken_at; /* by the rank that is reporting, or 0 */
    struct larm_stall stalls[];
};

/* One rank's place at its node's board. With no board, each rank speaks for itself. */
struct larm_stall_place {
    struct larm_stall_board *board;
    int local_rank;
    int local_size;
    int rank;
};

struct larm_long_wait {
    const char *what;
    int peer; /* negative if there is no one rank */
    uint64_t started;
    uint64_t waited;
};

/* Lasts for a second, or until it is withdrawn. */
void larm_stall_post(const struct larm_stall_place *place, const struct larm_long_wait *wait,
                     uint64_t now);
void larm_stall_withdraw(const struct larm_stall_place *place);
/* Warns of a posted wait, unless a neighbour has. False if the caller must try again later. */
bool larm_stall_report(const struct larm_stall_place *place, const struct larm_long_wait *wait,
                       uint64_t now);

#endif
