/*
 * Who drives a rank's server. It is the background thread's, except while a thread of the
 * program's is spinning anyway, which saves a wake-up for each request. A server that has a core of
 * its own is never taken over.
 */
#ifndef LARM_REMOTE_SERVING_H
#define LARM_REMOTE_SERVING_H

#include "base/wait.h"
#include "boot/placement.h"
#include "remote/lookout.h"
#include "remote/server/server.h"

/* Guarded by the server's lock, which the functions below take. */
struct larm_serving {
    struct larm_server *server; /* NULL in a rank that is none, where they all do nothing */
    const struct larm_waiting *waiting;
    enum larm_seat seat;
    struct larm_lookout lookout;

    struct larm_wait_work assistance;
    size_t assistants;
    bool is_in_series;
    atomic_bool is_taken_over; /* by assistants; relaxed, being only a hint outside the lock */
    atomic_bool has_called;    /* the background thread has asked a sleeper to assist */
};

/* Before any other thread runs. Offers the server's work to the rank's waits. */
void larm_serving_start(struct larm_serving *serving, struct larm_server *server,
                        struct larm_waiting *waiting, enum larm_seat seat,
                        const struct larm_waker *waker, void *context);

/* Serves what has come, if the server has been taken over. True if there was any. */
bool larm_serving_assist(struct larm_serving *serving);

/* Between these the thread goes from one wait to the next, and so assists without a break. */
void larm_serving_begin_series(struct larm_serving *serving);
void larm_serving_end_series(struct larm_serving *serving);

/* These two are for the background thread. The first is true if it should call again at once. */
bool larm_serving_attend(struct larm_serving *serving);
void larm_serving_attend_neighbours(struct larm_serving *serving);

#endif
