/*
 * The receiving side of messages: what has come unexpected, who waits for what, and the credits.
 * The caller holds the messenger's lock.
 */
#ifndef LARM_SYNC_MATCHING_H
#define LARM_SYNC_MATCHING_H

#include <stdatomic.h>

#include "base/list.h"
#include "sync/deadlock.h"
#include "sync/label.h"
#include "sync/packet.h"

struct larm_rendezvous {
    uint64_t id;
    uint64_t bytes;
};

/* Its atomics are sequentially consistent: the waiting thread reads them unlocked, and sleeps. */
struct larm_reception {
    struct larm_list entry;
    const struct larm_label *label;
    int source; /* settled once matched */
    char *buffer;
    size_t capacity;
    struct larm_rendezvous rendezvous; /* or only the size of an eager message */
    size_t received;
    size_t granted;
    atomic_bool done;
};

struct larm_dispatch {
    struct larm_list entry;
    const struct larm_label *label;
    int to;
    uint64_t id;
    atomic_size_t granted;
};

struct larm_credit_account {
    uint32_t spent; /* with that rank, and not yet returned */
    uint32_t owed;  /* to it, for messages that we have received */
};

struct larm_matcher {
    struct larm_packet_port port;
    int rank;
    struct larm_list unexpected[LARM_CLASS_COUNT];
    struct larm_list expected;
    struct larm_list streaming;
    struct larm_list dispatches;
    struct larm_credit_account (*accounts)[LARM_CLASS_COUNT]; /* by rank */
    size_t near_credit;
    size_t far_credit;
    uint64_t last_rendezvous;
    struct larm_detector detector;
};

void larm_matcher_init(struct larm_matcher *matcher, const struct larm_access *access);
void larm_matcher_destroy(struct larm_matcher *matcher);

/* Opens every packet that has come. */
void larm_matching_collect(struct larm_matcher *matcher);

/* Matches the reception with a message that is here, and returns true; or leaves it alone. */
bool larm_matching_match(struct larm_matcher *matcher, struct larm_reception *reception);
/* Has a later message matched with it. */
void larm_matching_expect(struct larm_matcher *matcher, struct larm_reception *reception);
/* Ends the job if a message with that context and tag is here, but for another call. */
void larm_matching_check_unexpected(const struct larm_matcher *matcher,
                                    const struct larm_label *label);
/* A message of any length to the caller itself. */
void larm_matching_send_to_self(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                                const void *data, size_t bytes);

/* Takes the credit for an eager message, if it is short enough and there is credit. */
bool larm_matching_take_credit(struct larm_matcher *matcher, enum larm_message_class message_class,
                               int to, size_t bytes);
/* Numbers the dispatch, and passes each CTS to it until its entry is removed. */
void larm_matching_await_clearance(struct larm_matcher *matcher, struct larm_dispatch *dispatch);

#endif
