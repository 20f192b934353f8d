/*
 * Turns waits that can never end into errors. It acts only in waits that are long already, and
 * reports only what is certain. The caller holds the messenger's lock.
 *
 * A waiter tells its peer what it waits for. The peer, once in a long wait itself, compares calls
 * and sends back what it knows. Those answers travel behind everything that the peer sent before,
 * so a waiter that gets one and still waits has nothing on the way.
 */
#ifndef LARM_SYNC_DEADLOCK_H
#define LARM_SYNC_DEADLOCK_H

#include "base/map.h"
#include "sync/census.h"
#include "sync/label.h"

/* A shorter wait sends nothing. */
#define LARM_LONG_WAIT (250 * LARM_MILLISECOND)

/* As a peer: some one rank, but we cannot say which. */
#define LARM_UNKNOWN_PEER (-2)

/* What only the process knows. With none, only mismatched calls and Finalize are detected. */
struct larm_witness {
    /* False if another thread might yet call the library. */
    bool (*is_only_thread)(void);
    bool (*holds_mutex)(int owner, uint64_t address);
};

/* One long wait. */
struct larm_suspect {
    struct larm_list entry;
    const struct larm_label *label;
    uint32_t number; /* from 1, among the rank's */
    int peer;        /* a rank, LARM_ANY_SOURCE or LARM_UNKNOWN_PEER */
    uint64_t next_round;
    bool is_alone; /* no other thread can end it */
    bool has_news; /* a packet has come since the waiter last tested its condition */

    /* What the peer has told us. */
    bool peer_is_leaving;
    bool is_in_circle;
    uint64_t probe; /* to pass on, or 0 */
    uint32_t cleared_for;
    uint16_t peer_purpose;
    uint64_t peer_context;
};

struct larm_detector {
    struct larm_packet_port *port;
    const struct larm_witness *witness; /* or NULL */
    int64_t (*count_in_flight)(const struct larm_detector *detector);
    struct larm_list suspects;
    uint32_t last_number;
    struct larm_map waiters; /* other ranks' waits for this one */
    struct larm_census census;
};

/* count_in_flight is as for larm_census_answer. */
void larm_detector_init(struct larm_detector *detector, struct larm_packet_port *port,
                        int64_t (*count_in_flight)(const struct larm_detector *detector));
void larm_detector_destroy(struct larm_detector *detector);

/* False if the packet is not the detector's, or makes no sense. */
bool larm_detector_open(struct larm_detector *detector, const struct larm_envelope *envelope,
                        uint64_t word);

/* For a mutex, the label's context is its address and the tag its owner. */
void larm_detector_add(struct larm_detector *detector, struct larm_suspect *suspect,
                       const struct larm_label *label);
void larm_detector_remove(struct larm_detector *detector, struct larm_suspect *suspect);
/*
 * Call before each nap, with the rank that can end the wait. Ends the job if the wait is hopeless.
 * True if the caller should test its condition and come again, without sleeping.
 */
bool larm_detector_look(struct larm_detector *detector, struct larm_suspect *suspect, int peer,
                        uint64_t waited);

#endif
