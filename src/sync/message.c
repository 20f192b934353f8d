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
    larm_mailbox_start();
}

void larm_messages_stop(void)
{
    larm_post_stop();
    larm_mailbox_stop();
}

static void collect(void)
{
    if (!larm_post_has_work())
        return;
    larm_lock(&lock);
    larm_mailbox_collect();
    larm_unlock(&lock);
}

void larm_messages_progress(void)
{
    if (!larm_post_has_work() || !larm_trylock(&lock))
        return;
    larm_mailbox_collect();
    larm_unlock(&lock);
}

static struct larm_envelope envelope_for(const struct larm_label *label, enum larm_letter_kind kind,
                                         size_t bytes)
{
    return (struct larm_envelope){label->context,  larm_topology.rank, label->tag,
                                  (uint32_t)bytes, (uint8_t)kind,      (uint8_t)label->lane,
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
        larm_post_note(peer, envelope_for(label, LARM_LETTER_WAITING, 0), 0);
    if (label->lane == LARM_LANE_COLLECTIVE)
        larm_mailbox_check_waiters(label);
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

    wait.collective = label->lane == LARM_LANE_COLLECTIVE;
    larm_wait_until(&wait, &larm_own_inbox()->bell, collect_and_test,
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

static void send_by_offer(const struct larm_label *label, int to, const char *data, size_t bytes)
{
    struct streaming streaming = {.dispatch = {.label = label, .to = to}};

    larm_count(LARM_COUNTER_RENDEZVOUS, 1);
    larm_lock(&lock);
    larm_mailbox_await_grants(&streaming.dispatch);
    larm_unlock(&lock);

    const struct larm_offer offer = {streaming.dispatch.id, bytes};
    struct larm_envelope envelope = envelope_for(label, LARM_LETTER_OFFER, sizeof offer);

    larm_post_send(to, &envelope, &offer, collect);
    envelope.kind = LARM_LETTER_PIECE;
    envelope.context = offer.id;
    do {
        await(label, to, may_send_more, &streaming);
        envelope.bytes = (uint32_t)larm_min(
            larm_min(bytes, atomic_load(&streaming.dispatch.granted)) - streaming.sent,
            larm_post_longest(to));
        larm_post_send(to, &envelope, bytes > 0 ? data + streaming.sent : NULL, collect);
        streaming.sent += envelope.bytes;
    } while (streaming.sent < bytes);
    larm_lock(&lock);
    larm_list_remove(&streaming.dispatch.link);
    larm_unlock(&lock);
}

/* Credit may be lying in the inbox. */
static bool take_credit_locked(enum larm_lane lane, int to, size_t bytes)
{
    if (larm_mailbox_take_credit(lane, to, bytes))
        return true;
    larm_mailbox_collect();
    return larm_mailbox_take_credit(lane, to, bytes);
}

/* Called with the lock, which it releases. */
static void send_and_unlock(const struct larm_label *label, int to, const void *data, size_t bytes)
{
    const struct larm_envelope envelope = envelope_for(label, LARM_LETTER_WHOLE, bytes);

    if (LARM_UNLIKELY(to == larm_topology.rank)) {
        larm_mailbox_send_to_self(&envelope, data, bytes);
        larm_unlock(&lock);
    } else if (take_credit_locked(label->lane, to, bytes)) {
        larm_unlock(&lock);
        larm_post_send(to, &envelope, data, collect);
        larm_count(LARM_COUNTER_EAGER, 1);
    } else {
        larm_unlock(&lock);
        send_by_offer(label, to, data, bytes);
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
    if (!larm_mailbox_match(reception))
        larm_mailbox_expect(reception);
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
    enum larm_lane lane;
    int to;
};

static bool got_credit(void *argument)
{
    const struct credit_wish *wish = argument;

    larm_lock(&lock);
    const bool got = larm_mailbox_take_credit(wish->lane, wish->to, sizeof(uint64_t));

    larm_unlock(&lock);
    return got;
}

void larm_send_word_behind(const struct larm_label *label, int to, uint64_t word)
{
    const struct larm_envelope envelope = envelope_for(label, LARM_LETTER_WHOLE, sizeof word);
    struct credit_wish wish = {label->lane, to};

    if (to == larm_topology.rank) {
        larm_send(label, to, &word, sizeof word);
        return;
    }
    await(label, to, got_credit, &wish);
    if (larm_is_near(to))
        larm_post_send(to, &envelope, &word, collect);
    else
        larm_remote_letter_behind(to, &envelope, &word);
}

bool larm_try_receive_word(const struct larm_label *label, uint64_t *word, int *source)
{
    struct larm_reception reception;

    prepare(&reception, label, LARM_ANY_SOURCE, word, sizeof *word);
    larm_lock(&lock);
    larm_mailbox_collect();
    const bool found = larm_mailbox_match(&reception);

    larm_unlock(&lock);
    *source = reception.source;
    return found;
}
