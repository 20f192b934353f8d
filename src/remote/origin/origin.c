#include "remote/origin/origin.h"

#include "node/heap.h"
#include "node/private_heap.h"
#include "remote/network.h"
#include "remote/origin/connection.h"
#include "remote/progress.h"
#include "remote/rkeys.h"

/* Shorter rows are quicker packed by the server than moved one by one. */
#define SHORTEST_RDMA_ROW (4 * LARM_KIB)
/* Below this, a copy is quicker than waiting for the device to be done with the buffer. */
#define SMALLEST_ZERO_COPY (8 * LARM_KIB)
/* And below this, quicker than registering the buffer. */
#define SMALLEST_REGISTRATION (512 * LARM_KIB)

static void post(struct larm_request *request, struct larm_handle *handle)
{
    larm_origin_enter();
    larm_origin_submit(request, handle);
    larm_origin_leave();
}

static void perform(struct larm_request *request, const char *what)
{
    const int target = request->head.target;
    struct larm_handle handle = {0};

    larm_origin_enter();
    larm_origin_submit(request, &handle);
    larm_origin_await(handle, what, target);
    larm_origin_leave();
}

static struct larm_request *create_urgent(enum larm_request_kind kind, int target,
                                          uintptr_t address)
{
    struct larm_request *request = larm_request_create(kind, target, 0, 0);

    request->head.address = address;
    request->urgent = true;
    return request;
}

/* Outside the origin's lock, since registering is slow. */
static void register_local(struct larm_request *request, struct larm_span span)
{
    void *pin = NULL;
    uint64_t unused_key;

    if (request->total < SMALLEST_ZERO_COPY)
        return;
    if (larm_arena_pin(&larm_private_arena, span, &pin) ||
        larm_arena_pin(&larm_heap_arena, span, &pin)) {
        request->region = pin;
    } else if (request->total >= SMALLEST_REGISTRATION && span.bytes <= 2 * request->total) {
        request->region = larm_net.ops->register_memory(larm_net.origin, (void *)span.start,
                                                        span.bytes, true, &unused_key);
        request->transient = request->region != NULL;
    }
}

void larm_remote_patch(const struct larm_transfer *transfer, const struct larm_patches *patches,
                       uint64_t key)
{
    struct larm_request *request = larm_request_for_patch(transfer, patches);

    if (key != LARM_NO_RKEY && transfer->direction != LARM_ACC &&
        (patches->remote.levels == 0 || patches->remote.row >= SHORTEST_RDMA_ROW)) {
        request->route = LARM_RDMA_IF_IN_ORDER;
        request->key = (uint32_t)key;
        register_local(request, patches->local_span);
    }
    request->urgent = transfer->blocking && request->reads;
    if (transfer->blocking)
        perform(request, transfer->call);
    else
        post(request, transfer->handle);
}

void larm_remote_segments(const struct larm_transfer *transfer, void *const *local,
                          void *const *remote, size_t bytes, size_t count)
{
    const size_t room =
        larm_net.max_message - sizeof(struct larm_request_head) - LARM_LARGEST_ELEMENT;
    const size_t each = sizeof(void *) + (transfer->direction == LARM_GET ? 0 : bytes);
    const size_t most = larm_min(room / each, LARM_MAX_SEGMENTS);

    for (size_t first = 0; first < count; first += most)
        post(larm_request_for_segments(transfer, local + first, remote + first, bytes,
                                       larm_min(most, count - first)),
             transfer->handle);
}

static struct larm_request *create_word(enum larm_request_kind kind, int target, void *word,
                                        struct larm_word_update update)
{
    struct larm_request *request = create_urgent(kind, target, (uintptr_t)word);

    request->head.variant = (uint8_t)update.op;
    request->head.count = (uint16_t)update.width;
    request->head.operand = update.operand;
    request->head.expected = update.expected;
    request->writes = true;
    request->span = (struct larm_span){(uintptr_t)word, update.width};
    return request;
}

uint64_t larm_remote_word(int target, void *word, struct larm_word_update update)
{
    struct larm_request *request = create_word(LARM_REQUEST_WORD, target, word, update);
    uint64_t old = 0;

    larm_request_set_answer(request, &old, sizeof old);
    perform(request, "an atomic operation");
    return old;
}

void larm_remote_flag(int target, int32_t *flag, int32_t value)
{
    const struct larm_word_update update = {LARM_SWAP, sizeof value, (uint32_t)value, 0};

    perform(create_word(LARM_REQUEST_FLAG, target, flag, update), "room to send a flag");
}

void larm_remote_notification(int target)
{
    struct larm_request *request = create_urgent(LARM_REQUEST_NOTIFICATION, target, 0);

    /* So that a fence waits until it has been counted, as it has at once within a node. */
    request->writes = true;
    perform(request, "room to send a notification");
}

bool larm_remote_lock(int target, void *mutex, bool may_wait)
{
    uint8_t verdict = LARM_LOCK_ASK_AGAIN;

    while (verdict == LARM_LOCK_ASK_AGAIN) {
        struct larm_request *request = create_urgent(LARM_REQUEST_LOCK, target, (uintptr_t)mutex);

        request->head.variant = may_wait;
        request->head.cookie = pthread_self();
        request->local.base = (char *)&verdict;
        perform(request, "a mutex");
    }
    return verdict == LARM_LOCK_GRANTED;
}

void larm_remote_unlock(int target, void *mutex)
{
    struct larm_request *request = create_urgent(LARM_REQUEST_UNLOCK, target, (uintptr_t)mutex);

    /* So that a fence, and with it the freeing of the mutex, waits for this. */
    request->writes = true;
    perform(request, "room to release a mutex");
}

struct larm_span larm_remote_lookup(int target, uintptr_t address)
{
    struct larm_request *request = create_urgent(LARM_REQUEST_LOOKUP, target, address);
    struct larm_span block = {0};

    larm_request_set_answer(request, &block, sizeof block);
    perform(request, "the check of an address");
    return block;
}

static struct larm_request *create_packet(int target, const struct larm_envelope *envelope,
                                          const void *body)
{
    struct larm_request *request =
        larm_request_create(LARM_REQUEST_PACKET, target, sizeof *envelope, 0);

    memcpy(request->parts, envelope, sizeof *envelope);
    larm_request_set_data(request, body, envelope->bytes);
    request->urgent = true;
    return request;
}

void larm_remote_packet(int target, const struct larm_envelope *envelope, const void *body)
{
    perform(create_packet(target, envelope, body), "room to send a message");
}

void larm_remote_packet_behind(int target, const struct larm_envelope *envelope, const void *body)
{
    struct larm_request *request = create_packet(target, envelope, body);

    /* As if it wrote everywhere. */
    request->span = (struct larm_span){0, SIZE_MAX};
    post(request, NULL);
}

size_t larm_remote_longest_packet(void)
{
    return larm_min(LARM_LONGEST_PACKET, larm_net.max_message - sizeof(struct larm_request_head) -
                                             sizeof(struct larm_envelope));
}

void larm_remote_wait(struct larm_handle handle)
{
    larm_origin_enter();
    larm_origin_await(handle, "a non-blocking operation", LARM_NO_PEER);
    larm_origin_leave();
}

static bool check_handle(struct larm_handle handle, bool drive)
{
    larm_origin_enter();
    if (drive && larm_handle_is_pending(handle))
        larm_origin_poll();
    const bool complete = !larm_handle_is_pending(handle);

    larm_origin_leave();
    return complete;
}

bool larm_remote_test(struct larm_handle handle)
{
    return check_handle(handle, true);
}

bool larm_remote_is_complete(struct larm_handle handle)
{
    return check_handle(handle, false);
}

/* Has handle count what the route asks of the connection's requests so far. */
static void mark(struct larm_connection *connection, enum larm_route route,
                 struct larm_handle *handle)
{
    if (larm_list_empty(&connection->dirty_link) ||
        (route == LARM_MARKER && connection->unfinished == 0))
        return;
    struct larm_request *marker = create_urgent(LARM_REQUEST_ACK, connection->server_rank, 0);

    marker->route = route;
    larm_origin_submit(marker, handle);
}

/* The connection to lenient, if that is a rank, need only be complete locally. */
static void settle(int target, enum larm_route route, int lenient, const char *what)
{
    struct larm_handle handle = {0};
    int peer = target;

    larm_origin_enter();
    if (target != LARM_ALL_TARGETS) {
        mark(larm_connection_to(target), route, &handle);
    } else {
        const int lenient_server = lenient == LARM_NO_PEER ? lenient : larm_server_rank(lenient);

        LARM_LIST_FOREACH(item, &larm_connections.dirty) {
            struct larm_connection *c = LARM_CONTAINER_OF(item, struct larm_connection, dirty_link);

            peer = item == larm_connections.dirty.next ? c->server_rank : LARM_NO_PEER;
            mark(c, c->server_rank == lenient_server ? LARM_MARKER : route, &handle);
        }
    }
    larm_origin_await(handle, what, peer);
    larm_origin_leave();
}

void larm_remote_wait_target(int target)
{
    settle(target, LARM_MARKER, LARM_NO_PEER, "non-blocking operations");
}

void larm_remote_fence(int target)
{
    settle(target, LARM_FENCE, LARM_NO_PEER, "a fence");
}

void larm_remote_fence_before(int target)
{
    settle(LARM_ALL_TARGETS, LARM_FENCE, target, "a fence");
}
