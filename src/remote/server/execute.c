#include "remote/server/execute.h"

#include "base/counters.h"
#include "node/accumulate.h"
#include "node/bounds.h"
#include "remote/server/backlog.h"
#include "remote/server/mutex_queue.h"
#include "remote/server/pull.h"
#include "remote/server/reply.h"
#include "shape/float_mode.h"
#include "shape/segments.h"

static const struct larm_node *node_of(const struct larm_client *client)
{
    return client->channel.endpoint->node;
}

static _Noreturn void reject(const struct larm_client *client, const char *fault)
{
    larm_channel_reject(&client->channel, "request", fault);
}

static void check_span(const struct larm_client *client, struct larm_span span, int target)
{
    const struct larm_bounds bounds = larm_bounds(node_of(client)->segment);

    if (LARM_UNLIKELY(!larm_bounds_hold(&bounds, span, target)) &&
        !larm_bounds_admit(node_of(client)->segment, span, target))
        larm_fatal(client->channel.endpoint->transport.ops->name,
                   "rank %d on %s asked for %zu bytes at %p, which lie in no live allocation of "
                   "rank %d; fence and synchronise before memory is freed",
                   client->channel.peer,
                   larm_host_of(node_of(client)->topology, client->channel.peer), span.bytes,
                   (void *)span.start, target);
}

/* Also finds their span. */
static void check_segments(const struct larm_client *client, struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;
    const struct larm_bounds bounds = larm_bounds(node_of(client)->segment);

    if (head->row > LARM_LONGEST_SEGMENT)
        reject(client, "too long a segment");
    request->span = larm_segments_span(request->segments, head->row, head->count);
    if (larm_bounds_hold(&bounds, request->span, head->target))
        return;
    for (size_t i = 0; i < head->count; i++)
        check_span(client, (struct larm_span){(uintptr_t)request->segments[i], head->row},
                   head->target);
}

static void check(const struct larm_client *client, struct larm_decoded_request *request)
{
    const struct larm_topology *t = node_of(client)->topology;
    const int target = request->head->target;

    if (target < 0 || target >= t->size || !larm_is_near(t, target) ||
        larm_server_rank(t, target) != t->rank)
        reject(client, "a target that this server does not serve");
    if (client->state == LARM_CLIENT_LEAVING)
        reject(client, "followed a goodbye");
    if (request->envelope && request->envelope->source != client->channel.peer)
        reject(client, "another rank as its source");
    if (request->segments)
        check_segments(client, request);
    else if (request->span.bytes > 0)
        check_span(client, request->span, target);
}

/* The bytes of the heap that an accumulate's record covers. */
static size_t extent_of(const struct larm_decoded_request *request)
{
    return request->fetches ? request->total : request->data_bytes;
}

/* Such a write may be a flag, and so is one atomic store. */
static bool is_one_word(const struct larm_decoded_request *request)
{
    return (request->total == sizeof(uint64_t) || request->total == sizeof(uint32_t)) &&
           request->patch.levels == 0 && extent_of(request) == request->total &&
           ((uintptr_t)request->patch.base & (request->total - 1)) == 0;
}

/* Straight from the message. Each goes on after `done` bytes, and returns how far it got. */
static size_t accumulate_patch(const struct larm_node *node,
                               const struct larm_decoded_request *request, struct larm_scale scale,
                               size_t done)
{
    const size_t extent = extent_of(request);

    if (is_one_word(request))
        return larm_try_accumulate_word(node, scale, request->patch.base, request->data, extent);
    while (done < extent) {
        const struct larm_run run =
            larm_layout_run(&request->patch, request->head->offset + done, extent - done);
        const struct larm_rows rows = {run.stride, (ptrdiff_t)run.row, run.row, run.rows};
        const size_t added =
            larm_try_accumulate_rows(node, scale, run.at, request->data + done, &rows);

        done += added;
        if (added < run.row * run.rows)
            break;
    }
    return done;
}

static size_t accumulate_list(const struct larm_node *node,
                              const struct larm_decoded_request *request, struct larm_scale scale,
                              size_t done)
{
    const struct larm_request_head *head = request->head;
    const size_t first = done / head->row;
    void *sources[LARM_MAX_SEGMENTS];

    for (size_t i = first; i < head->count; i++)
        sources[i] = (char *)request->data + i * head->row;
    return done + larm_try_accumulate_segments(node, request->span, scale,
                                               request->segments + first, sources + first,
                                               head->row, head->count - first);
}

/* False if a lock stopped it. This thread may be the program's, with a mode and traps of its own.
 */
static bool accumulate(struct larm_client *client, const struct larm_decoded_request *request,
                       struct larm_scale scale)
{
    const uint64_t own_mode = larm_float_mode_enter(request->float_mode);
    const size_t done =
        request->segments ? accumulate_list(node_of(client), request, scale, client->accumulated)
                          : accumulate_patch(node_of(client), request, scale, client->accumulated);

    larm_float_mode_leave(own_mode);
    client->accumulated = done < extent_of(request) ? done : 0;
    return done == extent_of(request);
}

/* If a lock stops it, the old values so far are the start of its answer. */
static LARM_NOINLINE bool operate(struct larm_client *client,
                                  const struct larm_decoded_request *request)
{
    char old[LARM_MOST_FETCHED];
    char *end = old;
    const struct larm_operation operation = {request->op, request->scale.element,
                                             request->fetches ? &end : NULL};
    struct larm_decoded_request with_source = *request;

    /* It is never read, but must have the length of the patch. */
    if (request->op == LARM_FETCH)
        with_source.data = old;

    const bool is_done =
        accumulate(client, &with_source, (struct larm_scale){LARM_BY_OPERATION, &operation});

    if (end > old)
        larm_reply_with_value(client, old, (size_t)(end - old));
    return is_done;
}

static uint64_t update_word(const struct larm_client *client, const struct larm_request_head *head)
{
    return larm_word_apply_and_wake(
        larm_neighbour(node_of(client), head->target), (void *)head->address,
        (struct larm_word_update){head->variant, head->count, head->operand, head->expected});
}

static void answer_word(struct larm_client *client, const struct larm_request_head *head)
{
    const uint64_t old = update_word(client, head);

    larm_reply_with_value(client, &old, sizeof old);
}

static LARM_NOINLINE void update_words(struct larm_client *client,
                                       const struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;
    char old[LARM_MAX_SEGMENTS * sizeof(uint64_t)];

    larm_word_apply_list(larm_neighbour(node_of(client), head->target),
                         &(struct larm_word_list){request->op, head->row, head->count,
                                                  request->segments, request->data,
                                                  request->data + request->data_bytes / 2, old});
    if (request->fetches)
        larm_reply_with_value(client, old, request->total);
}

static void answer_lookup(struct larm_client *client, const struct larm_request_head *head)
{
    const struct larm_found_block block =
        larm_bounds_block(node_of(client)->segment, head->address, head->target);

    larm_reply_with_value(client, &block, sizeof block);
}

static void put(const struct larm_decoded_request *request)
{
    uint64_t word = 0;

    if (!is_one_word(request)) {
        larm_layout_unpack(&request->patch, request->head->offset, request->data,
                           request->data_bytes);
        return;
    }
    memcpy(&word, request->data, request->total);
    larm_word_release(request->patch.base, word, request->total);
}

static bool combine(struct larm_client *client, const struct larm_decoded_request *request)
{
    return request->scale.value ? accumulate(client, request, request->scale)
                                : operate(client, request);
}

/* Treats each piece that has come as a record of its own. False until the last is done. */
static LARM_NOINLINE bool pull(struct larm_client *client,
                               const struct larm_decoded_request *request)
{
    struct larm_request_head head = *request->head;
    struct larm_decoded_request record = *request;

    if (client->channel.endpoint->transport.traits.costs.pull_block == 0 ||
        larm_channel_is_on_lane(&client->channel))
        reject(client, "data that this server has no way to pull");
    record.head = &head;
    do {
        const struct larm_pulled_piece piece = larm_pull_peek(client, request->source);

        if (!piece.data)
            return false;
        head.offset = request->head->offset + piece.offset;
        record.data = piece.data;
        record.data_bytes = piece.bytes;
        if (head.kind == LARM_REQUEST_PUT_PULL)
            put(&record);
        else if (!combine(client, &record))
            return false;
    } while (!larm_pull_advance(client, request->source));
    larm_reply_with_value(client, NULL, 0);
    return true;
}

/* False if it could not be finished. */
static bool execute(struct larm_client *client, const struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;

    /* A program that sees this request's effect must see that of the origin's earlier ones. */
    larm_order_before_write();
    switch (head->kind) {
    case LARM_REQUEST_PUT:
        put(request);
        break;
    case LARM_REQUEST_PUT_LIST:
        larm_segments_unpack(request->segments, head->row, request->data, head->count);
        break;
    case LARM_REQUEST_ACC:
    case LARM_REQUEST_ACC_LIST:
        return combine(client, request);
    case LARM_REQUEST_PUT_PULL:
    case LARM_REQUEST_ACC_PULL:
        return pull(client, request);
    case LARM_REQUEST_GET:
    case LARM_REQUEST_GET_LIST:
        larm_reply_with_data(client, request);
        break;
    case LARM_REQUEST_WORD:
        answer_word(client, head);
        break;
    case LARM_REQUEST_FLAG:
        update_word(client, head);
        break;
    case LARM_REQUEST_WORD_LIST:
        update_words(client, request);
        break;
    case LARM_REQUEST_NOTIFICATION:
        larm_notification_add(node_of(client), head->target, client->channel.peer);
        break;
    case LARM_REQUEST_PACKET:
        larm_backlog_deliver(larm_server_of(client), head->target, request->envelope,
                             request->data);
        break;
    case LARM_REQUEST_LOCK:
        larm_mutex_queue_lock(client, (void *)head->address, head->variant != 0,
                              (uint32_t)head->cookie);
        break;
    case LARM_REQUEST_UNLOCK:
        if (!larm_mutex_queue_unlock(client, (void *)head->address))
            reject(client, "released a mutex that its sender does not hold");
        break;
    case LARM_REQUEST_LOOKUP:
        answer_lookup(client, head);
        break;
    case LARM_REQUEST_BYE:
        larm_server_of(client)->leaving_count += client->state == LARM_CLIENT_ACTIVE;
        client->state = LARM_CLIENT_LEAVING;
        larm_mutex_queue_withdraw(client);
        larm_reply_with_value(client, NULL, 0);
        break;
    default:
        larm_reply_with_value(client, NULL, 0);
        break;
    }
    return true;
}

size_t larm_execute_decode(const struct larm_client *client, const void *records, size_t bytes,
                           struct larm_decoded_request *request)
{
    const char *fault;
    const size_t length = larm_decode_request(records, bytes, request, &fault);

    if (fault)
        reject(client, fault);
    if (request->head->kind == LARM_REQUEST_ABORT)
        larm_terminate((int)request->head->status);
    return length;
}

struct larm_executed larm_execute(struct larm_client *client, const void *records, size_t bytes)
{
    struct larm_executed done = {0};

    while (done.bytes < bytes) {
        struct larm_decoded_request request;
        const size_t length = larm_execute_decode(client, (const char *)records + done.bytes,
                                                  bytes - done.bytes, &request);

        check(client, &request);
        if (!execute(client, &request))
            break;
        done.bytes += length;
        done.records++;
    }
    larm_count(LARM_COUNTER_SERVED, done.records);
    /* Every core must see these writes before an answer can tell the origin that they are done. */
    atomic_thread_fence(memory_order_seq_cst);
    return done;
}
