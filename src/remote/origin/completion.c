#include <stdlib.h>

#include "base/counters.h"
#include "remote/network.h"
#include "remote/origin/connection.h"

static struct larm_connections *const all = &larm_connections;

static void release(struct larm_connection *connection, struct larm_request *request)
{
    larm_list_remove(&request->link);
    if (request->reads && --connection->reads == 0)
        connection->read_span = (struct larm_span){0};
    if (request->transient)
        larm_net.ops->deregister_memory(request->region);
    if (request->handle_slot != 0)
        larm_handle_finish_one(request->handle_slot);
    connection->unfinished -= larm_request_holds_buffer(request);
    all->requests--;
    all->changed = true;
    free(request);
}

void larm_request_finish(struct larm_connection *connection, struct larm_request *request)
{
    release(connection, request);
    LARM_LIST_FOREACH(item, &connection->in_flight) {
        struct larm_request *oldest = LARM_CONTAINER_OF(item, struct larm_request, link);

        if (oldest->route != LARM_MARKER && oldest->route != LARM_FENCE)
            break;
        release(connection, oldest);
    }
}

static _Noreturn void reject(const struct larm_connection *connection, const char *fault)
{
    larm_net_reject(connection->server_rank, "reply", fault);
}

static void take_data(struct larm_connection *connection, const struct larm_decoded_reply *reply)
{
    if (larm_list_empty(&connection->awaiting))
        reject(connection, "no request");
    struct larm_request *request =
        LARM_CONTAINER_OF(connection->awaiting.next, struct larm_request, answer_link);

    if (reply->data_bytes > request->total - request->answered ||
        (request->local_segments && reply->data_bytes % request->head.row != 0))
        reject(connection, "the wrong length for its request");
    larm_request_unpack(request, reply->data, reply->data_bytes);
    request->answered += reply->data_bytes;
    all->answer_bytes -= reply->data_bytes;
    if (request->answered < request->total)
        return;
    larm_list_pop(&connection->awaiting);
    all->awaited_connections -= larm_list_empty(&connection->awaiting);
    connection->awaited_bytes -= larm_request_weight(request);
    connection->writes_done = request->writes_before;
    larm_request_finish(connection, request);
}

static void take_verdict(struct larm_connection *connection, const struct larm_reply_head *head)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that removal unlinks from the head. */
    LARM_LIST_FOREACH(item, &connection->locks) {
        struct larm_request *request = LARM_CONTAINER_OF(item, struct larm_request, answer_link);

        if (request->head.cookie == head->cookie) {
            larm_list_remove(item);
            *(uint8_t *)request->local.base = head->verdict;
            larm_request_finish(connection, request);
            return;
        }
    }
    reject(connection, "no request");
}

/* A link goes once its goodbye is answered and its last RDMA is over. */
static void after_completions(struct larm_connection *connection)
{
    if (connection->state == LARM_DRAINING && larm_list_empty(&connection->in_flight) &&
        connection->transfers == 0) {
        connection->state = LARM_CLOSING;
        larm_net.ops->disconnect(connection->link);
    }
    larm_connection_review(connection);
}

void larm_connection_received(void *context, const void *message, size_t bytes)
{
    struct larm_connection *connection = context;

    larm_count(LARM_COUNTER_REPLIES, 1);
    connection->burst = 0;
    for (size_t at = 0; at < bytes;) {
        struct larm_decoded_reply reply;
        const char *fault;

        at += larm_decode_reply((const char *)message + at, bytes - at, &reply, &fault);
        if (fault)
            reject(connection, fault);
        if (reply.head->kind == LARM_REPLY_DATA)
            take_data(connection, &reply);
        else if (reply.head->kind == LARM_REPLY_LOCK)
            take_verdict(connection, reply.head);
        else if (reply.head->kind == LARM_REPLY_LEAVE)
            larm_connection_leave(connection);
        else
            larm_terminate((int)reply.head->cookie);
    }
    after_completions(connection);
}

void larm_connection_transferred(void *context, void *cookie)
{
    struct larm_connection *connection = context;
    struct larm_request *request = cookie;

    connection->transfers--;
    if (--request->transfers == 0 && request->issued == request->total)
        larm_request_finish(connection, request);
    after_completions(connection);
}
