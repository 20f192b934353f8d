#include "sync/matching.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/map.h"
#include "base/system.h"
#include "node/segment.h"
#include "shape/kernels.h"
#include "sync/packet.h"

/* What all senders together may leave unexpected in one message_class, if each gets at least the
 * least. */
#define TOTAL_CREDIT (64 * LARM_MIB)
#define LEAST_CREDIT (4 * LARM_KIB)
#define MOST_CREDIT (256 * LARM_KIB)
#define LONGEST_EAGER (8 * LARM_KIB)
#define GRANT_WINDOW (512 * LARM_KIB)

struct unexpected {
    struct larm_list link;
    struct larm_envelope envelope;
    size_t bytes;
    char body[];
};

struct account {
    uint32_t spent; /* with that rank, and not yet returned */
    uint32_t owed;  /* to it, for messages that we have received */
};

static struct {
    struct larm_list unexpected[LARM_CLASS_COUNT];
    struct larm_list expected;
    struct larm_list streaming;
    struct larm_list dispatches;
    struct account (*accounts)[LARM_CLASS_COUNT]; /* by rank */
    size_t credit;
    uint64_t last_offer;
    struct larm_map waiters; /* by rank plus one: its latest WAITING envelope */
} box;

void larm_matching_start(void)
{
    const size_t ranks = (size_t)larm_topology.size;

    for (size_t message_class = 0; message_class < LARM_CLASS_COUNT; message_class++)
        larm_list_init(&box.unexpected[message_class]);
    larm_list_init(&box.expected);
    larm_list_init(&box.streaming);
    larm_list_init(&box.dispatches);
    box.accounts = larm_calloc(ranks, sizeof *box.accounts);
    box.credit = larm_min(larm_max(TOTAL_CREDIT / ranks, LEAST_CREDIT), MOST_CREDIT);
}

void larm_matching_stop(void)
{
    for (size_t message_class = 0; message_class < LARM_CLASS_COUNT; message_class++)
        while (!larm_list_empty(&box.unexpected[message_class]))
            free(LARM_CONTAINER_OF(larm_list_pop(&box.unexpected[message_class]), struct unexpected,
                                   link));
    for (size_t i = 0; i < box.waiters.capacity; i++)
        if (box.waiters.entries[i].key != 0)
            free(box.waiters.entries[i].pointer);
    larm_map_clear(&box.waiters);
    free(box.accounts);
}

static uint32_t cost_of(size_t bytes)
{
    return (uint32_t)(sizeof(struct unexpected) + bytes);
}

bool larm_matching_take_credit(enum larm_message_class message_class, int to, size_t bytes)
{
    struct account *account = &box.accounts[to][message_class];

    if (bytes > larm_min(LONGEST_EAGER, box.credit / 4) ||
        account->spent + cost_of(bytes) > box.credit)
        return false;
    account->spent += cost_of(bytes);
    return true;
}

static void return_credit(const struct larm_envelope *envelope, size_t bytes)
{
    struct account *account = &box.accounts[envelope->source][envelope->message_class];

    if (envelope->source == larm_topology.rank)
        return;
    account->owed += cost_of(bytes);
    if (account->owed < box.credit / 4)
        return;
    larm_packet_send_control(envelope->source,
                             (struct larm_envelope){.kind = LARM_PACKET_CREDIT,
                                                    .message_class = envelope->message_class},
                             account->owed);
    account->owed = 0;
}

/* For news that another thread may be asleep for. */
static void wake_own_threads(void)
{
    larm_eventcount_signal(&larm_own_inbox()->event);
}

static void finish(struct larm_reception *reception)
{
    larm_list_remove(&reception->link);
    atomic_store(&reception->done, true);
    wake_own_threads();
}

static void grant_more(struct larm_reception *reception)
{
    reception->granted = reception->received + GRANT_WINDOW;
    larm_packet_send_control(
        reception->source,
        (struct larm_envelope){.kind = LARM_PACKET_CTS, .context = reception->offer.id},
        reception->granted);
}

static void check_fit(const struct larm_reception *reception, const struct larm_envelope *envelope)
{
    const struct larm_label *label = reception->label;
    const size_t bytes = reception->offer.bytes;

    if (envelope->purpose != label->purpose)
        larm_report_mismatch(label->call, label->purpose, envelope->source, envelope->purpose);
    if (label->message_class == LARM_CLASS_COLLECTIVE && bytes != reception->capacity)
        larm_fatal(label->call,
                   "mismatched calls: rank %d sent %zu bytes for %s where this rank expects %zu; "
                   "all members must give the same size",
                   envelope->source, bytes, larm_purpose_name(label->purpose), reception->capacity);
    if (bytes > reception->capacity)
        larm_fatal(label->call,
                   "capacity is %zu, but the message from rank %d with tag %d has %zu bytes; it "
                   "must be at least that",
                   reception->capacity, envelope->source, envelope->tag, bytes);
}

static void accept_message(struct larm_reception *reception, const struct larm_envelope *envelope,
                           const void *body, size_t bytes)
{
    const bool is_offer = envelope->kind == LARM_PACKET_RTS;

    reception->source = envelope->source;
    reception->offer.bytes = bytes;
    if (is_offer)
        memcpy(&reception->offer, body, sizeof reception->offer);
    check_fit(reception, envelope);
    if (!is_offer) {
        if (bytes > 0)
            larm_move(reception->buffer, body, bytes);
        return_credit(envelope, bytes);
        finish(reception);
        return;
    }
    grant_more(reception);
    larm_list_remove(&reception->link);
    larm_list_append(&box.streaming, &reception->link);
}

static bool matches(const struct larm_reception *reception, const struct larm_envelope *envelope)
{
    const struct larm_label *label = reception->label;

    return envelope->tag == label->tag && envelope->context == label->context &&
           envelope->message_class == label->message_class &&
           (envelope->source == reception->source || reception->source == LARM_ANY_SOURCE);
}

static struct larm_reception *reception_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_reception, link);
}

static struct larm_dispatch *dispatch_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_dispatch, link);
}

static void open_message(const struct larm_envelope *envelope, const void *body, size_t bytes)
{
    LARM_LIST_FOREACH(item, &box.expected) {
        if (matches(reception_at(item), envelope)) {
            accept_message(reception_at(item), envelope, body, bytes);
            return;
        }
    }
    struct unexpected *kept = larm_malloc(sizeof *kept + bytes);

    kept->envelope = *envelope;
    kept->bytes = bytes;
    if (bytes > 0)
        memcpy(kept->body, body, bytes);
    larm_list_append(&box.unexpected[envelope->message_class], &kept->link);
}

void larm_matching_send_to_self(const struct larm_envelope *envelope, const void *data,
                                size_t bytes)
{
    open_message(envelope, data, bytes);
}

bool larm_matching_match(struct larm_reception *reception)
{
    LARM_LIST_FOREACH(item, &box.unexpected[reception->label->message_class]) {
        struct unexpected *kept = LARM_CONTAINER_OF(item, struct unexpected, link);

        if (matches(reception, &kept->envelope)) {
            larm_list_remove(item);
            accept_message(reception, &kept->envelope, kept->body, kept->bytes);
            free(kept);
            return true;
        }
    }
    return false;
}

void larm_matching_expect(struct larm_reception *reception)
{
    larm_list_append(&box.expected, &reception->link);
}

void larm_matching_await_grants(struct larm_dispatch *dispatch)
{
    dispatch->id = ++box.last_offer;
    larm_list_append(&box.dispatches, &dispatch->link);
}

static bool open_piece(const struct larm_envelope *envelope, const void *body)
{
    LARM_LIST_FOREACH(item, &box.streaming) {
        struct larm_reception *reception = reception_at(item);

        if (reception->source != envelope->source || reception->offer.id != envelope->context)
            continue;
        if (envelope->bytes > reception->offer.bytes - reception->received)
            return false;
        if (envelope->bytes > 0)
            memcpy(reception->buffer + reception->received, body, envelope->bytes);
        reception->received += envelope->bytes;
        if (reception->received == reception->offer.bytes)
            finish(reception);
        else if (reception->granted <
                 larm_min(reception->offer.bytes, reception->received + GRANT_WINDOW / 2))
            grant_more(reception);
        return true;
    }
    return false;
}

static void open_grant(uint64_t id, size_t granted)
{
    LARM_LIST_FOREACH(item, &box.dispatches)
        if (dispatch_at(item)->id == id && granted > atomic_load(&dispatch_at(item)->granted))
            atomic_store(&dispatch_at(item)->granted, granted);
    wake_own_threads();
}

static void open_waiting(const struct larm_envelope *envelope)
{
    struct larm_map_entry *entry = larm_map_insert(&box.waiters, (uint64_t)envelope->source + 1);

    if (!entry->pointer)
        entry->pointer = larm_malloc(sizeof *envelope);
    *(struct larm_envelope *)entry->pointer = *envelope;
}

static void check_not_awaited(const struct larm_label *label, int leaver)
{
    if (label->purpose != LARM_FOR_FINALIZE)
        larm_report_mismatch(label->call, label->purpose, leaver, LARM_FOR_FINALIZE);
}

/* All that the leaver sent before has been opened, so what we still want of it will never come. */
static void open_leaving(int leaver)
{
    LARM_LIST_FOREACH(item, &box.expected)
        if (reception_at(item)->source == leaver)
            check_not_awaited(reception_at(item)->label, leaver);
    LARM_LIST_FOREACH(item, &box.dispatches)
        if (dispatch_at(item)->to == leaver && atomic_load(&dispatch_at(item)->granted) == 0)
            check_not_awaited(dispatch_at(item)->label, leaver);
}

static bool open_note(const struct larm_envelope *envelope, const void *body)
{
    uint64_t word;

    if (envelope->bytes != sizeof word)
        return false;
    memcpy(&word, body, sizeof word);
    switch (envelope->kind) {
    case LARM_PACKET_CTS:
        open_grant(envelope->context, word);
        return true;
    case LARM_PACKET_CREDIT:
        box.accounts[envelope->source][envelope->message_class].spent -= (uint32_t)word;
        wake_own_threads();
        return true;
    case LARM_PACKET_WAITING:
        open_waiting(envelope);
        return true;
    case LARM_PACKET_LEAVING:
        open_leaving(envelope->source);
        return true;
    default:
        return false;
    }
}

static bool open_if_valid(const struct larm_envelope *envelope, const void *body)
{
    if (envelope->message_class >= LARM_CLASS_COUNT)
        return false;
    if (envelope->kind == LARM_PACKET_EAGER ||
        (envelope->kind == LARM_PACKET_RTS && envelope->bytes == sizeof(struct larm_rendezvous))) {
        open_message(envelope, body, envelope->bytes);
        return true;
    }
    return envelope->kind == LARM_PACKET_DATA ? open_piece(envelope, body)
                                              : open_note(envelope, body);
}

static void open_packet(const struct larm_envelope *envelope, const void *body)
{
    if (LARM_UNLIKELY(!open_if_valid(envelope, body)))
        larm_fatal("messages",
                   "a packet from rank %d makes no sense; look for memory corruption "
                   "in that rank or this one",
                   envelope->source);
}

void larm_matching_collect(void)
{
    larm_packet_collect(open_packet);
}

void larm_matching_check_waiters(const struct larm_label *label)
{
    for (size_t i = 0; i < box.waiters.capacity; i++) {
        if (box.waiters.entries[i].key == 0)
            continue;
        struct larm_envelope *waiter = box.waiters.entries[i].pointer;

        if (waiter->purpose == label->purpose || waiter->kind != LARM_PACKET_WAITING)
            continue;
        if (waiter->message_class == label->message_class && waiter->context == label->context &&
            waiter->tag == label->tag)
            larm_report_mismatch(label->call, label->purpose, waiter->source, waiter->purpose);
        /* Its wait may have ended since, which only it can tell. It is told once. */
        if (label->purpose == LARM_FOR_FINALIZE) {
            waiter->kind = LARM_PACKET_LEAVING;
            larm_packet_send_control(waiter->source, *waiter, 0);
        }
    }
}
