#include "sync/message.h"

#include "base/counters.h"
#include "base/system.h"
#include "base/wait.h"
#include "node/segment.h"
#include "remote/origin/origin.h"
#include "sync/matching.h"
#include "sync/packet.h"

/* After this a waiter tells its peer, which finds a mismatch, and a peer that is gone. */
#define LONG_WAIT (250 * LARM_MILLISECOND)
#define LOOK_PERIOD (10 * LARM_MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void larm_messages_start(void)
{
    larm_matching_start();
}

void larm_messages_stop(void)
{
    larm_packet_stop();
    larm_matching_stop();
}

static void collect(void)
{
    if (!larm_packet_has_work())
        return;
    larm_lock(&lock);
    larm_matching_collect();
    larm_unlock(&lock);
}

void larm_messages_progress(void)
{
    if (!larm_packet_has_work() || !larm_trylock(&lock))
        return;
    larm_matching_collect();
    larm_unlock(&lock);
}

static struct larm_envelope envelope_for(const struct larm_label *label, enum larm_packet_kind kind,
                                         size_t bytes)
{
    return (struct larm_envelope){label->context, larm_topology.rank,
                                  label->tag,     (uint32_t)bytes,
                                  (uint8_t)kind,  (uint8_t)label->message_class,
                                  label->purpose};
}

struct watch {
    const struct larm_label *label;
    const struct larm_wait *wait;
    bool (*ready)(void *);
    void *argument;
    uint64_t next_look; /* in time waited */
};

/* The peer is told the first time. */
static void look_for_mismatch(struct watch *watch)
{
    const struct larm_label *label = watch->label;
    const int peer = watch->wait->peer;

    larm_lock(&lock);
    if (watch->next_look == LONG_WAIT && peer != LARM_NO_PEER && peer != larm_topology.rank)
        larm_packet_send_control(peer, envelope_for(label, LARM_PACKET_WAITING, 0), 0);
    if (label->message_class == LARM_CLASS_COLLECTIVE)
        larm_matching_check_waiters(label);
    larm_unlock(&lock);
    watch->next_look = watch->wait->waited + LOOK_PERIOD;
}

static inline bool collect_and_test(void *argument)
{
    struct watch *watch = argument;

    collect();
    if (watch->ready(watch->argument))
        return true;
    if (LARM_UNLIKELY(watch->wait->waited >= watch->next_look))
        look_for_mismatch(watch);
    return false;
}

LARM_INLINE void await(const struct larm_label *label, int peer, bool (*ready)(void *),
                       void *argument)
{
    collect();
    if (ready(argument))
        return;
    struct larm_wait wait = larm_wait_for(larm_purpose_name(label->purpose), peer);

    wait.collective = label->message_class == LARM_CLASS_COLLECTIVE;
    larm_wait_until(&wait, &larm_own_inbox()->event, collect_and_test,
                    &(struct watch){label, &wait, ready, argument, LONG_WAIT});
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

static void send_by_rendezvous(const struct larm_label *label, int to, const char *data,
                               size_t bytes)
{
    struct streaming streaming = {.dispatch = {.label = label, .to = to}};

    larm_count(LARM_COUNTER_RENDEZVOUS, 1);
    larm_lock(&lock);
    larm_matching_await_grants(&streaming.dispatch);
    larm_unlock(&lock);

    const struct larm_rendezvous offer = {streaming.dispatch.id, bytes};
    struct larm_envelope envelope = envelope_for(label, LARM_PACKET_RTS, sizeof offer);

    larm_packet_send(to, &envelope, &offer, collect);
    envelope.kind = LARM_PACKET_DATA;
    envelope.context = offer.id;
    do {
        await(label, to, may_send_more, &streaming);
        envelope.bytes = (uint32_t)larm_min(
            larm_min(bytes, atomic_load(&streaming.dispatch.granted)) - streaming.sent,
            larm_packet_longest(to));
        larm_packet_send(to, &envelope, bytes > 0 ? data + streaming.sent : NULL, collect);
        streaming.sent += envelope.bytes;
    } while (streaming.sent < bytes);
    larm_lock(&lock);
    larm_list_remove(&streaming.dispatch.link);
    larm_unlock(&lock);
}

/* Credit may be lying in the inbox. */
static bool take_credit_locked(enum larm_message_class message_class, int to, size_t bytes)
{
    if (larm_matching_take_credit(message_class, to, bytes))
        return true;
    larm_matching_collect();
    return larm_matching_take_credit(message_class, to, bytes);
}

/* Called with the lock, which it releases. */
static void send_and_unlock(const struct larm_label *label, int to, const void *data, size_t bytes)
{
    const struct larm_envelope envelope = envelope_for(label, LARM_PACKET_EAGER, bytes);

    if (LARM_UNLIKELY(to == larm_topology.rank)) {
        larm_matching_send_to_self(&envelope, data, bytes);
        larm_unlock(&lock);
    } else if (take_credit_locked(label->message_class, to, bytes)) {
        larm_unlock(&lock);
        larm_packet_send(to, &envelope, data, collect);
        larm_count(LARM_COUNTER_EAGER, 1);
    } else {
        larm_unlock(&lock);
        send_by_rendezvous(label, to, data, bytes);
    }
}

void larm_send(const struct larm_label *label, int to, const void *data, size_t bytes)
{
    larm_lock(&lock);
    send_and_unlock(label, to, data, bytes);
}

static void prepare(struct larm_reception *reception, const struct larm_label *label, int from,
                    void *buffer, size_t capacity)
{
    *reception = (struct larm_reception){
        .label = label, .source = from, .buffer = buffer, .capacity = capacity};
    larm_list_init(&reception->link);
}

static void expect_locked(struct larm_reception *reception)
{
    if (!larm_matching_match(reception))
        larm_matching_expect(reception);
}

static bool is_done(void *argument)
{
    struct larm_reception *reception = argument;

    return atomic_load(&reception->done);
}

struct larm_receipt larm_receive(const struct larm_label *label, int from, void *buffer,
                                 size_t capacity)
{
    struct larm_reception reception;

    prepare(&reception, label, from, buffer, capacity);
    larm_lock(&lock);
    expect_locked(&reception);
    larm_unlock(&lock);
    await(label, from, is_done, &reception);
    return (struct larm_receipt){reception.source, reception.offer.bytes};
}

void larm_exchange(const struct larm_label *label, int peer, const void *data, size_t bytes,
                   void *buffer, size_t capacity)
{
    struct larm_reception reception;

    prepare(&reception, label, peer, buffer, capacity);
    larm_lock(&lock);
    expect_locked(&reception);
    send_and_unlock(label, peer, data, bytes);
    await(label, peer, is_done, &reception);
}

struct credit_wish {
    enum larm_message_class message_class;
    int to;
};

static bool got_credit(void *argument)
{
    const struct credit_wish *wish = argument;

    larm_lock(&lock);
    const bool got = larm_matching_take_credit(wish->message_class, wish->to, sizeof(uint64_t));

    larm_unlock(&lock);
    return got;
}

void larm_send_word_behind(const struct larm_label *label, int to, uint64_t word)
{
    const struct larm_envelope envelope = envelope_for(label, LARM_PACKET_EAGER, sizeof word);
    struct credit_wish wish = {label->message_class, to};

    if (to == larm_topology.rank) {
        larm_send(label, to, &word, sizeof word);
        return;
    }
    await(label, to, got_credit, &wish);
    if (larm_is_near(to))
        larm_packet_send(to, &envelope, &word, collect);
    else
        larm_remote_packet_behind(to, &envelope, &word);
}

bool larm_try_receive_word(const struct larm_label *label, uint64_t *word, int *source)
{
    struct larm_reception reception;

    prepare(&reception, label, LARM_ANY_SOURCE, word, sizeof *word);
    larm_lock(&lock);
    larm_matching_collect();
    const bool found = larm_matching_match(&reception);

    larm_unlock(&lock);
    *source = reception.source;
    return found;
}
