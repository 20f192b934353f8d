/* Logs an endpoint's pools, credits and links. */
#ifndef LARM_NET_VERBS_ENDPOINT_DUMP_H
#define LARM_NET_VERBS_ENDPOINT_DUMP_H

#include "net/net.h"

void larm_verbs_dump(const struct larm_net_endpoint *handle, enum larm_log_level level);

#endif
