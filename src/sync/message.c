#include "sync/message.h"

#include <stdlib.h>

#include "base/counters.h"
#include "base/system.h"
#include "sync/matching.h"

/* After this a waiter tells its peer, which finds a mismatch, and a peer that is gone. */
#define LONG_WAIT (250 * LARM_MILLISECOND)
#define LOOK_PERIOD (10 * LARM_MILLISECOND)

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

static void send_packet(struct larm_messenger *messenger, struct larm_packet packet)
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

struct watch {
    struct larm_messenger *messenger;
    const struct larm_label *label;
    const struct larm_wait *wait;
    bool (*ready)(void *);
    void *argument;
    uint64_t next_look; /* in time waited */
};

/* The peer is told the first time. */
static void look_for_mismatch(struct watch *watch)
{
    struct larm_messenger *messenger = watch->messenger;
    const struct larm_label *label = watch->label;
    const int peer = watch->wait->peer;

    larm_lock(&messenger->lock);
    if (watch->next_look == LONG_WAIT && peer != LARM_NO_PEER && peer != messenger->matcher.rank)
        larm_packet_send_control(&messenger->matcher.port, peer,
                                 envelope_for(messenger, label, LARM_PACKET_WAITING, 0), 0);
    if (label->message_class == LARM_CLASS_COLLECTIVE)
        larm_matching_check_waiters(&messenger->matcher, label);
    larm_unlock(&messenger->lock);
    watch->next_look = watch->wait->waited + LOOK_PERIOD;
}

static inline bool collect_and_test(void *argument)
{
    struct watch *watch = argument;

    collect(watch->messenger);
    if (watch->ready(watch->argument))
        return true;
    if (LARM_UNLIKELY(watch->wait->waited >= watch->next_look))
        look_for_mismatch(watch);
    return false;
}

LARM_INLINE void await(struct larm_messenger *messenger, const struct larm_label *label, int peer,
                       bool (*ready)(void *), void *argument)
{
    collect(messenger);
    if (ready(argument))
        return;
    struct larm_wait wait = larm_wait_for(larm_messenger_access(messenger)->node->waiting,
                                          larm_purpose_name(label->purpose), peer);

    wait.collective = label->message_class == LARM_CLASS_COLLECTIVE;
    larm_wait_until(&wait, &messenger->matcher.port.inbox->event, collect_and_test,
                    &(struct watch){messenger, label, &wait, ready, argument, LONG_WAIT});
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

    send_packet(messenger, (struct larm_packet){to, &envelope, &rendezvous, LARM_PACKET_BLOCKING});
    envelope.kind = LARM_PACKET_DATA;
    envelope.context = rendezvous.id;
    do {
        await(messenger, label, to, may_send_more, &streaming);
        envelope.bytes = (uint32_t)larm_min(
            larm_min(bytes, atomic_load(&streaming.dispatch.granted)) - streaming.sent,
            larm_packet_longest(&messenger->matcher.port, to));
        send_packet(messenger,
                    (struct larm_packet){to, &envelope, bytes > 0 ? data + streaming.sent : NULL,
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
        send_packet(messenger, (struct larm_packet){to, &envelope, data, LARM_PACKET_BLOCKING});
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
    await(messenger, label, from, is_done, &reception);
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
    send_packet(messenger, (struct larm_packet){to, &envelope, &word, LARM_PACKET_SIGNAL});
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

    await(messenger, label, LARM_NO_PEER, is_handed_over,
          &(struct inbox_goal){inbox, atomic_load(&inbox->set_aside)});
    await(messenger, label, LARM_NO_PEER, is_taken,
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
