#include "remote/origin/offer.h"

#include "base/counters.h"
#include "remote/origin/completion.h"
#include "remote/origin/flush.h"

/* A server that is stopped keeps the blocks that it was offered, so one may not have all. */
#define MOST_STAGED_OFFERS (LARM_STAGING_BLOCKS / 2)

/* False if the link has no room. */
static bool send_offer(struct larm_connection *connection, struct larm_request *request,
                       struct larm_source source)
{
    const struct larm_layout layout = {.base = (char *)&source, .row = sizeof source};
    struct larm_payload payload = {&layout, NULL, 0, sizeof source, sizeof source};
    struct larm_request_head head = request->head;
    const struct larm_preamble preamble =
        larm_request_preamble(&head, request->parts, request->parts_bytes);

    head.kind = head.kind == LARM_REQUEST_PUT ? LARM_REQUEST_PUT_PULL : LARM_REQUEST_ACC_PULL;
    head.offset = request->issued;

    const enum larm_record_fate fate =
        larm_channel_write(&connection->channel, &preamble, &payload);

    if (fate == LARM_RECORD_NO_ROOM)
        return false;
    request->issued += source.bytes;
    larm_order_note_issued(&connection->order, request);
    larm_flush_note_offer(connection);
    return true;
}

static void await_answer(struct larm_connection *connection, struct larm_request *offer)
{
    offer->is_offer = true;
    offer->follows_answers = !larm_list_empty(&connection->awaiting);
    larm_origin_of(connection)->following_offers += offer->follows_answers;
    connection->offers++;
    larm_answer_await(connection, offer);
}

static bool expose(const struct larm_connection *connection, const struct larm_net_region *region,
                   const void *data, struct larm_source *source)
{
    return region && connection->channel.ops->expose(region, data, &source->address, &source->rkey);
}

/* The request has then done with the program's bytes, so another awaits the answer. */
static enum larm_offer_fate offer_block(struct larm_connection *connection,
                                        struct larm_request *request, char *block)
{
    struct larm_origin *origin = larm_origin_of(connection);
    struct larm_source source = {.bytes =
                                     larm_min(request->total - request->issued,
                                              origin->endpoint.transport.traits.costs.pull_block)};
    size_t room;

    if (!expose(connection, origin->staging.region, block, &source))
        return LARM_OFFER_DECLINED;
    /* Room is made sure of first, lest the block be packed again at every poll. */
    if (!connection->channel.ops->reserve(
            connection->channel.link, sizeof request->head + request->parts_bytes + sizeof source,
            &room))
        return LARM_OFFER_MUST_WAIT;
    larm_layout_pack(&request->local, request->issued, block, source.bytes);
    if (!send_offer(connection, request, source))
        return LARM_OFFER_MUST_WAIT;

    struct larm_request *offer =
        larm_request_create(&origin->endpoint.pool, LARM_REQUEST_ACK, connection->channel.peer, 0);

    offer->staged = block;
    larm_request_begin(connection, offer);
    larm_list_append(&connection->in_flight, &offer->entry);
    await_answer(connection, offer);
    return LARM_OFFER_MADE;
}

static enum larm_offer_fate offer_copy(struct larm_connection *connection,
                                       struct larm_request *request)
{
    struct larm_origin *origin = larm_origin_of(connection);
    char *block = connection->offers < MOST_STAGED_OFFERS
                      ? larm_staging_take(&origin->staging, &origin->endpoint.transport)
                      : NULL;

    if (!block)
        return connection->offers > 0 ? LARM_OFFER_MUST_WAIT : LARM_OFFER_DECLINED;

    const enum larm_offer_fate fate = offer_block(connection, request, block);

    if (fate != LARM_OFFER_MADE)
        larm_staging_give(&origin->staging, &origin->endpoint.transport, block);
    return fate;
}

enum larm_offer_fate larm_offer_next(struct larm_connection *connection,
                                     struct larm_request *request)
{
    struct larm_source source = {.bytes = request->total - request->issued};

    if (larm_channel_is_on_lane(&connection->channel))
        return LARM_OFFER_DECLINED;
    if (connection->awaited_bytes >= LARM_MOST_AWAITED_BYTES)
        return LARM_OFFER_MUST_WAIT;
    if (!larm_layout_is_packed(&request->local) ||
        !expose(connection, request->region, request->local.base + request->issued, &source))
        return offer_copy(connection, request);
    if (!send_offer(connection, request, source))
        return LARM_OFFER_MUST_WAIT;
    larm_count(LARM_COUNTER_ZERO_COPY_BYTES, (int64_t)source.bytes);
    await_answer(connection, request);
    return LARM_OFFER_MADE;
}
