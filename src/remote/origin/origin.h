/*
 * Operations on ranks of other nodes. Those of one origin on one target take effect in the order
 * issued. Addresses have been checked. Thread-safe.
 */
#ifndef LARM_REMOTE_ORIGIN_ORIGIN_H
#define LARM_REMOTE_ORIGIN_ORIGIN_H

#include "base/profile.h"
#include "node/inbox.h"
#include "node/word.h"
#include "remote/origin/handle.h"
#include "shape/kernels.h"
#include "shape/layout.h"

#define LARM_ALL_TARGETS (-1)

enum larm_direction { LARM_PUT, LARM_GET, LARM_ACC };

struct larm_transfer {
    const char *call; /* for messages */
    enum larm_direction direction;
    int target;
    struct larm_scale scale; /* of an accumulate */
    bool blocking;
    struct larm_handle *handle; /* that counts a non-blocking one, or NULL */
};

/* Both sides of a contiguous or strided transfer. */
struct larm_patches {
    struct larm_layout local;
    struct larm_layout remote;
    struct larm_span local_span;
    struct larm_span remote_span;
    size_t bytes;
};

/* All that the arguments point to is copied, except the data. A put of 8 bytes or less is too. */
void larm_remote_patch(const struct larm_transfer *transfer, const struct larm_patches *patches,
                       uint64_t key);
/* Never blocks: the caller awaits the handle. */
void larm_remote_segments(const struct larm_transfer *transfer, void *const *local,
                          void *const *remote, size_t bytes, size_t count);
/* Longer segments must go one by one. */
#define LARM_LONGEST_SEGMENT ((size_t)4096)

uint64_t larm_remote_word(int target, void *word, struct larm_word_update update);
/* These leave at once, behind earlier operations, and are not waited for. */
void larm_remote_flag(int target, int32_t *flag, int32_t value);
void larm_remote_notification(int target);
void larm_remote_unlock(int target, void *mutex);

/* False only if it is held and may_wait is not set. */
bool larm_remote_lock(int target, void *mutex, bool may_wait);

/* The target's block on whose pages address lies, or an empty span. */
struct larm_span larm_remote_lookup(int target, uintptr_t address);

/* Puts a packet in the target's inbox. Its body is at most larm_remote_longest_packet(). */
void larm_remote_packet(int target, const struct larm_envelope *envelope, const void *body);
/* The same once earlier gets have been read, without waiting. Its body is at most 8 bytes. */
void larm_remote_packet_behind(int target, const struct larm_envelope *envelope, const void *body);
size_t larm_remote_longest_packet(void);

/* Local completion. The test drives progress. */
void larm_remote_wait(struct larm_handle handle);
bool larm_remote_test(struct larm_handle handle);
/* Whether it is complete, without driving progress. */
bool larm_remote_is_complete(struct larm_handle handle);
void larm_remote_wait_target(int target);

/* Remote completion, of one target's operations or LARM_ALL_TARGETS'. */
void larm_remote_fence(int target);
/* Fences all, but for writes that a later operation on the given target follows anyway. */
void larm_remote_fence_before(int target);

/* Sends what is held back and takes in what has come, if no other thread is doing so. */
void larm_remote_progress(void);

/* The number of connections with anything that a fence would wait for. */
extern LARM_HIDDEN atomic_size_t larm_dirty_connections;

static inline bool larm_remote_is_idle(void)
{
    /* Acquire: we must see the data of gets that another thread completed. */
    return atomic_load_explicit(&larm_dirty_connections, memory_order_acquire) == 0;
}

#endif
