/*
 * Finds out that ranks which wait for any source wait in vain, because no rank can go on.
 *
 * A census passes down a tree of all ranks and back up, and each rank holds it until that rank too
 * is in a long wait. It adds up the messages in flight. If one census finds none, and the next
 * finds every rank still in the same wait, nothing can ever happen. Each link of the tree carries
 * at most two packets at a time, and none until some rank has waited long for any source.
 */
#ifndef LARM_SYNC_CENSUS_H
#define LARM_SYNC_CENSUS_H

#include "sync/packet.h"

/* What a part of the tree has found. */
struct larm_census_tally {
    int64_t in_flight;
    int32_t listener; /* the lowest rank that waits for any source, or INT32_MAX */
    bool is_steady;   /* each rank is in the wait in which it joined the census before */
};

enum larm_census_phase { LARM_CENSUS_NONE, LARM_CENSUS_CALLED, LARM_CENSUS_JOINED };

struct larm_census {
    struct larm_packet_port *port;
    enum larm_census_phase phase;
    uint32_t number; /* of the last that this rank joined, from 1 */
    uint32_t wait;   /* the one that it was in then */
    int unanswered;  /* children */
    struct larm_census_tally tally;
    bool is_wanted;
    bool has_asked;
    bool is_hopeless; /* the verdict, which goes to one listener */
    /* At the root only. */
    bool last_was_empty;
    uint64_t next_start;
};

/* A long wait, which no other thread of the rank can end. */
struct larm_census_entry {
    uint32_t wait;
    bool is_listener;
    /* The last census in which the rank that it waits for had nothing on the way to it. */
    uint32_t cleared_for;
    bool needs_clearance;
};

/* False if the packet makes no sense. */
bool larm_census_open(struct larm_census *census, const struct larm_envelope *envelope,
                      uint64_t word);
/* Passes on what it can. True if the rank's answer is due. */
bool larm_census_advance(struct larm_census *census, struct larm_census_entry entry, uint64_t now);
/* in_flight is the rank's share of a sum that is 0 only if no message is on its way. */
void larm_census_answer(struct larm_census *census, struct larm_census_entry entry,
                        int64_t in_flight);

#endif
