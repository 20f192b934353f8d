/*
 * Two-sided messages of any length, matched by class, context, tag and source in the order sent.
 * Short ones are eager while the sender has credit with the receiver. Any other goes by rendezvous,
 * when the receiver asks for it. Thread-safe.
 */
#ifndef LARM_SYNC_MESSAGE_H
#define LARM_SYNC_MESSAGE_H

#include "access/access.h"
#include "sync/deadlock.h"
#include "sync/label.h"

/* One rank's messages. */
struct larm_messenger;

struct larm_receipt {
    int source;
    size_t bytes;
};

struct larm_messenger *larm_messenger_create(const struct larm_access *access);
void larm_messenger_destroy(struct larm_messenger *messenger);
const struct larm_access *larm_messenger_access(const struct larm_messenger *messenger);

void larm_send(struct larm_messenger *messenger, const struct larm_label *label, int to,
               const void *data, size_t bytes);
/* A longer message than capacity is fatal, as is a shorter one in a collective. */
struct larm_receipt larm_receive(struct larm_messenger *messenger, const struct larm_label *label,
                                 int from, void *buffer, size_t capacity);
/* Both at once, with one peer that does the same. */
void larm_exchange(struct larm_messenger *messenger, const struct larm_label *label, int peer,
                   const void *data, size_t bytes, void *buffer, size_t capacity);

/* Sends a word that follows the caller's operations on `to`, and that fences cover. */
void larm_send_signal(struct larm_messenger *messenger, const struct larm_label *label, int to,
                      uint64_t word);
/* Takes such a word from any source, if one has come or was fenced. */
bool larm_try_receive_signal(struct larm_messenger *messenger, const struct larm_label *label,
                             uint64_t *word, int *source);

/*
 * A collective call's wait for something in the node's memory, which signals the caller's inbox.
 * find_peer is asked before each nap for a rank that the wait depends on, as for a vigil.
 */
void larm_await_neighbours(struct larm_messenger *messenger, const struct larm_label *label,
                           bool (*ready)(void *), int (*find_peer)(void *), void *argument);

/* For a thread that waits for something else: keeps the inbox from filling, if it can. */
void larm_messages_progress(struct larm_messenger *messenger);

/* Call before any wait. */
void larm_messenger_set_witness(struct larm_messenger *messenger,
                                const struct larm_witness *witness);

/* Watches one wait for another rank's call, and ends the job if that can never come. */
struct larm_vigil {
    struct larm_wait_watch watch; /* for the wait */
    struct larm_messenger *messenger;
    const struct larm_label *label;
    int peer; /* as a suspect's; it may be changed during the wait */
    const int
        *source; /* if not NULL, takes the place of peer; changed under the messenger's lock */
    bool is_long;
    struct larm_suspect suspect;
};

/* The look of the watch, which one that knows more of the peer may call from its own. */
bool larm_vigil_look(struct larm_wait_watch *watch, struct larm_wait *wait);
void larm_vigil_end_long(struct larm_vigil *vigil);

static inline void larm_vigil_begin(struct larm_vigil *vigil, struct larm_messenger *messenger,
                                    const struct larm_label *label, int peer)
{
    vigil->watch.look = larm_vigil_look;
    vigil->messenger = messenger;
    vigil->label = label;
    vigil->peer = peer;
    vigil->source = NULL;
    vigil->is_long = false;
}

static inline void larm_vigil_end(struct larm_vigil *vigil)
{
    if (LARM_UNLIKELY(vigil->is_long))
        larm_vigil_end_long(vigil);
}

#endif
