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
enum larm_letter_kind {
    LARM_LETTER_WHOLE,   /* an eager message */
    LARM_LETTER_OFFER,   /* struct larm_offer */
    LARM_LETTER_GRANT,   /* context: the offer; word: how much of it may now be sent */
    LARM_LETTER_PIECE,   /* context: the offer */
    LARM_LETTER_CREDIT,  /* word: the amount */
    LARM_LETTER_WAITING, /* the sender has waited long for us, under this envelope's label */
    LARM_LETTER_LEAVING  /* the sender is in Finalize, and will send us nothing else */
};

struct larm_offer {
    uint64_t id;
    uint64_t bytes;
};

/* Sequentially consistent atomics: the waiting thread reads them unlocked, and sleeps on a bell. */
struct larm_reception {
    struct larm_list link;
    const struct larm_label *label;
    int source; /* settled once matched */
    char *buffer;
    size_t capacity;
    struct larm_offer offer; /* or only the size of an eager message */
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

void larm_mailbox_start(void);
void larm_mailbox_stop(void);

/* Opens every letter that has come. */
void larm_mailbox_collect(void);

/* Matches the reception with a message that is here, and returns true; or leaves it alone. */
bool larm_mailbox_match(struct larm_reception *reception);
/* Has a later message matched with it. */
void larm_mailbox_expect(struct larm_reception *reception);
/* A message of any length to the caller itself. */
void larm_mailbox_send_to_self(const struct larm_envelope *envelope, const void *data,
                               size_t bytes);

/* Takes the credit for an eager message, if it is short enough and there is credit. */
bool larm_mailbox_take_credit(enum larm_lane lane, int to, size_t bytes);
/* Numbers the dispatch, and passes grants to it until its link is removed. */
void larm_mailbox_await_grants(struct larm_dispatch *dispatch);

/* Compares a collective that is taking long with what the ranks that wait for this one are in. */
void larm_mailbox_check_waiters(const struct larm_label *label);

#endif
