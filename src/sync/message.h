/*
 * Two-sided messages of any length, matched by message_class, context, tag and source in the order
 * sent. Short ones go at once while the sender has credit with the receiver; any other is offered,
 * and sent when the receiver asks for it. Thread-safe.
 */
#ifndef LARM_SYNC_MESSAGE_H
#define LARM_SYNC_MESSAGE_H

#include "base/profile.h"
#include "sync/purpose.h"

#define LARM_ANY_SOURCE LARM_NO_PEER

/* Each has credits of its own, so that a flood in one cannot stop another. */
enum larm_message_class {
    LARM_CLASS_PROGRAM,
    LARM_CLASS_COLLECTIVE,
    LARM_CLASS_COMPLETION,
    LARM_CLASS_COUNT
};

struct larm_label {
    const char *call; /* for messages to the user */
    enum larm_message_class message_class;
    uint64_t context;
    int32_t tag;
    uint16_t purpose;
};

struct larm_receipt {
    int source;
    size_t bytes;
};

void larm_messages_start(void);
void larm_messages_stop(void);

void larm_send(const struct larm_label *label, int to, const void *data, size_t bytes);
/* A longer message than capacity is fatal, as is a shorter one in a collective. */
struct larm_receipt larm_receive(const struct larm_label *label, int from, void *buffer,
                                 size_t capacity);
/* Both at once, with one peer that does the same. */
void larm_exchange(const struct larm_label *label, int peer, const void *data, size_t bytes,
                   void *buffer, size_t capacity);

/* Sends a word behind all the caller's operations on `to`, gets too. Waits only for credit. */
void larm_send_word_behind(const struct larm_label *label, int to, uint64_t word);
/* Takes such a word from any source, if one has come. */
bool larm_try_receive_word(const struct larm_label *label, uint64_t *word, int *source);

/* For a thread that waits for something else: keeps the inbox from filling, if it can. */
void larm_messages_progress(void);

#endif
