/*
 * One-sided operations on any rank. Each checks its remote addresses, then does the work itself if
 * the target is on this node, and hands it to the network if not. Other arguments are the caller's
 * to check.
 */
#ifndef LARM_ACCESS_ACCESS_H
#define LARM_ACCESS_ACCESS_H

#include "node/accumulate.h"
#include "node/bounds.h"
#include "node/memory_order.h"
#include "node/mutex.h"
#include "remote/remote.h"

/* How one rank reaches the others. */
struct larm_access {
    const struct larm_node *node;
    struct larm_remote remote;
};

/* This process's. */
extern LARM_HIDDEN struct larm_access larm_access;

/* What the shortcuts below may touch. Empty unless the library runs, and runs unprofiled. */
struct larm_shortcut {
    struct larm_bounds bounds;
    unsigned first_neighbour; /* this and the next: consecutive ranks that are all on this node */
    unsigned neighbours;
    unsigned ranks; /* of the job, if it has several nodes */
};

extern LARM_HIDDEN struct larm_shortcut larm_shortcut;

void larm_access_start(struct larm_remote remote);
void larm_access_stop(void);

/*
 * Whether the caller may simply load and store span, in target's memory. It accepts any values, so
 * one test stands for all the checks of the library's state, the rank, the size and the address.
 */
LARM_INLINE bool larm_is_direct(struct larm_span span, int target)
{
    return larm_bounds_hold(&larm_shortcut.bounds, span, target);
}

/* Every transfer that the caller does itself needs the first, and a get needs both. */
LARM_INLINE void larm_begin_direct(enum larm_direction direction)
{
    if (direction == LARM_GET)
        larm_order_around_read();
    else
        larm_order_before_write();
}

LARM_INLINE void larm_end_direct(enum larm_direction direction)
{
    if (direction == LARM_GET)
        larm_order_around_read();
}

/* Like larm_is_direct, for a fence or a wait: operations on such a target are never outstanding. */
LARM_INLINE bool larm_is_direct_target(int target)
{
    return (unsigned)target - larm_shortcut.first_neighbour < larm_shortcut.neighbours;
}

/* The same for all targets at once. */
LARM_INLINE bool larm_nothing_is_outstanding(void)
{
    return larm_shortcut.neighbours > 0 && larm_remote_is_idle(&larm_access.remote);
}

/* Every core must see the caller's earlier stores before it does anything more. */
LARM_INLINE void larm_fence_locally(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

/* The shape's sizes are at least 1, and their product at most LARM_MAX_BYTES. */
void larm_access_patch(const struct larm_access *access, const struct larm_transfer *transfer,
                       void *local, void *remote, const struct larm_shape *shape);
/* Does not wait, even for a blocking transfer: that is left to the owner of the handle. */
void larm_access_segments(const struct larm_access *access, const struct larm_transfer *transfer,
                          void *const *local, void *const *remote, size_t bytes, size_t count);

/* argument is the word's name in call. */
uint64_t larm_access_word(const struct larm_access *access, const char *call, const char *argument,
                          int target, void *word, struct larm_word_update update);
/* At least one. argument names the array of words, or with an index of SIZE_MAX the only one. */
void larm_access_words(const struct larm_access *access, struct larm_argument argument, int target,
                       const struct larm_word_list *list, bool blocking,
                       struct larm_handle *handle);
/* Promises larm_access_flag within the same call, so that a put before it shares its message. */
void larm_access_expect_flag(const struct larm_access *access, int target);
/* Updates a checked word after all earlier operations on target. If blocking, waits to send that.
 */
void larm_access_flag(const struct larm_access *access, int target, void *flag,
                      struct larm_word_update update, bool blocking);
/* Ends the job unless word is an aligned word of target's. */
void larm_access_check_word(const struct larm_access *access, const char *call,
                            const char *argument, int target, const void *word, size_t width);

/* target may be LARM_ALL_TARGETS. Not profiled, since it is also part of other operations. */
void larm_access_fence(const struct larm_access *access, int target);

/* Takes a mutex in owner's heap. False only if it is held and may_wait is not set. watch may be
 * NULL. */
bool larm_access_lock(const struct larm_access *access, int owner, struct larm_mutex *mutex,
                      bool may_wait, struct larm_wait_watch *watch);
/* Releases one that this rank holds, once its operations on every target are complete. */
void larm_access_unlock(const struct larm_access *access, int owner, struct larm_mutex *mutex);

#endif
