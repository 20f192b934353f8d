/*
 * Who drives an origin. A thread that waits polls it, and then sleeps on it. When none waits,
 * the background thread is called only if something would stand still, so a quick operation
 * involves no second thread. With a spare core, that thread also moves long non-blocking transfers.
 */
#ifndef LARM_REMOTE_PROGRESS_H
#define LARM_REMOTE_PROGRESS_H

#include "remote/origin/append.h"
#include "remote/origin/origin.h"
#include "remote/serving.h"

struct larm_progress {
    struct larm_origin *origin;
    struct larm_serving *serving;
    const struct larm_waiting *waiting;
    size_t most_requests;
    size_t longest_kept; /* a longer transfer may be left to the background thread */

    /* Under the origin's lock. */
    struct larm_lookout lookout;
    size_t waiters;
    size_t submits_since_poll;
    unsigned quiet_ticks;   /* since the last request */
    bool is_dozing;         /* the background thread seldom ticks */
    bool is_called;         /* the background thread will come within the hold time */
    bool has_watcher;       /* one waiter sleeps on the endpoint, and the others on the event */
    uint64_t watcher_wakes; /* at the latest */
    struct larm_eventcount event;
};

/* Before any other thread runs. Its origin is set and started, and so is serving. */
void larm_progress_start(struct larm_progress *progress, struct larm_serving *serving,
                         struct larm_berth berth, const struct larm_waker *waker, void *context);

/* A call of the program's. Everything up to leave needs the origin's lock, which enter takes. */
static inline void larm_progress_enter(struct larm_progress *progress)
{
    larm_endpoint_lock(&progress->origin->endpoint);
    larm_append_close(progress->origin);
}

/* The same, and true if that is all that the transfer needs. */
static inline bool larm_progress_enter_and_append(struct larm_progress *progress,
                                                  const struct larm_transfer *transfer,
                                                  const struct larm_patches *patches)
{
    larm_endpoint_lock(&progress->origin->endpoint);
    return larm_append_patch(progress->origin, transfer, patches);
}

/* As larm_origin_submit. May poll, and waits if too many requests are out. */
void larm_progress_submit(struct larm_progress *progress, struct larm_request *request,
                          struct larm_handle *handle);
/* Waits for this origin's part of the handle. */
void larm_progress_await_watched(struct larm_progress *progress, struct larm_handle handle,
                                 const char *what, int peer, struct larm_wait_watch *watch);

static inline void larm_progress_await(struct larm_progress *progress, struct larm_handle handle,
                                       const char *what, int peer)
{
    larm_progress_await_watched(progress, handle, what, peer, NULL);
}

/* Sends what is held back, and takes in what has come. */
void larm_progress_poll(struct larm_progress *progress);
void larm_progress_leave(struct larm_progress *progress);

/*
 * For each tick of a background thread that would rather doze. Has whatever reaches an idle origin
 * wake that thread. False if it is not idle, or has not been so for long.
 */
bool larm_progress_watch_idle_origin(struct larm_progress *progress);

/* For the background thread, which holds no lock. True if it should call again at once. */
bool larm_progress_attend(struct larm_progress *progress);

#endif
