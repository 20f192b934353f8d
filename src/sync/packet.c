#include "sync/packet.h"

#include <stdlib.h>

#include "base/system.h"
#include "node/view.h"

struct control_packet {
    struct larm_list entry;
    int to;
    struct larm_envelope envelope;
    uint64_t word;
};

struct delivery {
    struct larm_packet_port *port;
    const struct larm_packet *packet;
    void (*collect)(struct larm_packet_port *port);
};

void larm_packet_port_init(struct larm_packet_port *port, const struct larm_access *access)
{
    *port = (struct larm_packet_port){.access = access, .inbox = larm_own_inbox(access->node)};
    larm_list_init(&port->unsent);
}

void larm_packet_port_destroy(struct larm_packet_port *port)
{
    while (!larm_list_empty(&port->unsent))
        free(LARM_CONTAINER_OF(larm_list_pop(&port->unsent), struct control_packet, entry));
}

static bool is_near(const struct larm_packet_port *port, int rank)
{
    return larm_is_near(port->access->node->topology, rank);
}

static struct larm_inbox *inbox_of(const struct larm_packet_port *port, int neighbour)
{
    return &larm_neighbour(port->access->node, neighbour)->inbox;
}

size_t larm_packet_longest(const struct larm_packet_port *port, int to)
{
    return is_near(port, to) ? LARM_LONGEST_PACKET
                             : larm_remote_longest_packet(&port->access->remote);
}

static bool try_delivery(void *argument)
{
    const struct delivery *delivery = argument;
    const struct larm_packet *packet = delivery->packet;

    delivery->collect(delivery->port);
    return larm_inbox_deliver(inbox_of(delivery->port, packet->to), packet->envelope, packet->body);
}

void larm_packet_send(struct larm_packet_port *port, const struct larm_packet *packet,
                      void (*collect)(struct larm_packet_port *port))
{
    if (!is_near(port, packet->to)) {
        larm_remote_packet(&port->access->remote, packet->to, packet->envelope, packet->body,
                           packet->manner);
        return;
    }
    struct larm_inbox *inbox = inbox_of(port, packet->to);

    if (LARM_UNLIKELY(!larm_inbox_deliver(inbox, packet->envelope, packet->body))) {
        struct larm_wait wait =
            larm_wait_for(port->access->node->waiting, "room to send a message", packet->to);

        larm_wait_until(&wait, &inbox->room, try_delivery,
                        &(struct delivery){port, packet, collect});
    }
}

void larm_packet_send_control(struct larm_packet_port *port, int to, struct larm_envelope envelope,
                              uint64_t word)
{
    envelope.source = port->access->node->topology->rank;
    envelope.bytes = sizeof word;
    if (!is_near(port, to)) {
        larm_remote_packet(&port->access->remote, to, &envelope, &word, LARM_PACKET_QUEUED);
    } else if (!larm_inbox_deliver(inbox_of(port, to), &envelope, &word)) {
        struct control_packet *packet = larm_malloc(sizeof *packet);

        *packet = (struct control_packet){.to = to, .envelope = envelope, .word = word};
        larm_list_append(&port->unsent, &packet->entry);
        atomic_store_explicit(&port->has_unsent, true, memory_order_relaxed);
    }
}

static void retry_unsent(struct larm_packet_port *port)
{
    LARM_LIST_FOREACH(item, &port->unsent) {
        struct control_packet *packet = LARM_CONTAINER_OF(item, struct control_packet, entry);

        if (larm_inbox_deliver(inbox_of(port, packet->to), &packet->envelope, &packet->word)) {
            larm_list_remove(item);
            free(packet);
        }
    }
    atomic_store_explicit(&port->has_unsent, !larm_list_empty(&port->unsent), memory_order_relaxed);
}

void larm_packet_collect(struct larm_packet_port *port,
                         void (*open)(struct larm_packet_port *port,
                                      const struct larm_envelope *envelope, const void *body))
{
    const struct larm_node *node = port->access->node;
    const struct larm_inbox_slot *slot;

    /* Bounded, so that a flood cannot keep the caller from seeing that it is done. */
    for (size_t i = 0; i < LARM_INBOX_SLOTS && (slot = larm_inbox_peek(port->inbox)); i++) {
        /* It may hold the address of a new block. */
        larm_view_refresh(node->segment);
        open(port, &slot->envelope, larm_inbox_body(port->inbox, slot));
        if (larm_inbox_pop(port->inbox, slot))
            larm_wake_server_of(node, node->topology->rank);
    }
    if (LARM_UNLIKELY(!larm_list_empty(&port->unsent)))
        retry_unsent(port);
}
