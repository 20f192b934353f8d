/* Chooses which of a node's ranks serve which, by where the launcher has bound them. */
#ifndef LARM_NODE_SERVERS_H
#define LARM_NODE_SERVERS_H

#include "boot/placement.h"

/*
 * How many servers suit count ranks: one for every 32 or fewer in each NUMA domain, or in each
 * package where the domains hold few ranks. At least one for each package that any may run on.
 */
int larm_servers_needed(const struct larm_locality *localities, int count);

/*
 * Divides the ranks among that many servers, or one each if they are fewer. A server's ranks lie in
 * one NUMA domain if there are servers enough, or else in one package if there are enough for that.
 * served_by gets, for each rank, the index of the first rank that has the same server.
 */
void larm_servers_choose(const struct larm_locality *localities, int count, int servers,
                         int *served_by);

#endif
