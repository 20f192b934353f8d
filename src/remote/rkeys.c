#include "remote/rkeys.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/threads.h"
#include "node/view.h"

enum request_state { ANSWERED, OBTAIN, REVOKE };

/*
 * Pinning a gigabyte can take a good part of a second, for which a server must not fall silent. So
 * a thread does it, and ends when no rank is asking.
 */
static struct clerk {
    pthread_mutex_t mutex;
    bool is_at_work; /* under the mutex; it will look at the requests once more */
    bool is_joinable;
    pthread_t thread;
} clerk = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool is_answered(void *argument)
{
    struct larm_rkey_request *request = argument;

    /* Acquire: we must see the rkey that the server wrote. */
    return atomic_load_explicit(&request->state, memory_order_acquire) == ANSWERED;
}

static struct larm_rkey ask(const struct larm_node *node, enum request_state question,
                            char *address, size_t bytes)
{
    const int me = node->topology->rank;
    struct larm_neighbour *self = larm_neighbour(node, me);
    struct larm_wait wait = larm_wait_for(node->waiting, "the registration of memory",
                                          larm_server_rank(node->topology, me));

    self->rkey_request.address = address;
    self->rkey_request.bytes = bytes;
    /* Release: the server must see the address and size. */
    atomic_store_explicit(&self->rkey_request.state, question, memory_order_release);
    larm_wake_server_of(node, me);
    wait.leaf = true;
    larm_wait_until(&wait, &self->inbox.event, is_answered, &self->rkey_request);
    return self->rkey_request.rkey;
}

struct larm_rkey larm_rkeys_obtain(const struct larm_node *node, char *address, size_t bytes)
{
    return ask(node, OBTAIN, address, bytes);
}

void larm_rkeys_revoke(const struct larm_node *node, char *address)
{
    ask(node, REVOKE, address, 0);
}

static struct larm_rkey map_and_register(struct larm_server *server, struct larm_span chunk)
{
    const struct larm_segment *segment = server->endpoint.node->segment;
    char why[LARM_WHY_BYTES];

    larm_view_refresh(segment);
    if (larm_view_is_stale(segment) && !larm_view_include(chunk, why))
        return (struct larm_rkey){0};
    return larm_server_register(server, chunk);
}

static void answer(struct larm_server *server, struct larm_neighbour *neighbour)
{
    struct larm_rkey_request *request = &neighbour->rkey_request;

    /* Relaxed: find_asker has acquired it, and the rank now waits. */
    if (atomic_load_explicit(&request->state, memory_order_relaxed) == OBTAIN)
        request->rkey = map_and_register(
            server, (struct larm_span){(uintptr_t)request->address, request->bytes});
    else
        larm_server_deregister(server, (uintptr_t)request->address);
    /* Publishes the rkey, and is sequentially consistent for the signal. */
    atomic_store(&request->state, ANSWERED);
    larm_eventcount_signal(&neighbour->inbox.event);
}

static struct larm_neighbour *find_asker(const struct larm_server *server)
{
    const struct larm_topology *t = server->endpoint.topology;

    for (int local = t->local_rank; local < t->local_size; local++) {
        struct larm_neighbour *neighbour = &server->endpoint.node->segment->neighbours[local];

        /* Acquire: pairs with the release in ask. */
        if (larm_server_rank(t, larm_neighbour_rank(t, local)) == t->rank &&
            atomic_load_explicit(&neighbour->rkey_request.state, memory_order_acquire) != ANSWERED)
            return neighbour;
    }
    return NULL;
}

/* The serving thread may have a processor to itself, and the rank is most likely waiting for us. */
static void move_to_ranks_processors(void)
{
    cpu_set_t processors;

    if (sched_getaffinity(getpid(), sizeof processors, &processors) != 0 ||
        sched_setaffinity(0, sizeof processors, &processors) != 0)
        larm_debug("the thread that registers memory could not move: %s", larm_strerror(errno));
}

static void *run_clerk(void *server)
{
    if (pthread_setname_np(pthread_self(), "longarm-pin") != 0)
        larm_debug("the thread that registers memory could not be named");
    move_to_ranks_processors();
    for (;;) {
        larm_lock(&clerk.mutex);
        struct larm_neighbour *neighbour = find_asker(server);

        clerk.is_at_work = neighbour != NULL;
        larm_unlock(&clerk.mutex);
        if (!neighbour)
            return NULL;
        answer(server, neighbour);
    }
}

void larm_rkeys_stop(void)
{
    if (clerk.is_joinable)
        larm_check("pthread_join", pthread_join(clerk.thread, NULL));
    clerk.is_joinable = false;
}

/* False if no thread can be had. */
static bool engage_clerk(struct larm_server *server)
{
    larm_lock(&clerk.mutex);
    if (!clerk.is_at_work) {
        larm_rkeys_stop();
        clerk.is_at_work = clerk.is_joinable =
            larm_thread_create(&clerk.thread, run_clerk, server) == 0;
    }
    const bool is_at_work = clerk.is_at_work;

    larm_unlock(&clerk.mutex);
    return is_at_work;
}

bool larm_rkeys_answer_one(struct larm_server *server)
{
    /* Where registering takes the endpoint's lock, another thread would gain nothing. */
    const bool runs_apart = server->endpoint.transport.traits.registration == LARM_NET_PER_DEVICE;

    if (!find_asker(server) || (runs_apart && engage_clerk(server)))
        return false;
    /* Again, since the last clerk may have answered that one. */
    struct larm_neighbour *neighbour = find_asker(server);

    if (neighbour)
        answer(server, neighbour);
    return neighbour;
}
