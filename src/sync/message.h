/*
 * Two-sided messages of any length, matched by class, context, tag and source in the order sent.
 * Short ones are eager while the sender has credit with the receiver. Any other goes by rendezvous,
 * when the receiver asks for it. Thread-safe.
 */
#ifndef LARM_SYNC_MESSAGE_H
#define LARM_SYNC_MESSAGE_H

#include "access/access.h"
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

/* For a thread that waits for something else: keeps the inbox from filling, if it can. */
void larm_messages_progress(struct larm_messenger *messenger);

#endif
