#include "sync/packet.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/system.h"
#include "base/wait.h"
#include "node/segment.h"
#include "remote/origin/origin.h"

struct note {
    struct larm_list link;
    int to;
    struct larm_envelope envelope;
    uint64_t word;
};

struct delivery {
    struct larm_inbox *inbox;
    const struct larm_envelope *envelope;
    const void *body;
    void (*collect)(void);
};

static struct larm_list unsent_notes = LARM_LIST_INITIALIZER(unsent_notes);
static atomic_bool has_unsent_notes; /* relaxed: a hint to come and look */

size_t larm_packet_longest(int to)
{
    return larm_is_near(to) ? LARM_LONGEST_PACKET : larm_remote_longest_packet();
}

static bool try_delivery(void *argument)
{
    const struct delivery *delivery = argument;

    delivery->collect();
    return larm_inbox_deliver(delivery->inbox, delivery->envelope, delivery->body);
}

void larm_packet_send(int to, const struct larm_envelope *envelope, const void *body,
                      void (*collect)(void))
{
    if (!larm_is_near(to)) {
        larm_remote_packet(to, envelope, body);
        return;
    }
    struct delivery delivery = {&larm_neighbour(to)->inbox, envelope, body, collect};

    if (LARM_UNLIKELY(!larm_inbox_deliver(delivery.inbox, envelope, body))) {
        struct larm_wait wait = larm_wait_for("room to send a message", to);

        larm_wait_until(&wait, &delivery.inbox->room, try_delivery, &delivery);
    }
}

void larm_packet_send_control(int to, struct larm_envelope envelope, uint64_t word)
{
    envelope.source = larm_topology.rank;
    envelope.bytes = sizeof word;
    if (!larm_is_near(to)) {
        larm_remote_packet_behind(to, &envelope, &word);
    } else if (!larm_inbox_deliver(&larm_neighbour(to)->inbox, &envelope, &word)) {
        struct note *note = larm_malloc(sizeof *note);

        *note = (struct note){.to = to, .envelope = envelope, .word = word};
        larm_list_append(&unsent_notes, &note->link);
        atomic_store_explicit(&has_unsent_notes, true, memory_order_relaxed);
    }
}

static void retry_notes(bool give_up)
{
    LARM_LIST_FOREACH(item, &unsent_notes) {
        struct note *note = LARM_CONTAINER_OF(item, struct note, link);

        if (give_up ||
            larm_inbox_deliver(&larm_neighbour(note->to)->inbox, &note->envelope, &note->word)) {
            larm_list_remove(item);
            free(note);
        }
    }
    atomic_store_explicit(&has_unsent_notes, !larm_list_empty(&unsent_notes), memory_order_relaxed);
}

void larm_packet_collect(void (*open)(const struct larm_envelope *envelope, const void *body))
{
    struct larm_inbox *inbox = larm_own_inbox();
    const struct larm_inbox_slot *slot;

    /* Bounded, so that a flood cannot keep the caller from seeing that it is done. */
    for (size_t i = 0; i < LARM_INBOX_SLOTS && (slot = larm_inbox_peek(inbox)); i++) {
        open(&slot->envelope, larm_inbox_body(inbox, slot));
        if (larm_inbox_pop(inbox, slot))
            larm_wake_server_of(larm_topology.rank);
    }
    if (LARM_UNLIKELY(!larm_list_empty(&unsent_notes)))
        retry_notes(false);
}

void larm_packet_stop(void)
{
    retry_notes(true);
}

bool larm_packet_has_work(void)
{
    return larm_inbox_peek(larm_own_inbox()) ||
           atomic_load_explicit(&has_unsent_notes, memory_order_relaxed);
}
