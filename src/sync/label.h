/* What a message is matched by. */
#ifndef LARM_SYNC_LABEL_H
#define LARM_SYNC_LABEL_H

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
    size_t whole_bytes; /* of a collective call; compared only in long waits */
};

#endif
