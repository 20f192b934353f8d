#include "remote/origin/append.h"

#include "base/system_clock.h"
#include "remote/origin/completion.h"
#include "remote/origin/flush.h"
#include "remote/origin/links.h"
#include "remote/origin/route.h"

/* Beside the copying of more, a request costs little. */
#define LONGEST_APPENDED (2 * LARM_KIB)

/* A claim takes less, unless its thread has lost its core. */
#define RECLAIM_SPINS 64
#define RECLAIM_NAP LARM_MICROSECOND

static bool try_reclaim(struct larm_appender *appender)
{
    for (int spin = 0; spin < RECLAIM_SPINS; spin++) {
        int expected = appender->target;

        /* Acquire: we must see the words that were appended. */
        if (atomic_compare_exchange_strong_explicit(&appender->lent_for, &expected, LARM_NOT_LENT,
                                                    memory_order_acquire, memory_order_relaxed))
            return true;
        larm_relax();
    }
    return false;
}

static bool reclaim(struct larm_origin *origin, uint64_t duration)
{
    const struct larm_clock *clock = origin->endpoint.clock;

    if (LARM_LIKELY(try_reclaim(&origin->appender)))
        return true;
    for (const uint64_t start = clock->now(); clock->now() - start < duration;) {
        clock->sleep(NULL, 0, RECLAIM_NAP);
        if (try_reclaim(&origin->appender))
            return true;
    }
    return false;
}

static void note_run(struct larm_appender *appender)
{
    larm_order_note_server_write(&appender->connection->order,
                                 &(struct larm_footprint){.span = appender->unnoted});
}

/* Hands the records to the transport, and tells the origin's other files of them. */
static void commit(struct larm_appender *appender)
{
    struct larm_connection *connection = appender->connection;
    struct larm_channel *channel = &connection->channel;
    const uint32_t records = appender->sequence - channel->position.written;

    channel->ops->commit(channel->link, (size_t)(appender->next - appender->start));
    note_run(appender);
    larm_count(LARM_COUNTER_APPENDED, records);
    larm_link_note_appended(connection, records);
    larm_flush_note_appended(connection);
    channel->position.written = appender->sequence;
    appender->connection = NULL;
}

bool larm_append_close_within(struct larm_origin *origin, uint64_t duration)
{
    if (origin->appender.connection && reclaim(origin, duration))
        commit(&origin->appender);
    return !origin->appender.connection;
}

/* Whether a write for the server would be issued at once and then held, whatever its bytes. */
static bool would_hold_any_write(const struct larm_connection *connection)
{
    return larm_flush_holds_writes(connection) && larm_connection_is_open_on_link(connection) &&
           larm_list_empty(&connection->queue) && connection->offers == 0 &&
           larm_order_clears_server_writes(&connection->order) &&
           !larm_order_wants_ack(&connection->order, false);
}

static bool goes_to_server(const struct larm_origin *origin, const struct larm_block *block,
                           const struct larm_transfer *transfer, const struct larm_patches *patches)
{
    return larm_route_appends(&origin->endpoint.transport.traits.costs, block->rkey,
                              transfer->direction, &patches->remote, patches->bytes);
}

static bool open_for(struct larm_origin *origin, const struct larm_transfer *transfer,
                     const struct larm_patches *patches, size_t length)
{
    struct larm_appender *appender = &origin->appender;
    struct larm_connection *connection =
        origin->by_server[larm_server_number(origin->endpoint.topology, transfer->target)];
    const struct larm_block *block =
        connection && would_hold_any_write(connection)
            ? larm_directory_find(&origin->directory, transfer->target, patches->remote_span)
            : NULL;
    size_t room;

    if (!block || !goes_to_server(origin, block, transfer, patches))
        return false;
    const struct larm_channel *channel = &connection->channel;

    appender->start =
        channel->ops->reserve(channel->link, larm_round_up(length, LARM_WIRE_ALIGNMENT), &room);
    if (!appender->start)
        return false;
    appender->connection = connection;
    appender->target = transfer->target;
    appender->block = *block;
    appender->next = appender->start;
    appender->end = appender->start + room;
    appender->sequence = channel->position.written;
    /* Where no footprint is kept, this saves changing it. */
    appender->unnoted =
        larm_order_tracks_writes(&origin->rules) ? (struct larm_span){0} : block->span;
    larm_connection_note_dirty(connection);
    return true;
}

static bool takes(const struct larm_origin *origin, const struct larm_transfer *transfer,
                  const struct larm_patches *patches, size_t length)
{
    const struct larm_appender *appender = &origin->appender;

    return appender->target == transfer->target &&
           larm_append_takes(appender, patches->remote_span, length) &&
           goes_to_server(origin, &appender->block, transfer, patches) &&
           !larm_order_wants_ack(&appender->connection->order, false);
}

static void write_record(struct larm_appender *appender, const struct larm_transfer *transfer,
                         const struct larm_patches *patches, size_t length)
{
    const struct larm_layout *remote = &patches->remote;
    const bool accumulates = transfer->direction == LARM_ACC;
    const size_t axes_bytes = remote->levels * sizeof *remote->axes;
    uint64_t scale[LARM_LARGEST_ELEMENT / sizeof(uint64_t)];
    char *parts = larm_append_record(
        appender, (struct larm_request_head){
                      .bytes = (uint32_t)length,
                      .kind = accumulates ? LARM_REQUEST_ACC : LARM_REQUEST_PUT,
                      .variant = accumulates ? larm_encode_scale(transfer->scale, scale) : 0,
                      .count = (uint16_t)remote->levels,
                      .target = transfer->target,
                      .address = (uintptr_t)remote->base,
                      .row = remote->row});

    /* The data overwrites all of these zeroes but the padding. */
    memset(appender->next - LARM_WIRE_ALIGNMENT, 0, LARM_WIRE_ALIGNMENT);
    if (accumulates) {
        memcpy(parts, scale, sizeof scale);
        parts += sizeof scale;
    }
    if (axes_bytes == 0) {
        larm_move(parts, patches->local.base, patches->bytes);
        return;
    }
    larm_move(parts, remote->axes, axes_bytes);
    larm_layout_pack(&patches->local, 0, parts + axes_bytes, patches->bytes);
}

static void note_footprint(struct larm_appender *appender, const struct larm_patches *patches)
{
    if (patches->remote.levels > 0) {
        struct larm_footprint footprint = {.span = patches->remote_span};

        larm_footprint_set_columns(&footprint, &patches->remote);
        larm_order_note_server_write(&appender->connection->order, &footprint);
    } else if (!larm_append_extend_run(appender, patches->remote_span)) {
        note_run(appender);
        appender->unnoted = patches->remote_span;
    }
}

bool larm_append_patch(struct larm_origin *origin, const struct larm_transfer *transfer,
                       const struct larm_patches *patches)
{
    struct larm_appender *appender = &origin->appender;
    const size_t length = sizeof(struct larm_request_head) +
                          (transfer->direction == LARM_ACC ? LARM_LARGEST_ELEMENT : 0) +
                          patches->remote.levels * sizeof(struct larm_axis) + patches->bytes;
    const bool is_small_write =
        transfer->direction != LARM_GET && patches->bytes <= LONGEST_APPENDED;

    if (appender->connection) {
        reclaim(origin, LARM_NEVER);
        if (!is_small_write || !takes(origin, transfer, patches, length))
            commit(appender);
    }
    if (!appender->connection && !(is_small_write && open_for(origin, transfer, patches, length)))
        return false;
    note_footprint(appender, patches);
    write_record(appender, transfer, patches, length);
    /* Release, for the thread that claims it. */
    atomic_store_explicit(&appender->lent_for, appender->target, memory_order_release);
    return true;
}
