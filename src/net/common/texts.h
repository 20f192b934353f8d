/* What every transport says alike, in its failures and its dumps. */
#ifndef LARM_NET_COMMON_TEXTS_H
#define LARM_NET_COMMON_TEXTS_H

#include "base/clock.h"
#include "base/settings.h"
#include "net/net.h"

/* For a path that carried a handshake's short packets, and then lost long ones. Takes our MTU. */
#define LARM_NET_MTU_ADVICE                                                                        \
    "a likely cause is a mismatched MTU, so check that every switch on the way passes our %u "     \
    "bytes"

/* ARMCI_TIMEOUT, for "%g s". */
static inline double larm_net_timeout_seconds(void)
{
    return (double)larm_settings.timeout / (double)LARM_SECOND;
}

static inline const char *larm_net_role_name(enum larm_net_role role)
{
    return role == LARM_NET_SERVER ? "server" : "origin";
}

#endif
