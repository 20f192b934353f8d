/*
 * Operations on ranks of other nodes, in the order that doc/memory-model.md promises. Thread-safe.
 * Those that take an argument check the address, and end the job if it lies in no live block.
 */
#ifndef LARM_REMOTE_REMOTE_H
#define LARM_REMOTE_REMOTE_H

#include "node/argument.h"
#include "node/inbox.h"
#include "node/word.h"
#include "remote/transfer.h"

struct larm_listing;
struct larm_pin;
struct larm_wait_watch;

/* One rank's way to the other nodes. */
struct larm_remote {
    struct larm_origins *origins; /* NULL in a job of one node */
    /* Whether span lies in the library's memory. If so, *pin is its registration, or NULL. */
    bool (*find_pin)(const struct larm_remote *remote, struct larm_span span,
                     struct larm_pin **pin);
};

/* Makes an allocation's blocks known, until it is removed. */
void larm_remote_add_listing(const struct larm_remote *remote, struct larm_listing *listing);
void larm_remote_remove_listing(const struct larm_remote *remote, struct larm_listing *listing);

/* How the caller stood with a server a moment ago. */
struct larm_standing {
    bool is_clean; /* it had nothing outstanding there */
    bool has_link;
};

/* Ends the job unless span lies in a block of target's. */
struct larm_standing larm_remote_check(const struct larm_remote *remote,
                                       const struct larm_argument *argument, int target,
                                       struct larm_span span);

/* All that the arguments point to is copied, except the data. A put of 8 bytes or less is too. */
void larm_remote_patch(const struct larm_remote *remote, const struct larm_transfer *transfer,
                       const struct larm_patches *patches, const struct larm_argument *argument);
/* argument names the array of the target's addresses. The caller awaits the handle. */
void larm_remote_segments(const struct larm_remote *remote, const struct larm_transfer *transfer,
                          void *const *local, void *const *far, size_t bytes, size_t count,
                          struct larm_argument argument);
/* The argument's value is the word, which is aligned. */
uint64_t larm_remote_word(const struct larm_remote *remote, const struct larm_argument *argument,
                          int target, struct larm_word_update update);
/* argument names the words, which are aligned. The caller awaits the handle, if it gives one. */
void larm_remote_words(const struct larm_remote *remote, struct larm_argument argument, int target,
                       const struct larm_word_list *list, struct larm_handle *handle);

void larm_remote_expect_flag(const struct larm_remote *remote, int target);
/* These follow all earlier operations on the target, and their arrival is not waited for. */
void larm_remote_flag(const struct larm_remote *remote, int target, void *flag,
                      struct larm_word_update update, bool blocking);
void larm_remote_notify(const struct larm_remote *remote, int target);
void larm_remote_unlock(const struct larm_remote *remote, int target, void *mutex);

/* False only if it is held and may_wait is not set. */
bool larm_remote_lock(const struct larm_remote *remote, int target, void *mutex, bool may_wait,
                      struct larm_wait_watch *watch);

enum larm_packet_manner {
    LARM_PACKET_BLOCKING, /* returns once the body may be reused */
    /* The rest do not wait, and have a body of at most 8 bytes. */
    LARM_PACKET_QUEUED,
    LARM_PACKET_SIGNAL /* follows all earlier operations on the target, and fences cover it */
};

/* Puts a packet in the target's inbox, behind the caller's earlier ones. */
void larm_remote_packet(const struct larm_remote *remote, int target,
                        const struct larm_envelope *envelope, const void *body,
                        enum larm_packet_manner manner);
size_t larm_remote_longest_packet(const struct larm_remote *remote);

/* For a blocking call that used a handle of its own, and is timed as a whole. */
void larm_remote_wait_own(const struct larm_remote *remote, struct larm_handle handle,
                          const char *call, int target);

/* Local completion. The test drives progress. */
void larm_remote_wait(const struct larm_remote *remote, struct larm_handle handle);
bool larm_remote_test(const struct larm_remote *remote, struct larm_handle handle);
/* Whether it is complete, without driving progress. */
bool larm_remote_is_complete(const struct larm_remote *remote, struct larm_handle handle);
void larm_remote_wait_target(const struct larm_remote *remote, int target);

/* Remote completion, of one target's operations or LARM_ALL_TARGETS'. */
void larm_remote_fence(const struct larm_remote *remote, int target);
/* Fences all, but for writes that the release of a mutex of owner's follows anyway. */
void larm_remote_fence_for_unlock(const struct larm_remote *remote, int owner);

/* Sends what is held back and takes in what has come, wherever no other thread is doing so. */
void larm_remote_poll(const struct larm_remote *remote);
/* The same for a thread that waits for something else, unless it could get in another's way. */
void larm_remote_poll_in_passing(const struct larm_remote *remote);

/* Between these the thread goes from one wait to the next, and so may serve without a break. */
void larm_remote_begin_series(const struct larm_remote *remote);
void larm_remote_end_series(const struct larm_remote *remote);

bool larm_remote_is_dirty(const struct larm_remote *remote);

/* Whether there is nothing that a fence would wait for. */
static inline bool larm_remote_is_idle(const struct larm_remote *remote)
{
    return LARM_LIKELY(!remote->origins) || !larm_remote_is_dirty(remote);
}

#endif
