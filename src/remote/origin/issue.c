/*
 * A link keeps its messages and RDMA in order, but two things can still go wrong. RDMA can overtake
 * a write that is queued at the server, and a write can overtake a read, whether the device or the
 * server does the reading. Each is guarded here, and costs nothing when nothing is outstanding.
 */
#include <stdlib.h>

#include "base/counters.h"
#include "remote/network.h"
#include "remote/origin/connection.h"
#include "remote/record.h"

/* Bounds what a server keeps for one origin, while it has no room to answer. */
#define AWAITED_BYTES_LIMIT (64 * LARM_KIB)
/* Up to this size, going through the server is quicker than waiting for it to catch up. */
#define SMALL_TRANSFER (16 * LARM_KIB)

static struct larm_connections *const all = &larm_connections;

static void note_unsent(struct larm_connection *connection)
{
    connection->has_unsent = true;
    if (larm_list_empty(&connection->held_link))
        larm_list_append(&all->held, &connection->held_link);
}

static void note_sent(struct larm_connection *connection)
{
    if (connection->has_unsent)
        larm_count(LARM_COUNTER_SENDS, 1);
    connection->has_unsent = false;
    larm_list_remove(&connection->held_link);
}

void larm_connection_flush(struct larm_connection *connection)
{
    note_sent(connection);
    if (connection->link)
        larm_net.ops->flush(connection->link);
}

static size_t data_left(const struct larm_request *request)
{
    return larm_request_is_answered(request) ? 0 : request->total - request->issued;
}

static bool may_be_split(const struct larm_request *request)
{
    return request->head.kind == LARM_REQUEST_PUT || request->head.kind == LARM_REQUEST_ACC;
}

/* Writes the request's next record. False if the link has no room. */
static bool send_record(struct larm_connection *connection, struct larm_request *request)
{
    const struct larm_preamble preamble = {&request->head, sizeof request->head, request->parts,
                                           request->parts_bytes};
    const size_t left = data_left(request);
    struct larm_cargo cargo = {&request->local, request->local_segments, request->issued,
                               request->issued + left, left};

    if (may_be_split(request)) {
        request->head.offset = request->issued;
        cargo.grain = LARM_LARGEST_ELEMENT;
    }
    const enum larm_record_fate fate = larm_record_write(connection->link, &preamble, &cargo);

    if (fate == LARM_RECORD_NO_ROOM)
        return false;
    note_unsent(connection);
    if (fate == LARM_RECORD_FLUSHED)
        note_sent(connection);
    request->issued = cargo.from;
    connection->writes_issued += request->writes;
    /* RDMA may overtake a notification or an unlock, which touch none of the program's memory. */
    if (request->writes && request->span.bytes > 0)
        connection->last_server_write = connection->writes_issued;
    return true;
}

/* Starts the request's next piece. False if the link has no room. */
static bool start_rdma(struct larm_connection *connection, struct larm_request *request)
{
    const struct larm_layout remote = {(char *)request->head.address, request->head.row,
                                       request->head.count, request->remote_axes};
    const size_t left = request->total - request->issued;
    const struct larm_run here = larm_layout_run(&request->local, request->issued, left);
    const uint64_t there = (uintptr_t)larm_layout_run(&remote, request->issued, left).at;
    const size_t taken =
        request->writes
            ? larm_net.ops->write(connection->link, here.at, request->region, there, request->key,
                                  here.row, request->region ? request : NULL)
            : larm_net.ops->read(connection->link, here.at, request->region, there, request->key,
                                 here.row, request);

    if (taken == 0)
        return false;
    note_sent(connection);
    larm_count(request->writes ? LARM_COUNTER_RDMA_WRITES : LARM_COUNTER_RDMA_READS, 1);
    if (request->region)
        larm_count(LARM_COUNTER_ZERO_COPY_BYTES, (int64_t)taken);
    if (request->reads || request->region) {
        request->transfers++;
        connection->transfers++;
    }
    request->issued += taken;
    connection->writes_issued += request->writes;
    return true;
}

static void await_answer(struct larm_connection *connection, struct larm_request *request)
{
    all->awaited_connections += larm_list_empty(&connection->awaiting);
    all->answer_bytes += request->total;
    larm_list_append(&connection->awaiting, &request->answer_link);
    connection->awaited_bytes += larm_request_weight(request);
    request->writes_before = connection->writes_asked = connection->writes_issued;
}

/* Has an answer prove all writes so far, unless one will already. False if the link has no room. */
static bool ask_for_ack(struct larm_connection *connection)
{
    if (connection->writes_asked == connection->writes_issued)
        return true;
    struct larm_request *ack = larm_request_create(LARM_REQUEST_ACK, connection->server_rank, 0, 0);

    if (!send_record(connection, ack)) {
        free(ack);
        return false;
    }
    all->requests++;
    larm_count(LARM_COUNTER_ACK_REQUESTS, 1);
    larm_list_append(&connection->in_flight, &ack->link);
    await_answer(connection, ack);
    return true;
}

/* False while RDMA has to wait for the server. */
static bool choose_route(struct larm_connection *connection, struct larm_request *request)
{
    if (connection->last_server_write <= connection->writes_done) {
        request->route = LARM_BY_RDMA;
    } else if (request->total <= SMALL_TRANSFER) {
        request->route = LARM_BY_SERVER;
    } else {
        if (connection->writes_asked < connection->last_server_write)
            ask_for_ack(connection);
        return false;
    }
    return true;
}

static bool send_records(struct larm_connection *connection, struct larm_request *request)
{
    const bool answered = larm_request_is_answered(request);

    if (answered && connection->awaited_bytes >= AWAITED_BYTES_LIMIT)
        return false;
    do {
        if (!send_record(connection, request))
            return false;
    } while (data_left(request) > 0);
    if (request->head.kind != LARM_REQUEST_BYE)
        larm_count(LARM_COUNTER_REQUESTS, 1);
    if (answered)
        await_answer(connection, request);
    return true;
}

/* Issues as much of the request as it can. True once that is all of it. */
static bool issue(struct larm_connection *connection, struct larm_request *request)
{
    if (request->route == LARM_MARKER)
        return true;
    if (request->route == LARM_FENCE)
        return ask_for_ack(connection);
    if (!request->reads && larm_spans_overlap(request->span, connection->read_span))
        return false;
    if (request->route == LARM_RDMA_IF_IN_ORDER && !choose_route(connection, request))
        return false;
    if (request->route == LARM_BY_SERVER)
        return send_records(connection, request);
    while (request->issued < request->total)
        if (!start_rdma(connection, request))
            return false;
    return true;
}

/* Moves a request that is wholly issued to where its end will find it. */
static void launch(struct larm_connection *connection, struct larm_request *request)
{
    const bool is_marker = request->route == LARM_MARKER || request->route == LARM_FENCE;

    larm_list_remove(&request->link);
    if (request->reads) {
        connection->reads++;
        connection->read_span = larm_spans_join(connection->read_span, request->span);
    }
    if (request->head.kind == LARM_REQUEST_BYE)
        connection->state = LARM_DRAINING;
    if (request->head.kind == LARM_REQUEST_LOCK)
        larm_list_append(&connection->locks, &request->answer_link);
    else if (request->transfers > 0 || !larm_list_empty(&request->answer_link) ||
             (is_marker && !larm_list_empty(&connection->in_flight)))
        larm_list_append(&connection->in_flight, &request->link);
    else
        larm_request_finish(connection, request);
}

static bool may_issue(const struct larm_connection *connection)
{
    return connection->state == LARM_OPEN || connection->state == LARM_LEAVING;
}

bool larm_connection_pump(struct larm_connection *connection)
{
    bool advanced = false;
    bool urgent = false;

    while (may_issue(connection) && !larm_list_empty(&connection->queue)) {
        struct larm_request *request =
            LARM_CONTAINER_OF(connection->queue.next, struct larm_request, link);
        const size_t issued_before = request->issued;

        if (!issue(connection, request)) {
            if (larm_list_empty(&connection->blocked_link))
                larm_list_append(&all->blocked, &connection->blocked_link);
            /* What it waits for may still be in the open message. */
            larm_connection_flush(connection);
            return advanced || request->issued != issued_before;
        }
        advanced = true;
        urgent |= request->urgent || request->route == LARM_BY_RDMA;
        launch(connection, request);
    }
    larm_list_remove(&connection->blocked_link);
    if (urgent)
        larm_connection_flush(connection);
    larm_connection_review(connection);
    return advanced;
}

bool larm_connection_submit(struct larm_connection *connection, struct larm_request *request)
{
    const bool is_first = larm_list_empty(&connection->queue);
    const bool is_lone_write = request->writes && !larm_request_is_answered(request) &&
                               connection->writes_done == connection->writes_issued;
    const bool fence_likely = connection->fence_likely;

    all->requests++;
    connection->unfinished += larm_request_holds_buffer(request);
    if (larm_list_empty(&connection->dirty_link)) {
        larm_list_append(&all->dirty, &connection->dirty_link);
        /* Relaxed: a fence in another thread is ordered after this call by the program. */
        atomic_fetch_add_explicit(&larm_dirty_connections, 1, memory_order_relaxed);
    }
    connection->fence_likely = request->route == LARM_FENCE;
    larm_list_append(&connection->queue, &request->link);
    larm_connection_use(connection);
    if (is_first)
        larm_connection_pump(connection);
    if (!larm_list_empty(&connection->queue))
        return false;
    /* Where each write has been fenced, the fence's request rides on the write's message. */
    if (is_lone_write && fence_likely && connection->has_unsent)
        ask_for_ack(connection);
    return true;
}
