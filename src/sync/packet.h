/*
 * Packets between any two ranks, in order: straight into a neighbour's inbox, or by way of a far
 * rank's server. What they mean is message.c's business.
 */
#ifndef LARM_SYNC_PACKET_H
#define LARM_SYNC_PACKET_H

#include "node/inbox.h"

size_t larm_packet_longest(int to);

/* Returns once the body may be reused. While it waits for room it calls collect, to make some. */
void larm_packet_send(int to, const struct larm_envelope *envelope, const void *body,
                      void (*collect)(void));

/* The rest are for one thread at a time. */

/* A packet of one word that is never waited for, and so may be overtaken by later ones. */
void larm_packet_send_control(int to, struct larm_envelope envelope, uint64_t word);
/* Hands each packet that has come to open, and retries notes that found no room. */
void larm_packet_collect(void (*open)(const struct larm_envelope *envelope, const void *body));
void larm_packet_stop(void);

/* Whether collecting would find work. For any thread. */
bool larm_packet_has_work(void);

#endif
