/*
 * Finds lost servers. A datagram endpoint has no connection that could break, so an origin reads a
 * word of each quiet server's. An adapter that serves RMA answers for a process that is stopped.
 */
#ifndef LARM_NET_OFI_WATCH_H
#define LARM_NET_OFI_WATCH_H

#include "net/ofi/state.h"

/* The errand is a greeting or a probe. The link fails unless it is answered in ARMCI_TIMEOUT. */
void larm_ofi_watch_question(struct larm_ofi_link *link, enum larm_ofi_errand errand);
void larm_ofi_watch_answered(struct larm_ofi_link *link);

static inline void larm_ofi_watch_heard(struct larm_ofi_link *link)
{
    link->heard_at = link->endpoint->awake;
}

/* For an origin. Does nothing before larm_ofi_watch_next_tick. */
void larm_ofi_watch_tick(struct larm_ofi_endpoint *endpoint);
uint64_t larm_ofi_watch_next_tick(const struct larm_ofi_endpoint *endpoint);

#endif
