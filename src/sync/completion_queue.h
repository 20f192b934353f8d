/* Identifiers that a transfer's origin and its target each collect once it is over. Thread-safe. */
#ifndef LARM_SYNC_COMPLETION_QUEUE_H
#define LARM_SYNC_COMPLETION_QUEUE_H

#include "remote/origin/handle.h"

enum larm_queue { LARM_ORIGIN_QUEUE, LARM_TARGET_QUEUE };

struct larm_completion {
    uint64_t id;
    int peer;
};

/* Enters the caller's origin queue once handle is complete. */
void larm_completion_watch(struct larm_completion completion, struct larm_handle handle);
/* Enters the peer's target queue after the caller's earlier operations on it. */
void larm_completion_send(const char *call, struct larm_completion completion);

bool larm_completion_probe(const char *call, enum larm_queue queue,
                           struct larm_completion *completion);
struct larm_completion larm_completion_await(const char *call, enum larm_queue queue);

void larm_completions_stop(void);

#endif
