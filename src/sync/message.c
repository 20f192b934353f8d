#include "sync/message.h"

#include <stdlib.h>

#include "base/counters.h"
#include "base/system.h"
#include "sync/matching.h"

struct larm_messenger {
    pthread_mutex_t lock;
    struct larm_matcher matcher;
};

struct larm_messenger *larm_messenger_create(const struct larm_access *access)
{
    struct larm_messenger *messenger = larm_malloc(sizeof *messenger);

    messenger->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    larm_matcher_init(&messenger->matcher, access);
    return messenger;
}

void larm_messenger_destroy(struct larm_messenger *messenger)
{
    larm_matcher_destroy(&messenger->matcher);
    free(messenger);
}

const struct larm_access *larm_messenger_access(const struct larm_messenger *messenger)
{
    return messenger->matcher.port.access;
}

static void collect(struct larm_messenger *messenger)
{
    if (!larm_packet_has_work(&messenger->matcher.port))
        return;
    larm_lock(&messenger->lock);
    larm_matching_collect(&messenger->matcher);
    larm_unlock(&messenger->lock);
}

static void collect_at(struct larm_packet_port *port)
{
    collect(LARM_CONTAINER_OF(port, struct larm_messenger, matcher.port));
}

static void send_packet(struct larm_messenger *messenger, const struct larm_packet *packet)
{
    larm_packet_send(&messenger->matcher.port, packet, collect_at);
}

void larm_messages_progress(struct larm_messenger *messenger)
{
    if (!larm_packet_has_work(&messenger->matcher.port) || !larm_trylock(&messenger->lock))
        return;
    larm_matching_collect(&messenger->matcher);
    larm_unlock(&messenger->lock);
}

static struct larm_envelope envelope_for(struct larm_messenger *messenger,
                                         const struct larm_label *label, enum larm_packet_kind kind,
                                         size_t bytes)
{
    return (struct larm_envelope){
        label->context, messenger->matcher.rank,       label->tag,    (uint32_t)bytes,
        (uint8_t)kind,  (uint8_t)label->message_class, label->purpose};
}

void larm_messenger_set_witness(struct larm_messenger *messenger,
                                const struct larm_witness *witness)
{
    messenger->matcher.detector.witness = witness;
}

bool larm_vigil_look(struct larm_wait_watch *watch, struct larm_wait *wait)
{
    struct larm_vigil *vigil = LARM_CONTAINER_OF(watch, struct larm_vigil, watch);
    struct larm_detector *detector = &vigil->messenger->matcher.detector;

    if (wait->waited < LARM_LONG_WAIT)
        return false;
    larm_lock(&vigil->messenger->lock);
    if (!vigil->is_long)
        larm_detector_add(detector, &vigil->suspect, vigil->label);
    vigil->is_long = true;
    if (vigil->source)
        vigil->peer = *vigil->source;
    const bool hurries = larm_detector_look(detector, &vigil->suspect, vigil->peer, wait->waited);

    larm_unlock(&vigil->messenger->lock);
    return hurries;
}

void larm_vigil_end_long(struct larm_vigil *vigil)
{
    larm_lock(&vigil->messenger->lock);
    larm_detector_remove(&vigil->messenger->matcher.detector, &vigil->suspect);
    larm_unlock(&vigil->messenger->lock);
}

struct condition {
    struct larm_messenger *messenger;
    bool (*ready)(void *);
    void *argument;
};

static inline bool collect_and_test(void *argument)
{
    const struct condition *condition = argument;

    collect(condition->messenger);
    return condition->ready(condition->argument);
}

LARM_INLINE void wait_under(struct larm_vigil *vigil, struct condition *condition)
{
    struct larm_messenger *messenger = vigil->messenger;
    struct larm_wait wait = larm_wait_for(larm_messenger_access(messenger)->node->waiting,
                                          larm_purpose_name(vigil->label->purpose),
                                          vigil->peer < 0 ? LARM_NO_PEER : vigil->peer);

    wait.watch = &vigil->watch;
    wait.collective = vigil->label->message_class == LARM_CLASS_COLLECTIVE;
    larm_wait_until(&wait, &messenger->matcher.port.inbox->event, collect_and_test, condition);
    larm_vigil_end(vigil);
}

/* peer and source are as a vigil's. */
LARM_INLINE void await_source(struct larm_messenger *messenger, const struct larm_label *label,
                              int peer, const int *source, bool (*ready)(void *), void *argument)
{
    struct condition condition = {messenger, ready, argument};
    struct larm_vigil vigil;

    if (collect_and_test(&condition))
        return;
    larm_vigil_begin(&vigil, messenger, label, peer);
    vigil.source = source;
    wait_under(&vigil, &condition);
}

LARM_INLINE void await(struct larm_messenger *messenger, const struct larm_label *label, int peer,
                       bool (*ready)(void *), void *argument)
{
    await_source(messenger, label, peer, NULL, ready, argument);
}

struct vigil_for_neighbours {
    struct larm_vigil vigil;
    int (*find_peer)(void *);
    void *argument;
};

static bool look_at_neighbours(struct larm_wait_watch *watch, struct larm_wait *wait)
{
    struct vigil_for_neighbours *v =
        LARM_CONTAINER_OF(watch, struct vigil_for_neighbours, vigil.watch);
    struct larm_messenger *messenger = v->vigil.messenger;

    /* A member in another call may have sent its part and gone on, and then tells us no more. */
    larm_lock(&messenger->lock);
    larm_matching_check_unexpected(&messenger->matcher, v->vigil.label);
    larm_unlock(&messenger->lock);
    v->vigil.peer = v->find_peer(v->argument);
    wait->peer = v->vigil.peer < 0 ? LARM_NO_PEER : v->vigil.peer;
    return larm_vigil_look(watch, wait);
}

void larm_await_neighbours(struct larm_messenger *messenger, const struct larm_label *label,
                           bool (*ready)(void *), int (*find_peer)(void *), void *argument)
{
    struct condition condition = {messenger, ready, argument};
    struct vigil_for_neighbours v;

    if (collect_and_test(&condition))
        return;
    larm_vigil_begin(&v.vigil, messenger, label, LARM_UNKNOWN_PEER);
    v.vigil.watch.look = look_at_neighbours;
    v.find_peer = find_peer;
    v.argument = argument;
    wait_under(&v.vigil, &condition);
}

struct streaming {
    struct larm_dispatch dispatch;
    size_t sent;
};

static bool may_send_more(void *argument)
{
    struct streaming *streaming = argument;

    return atomic_load(&streaming->dispatch.granted) > streaming->sent;
}

static void send_by_rendezvous(struct larm_messenger *messenger, const struct larm_label *label,
                               int to, const char *data, size_t bytes)
{
    struct streaming streaming = {.dispatch = {.label = label, .to = to}};

    larm_count(LARM_COUNTER_RENDEZVOUS, 1);
    larm_lock(&messenger->lock);
    larm_matching_await_clearance(&messenger->matcher, &streaming.dispatch);
    larm_unlock(&messenger->lock);

    const struct larm_rendezvous rendezvous = {streaming.dispatch.id, bytes};
    struct larm_envelope envelope =
        envelope_for(messenger, label, LARM_PACKET_RTS, sizeof rendezvous);

    send_packet(messenger, &(struct larm_packet){to, &envelope, &rendezvous, LARM_PACKET_BLOCKING});
    envelope.kind = LARM_PACKET_DATA;
    envelope.context = rendezvous.id;
    do {
        await(messenger, label, to, may_send_more, &streaming);
        envelope.bytes = (uint32_t)larm_min(
            larm_min(bytes, atomic_load(&streaming.dispatch.granted)) - streaming.sent,
            larm_packet_longest(&messenger->matcher.port, to));
        send_packet(messenger,
                    &(struct larm_packet){to, &envelope, bytes > 0 ? data + streaming.sent : NULL,
                                          LARM_PACKET_BLOCKING});
        streaming.sent += envelope.bytes;
    } while (streaming.sent < bytes);
    larm_lock(&messenger->lock);
    larm_list_remove(&streaming.dispatch.entry);
    larm_unlock(&messenger->lock);
}

/* Credit may be lying in the inbox. */
static bool take_credit_locked(struct larm_messenger *messenger,
                               enum larm_message_class message_class, int to, size_t bytes)
{
    if (larm_matching_take_credit(&messenger->matcher, message_class, to, bytes))
        return true;
    larm_matching_collect(&messenger->matcher);
    return larm_matching_take_credit(&messenger->matcher, message_class, to, bytes);
}

/* Called with the lock, which it releases. */
static void send_and_unlock(struct larm_messenger *messenger, const struct larm_label *label,
                            int to, const void *data, size_t bytes)
{
    const struct larm_envelope envelope = envelope_for(messenger, label, LARM_PACKET_EAGER, bytes);

    if (LARM_UNLIKELY(to == messenger->matcher.rank)) {
        larm_matching_send_to_self(&messenger->matcher, &envelope, data, bytes);
        larm_unlock(&messenger->lock);
    } else if (take_credit_locked(messenger, label->message_class, to, bytes)) {
        larm_unlock(&messenger->lock);
        send_packet(messenger, &(struct larm_packet){to, &envelope, data, LARM_PACKET_BLOCKING});
        larm_count(LARM_COUNTER_EAGER, 1);
    } else {
        larm_unlock(&messenger->lock);
        send_by_rendezvous(messenger, label, to, data, bytes);
    }
}

void larm_send(struct larm_messenger *messenger, const struct larm_label *label, int to,
               const void *data, size_t bytes)
{
    larm_lock(&messenger->lock);
    send_and_unlock(messenger, label, to, data, bytes);
}

static void prepare(struct larm_reception *reception, const struct larm_label *label, int from,
                    void *buffer, size_t capacity)
{
    *reception = (struct larm_reception){
        .label = label, .source = from, .buffer = buffer, .capacity = capacity};
    larm_list_init(&reception->entry);
}

static void expect_locked(struct larm_messenger *messenger, struct larm_reception *reception)
{
    if (!larm_matching_match(&messenger->matcher, reception))
        larm_matching_expect(&messenger->matcher, reception);
}

static bool is_done(void *argument)
{
    struct larm_reception *reception = argument;

    return atomic_load(&reception->done);
}

struct larm_receipt larm_receive(struct larm_messenger *messenger, const struct larm_label *label,
                                 int from, void *buffer, size_t capacity)
{
    struct larm_reception reception;

    prepare(&reception, label, from, buffer, capacity);
    larm_lock(&messenger->lock);
    expect_locked(messenger, &reception);
    larm_unlock(&messenger->lock);
    /* Once a rendezvous has begun, the wait is for that rank, whose data no census counts. */
    await_source(messenger, label, from, &reception.source, is_done, &reception);
    return (struct larm_receipt){reception.source, reception.rendezvous.bytes};
}

void larm_exchange(struct larm_messenger *messenger, const struct larm_label *label, int peer,
                   const void *data, size_t bytes, void *buffer, size_t capacity)
{
    struct larm_reception reception;

    prepare(&reception, label, peer, buffer, capacity);
    larm_lock(&messenger->lock);
    expect_locked(messenger, &reception);
    send_and_unlock(messenger, label, peer, data, bytes);
    await(messenger, label, peer, is_done, &reception);
}

struct credit_wish {
    struct larm_messenger *messenger;
    enum larm_message_class message_class;
    int to;
};

static bool got_credit(void *argument)
{
    const struct credit_wish *wish = argument;
    struct larm_messenger *messenger = wish->messenger;

    larm_lock(&messenger->lock);
    const bool got = larm_matching_take_credit(&messenger->matcher, wish->message_class, wish->to,
                                               sizeof(uint64_t));

    larm_unlock(&messenger->lock);
    return got;
}

void larm_send_signal(struct larm_messenger *messenger, const struct larm_label *label, int to,
                      uint64_t word)
{
    const struct larm_envelope envelope =
        envelope_for(messenger, label, LARM_PACKET_EAGER, sizeof word);

    if (to == messenger->matcher.rank) {
        larm_send(messenger, label, to, &word, sizeof word);
        return;
    }
    await(messenger, label, to, got_credit,
          &(struct credit_wish){messenger, label->message_class, to});
    send_packet(messenger, &(struct larm_packet){to, &envelope, &word, LARM_PACKET_SIGNAL});
}

struct inbox_goal {
    const struct larm_inbox *inbox;
    uint32_t count;
};

static bool is_handed_over(void *argument)
{
    const struct inbox_goal *goal = argument;

    return (int32_t)(atomic_load(&goal->inbox->handed_over) - goal->count) >= 0;
}

static bool is_taken(void *argument)
{
    const struct inbox_goal *goal = argument;

    return (int32_t)(larm_inbox_taken(goal->inbox) - goal->count) >= 0;
}

/*
 * Opens every packet that has reached the node. One may lie in the server's backlog, or behind a
 * slot that a neighbour is still filling. Neither of those waits for anything but us.
 */
static void catch_up(struct larm_messenger *messenger, const struct larm_label *label)
{
    const struct larm_inbox *inbox = messenger->matcher.port.inbox;

    await(messenger, label, LARM_UNKNOWN_PEER, is_handed_over,
          &(struct inbox_goal){inbox, atomic_load(&inbox->set_aside)});
    await(messenger, label, LARM_UNKNOWN_PEER, is_taken,
          &(struct inbox_goal){inbox, larm_inbox_begun(inbox)});
}

static bool match_now(struct larm_messenger *messenger, struct larm_reception *reception)
{
    larm_lock(&messenger->lock);
    larm_matching_collect(&messenger->matcher);
    const bool found = larm_matching_match(&messenger->matcher, reception);

    larm_unlock(&messenger->lock);
    return found;
}

bool larm_try_receive_signal(struct larm_messenger *messenger, const struct larm_label *label,
                             uint64_t *word, int *source)
{
    struct larm_reception reception;

    prepare(&reception, label, LARM_ANY_SOURCE, word, sizeof *word);
    bool found = match_now(messenger, &reception);

    if (!found) {
        catch_up(messenger, label);
        found = match_now(messenger, &reception);
    }
    *source = reception.source;
    return found;
}
