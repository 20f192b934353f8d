#include "remote/rkeys.h"

#include "base/wait.h"
#include "node/segment.h"

enum request_state { ANSWERED, OBTAIN, REVOKE };

static bool is_enabled;

void larm_rkeys_enable(bool enabled)
{
    is_enabled = enabled;
}

static bool is_answered(void *argument)
{
    struct larm_rkey_request *request = argument;

    /* Acquire: we must see the key that the server wrote. */
    return atomic_load_explicit(&request->state, memory_order_acquire) == ANSWERED;
}

static uint64_t ask(enum request_state question, char *address, size_t bytes)
{
    const int me = larm_topology.rank;
    struct larm_neighbour *self = larm_neighbour(me);
    struct larm_wait wait = larm_wait_for("the registration of memory", larm_server_rank(me));

    self->rkey_request.address = address;
    self->rkey_request.bytes = bytes;
    /* Release: the server must see the address and size. */
    atomic_store_explicit(&self->rkey_request.state, question, memory_order_release);
    larm_wake_server_of(me);
    wait.leaf = true;
    larm_wait_until(&wait, &self->inbox.event, is_answered, &self->rkey_request);
    return self->rkey_request.key;
}

uint64_t larm_rkeys_obtain(char *address, size_t bytes)
{
    return is_enabled ? ask(OBTAIN, address, bytes) : LARM_NO_RKEY;
}

void larm_rkeys_revoke(char *address)
{
    ask(REVOKE, address, 0);
}

static void answer(struct larm_neighbour *neighbour, const struct larm_rkey_service *service)
{
    struct larm_rkey_request *request = &neighbour->rkey_request;
    /* Acquire: pairs with the release in ask. */
    const uint32_t question = atomic_load_explicit(&request->state, memory_order_acquire);

    if (question == ANSWERED)
        return;
    if (question == OBTAIN)
        request->key = service->obtain(request->address, request->bytes);
    else
        service->revoke(request->address);
    /* Publishes the key, and is sequentially consistent for the eventcount. */
    atomic_store(&request->state, ANSWERED);
    larm_eventcount_signal(&neighbour->inbox.event);
}

void larm_rkeys_serve(const struct larm_rkey_service *service)
{
    const struct larm_topology *t = &larm_topology;

    for (int local = t->local_rank;
         local < t->local_size && larm_server_rank(larm_neighbour_rank(local)) == t->rank; local++)
        answer(&larm_segment.neighbours[local], service);
}
