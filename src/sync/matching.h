/*
 * The receiving side of messages: what has come unexpected, who waits for what, and the credits.
 * The caller holds the mailbox's lock.
 */
#ifndef LARM_SYNC_MATCHING_H
#define LARM_SYNC_MATCHING_H

#include <stdatomic.h>

#include "base/list.h"
#include "node/inbox.h"
#include "sync/message.h"

/* The values travel in an envelope's kind. */
enum larm_packet_kind {
    LARM_PACKET_EAGER,   /* an eager message */
    LARM_PACKET_RTS,     /* struct larm_rendezvous */
    LARM_PACKET_CTS,     /* context: the offer; word: how much of it may now be sent */
    LARM_PACKET_DATA,    /* context: the offer */
    LARM_PACKET_CREDIT,  /* word: the amount */
    LARM_PACKET_WAITING, /* the sender has waited long for us, under this envelope's label */
    LARM_PACKET_LEAVING  /* the sender is in Finalize, and will send us nothing else */
};

struct larm_rendezvous {
    uint64_t id;
    uint64_t bytes;
};

/* Sequentially consistent atomics: the waiting thread reads them unlocked, and sleeps on an
 * eventcount. */
struct larm_reception {
    struct larm_list link;
    const struct larm_label *label;
    int source; /* settled once matched */
    char *buffer;
    size_t capacity;
    struct larm_rendezvous offer; /* or only the size of an eager message */
    size_t received;
    size_t granted;
    atomic_bool done;
};

struct larm_dispatch {
    struct larm_list link;
    const struct larm_label *label;
    int to;
    uint64_t id;
    atomic_size_t granted;
};

void larm_matching_start(void);
void larm_matching_stop(void);

/* Opens every packet that has come. */
void larm_matching_collect(void);

/* Matches the reception with a message that is here, and returns true; or leaves it alone. */
bool larm_matching_match(struct larm_reception *reception);
/* Has a later message matched with it. */
void larm_matching_expect(struct larm_reception *reception);
/* A message of any length to the caller itself. */
void larm_matching_send_to_self(const struct larm_envelope *envelope, const void *data,
                                size_t bytes);

/* Takes the credit for an eager message, if it is short enough and there is credit. */
bool larm_matching_take_credit(enum larm_message_class message_class, int to, size_t bytes);
/* Numbers the dispatch, and passes grants to it until its link is removed. */
void larm_matching_await_grants(struct larm_dispatch *dispatch);

/* Compares a collective that is taking long with what the ranks that wait for this one are in. */
void larm_matching_check_waiters(const struct larm_label *label);

#endif
