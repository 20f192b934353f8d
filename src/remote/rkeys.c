#include "remote/rkeys.h"

#include "node/view.h"

enum request_state { ANSWERED, OBTAIN, REVOKE };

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

static bool answer(struct larm_server *server, struct larm_neighbour *neighbour)
{
    struct larm_rkey_request *request = &neighbour->rkey_request;
    /* Acquire: pairs with the release in ask. */
    const uint32_t question = atomic_load_explicit(&request->state, memory_order_acquire);

    if (question == ANSWERED)
        return false;
    if (question == OBTAIN)
        request->rkey = map_and_register(
            server, (struct larm_span){(uintptr_t)request->address, request->bytes});
    else
        larm_server_deregister(server, (uintptr_t)request->address);
    /* Publishes the rkey, and is sequentially consistent for the signal. */
    atomic_store(&request->state, ANSWERED);
    larm_eventcount_signal(&neighbour->inbox.event);
    return true;
}

bool larm_rkeys_answer_one(struct larm_server *server)
{
    const struct larm_topology *t = server->endpoint.topology;

    for (int local = t->local_rank; local < t->local_size; local++)
        if (larm_server_rank(t, larm_neighbour_rank(t, local)) == t->rank &&
            answer(server, &server->endpoint.node->segment->neighbours[local]))
            return true;
    return false;
}
