/*
 * Packets between any two ranks, in order: straight into a neighbour's inbox, or by way of a far
 * rank's server. What they mean is for the files above.
 */
#ifndef LARM_SYNC_PACKET_H
#define LARM_SYNC_PACKET_H

#include "access/access.h"
#include "base/list.h"

/* The values travel in an envelope's kind. From CTS on, the body is one word. */
enum larm_packet_kind {
    LARM_PACKET_EAGER,  /* a whole message */
    LARM_PACKET_RTS,    /* request to send: struct larm_rendezvous */
    LARM_PACKET_DATA,   /* context: the rendezvous */
    LARM_PACKET_CTS,    /* clear to send. context: the rendezvous; word: how much may now be sent */
    LARM_PACKET_CREDIT, /* word: the amount */
    /* See deadlock.h. These two have the wait's label; word: its size and its number. */
    LARM_PACKET_WAITING,
    LARM_PACKET_WAIT_ENDED,
    /* Answers. tag: that number; purpose and context: those of the sender's own wait. */
    LARM_PACKET_LEAVING, /* the sender is in Finalize, and will send us nothing else */
    LARM_PACKET_PROBE,   /* word: the wait that it set out from */
    LARM_PACKET_CLEARED, /* word: the census that the sender has joined */
    /* See census.h. */
    LARM_PACKET_CENSUS_WANTED,
    LARM_PACKET_CENSUS_CALL,
    LARM_PACKET_CENSUS_ANSWER, /* word, tag and context: the members of the tally */
    LARM_PACKET_CENSUS_VERDICT
};

/* One rank's sending and taking of packets. */
struct larm_packet_port {
    const struct larm_access *access;
    struct larm_inbox *inbox;
    struct larm_list unsent; /* control packets that found a neighbour's inbox full */
    atomic_bool has_unsent;  /* relaxed: a hint to come and look */
};

void larm_packet_port_init(struct larm_packet_port *port, const struct larm_access *access);
void larm_packet_port_destroy(struct larm_packet_port *port);

size_t larm_packet_longest(const struct larm_packet_port *port, int to);

struct larm_packet {
    int to;
    const struct larm_envelope *envelope;
    const void *body;
    enum larm_packet_manner manner; /* if it goes to another node */
};

/* While it waits for room in a neighbour's inbox it calls collect, so as to make room in its own.
 */
void larm_packet_send(struct larm_packet_port *port, const struct larm_packet *packet,
                      void (*collect)(struct larm_packet_port *port));

/* Whether collecting would find work. */
static inline bool larm_packet_has_work(const struct larm_packet_port *port)
{
    return larm_inbox_peek(port->inbox) ||
           atomic_load_explicit(&port->has_unsent, memory_order_relaxed);
}

/* The rest are for one thread at a time. */

/* A packet of one word that is never waited for, and so may be overtaken by later ones. */
void larm_packet_send_control(struct larm_packet_port *port, int to, struct larm_envelope envelope,
                              uint64_t word);
/* Hands each packet that has come to open, and retries control packets that found no room. */
void larm_packet_collect(struct larm_packet_port *port,
                         void (*open)(struct larm_packet_port *port,
                                      const struct larm_envelope *envelope, const void *body));

#endif
