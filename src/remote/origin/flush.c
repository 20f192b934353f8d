#include "remote/origin/flush.h"

#include "base/counters.h"

/* So many requests of a burst leave at once, since the program may be waiting for their effect. */
#define UNHELD_REQUESTS 2

static void note_sent(struct larm_connection *connection)
{
    if (connection->coalescing.has_unsent)
        larm_count(LARM_COUNTER_SENDS, 1);
    connection->coalescing.has_unsent = false;
    larm_list_remove(&connection->in_held);
}

static uint64_t now(const struct larm_connection *connection)
{
    return connection->channel.endpoint->clock->now();
}

/* Appending reads no clock, so its burst is taken to have lasted until now. */
static void catch_up(struct larm_connection *connection)
{
    if (LARM_UNLIKELY(connection->coalescing.was_appended_to))
        connection->coalescing.last_submitted = now(connection);
    connection->coalescing.was_appended_to = false;
}

static void flush(struct larm_connection *connection)
{
    LARM_ASSERT(!larm_origin_of(connection)->appender.connection);
    note_sent(connection);
    connection->coalescing.is_due = false;
    if (connection->channel.link)
        larm_channel_flush(&connection->channel);
    catch_up(connection);
}

/* Holding back pays only when requests come quicker than they can be sent. */
static bool is_soon_after(const struct larm_connection *connection, uint64_t earlier,
                          uint64_t later)
{
    return later - earlier <= connection->channel.endpoint->transport.traits.costs.send;
}

bool larm_flush_before_submit(struct larm_connection *connection,
                              const struct larm_request *request)
{
    struct larm_coalescing *coalescing = &connection->coalescing;
    const bool fence_likely = coalescing->fence_likely;

    if (LARM_UNLIKELY(coalescing->unlocked_at != 0))
        coalescing->sequel_likely =
            is_soon_after(connection, coalescing->unlocked_at, now(connection));
    coalescing->unlocked_at = 0;
    coalescing->fence_likely = request->route == LARM_FENCE;
    return fence_likely && !coalescing->flag_follows && request->writes &&
           !larm_request_is_answered(request) && larm_order_is_settled(&connection->order);
}

void larm_flush_after_submit(struct larm_connection *connection, enum larm_request_kind kind)
{
    struct larm_coalescing *coalescing = &connection->coalescing;

    /* The flag will take the message along, so the background thread need not be called for it. */
    if (LARM_UNLIKELY(coalescing->flag_follows) && kind == LARM_REQUEST_PUT &&
        coalescing->has_unsent) {
        larm_list_remove(&connection->in_held);
        return;
    }
    if (kind == LARM_REQUEST_UNLOCK) {
        coalescing->unlocked_at = now(connection);
        return;
    }
    if (larm_list_empty(&connection->in_held))
        return;
    catch_up(connection);

    const uint64_t time = now(connection);

    if (!is_soon_after(connection, coalescing->last_submitted, time))
        coalescing->burst = 0;
    coalescing->last_submitted = time;
    if (coalescing->burst < UNHELD_REQUESTS) {
        coalescing->burst++;
        flush(connection);
        coalescing->last_submitted = now(connection);
    }
}

bool larm_flush_holds_writes(const struct larm_connection *connection)
{
    const struct larm_coalescing *coalescing = &connection->coalescing;

    return coalescing->has_unsent && coalescing->burst >= UNHELD_REQUESTS &&
           !larm_list_empty(&connection->in_held) && !coalescing->flag_follows &&
           coalescing->unlocked_at == 0;
}

void larm_flush_note_appended(struct larm_connection *connection)
{
    connection->coalescing.was_appended_to = true;
    connection->coalescing.fence_likely = false;
}

static void hold(struct larm_connection *connection)
{
    if (larm_list_empty(&connection->in_held))
        larm_list_append(&larm_origin_of(connection)->held, &connection->in_held);
}

void larm_flush_note_record(struct larm_connection *connection, enum larm_record_fate fate)
{
    connection->coalescing.has_unsent = true;
    if (fate == LARM_RECORD_SENT)
        note_sent(connection);
    else if (fate == LARM_RECORD_FULL) /* it travels while the next is packed */
        flush(connection);
    else
        hold(connection);
}

/* The server pulls while the next block is packed. */
void larm_flush_note_offer(struct larm_connection *connection)
{
    larm_flush_note_record(connection, LARM_RECORD_FULL);
}

void larm_flush_note_rdma(struct larm_connection *connection, size_t bytes)
{
    note_sent(connection);
    if (bytes <= connection->channel.endpoint->transport.traits.costs.largest_held_rdma)
        hold(connection);
    else
        connection->coalescing.is_due = true;
}

static bool may_be_held(const struct larm_connection *connection,
                        const struct larm_request *request)
{
    /* Where each release of a mutex is followed at once by a request, the two share a message. */
    if (request->head.kind == LARM_REQUEST_UNLOCK)
        return connection->coalescing.sequel_likely;
    return larm_request_holds_buffer(request) &&
           !(request->blocking && larm_request_is_answered(request));
}

void larm_flush_note_launch(struct larm_connection *connection, const struct larm_request *request)
{
    connection->coalescing.is_due |= !may_be_held(connection, request);
    if (request->head.kind == LARM_REQUEST_FLAG)
        connection->coalescing.flag_follows = false;
}

void larm_flush_note_pause(struct larm_connection *connection)
{
    /* What a request that is left waits for may still be in the open message. */
    if (connection->coalescing.is_due || !larm_list_empty(&connection->queue))
        flush(connection);
}

void larm_flush_expect_flag(struct larm_connection *connection)
{
    connection->coalescing.flag_follows = true;
}

void larm_flush_note_new_link(struct larm_connection *connection)
{
    connection->coalescing.is_due = true;
}

void larm_flush_note_reply(struct larm_connection *connection)
{
    connection->coalescing.burst = 0;
}

void larm_flush_held(struct larm_origin *origin)
{
    LARM_LIST_FOREACH(item, &origin->held)
        flush(LARM_CONNECTION_OF(item, in_held));
}
