#include "remote/origin/completion.h"

static LARM_NOINLINE void charge_target(struct larm_origin *origin,
                                        const struct larm_request *request)
{
    const struct larm_topology *t = origin->endpoint.topology;
    const int target = request->head.target;

    larm_profile_record_share(
        larm_bin_of(larm_nodes_per_bin(t->size, t->nodes), target, t->node_of[target]),
        larm_handle_take_share(&request->handle_slot->parts[origin->endpoint.index], larm_now()));
}

void larm_request_begin(struct larm_connection *connection, struct larm_request *request)
{
    larm_origin_of(connection)->requests++;
    connection->unfinished += larm_request_holds_buffer(request);
}

static void release(struct larm_connection *connection, struct larm_request *request)
{
    struct larm_origin *origin = larm_origin_of(connection);

    LARM_ASSERT(!request->is_finished && larm_list_empty(&request->in_awaited));
    larm_list_remove(&request->entry);
    if (request->is_transient)
        origin->endpoint.transport.ops->deregister_memory(request->region);
    if (request->handle_slot) {
        if (LARM_UNLIKELY(request->handle_slot->parts[origin->endpoint.index].timed_until != 0))
            charge_target(origin, request);
        larm_handle_finish_one(origin->handles, origin->endpoint.index, request->handle_slot);
    }
    if (origin->newest == request)
        origin->newest = NULL;
    connection->unfinished -= larm_request_holds_buffer(request);
    origin->requests--;
    origin->changed = true;
    request->is_finished = true;
    if (request->transfers > 0) {
        larm_list_append(&connection->lingering, &request->entry);
        return;
    }
    LARM_ASSERT(larm_list_empty(&request->footprint.entry));
    larm_request_free(&origin->endpoint.pool, request);
}

void larm_request_finish(struct larm_connection *connection, struct larm_request *request)
{
    release(connection, request);
    LARM_LIST_FOREACH(item, &connection->in_flight) {
        if (!larm_request_is_marker(LARM_REQUEST_OF(item, entry)))
            break;
        release(connection, LARM_REQUEST_OF(item, entry));
    }
}

void larm_answer_await(struct larm_connection *connection, struct larm_request *request)
{
    struct larm_origin *origin = larm_origin_of(connection);

    origin->awaited_connections += larm_list_empty(&connection->awaiting);
    origin->answer_bytes += larm_request_answer_bytes(request);
    larm_list_append(&connection->awaiting, &request->in_awaited);
    connection->awaited_bytes += larm_request_weight(request);
    larm_order_note_asked(&connection->order, request);
}

static _Noreturn void reject(const struct larm_connection *connection, const char *fault)
{
    larm_channel_reject(&connection->channel, "reply", fault);
}

static void end_offer(struct larm_connection *connection, const struct larm_request *offer)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (offer->staged)
        larm_staging_give(&origin->staging, &origin->endpoint.transport, offer->staged);
    origin->following_offers -= offer->follows_answers;
    if (--connection->offers == 0)
        connection->behind_offers = 0;
}

void larm_answer_take_data(struct larm_connection *connection,
                           const struct larm_decoded_reply *reply)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (larm_list_empty(&connection->awaiting))
        reject(connection, "no request");
    struct larm_request *request = LARM_REQUEST_OF(connection->awaiting.next, in_awaited);

    if (reply->data_bytes > larm_request_answer_bytes(request) - request->answered ||
        (request->local_segments && !request->old && reply->data_bytes % request->head.row != 0))
        reject(connection, "the wrong length for its request");
    larm_request_unpack(request, reply->data, reply->data_bytes);
    request->answered += reply->data_bytes;
    origin->answer_bytes -= reply->data_bytes;
    if (request->answered < larm_request_answer_bytes(request))
        return;
    if (request->is_offer)
        end_offer(connection, request);
    larm_list_pop(&connection->awaiting);
    origin->awaited_connections -= larm_list_empty(&connection->awaiting);
    connection->awaited_bytes -= larm_request_weight(request);
    larm_order_note_answered(&connection->order, request);
    larm_request_finish(connection, request);
}

void larm_answer_take_verdict(struct larm_connection *connection,
                              const struct larm_reply_head *head)
{
    LARM_LIST_FOREACH(item, &connection->locks) {
        struct larm_request *request = LARM_REQUEST_OF(item, in_awaited);

        if (request->head.cookie == head->cookie) {
            larm_list_remove(item);
            *(uint8_t *)request->local.base = head->verdict;
            larm_request_finish(connection, request);
            return;
        }
    }
    reject(connection, "no request");
}

void larm_request_take_completion(struct larm_connection *connection, struct larm_request *request)
{
    struct larm_origin *origin = larm_origin_of(connection);

    LARM_ASSERT(request->transfers > 0);
    connection->transfers--;
    origin->transfers--;
    if (--request->transfers > 0)
        return;
    larm_order_note_transferred(&connection->order, request);
    if (request->is_finished) {
        larm_list_remove(&request->entry);
        larm_request_free(&origin->endpoint.pool, request);
    } else if (request->issued == request->total) {
        larm_request_finish(connection, request);
    }
}

bool larm_connection_is_clean(const struct larm_connection *connection)
{
    return larm_list_empty(&connection->queue) && larm_list_empty(&connection->in_flight) &&
           larm_order_is_settled(&connection->order);
}

void larm_connection_note_dirty(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (!larm_list_empty(&connection->in_dirty))
        return;
    larm_list_append(&origin->dirty, &connection->in_dirty);
    /* Relaxed: a fence in another thread is ordered after this call by the program. */
    atomic_store_explicit(&origin->is_dirty, true, memory_order_relaxed);
}

void larm_connection_review(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    if (larm_list_empty(&connection->in_dirty) || !larm_connection_is_clean(connection))
        return;
    larm_list_remove(&connection->in_dirty);
    /* Release: a thread that finds the origin idle must see the data of the gets that we ended. */
    if (larm_list_empty(&origin->dirty))
        atomic_store_explicit(&origin->is_dirty, false, memory_order_release);
}
