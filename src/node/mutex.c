/*
 * Every change of state is sequentially consistent: the next holder must see the last one's writes,
 * and the eventcount requires it.
 */
#include "node/mutex.h"

/* The state is the holder's rank plus one, FREE or LEFT_FOR_SERVER, and perhaps FAR_QUEUE. */
#define FREE 0U
#define LEFT_FOR_SERVER 0x7fffffffU
#define FAR_QUEUE 0x80000000U

static uint32_t holder_in(uint32_t state)
{
    return state & ~FAR_QUEUE;
}

static uint32_t held_by(int rank)
{
    return (uint32_t)rank + 1;
}

int larm_mutex_holder(uint32_t state)
{
    const uint32_t holder = holder_in(state);

    return holder == FREE || holder == LEFT_FOR_SERVER ? LARM_NO_PEER : (int)holder - 1;
}

bool larm_mutex_try(const struct larm_node *node, struct larm_mutex *mutex)
{
    uint32_t state = atomic_load(&mutex->state);

    while (holder_in(state) == FREE)
        if (atomic_compare_exchange_weak(&mutex->state, &state,
                                         state | held_by(node->topology->rank)))
            return true;
    return false;
}

struct attempt {
    const struct larm_node *node;
    struct larm_mutex *mutex;
    int owner;
    struct larm_wait wait;
};

/* Keeps the wait's peer up to date, so that a report of a stall names the holder. */
static bool try_again(void *argument)
{
    struct attempt *attempt = argument;

    if (larm_mutex_try(attempt->node, attempt->mutex))
        return true;
    const uint32_t holder = holder_in(atomic_load(&attempt->mutex->state));

    if (holder == LEFT_FOR_SERVER)
        attempt->wait.peer = larm_server_rank(attempt->node->topology, attempt->owner);
    else if (holder != FREE)
        attempt->wait.peer = (int)holder - 1;
    return false;
}

void larm_mutex_await(const struct larm_node *node, struct larm_mutex *mutex, int owner,
                      struct larm_wait_watch *watch)
{
    struct attempt attempt = {node, mutex, owner,
                              larm_wait_for(node->waiting, "a mutex that is held", LARM_NO_PEER)};

    attempt.wait.watch = watch;
    /* Lowered only while we hold the mutex, so a far holder's server never sees one too many. */
    atomic_fetch_add(&mutex->near_waiters, 1);
    larm_wait_until(&attempt.wait, &mutex->event, try_again, &attempt);
    atomic_fetch_sub(&mutex->near_waiters, 1);
}

bool larm_mutex_is_held_by(const struct larm_mutex *mutex, int rank)
{
    return holder_in(atomic_load(&mutex->state)) == held_by(rank);
}

void larm_mutex_release(const struct larm_node *node, struct larm_mutex *mutex, int owner)
{
    uint32_t state = held_by(node->topology->rank);

    while (!atomic_compare_exchange_weak(&mutex->state, &state,
                                         state & FAR_QUEUE ? LEFT_FOR_SERVER | FAR_QUEUE : FREE))
        continue;
    if (state & FAR_QUEUE)
        larm_wake_server_of(node, owner);
    else
        larm_eventcount_signal(&mutex->event);
}

/* The state is last: a server's thread in this process sees the rest when it reads that. */
void larm_mutex_init(struct larm_mutex *mutex)
{
    atomic_store_explicit(&mutex->near_waiters, 0, memory_order_relaxed);
    atomic_store_explicit(&mutex->event.word, 0, memory_order_relaxed);
    atomic_store_explicit(&mutex->thread, 0, memory_order_relaxed);
    atomic_store_explicit(&mutex->state, FREE, memory_order_release);
}

bool larm_mutex_take_for(struct larm_mutex *mutex, int rank, bool will_queue)
{
    uint32_t state = atomic_load(&mutex->state);

    for (;;) {
        if (state != FREE && !will_queue)
            return false;
        if (atomic_compare_exchange_weak(&mutex->state, &state,
                                         state == FREE ? held_by(rank) : state | FAR_QUEUE))
            return state == FREE;
    }
}

bool larm_mutex_release_for(struct larm_mutex *mutex)
{
    /* While a far rank holds it, only the server changes the state. */
    const uint32_t queue = atomic_load(&mutex->state) & FAR_QUEUE;

    if (queue && atomic_load(&mutex->near_waiters) == 0)
        return true;
    /* With a queue, a near waiter is sure to take it and then to leave it for the server. */
    atomic_store(&mutex->state, FREE | queue);
    larm_eventcount_signal(&mutex->event);
    return false;
}

bool larm_mutex_is_left_for_server(const struct larm_mutex *mutex)
{
    return holder_in(atomic_load(&mutex->state)) == LEFT_FOR_SERVER;
}

void larm_mutex_pass_to(struct larm_mutex *mutex, int rank, bool others_queue)
{
    atomic_store(&mutex->state, held_by(rank) | (others_queue ? FAR_QUEUE : 0));
}

void larm_mutex_forget_queue(struct larm_mutex *mutex)
{
    if (holder_in(atomic_fetch_and(&mutex->state, ~FAR_QUEUE)) == LEFT_FOR_SERVER) {
        atomic_store(&mutex->state, FREE);
        larm_eventcount_signal(&mutex->event);
    }
}
