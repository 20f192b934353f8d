#include "remote/rkeys.h"

#include "base/wait.h"
#include "node/segment.h"

enum request_state { ANSWERED, OBTAIN, REVOKE };

static bool is_enabled;

void larm_keys_enable(bool enabled)
{
    is_enabled = enabled;
}

static bool is_answered(void *argument)
{
    struct larm_key_request *request = argument;

    /* Acquire: we must see the key that the server wrote. */
    return atomic_load_explicit(&request->state, memory_order_acquire) == ANSWERED;
}

static uint64_t ask(enum request_state question, char *address, size_t bytes)
{
    const int me = larm_topology.rank;
    struct larm_neighbour *self = larm_neighbour(me);
    struct larm_wait wait = larm_wait_for("the registration of memory", larm_server_rank(me));

    self->key_request.address = address;
    self->key_request.bytes = bytes;
    /* Release: the server must see the address and size. */
    atomic_store_explicit(&self->key_request.state, question, memory_order_release);
    larm_wake_server_of(me);
    wait.leaf = true;
    larm_wait_until(&wait, &self->inbox.bell, is_answered, &self->key_request);
    return self->key_request.key;
}

uint64_t larm_keys_obtain(char *address, size_t bytes)
{
    return is_enabled ? ask(OBTAIN, address, bytes) : LARM_NO_KEY;
}

void larm_keys_revoke(char *address)
{
    ask(REVOKE, address, 0);
}

static void answer(struct larm_neighbour *neighbour, const struct larm_key_service *service)
{
    struct larm_key_request *request = &neighbour->key_request;
    /* Acquire: pairs with the release in ask. */
    const uint32_t question = atomic_load_explicit(&request->state, memory_order_acquire);

    if (question == ANSWERED)
        return;
    if (question == OBTAIN)
        request->key = service->obtain(request->address, request->bytes);
    else
        service->revoke(request->address);
    /* Publishes the key, and is sequentially consistent for the bell. */
    atomic_store(&request->state, ANSWERED);
    larm_bell_ring(&neighbour->inbox.bell);
}

void larm_keys_serve(const struct larm_key_service *service)
{
    const struct larm_topology *t = &larm_topology;

    for (int local = t->local_rank;
         local < t->local_size && larm_server_rank(larm_neighbour_rank(local)) == t->rank; local++)
        answer(&larm_segment.neighbours[local], service);
}
