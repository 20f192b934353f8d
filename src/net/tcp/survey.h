/* Asks the system about this host's interfaces and routes. */
#ifndef LARM_NET_TCP_SURVEY_H
#define LARM_NET_TCP_SURVEY_H

#include "net/tcp/address.h"

/* Lists this host's addresses, likeliest first. False, with why, if it cannot. */
bool larm_tcp_survey(struct larm_tcp_host *host, char *why, size_t capacity);

/*
 * The address from which this host reaches another of the job's by its name, or in6addr_any. It may
 * wait for a name server.
 */
struct in6_addr larm_tcp_route_to_job(const struct larm_net_job *job);

#endif
