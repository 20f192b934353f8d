#include "remote/origin/issue.h"

#include "base/counters.h"
#include "remote/origin/completion.h"
#include "remote/origin/flush.h"
#include "remote/origin/offer.h"
#include "remote/origin/route.h"

/* The thread that issues a postponed request may be a server, so it sends this much at a time. */
#define POSTPONED_TURN (256 * LARM_KIB)
/* Bounds the unanswered requests that a server copies aside, while an offer awaits its turn. */
#define MOST_BEHIND_OFFERS (32 * LARM_KIB)

static size_t data_left(const struct larm_request *request)
{
    return larm_request_data_bytes(request) - request->issued;
}

/* Writes the request's next record. False if the link has no room. */
static bool send_record(struct larm_connection *connection, struct larm_request *request)
{
    const struct larm_preamble preamble =
        larm_request_preamble(&request->head, request->parts, request->parts_bytes);
    const size_t left = data_left(request);
    struct larm_payload payload = {&request->local, request->local_segments, request->issued,
                                   request->issued + left, left};

    if (larm_request_may_be_split(request)) {
        request->head.offset = request->issued;
        payload.grain = LARM_LARGEST_ELEMENT;
    }
    const enum larm_record_fate fate =
        larm_channel_write(&connection->channel, &preamble, &payload);

    if (fate == LARM_RECORD_NO_ROOM)
        return false;
    request->issued = payload.from;
    larm_order_note_issued(&connection->order, request);
    larm_flush_note_record(connection, fate);
    return true;
}

/* Starts the request's next RDMA transfer. False if the link has no room. */
static bool start_rdma(struct larm_connection *connection, struct larm_request *request)
{
    struct larm_origin *origin = larm_origin_of(connection);
    const struct larm_net_ops *ops = origin->endpoint.transport.ops;
    struct larm_net_link *link = connection->channel.link;
    const struct larm_layout remote = larm_request_remote(request, request->rdma_address);
    const size_t left = request->total - request->issued;
    const struct larm_run here = larm_layout_run(&request->local, request->issued, left);
    const uint64_t there = (uintptr_t)larm_layout_run(&remote, request->issued, left).at;
    const bool completes =
        request->reads || request->region || larm_order_needs_completions(&connection->order);
    const size_t taken =
        request->writes
            ? ops->write(link, here.at, request->region, there, request->rkey, here.row,
                         completes ? request : NULL)
            : ops->read(link, here.at, request->region, there, request->rkey, here.row, request);

    if (taken == 0)
        return false;
    larm_count(request->writes ? LARM_COUNTER_RDMA_WRITES : LARM_COUNTER_RDMA_READS, 1);
    if (request->region)
        larm_count(LARM_COUNTER_ZERO_COPY_BYTES, (int64_t)taken);
    request->transfers += completes;
    connection->transfers += completes;
    origin->transfers += completes;
    request->issued += taken;
    larm_order_note_issued(&connection->order, request);
    larm_flush_note_rdma(connection, taken);
    return true;
}

bool larm_issue_ack(struct larm_connection *connection)
{
    struct larm_pool *pool = &connection->channel.endpoint->pool;

    if (!larm_order_has_unasked(&connection->order))
        return true;
    struct larm_request *ack =
        larm_request_create(pool, LARM_REQUEST_ACK, connection->channel.peer, 0);

    if (!send_record(connection, ack)) {
        larm_request_free(pool, ack);
        return false;
    }
    larm_count(LARM_COUNTER_ACK_REQUESTS, 1);
    larm_request_begin(connection, ack);
    larm_list_append(&connection->in_flight, &ack->entry);
    larm_answer_await(connection, ack);
    return true;
}

/* Reads a byte of the last write, and drops it. False if the link has no room. */
static bool issue_proving_read(struct larm_connection *connection)
{
    struct larm_pool *pool = &connection->channel.endpoint->pool;
    struct larm_request *read =
        larm_request_create(pool, LARM_REQUEST_ACK, connection->channel.peer, 0);

    larm_request_set_answer(read, &read->small_source, 1);
    read->head.row = 1;
    read->route = LARM_BY_RDMA;
    read->reads = true;
    read->rkey = connection->order.last_rdma_write.rkey;
    read->rdma_address = connection->order.last_rdma_write.address;
    if (!start_rdma(connection, read)) {
        larm_request_free(pool, read);
        return false;
    }
    larm_request_begin(connection, read);
    larm_list_append(&connection->in_flight, &read->entry);
    larm_order_note_asked(&connection->order, read);
    return true;
}

static LARM_NOINLINE bool send_behind_offers(struct larm_connection *connection,
                                             struct larm_request *request)
{
    const size_t bytes = sizeof request->head + request->parts_bytes + data_left(request);

    if (connection->behind_offers + bytes > MOST_BEHIND_OFFERS || !send_record(connection, request))
        return false;
    connection->behind_offers += bytes - data_left(request);
    return true;
}

static bool send_next(struct larm_connection *connection, struct larm_request *request)
{
    const enum larm_offer_fate fate =
        request->is_long ? larm_offer_next(connection, request) : LARM_OFFER_DECLINED;

    if (fate != LARM_OFFER_DECLINED)
        return fate == LARM_OFFER_MADE;
    return connection->offers > 0 && !larm_request_is_answered(request)
               ? send_behind_offers(connection, request)
               : send_record(connection, request);
}

static bool send_records(struct larm_connection *connection, struct larm_request *request)
{
    const bool answered = larm_request_is_answered(request);
    const size_t turn_ends = request->is_postponed ? request->issued + POSTPONED_TURN : SIZE_MAX;

    if (answered && connection->awaited_bytes >= LARM_MOST_AWAITED_BYTES)
        return false;
    do {
        if (request->issued >= turn_ends || !send_next(connection, request))
            return false;
    } while (data_left(request) > 0);
    if (request->head.kind != LARM_REQUEST_BYE)
        larm_count(LARM_COUNTER_REQUESTS, 1);
    if (answered)
        larm_answer_await(connection, request);
    return true;
}

static bool is_cleared(struct larm_connection *connection, struct larm_request *request)
{
    const enum larm_clearance clearance = larm_route_choose(connection, request);

    if (clearance == LARM_MUST_ASK)
        larm_issue_ack(connection);
    return clearance == LARM_CLEAR;
}

/* Issues as much of the request as it can. True once that is all of it. */
static bool issue(struct larm_connection *connection, struct larm_request *request)
{
    if (request->issued == 0 && !is_cleared(connection, request))
        return false;
    if (request->route == LARM_BY_SERVER)
        return send_records(connection, request);
    if (request->route == LARM_FENCE)
        return larm_order_fences_by_read(&connection->order) ? issue_proving_read(connection)
                                                             : larm_issue_ack(connection);
    while (request->issued < request->total)
        if (!start_rdma(connection, request))
            return false;
    return true;
}

static bool has_to_stay_in_flight(const struct larm_connection *connection,
                                  const struct larm_request *request)
{
    if (larm_request_is_marker(request))
        return !larm_list_empty(&connection->in_flight);
    /* A staged write has done with the program's bytes. */
    return !larm_list_empty(&request->in_awaited) ||
           (request->transfers > 0 && (request->reads || request->region));
}

/* Moves a request that is wholly issued to where its end will find it. */
static void launch(struct larm_connection *connection, struct larm_request *request)
{
    larm_list_remove(&request->entry);
    larm_flush_note_launch(connection, request);
    if (request->head.kind == LARM_REQUEST_BYE)
        connection->flow = LARM_DRAINING;
    if (request->head.kind == LARM_REQUEST_LOCK)
        larm_list_append(&connection->locks, &request->in_awaited);
    else if (has_to_stay_in_flight(connection, request))
        larm_list_append(&connection->in_flight, &request->entry);
    else
        larm_request_finish(connection, request);
}

static bool may_issue(const struct larm_connection *connection)
{
    return connection->flow == LARM_OPEN || connection->flow == LARM_LEAVING;
}

void larm_issue_postpone(struct larm_connection *connection)
{
    if (larm_list_empty(&connection->in_blocked))
        larm_list_append(&larm_origin_of(connection)->blocked, &connection->in_blocked);
}

bool larm_issue_queue(struct larm_connection *connection)
{
    bool advanced = false;

    while (may_issue(connection) && !larm_list_empty(&connection->queue)) {
        struct larm_request *request = LARM_REQUEST_OF(connection->queue.next, entry);
        const size_t issued_before = request->issued;
        const bool wanted_rdma = request->route == LARM_RDMA_IF_IN_ORDER &&
                                 !larm_channel_is_on_lane(&connection->channel);

        if (!issue(connection, request)) {
            larm_issue_postpone(connection);
            larm_flush_note_pause(connection);
            return advanced || request->issued != issued_before;
        }
        const bool took_detour = wanted_rdma && request->route == LARM_BY_SERVER;

        advanced = true;
        launch(connection, request);
        if (larm_order_wants_ack(&connection->order, took_detour) && may_issue(connection))
            larm_issue_ack(connection);
    }
    larm_list_remove(&connection->in_blocked);
    if (connection->flow != LARM_DETACHED)
        larm_flush_note_pause(connection);
    larm_connection_review(connection);
    return advanced;
}
