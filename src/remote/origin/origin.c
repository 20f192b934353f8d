#include "remote/origin/origin.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/counters.h"
#include "remote/origin/append.h"
#include "remote/origin/completion.h"
#include "remote/origin/flush.h"
#include "remote/origin/issue.h"
#include "remote/origin/links.h"

/* More answers than this would fill the transport's buffers, and stall their servers. */
#define UNATTENDED_BYTES (64 * LARM_KIB)
#define UNATTENDED_CONNECTIONS 8
/* For so long after one server has asked for a link back, others are likely to. */
#define CROWDED_TIME (10 * LARM_SECOND)

static void take_leave(struct larm_connection *connection)
{
    struct larm_origin *origin = larm_origin_of(connection);

    origin->crowded_until = origin->endpoint.clock->now() + CROWDED_TIME;
    larm_link_leave(connection);
}

static uint32_t read_replies(struct larm_channel *channel, const void *message, size_t bytes)
{
    struct larm_connection *connection = LARM_CONNECTION_OF(channel, channel);
    uint32_t count = 0;

    for (size_t at = 0; at < bytes; count++) {
        struct larm_decoded_reply reply;
        const char *fault;

        at += larm_decode_reply((const char *)message + at, bytes - at, &reply, &fault);
        if (fault)
            larm_channel_reject(channel, "reply", fault);
        if (reply.head->kind == LARM_REPLY_DATA)
            larm_answer_take_data(connection, &reply);
        else if (reply.head->kind == LARM_REPLY_LOCK)
            larm_answer_take_verdict(connection, reply.head);
        else if (reply.head->kind == LARM_REPLY_LEAVE)
            take_leave(connection);
        else
            larm_terminate((int)reply.head->cookie);
    }
    return count;
}

static void review(struct larm_connection *connection)
{
    larm_link_review(connection);
    larm_connection_review(connection);
}

static void received(void *context, const void *message, size_t bytes)
{
    static const struct larm_reader reader = {"reply", offsetof(struct larm_reply_head, sequence),
                                              read_replies};
    struct larm_connection *connection = context;

    larm_count(LARM_COUNTER_REPLIES, 1);
    larm_flush_note_reply(connection);
    larm_channel_receive(&connection->channel, &reader, message, bytes);
    review(connection);
}

static void transferred(void *context, void *cookie)
{
    struct larm_request *request = cookie;

    if (!request->is_finished)
        larm_flush_note_reply(context);
    larm_request_take_completion(context, request);
    review(context);
}

static bool expects(void *context)
{
    const struct larm_connection *connection = context;

    return larm_channel_is_on_lane(&connection->channel) &&
           (connection->is_watch || !larm_list_empty(&connection->awaiting) ||
            !larm_list_empty(&connection->locks));
}

static const struct larm_net_contact *choose_witness(void *context, uint64_t dice)
{
    const struct larm_connection *connection = context;
    const struct larm_origin *origin = larm_origin_of(connection);
    const struct larm_topology *t = origin->endpoint.topology;
    const struct larm_node_entry *node = &t->node_entries[t->node_of[connection->channel.peer]];

    if (node->servers == 1)
        return NULL;
    const int other = node->first_server + (int)(dice % (uint64_t)(node->servers - 1));

    return &origin->addresses[other + (other >= larm_server_number(t, connection->channel.peer))]
                .contact;
}

static void lane_failed(void *context, const char *failure)
{
    const struct larm_channel *channel = &((struct larm_connection *)context)->channel;

    larm_endpoint_lost_link(channel->endpoint, channel->peer, failure);
}

struct larm_origin *larm_origin_open(const struct larm_surroundings *around, size_t index,
                                     char *why, size_t capacity)
{
    static const struct larm_endpoint_events events = {
        .links = {.connected = larm_link_connected,
                  .received = received,
                  .transferred = transferred,
                  .closed = larm_link_closed,
                  .refused = larm_link_refused,
                  .datagram = larm_endpoint_take_datagram},
        .lanes = {.received = received,
                  .expects = expects,
                  .choose_witness = choose_witness,
                  .failed = lane_failed}};
    struct larm_origin *origin = larm_calloc(1, sizeof *origin);
    struct larm_net_address own;

    if (!larm_endpoint_open(&origin->endpoint, around, LARM_NET_ORIGIN, &events, &own, why,
                            capacity)) {
        free(origin);
        return NULL;
    }
    origin->endpoint.index = index;
    origin->appender.lent_for = LARM_NOT_LENT;
    origin->rules = larm_order_rules_for(&origin->endpoint.transport.traits);
    larm_directory_init(&origin->directory);
    larm_list_init(&origin->open);
    larm_list_init(&origin->awaiting_slot);
    larm_list_init(&origin->blocked);
    larm_list_init(&origin->held);
    larm_list_init(&origin->dirty);
    return origin;
}

static bool deals_with(const struct larm_origin *origin, int target)
{
    const struct larm_topology *t = origin->endpoint.topology;

    return larm_origin_for(t, origin->handles->origins, larm_server_number(t, target)) ==
           origin->endpoint.index;
}

/* Its part of what is dealt out among the rank's origins. */
static size_t share_of(const struct larm_origin *origin, size_t total)
{
    const size_t origins = origin->handles->origins;

    return total / origins + (origin->endpoint.index < total % origins);
}

/*
 * An idle lane shows nothing, so in a job of lanes each node keeps a link to the next. A lost node
 * breaks that ring, and the news of any failure goes round it. The request introduces us.
 */
static void watch_next_node(struct larm_origin *origin)
{
    const struct larm_topology *t = origin->endpoint.topology;
    const int next = t->by_node[t->node_entries[(t->node + 1) % t->nodes].first];

    if (!deals_with(origin, next))
        return;
    larm_endpoint_lock(&origin->endpoint);
    struct larm_connection *connection = larm_origin_connection(origin, next);

    connection->is_watch = true;
    larm_origin_submit(
        connection, larm_request_create(&origin->endpoint.pool, LARM_REQUEST_ACK, next, 0), NULL);
    larm_endpoint_unlock(&origin->endpoint);
}

void larm_origin_start(struct larm_origin *origin, struct larm_handles *handles,
                       const struct larm_net_address *addresses, size_t most_links)
{
    const struct larm_topology *t = origin->endpoint.topology;
    const size_t cap = larm_endpoint_cap(&origin->endpoint, most_links);

    origin->handles = handles;
    origin->addresses = addresses;
    origin->cap = cap == SIZE_MAX ? cap : share_of(origin, cap);
    origin->has_slot_for_all = origin->cap >= share_of(origin, larm_far_servers(t));
    origin->by_server = larm_calloc((size_t)t->servers, sizeof(void *));
    if (origin->endpoint.lanes && cap < larm_far_servers(t) && t->local_rank == 0)
        watch_next_node(origin);
}

static void free_requests(struct larm_origin *origin, struct larm_list *list)
{
    while (!larm_list_empty(list))
        larm_request_free(&origin->endpoint.pool, LARM_REQUEST_OF(larm_list_pop(list), entry));
}

/* After the last fence only a goodbye, a completion or a packet that nobody awaits can be left. */
static void free_connection(struct larm_origin *origin, struct larm_connection *connection)
{
    larm_order_destroy(&connection->order);
    free_requests(origin, &connection->queue);
    free_requests(origin, &connection->in_flight);
    free_requests(origin, &connection->lingering);
    larm_channel_attach(&connection->channel, NULL);
    free(connection);
}

void larm_origin_close(struct larm_origin *origin)
{
    larm_endpoint_close(&origin->endpoint);
    for (int server = 0; origin->by_server && server < origin->endpoint.topology->servers; server++)
        if (origin->by_server[server])
            free_connection(origin, origin->by_server[server]);
    free(origin->by_server);
    larm_endpoint_lock(&origin->endpoint);
    larm_staging_destroy(&origin->staging, &origin->endpoint.transport);
    larm_endpoint_unlock(&origin->endpoint);
    larm_directory_destroy(&origin->directory);
    larm_endpoint_destroy(&origin->endpoint);
    free(origin);
}

static LARM_NOINLINE struct larm_connection *create_connection(struct larm_origin *origin,
                                                               int target)
{
    struct larm_connection *c = larm_calloc(1, sizeof *c);
    struct larm_list *const lists[] = {&c->queue,      &c->in_flight, &c->awaiting,
                                       &c->locks,      &c->lingering, &c->in_slots,
                                       &c->in_blocked, &c->in_held,   &c->in_dirty};

    LARM_ASSERT(deals_with(origin, target));
    for (size_t i = 0; i < LARM_COUNT_OF(lists); i++)
        larm_list_init(lists[i]);
    larm_channel_init(&c->channel, &origin->endpoint,
                      larm_server_rank(origin->endpoint.topology, target));
    larm_order_init(&c->order, &origin->rules, &origin->endpoint.pool);
    return c;
}

struct larm_connection *larm_origin_connection(struct larm_origin *origin, int target)
{
    struct larm_connection **slot =
        &origin->by_server[larm_server_number(origin->endpoint.topology, target)];

    LARM_ASSERT(larm_endpoint_is_held(&origin->endpoint));
    if (LARM_UNLIKELY(!*slot))
        *slot = create_connection(origin, target);
    return *slot;
}

bool larm_origin_submit(struct larm_connection *connection, struct larm_request *request,
                        struct larm_handle *handle)
{
    struct larm_origin *origin = larm_origin_of(connection);
    const enum larm_request_kind kind = request->head.kind;
    const bool is_first = larm_list_empty(&connection->queue);
    const bool brings_ack = larm_flush_before_submit(connection, request);

    LARM_ASSERT(!origin->appender.connection);
    origin->newest = request;
    larm_request_begin(connection, request);
    larm_connection_note_dirty(connection);
    larm_list_append(&connection->queue, &request->entry);
    larm_link_use(connection, request->total);
    if (LARM_UNLIKELY(request->is_postponed))
        larm_issue_postpone(connection);
    else if (is_first)
        larm_issue_queue(connection);
    /* A short write has finished by now, and leaves its handle nothing to wait for. */
    if (handle && origin->newest)
        request->handle_slot = larm_handle_add(origin->handles, origin->endpoint.index, handle);
    if (!larm_list_empty(&connection->queue))
        return false;
    if (brings_ack && connection->coalescing.has_unsent)
        larm_issue_ack(connection);
    larm_flush_after_submit(connection, kind);
    return true;
}

void larm_origin_mark(struct larm_connection *connection, enum larm_route route,
                      struct larm_handle *handle)
{
    if (larm_list_empty(&connection->in_dirty) ||
        (route == LARM_MARKER && connection->unfinished == 0))
        return;
    struct larm_request *marker = larm_request_create(
        &connection->channel.endpoint->pool, LARM_REQUEST_ACK, connection->channel.peer, 0);

    marker->route = route;
    larm_origin_submit(connection, marker, handle);
}

bool larm_origin_send(struct larm_origin *origin)
{
    bool issued = false;

    LARM_LIST_FOREACH(item, &origin->blocked)
        issued |= larm_issue_queue(LARM_CONNECTION_OF(item, in_blocked));
    larm_flush_held(origin);
    return issued;
}

/* A rank that waits for a server's slot would otherwise wait for our thread's next tick too. */
static bool may_be_asked_to_leave(const struct larm_origin *origin)
{
    return origin->crowded_until != 0 && origin->linked > 0 &&
           origin->endpoint.clock->now() < origin->crowded_until;
}

bool larm_origin_needs_polling(const struct larm_origin *origin)
{
    return !larm_list_empty(&origin->blocked) || origin->changing > 0 ||
           origin->following_offers > 0 || origin->answer_bytes > UNATTENDED_BYTES ||
           origin->awaited_connections > UNATTENDED_CONNECTIONS || may_be_asked_to_leave(origin) ||
           larm_endpoint_needs_progress(&origin->endpoint);
}

void larm_origin_announce_abort(struct larm_origin *origin, int status)
{
    const struct larm_request_head head = {.kind = LARM_REQUEST_ABORT, .status = (uint32_t)status};
    const struct larm_preamble preamble = larm_request_preamble(&head, NULL, 0);

    if (!larm_endpoint_seize(&origin->endpoint) ||
        !larm_append_close_within(origin, LARM_SEIZE_TIME))
        return;
    LARM_LIST_FOREACH(item, &origin->open)
        larm_channel_send_last(&LARM_CONNECTION_OF(item, in_slots)->channel, &preamble);
}

void larm_origin_dump(const struct larm_origin *origin, enum larm_log_level level)
{
    static const char *const states[] = {"unlinked", "awaiting a slot", "connecting", "linked",
                                         "closing"};
    static const char *const flows[] = {"", ", open", ", leaving", ", draining"};
    const struct larm_endpoint *endpoint = &origin->endpoint;

    larm_log(level, "origin: %zu of at most %zu links, %zu requests", origin->linked, origin->cap,
             origin->requests);
    for (int server = 0; server < endpoint->topology->servers; server++) {
        const struct larm_connection *c = origin->by_server[server];

        if (c && !larm_connection_is_clean(c))
            larm_log(level,
                     "origin: connection to rank %d on %s is %s%s: %zu transfers, %zu of RDMA, "
                     "%" PRIu64 " unacknowledged writes%s",
                     c->channel.peer, larm_host_of(endpoint->topology, c->channel.peer),
                     states[c->link_state], flows[c->flow], c->unfinished, c->transfers,
                     c->order.writes_issued - c->order.writes_done,
                     larm_list_empty(&c->queue) ? "" : ", and more queued");
    }
    larm_endpoint_dump(endpoint, level);
}
