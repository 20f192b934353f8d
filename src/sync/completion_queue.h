/* Identifiers that a transfer's origin and its target each collect once it is over. Thread-safe. */
#ifndef LARM_SYNC_COMPLETION_QUEUE_H
#define LARM_SYNC_COMPLETION_QUEUE_H

#include "sync/message.h"

enum larm_queue { LARM_ORIGIN_QUEUE, LARM_TARGET_QUEUE };

struct larm_completion {
    uint64_t id;
    int peer;
};

/* One rank's two queues. */
struct larm_completions;

struct larm_completions *larm_completions_create(struct larm_messenger *messenger);
void larm_completions_destroy(struct larm_completions *queues);

/* Enters the caller's origin queue once handle is complete. */
void larm_completion_watch(struct larm_completions *queues, struct larm_completion completion,
                           struct larm_handle handle);
/* Enters the peer's target queue after the caller's earlier operations on it. */
void larm_completion_send(struct larm_completions *queues, const char *call,
                          struct larm_completion completion);

bool larm_completion_probe(struct larm_completions *queues, const char *call, enum larm_queue queue,
                           struct larm_completion *completion);
struct larm_completion larm_completion_await(struct larm_completions *queues, const char *call,
                                             enum larm_queue queue);

#endif
