#include "sync/matching.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"
#include "shape/kernels.h"

/*
 * What far senders together may leave unexpected in one class, if each gets at least the least.
 * Neighbours have as much again, so that their share does not depend on the size of the job.
 */
#define TOTAL_CREDIT (64 * LARM_MIB)
#define LEAST_CREDIT (4 * LARM_KIB)
#define MOST_CREDIT (256 * LARM_KIB)
#define LONGEST_EAGER (8 * LARM_KIB)
#define GRANT_WINDOW (512 * LARM_KIB)

struct unexpected {
    struct larm_list entry;
    struct larm_envelope envelope;
    size_t bytes;
    char body[];
};

static uint32_t cost_of(size_t bytes)
{
    return (uint32_t)(sizeof(struct unexpected) + bytes);
}

/*
 * Credit that has been spent is in a message on its way, in one that lies unexpected, owed, or on
 * its way back. So the accounts of all ranks tell whether anything is on its way.
 */
static int64_t count_in_flight(const struct larm_detector *detector)
{
    const struct larm_matcher *matcher = LARM_CONTAINER_OF(detector, struct larm_matcher, detector);
    int64_t balance = 0;

    for (size_t kind = 0; kind < LARM_CLASS_COUNT; kind++) {
        for (int rank = 0; rank < matcher->port.access->node->topology->size; rank++)
            balance +=
                (int64_t)matcher->accounts[rank][kind].spent - matcher->accounts[rank][kind].owed;
        LARM_LIST_FOREACH(item, &matcher->unexpected[kind]) {
            const struct unexpected *kept = LARM_CONTAINER_OF(item, struct unexpected, entry);

            if (kept->envelope.kind == LARM_PACKET_EAGER && kept->envelope.source != matcher->rank)
                balance -= cost_of(kept->bytes);
        }
    }
    return balance;
}

static size_t share_of_credit(size_t ranks)
{
    return larm_min(larm_max(TOTAL_CREDIT / ranks, LEAST_CREDIT), MOST_CREDIT);
}

static size_t credit_with(const struct larm_matcher *matcher, int rank)
{
    return larm_is_near(matcher->port.access->node->topology, rank) ? matcher->near_credit
                                                                    : matcher->far_credit;
}

void larm_matcher_init(struct larm_matcher *matcher, const struct larm_access *access)
{
    const size_t ranks = (size_t)access->node->topology->size;

    *matcher = (struct larm_matcher){.rank = access->node->topology->rank};
    larm_packet_port_init(&matcher->port, access);
    larm_detector_init(&matcher->detector, &matcher->port, count_in_flight);
    for (size_t i = 0; i < LARM_CLASS_COUNT; i++)
        larm_list_init(&matcher->unexpected[i]);
    larm_list_init(&matcher->expected);
    larm_list_init(&matcher->streaming);
    larm_list_init(&matcher->dispatches);
    matcher->accounts = larm_sparse_allocate(ranks * sizeof *matcher->accounts);
    matcher->near_credit = share_of_credit((size_t)access->node->topology->local_size);
    matcher->far_credit = share_of_credit(ranks);
}

void larm_matcher_destroy(struct larm_matcher *matcher)
{
    const size_t ranks = (size_t)matcher->port.access->node->topology->size;

    larm_packet_port_destroy(&matcher->port);
    for (size_t i = 0; i < LARM_CLASS_COUNT; i++)
        while (!larm_list_empty(&matcher->unexpected[i]))
            free(LARM_CONTAINER_OF(larm_list_pop(&matcher->unexpected[i]), struct unexpected,
                                   entry));
    larm_detector_destroy(&matcher->detector);
    larm_sparse_free(matcher->accounts, ranks * sizeof *matcher->accounts);
}

bool larm_matching_take_credit(struct larm_matcher *matcher, enum larm_message_class message_class,
                               int to, size_t bytes)
{
    struct larm_credit_account *account = &matcher->accounts[to][message_class];
    const size_t credit = credit_with(matcher, to);

    if (bytes > larm_min(LONGEST_EAGER, credit / 4) || account->spent + cost_of(bytes) > credit)
        return false;
    account->spent += cost_of(bytes);
    return true;
}

static void return_credit(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                          size_t bytes)
{
    struct larm_credit_account *account =
        &matcher->accounts[envelope->source][envelope->message_class];

    if (envelope->source == matcher->rank)
        return;
    account->owed += cost_of(bytes);
    if (account->owed < credit_with(matcher, envelope->source) / 4)
        return;
    larm_packet_send_control(&matcher->port, envelope->source,
                             (struct larm_envelope){.kind = LARM_PACKET_CREDIT,
                                                    .message_class = envelope->message_class},
                             account->owed);
    account->owed = 0;
}

/* For news that another thread may be asleep for. */
static void wake_own_threads(struct larm_matcher *matcher)
{
    larm_eventcount_signal(&matcher->port.inbox->event);
}

static void finish(struct larm_matcher *matcher, struct larm_reception *reception)
{
    larm_list_remove(&reception->entry);
    atomic_store(&reception->done, true);
    wake_own_threads(matcher);
}

static void send_cts(struct larm_matcher *matcher, struct larm_reception *reception)
{
    reception->granted = reception->received + GRANT_WINDOW;
    larm_packet_send_control(
        &matcher->port, reception->source,
        (struct larm_envelope){.kind = LARM_PACKET_CTS, .context = reception->rendezvous.id},
        reception->granted);
}

static void check_fit(const struct larm_matcher *matcher, const struct larm_reception *reception,
                      const struct larm_envelope *envelope)
{
    const struct larm_label *label = reception->label;
    const size_t bytes = reception->rendezvous.bytes;

    if (envelope->purpose != label->purpose)
        larm_report_mismatch(matcher->port.access->node->topology, label->call, label->purpose,
                             envelope->source, envelope->purpose);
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

static void accept_message(struct larm_matcher *matcher, struct larm_reception *reception,
                           const struct larm_envelope *envelope, const void *body, size_t bytes)
{
    const bool is_rendezvous = envelope->kind == LARM_PACKET_RTS;

    reception->source = envelope->source;
    reception->rendezvous.bytes = bytes;
    if (is_rendezvous)
        memcpy(&reception->rendezvous, body, sizeof reception->rendezvous);
    check_fit(matcher, reception, envelope);
    if (!is_rendezvous) {
        if (bytes > 0)
            larm_move(reception->buffer, body, bytes);
        return_credit(matcher, envelope, bytes);
        finish(matcher, reception);
        return;
    }
    send_cts(matcher, reception);
    larm_list_remove(&reception->entry);
    larm_list_append(&matcher->streaming, &reception->entry);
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
    return LARM_CONTAINER_OF(item, struct larm_reception, entry);
}

static struct larm_dispatch *dispatch_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_dispatch, entry);
}

static void open_message(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                         const void *body, size_t bytes)
{
    LARM_LIST_FOREACH(item, &matcher->expected) {
        if (matches(reception_at(item), envelope)) {
            accept_message(matcher, reception_at(item), envelope, body, bytes);
            return;
        }
    }
    struct unexpected *kept = larm_malloc(sizeof *kept + bytes);

    kept->envelope = *envelope;
    kept->bytes = bytes;
    if (bytes > 0)
        memcpy(kept->body, body, bytes);
    larm_list_append(&matcher->unexpected[envelope->message_class], &kept->entry);
}

void larm_matching_send_to_self(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                                const void *data, size_t bytes)
{
    open_message(matcher, envelope, data, bytes);
}

bool larm_matching_match(struct larm_matcher *matcher, struct larm_reception *reception)
{
    LARM_LIST_FOREACH(item, &matcher->unexpected[reception->label->message_class]) {
        struct unexpected *kept = LARM_CONTAINER_OF(item, struct unexpected, entry);

        if (matches(reception, &kept->envelope)) {
            larm_list_remove(item);
            accept_message(matcher, reception, &kept->envelope, kept->body, kept->bytes);
            free(kept);
            return true;
        }
    }
    return false;
}

void larm_matching_check_unexpected(const struct larm_matcher *matcher,
                                    const struct larm_label *label)
{
    LARM_LIST_FOREACH(item, &matcher->unexpected[label->message_class]) {
        const struct larm_envelope *envelope =
            &LARM_CONTAINER_OF(item, struct unexpected, entry)->envelope;

        if (envelope->context == label->context && envelope->tag == label->tag &&
            envelope->purpose != label->purpose)
            larm_report_mismatch(matcher->port.access->node->topology, label->call, label->purpose,
                                 envelope->source, envelope->purpose);
    }
}

void larm_matching_expect(struct larm_matcher *matcher, struct larm_reception *reception)
{
    larm_list_append(&matcher->expected, &reception->entry);
}

void larm_matching_await_clearance(struct larm_matcher *matcher, struct larm_dispatch *dispatch)
{
    dispatch->id = ++matcher->last_rendezvous;
    larm_list_append(&matcher->dispatches, &dispatch->entry);
}

static bool open_data(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                      const void *body)
{
    LARM_LIST_FOREACH(item, &matcher->streaming) {
        struct larm_reception *reception = reception_at(item);

        if (reception->source != envelope->source || reception->rendezvous.id != envelope->context)
            continue;
        if (envelope->bytes > reception->rendezvous.bytes - reception->received)
            return false;
        if (envelope->bytes > 0)
            memcpy(reception->buffer + reception->received, body, envelope->bytes);
        reception->received += envelope->bytes;
        if (reception->received == reception->rendezvous.bytes)
            finish(matcher, reception);
        else if (reception->granted <
                 larm_min(reception->rendezvous.bytes, reception->received + GRANT_WINDOW / 2))
            send_cts(matcher, reception);
        return true;
    }
    return false;
}

static void open_cts(struct larm_matcher *matcher, uint64_t id, size_t granted)
{
    LARM_LIST_FOREACH(item, &matcher->dispatches)
        if (dispatch_at(item)->id == id && granted > atomic_load(&dispatch_at(item)->granted))
            atomic_store(&dispatch_at(item)->granted, granted);
    wake_own_threads(matcher);
}

static bool open_control(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                         const void *body)
{
    uint64_t word;

    if (envelope->bytes != sizeof word)
        return false;
    memcpy(&word, body, sizeof word);
    switch (envelope->kind) {
    case LARM_PACKET_CTS:
        open_cts(matcher, envelope->context, word);
        return true;
    case LARM_PACKET_CREDIT:
        matcher->accounts[envelope->source][envelope->message_class].spent -= (uint32_t)word;
        wake_own_threads(matcher);
        return true;
    default:
        return larm_detector_open(&matcher->detector, envelope, word);
    }
}

static bool open_if_valid(struct larm_matcher *matcher, const struct larm_envelope *envelope,
                          const void *body)
{
    if (envelope->message_class >= LARM_CLASS_COUNT)
        return false;
    if (envelope->kind == LARM_PACKET_EAGER ||
        (envelope->kind == LARM_PACKET_RTS && envelope->bytes == sizeof(struct larm_rendezvous))) {
        open_message(matcher, envelope, body, envelope->bytes);
        return true;
    }
    return envelope->kind == LARM_PACKET_DATA ? open_data(matcher, envelope, body)
                                              : open_control(matcher, envelope, body);
}

static void open_packet(struct larm_packet_port *port, const struct larm_envelope *envelope,
                        const void *body)
{
    struct larm_matcher *matcher = LARM_CONTAINER_OF(port, struct larm_matcher, port);

    if (LARM_UNLIKELY(!open_if_valid(matcher, envelope, body)))
        larm_fatal("messages",
                   "a packet from rank %d makes no sense; look for memory corruption "
                   "in that rank or this one",
                   envelope->source);
}

void larm_matching_collect(struct larm_matcher *matcher)
{
    larm_packet_collect(&matcher->port, open_packet);
}
