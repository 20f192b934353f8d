/*
 * A program's mutex, in its owner's heap. Neighbours take it directly. The owner's server takes it
 * for far ranks and queues them when it is held. While both kinds wait, it alternates between them.
 */
#ifndef LARM_NODE_MUTEX_H
#define LARM_NODE_MUTEX_H

#include "node/node.h"

/* All zeroes is a free mutex. */
struct larm_mutex {
    _Alignas(LARM_CACHE_LINE) _Atomic uint32_t state;
    _Atomic uint32_t near_waiters;
    struct larm_eventcount event;
    _Atomic uintptr_t thread; /* of a near holder, to catch it asking again */
};

/* Makes a mutex free, before any other rank knows of it. */
void larm_mutex_init(struct larm_mutex *mutex);

/* The rank that holds a mutex in that state, or LARM_NO_PEER. */
int larm_mutex_holder(uint32_t state);

/* For ranks of the node. owner is the rank in whose block the mutex lies. */
bool larm_mutex_try(const struct larm_node *node, struct larm_mutex *mutex);
void larm_mutex_await(const struct larm_node *node, struct larm_mutex *mutex, int owner,
                      struct larm_wait_watch *watch);
bool larm_mutex_is_held_by(const struct larm_mutex *mutex, int rank);
void larm_mutex_release(const struct larm_node *node, struct larm_mutex *mutex, int owner);

/* The rest is for the server, which says whether (other) ranks are in its queue for the mutex. */

/* Takes it for rank if it can. If not, and rank will queue, the server is woken on its release. */
bool larm_mutex_take_for(struct larm_mutex *mutex, int rank, bool will_queue);
/* Releases a far rank's hold. True if the server must now pass it on. */
bool larm_mutex_release_for(struct larm_mutex *mutex);
/* Whether a near holder has left it for the server to pass on. */
bool larm_mutex_is_left_for_server(const struct larm_mutex *mutex);
void larm_mutex_pass_to(struct larm_mutex *mutex, int rank, bool others_queue);
/* The last queued rank has withdrawn. */
void larm_mutex_forget_queue(struct larm_mutex *mutex);

#endif
