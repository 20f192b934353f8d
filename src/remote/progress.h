/*
 * Who drives a rank's origin and server. A thread that waits polls the origin, and then sleeps on
 * it. When none waits, the background thread is called only if something would stand still, so a
 * quick operation involves no second thread. The server is the background thread's, except while
 * a thread of the program's is spinning anyway, which saves a wake-up for each request.
 */
#ifndef LARM_REMOTE_PROGRESS_H
#define LARM_REMOTE_PROGRESS_H

#include "base/wait.h"
#include "remote/origin/origin.h"
#include "remote/server/server.h"

/* How threads are put to sleep and woken. Each is given the context. */
struct larm_waker {
    /* Whether the background thread wakes for that endpoint, which can sleep. At first, no. */
    void (*watch)(void *context, enum larm_net_role role, bool watched);
    /* Has it attend to that endpoint from the given time on, until told another or LARM_NEVER. */
    void (*set_alarm)(void *context, enum larm_net_role role, uint64_t time);
    /* Sleeps, without the lock, until the origin's armed endpoint has work, or until interrupt. */
    void (*sleep_on_origin)(void *context, uint64_t duration);
    void (*interrupt)(void *context);
};

/* What the background thread has last been told about an endpoint. */
struct larm_watch {
    bool is_watched;
    uint64_t alarm;
};

struct larm_progress {
    struct larm_origin *origin;
    struct larm_server *server; /* or NULL */
    const struct larm_waiting *waiting;
    const struct larm_waker *waker;
    void *context;
    struct larm_watch watches[LARM_NET_SERVER + 1]; /* each under its endpoint's lock */

    /* Under the origin's lock. */
    size_t waiters;
    size_t submits_since_poll;
    bool is_called;         /* the background thread will come within the hold time */
    bool is_left_idle;      /* since larm_progress_watch_idle_origin */
    bool has_watcher;       /* one waiter sleeps on the endpoint, and the others on the event */
    uint64_t watcher_wakes; /* at the latest */
    struct larm_eventcount event;

    /* Under the server's lock. */
    struct larm_wait_work assistance;
    size_t assistants;
    bool is_in_series;
    atomic_bool is_taken_over; /* by assistants; relaxed, being only a hint outside the lock */
    atomic_bool has_called;    /* the background thread has asked a sleeper to assist */
};

/* Before any other thread runs. Offers the server's work to the rank's waits. */
void larm_progress_start(struct larm_progress *progress, struct larm_origin *origin,
                         struct larm_server *server, struct larm_waiting *waiting,
                         const struct larm_waker *waker, void *context);

/* A call of the program's. Everything up to leave needs the origin's lock, which enter takes. */
static inline void larm_progress_enter(struct larm_progress *progress)
{
    larm_endpoint_lock(&progress->origin->endpoint);
}

/* As larm_origin_submit. May poll, and waits if too many requests are out. */
void larm_progress_submit(struct larm_progress *progress, struct larm_request *request,
                          struct larm_handle *handle);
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

/* Has whatever reaches an idle origin wake the background thread. False if it is not idle. */
bool larm_progress_watch_idle_origin(struct larm_progress *progress);

/* Between these the thread goes from one wait to the next, and so assists without a break. */
void larm_progress_begin_series(struct larm_progress *progress);
void larm_progress_end_series(struct larm_progress *progress);

enum larm_duty { LARM_ATTEND_ORIGIN = 1, LARM_ATTEND_SERVER = 2, LARM_ATTEND_NEIGHBOURS = 4 };

/* For the background thread. Returns the duties for which it should call again at once. */
unsigned larm_progress_attend(struct larm_progress *progress, unsigned duties);

#endif
