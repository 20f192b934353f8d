/* The TCP transport in the common rig. */
#ifndef TESTING_TCP_RIG_H
#define TESTING_TCP_RIG_H

#include "net/host.h"
#include "net/rig.h"
#include "net/tcp/address.h"

extern const struct fixture tcp_fixture;

/* Starts a case on loopback, with that ARMCI_TIMEOUT. */
void rig_start(uint64_t timeout);
/* The same in net-lab, with origins on node 0 and servers on node 1. */
void rig_start_in_lab(uint64_t timeout);

/* The first at which it listens. */
struct larm_tcp_place rig_place(const struct side *server);

#endif
