/* Finds out which nodes share a host, and what that host offers them. */
#ifndef LARM_NODE_HOSTS_H
#define LARM_NODE_HOSTS_H

#include "node/introduction.h"

/*
 * A round in the lobby, after which every rank has read larm_topology, all but its servers. The
 * leader must have done so before. introductions are by place on the launcher's host.
 */
void larm_hosts_survey(const struct larm_introduction *introductions);

#endif
