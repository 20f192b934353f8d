/* Forms the job's nodes: finds who can share memory, and gives each node its segment. */
#ifndef LARM_NODE_JOIN_H
#define LARM_NODE_JOIN_H

#include <stddef.h>

/*
 * Collective, through the launcher. Leaves the topology built, but for its servers, and the lobby
 * open, with address_bytes for each of them.
 */
void larm_node_join(size_t address_bytes);
/* Call once every rank is known to have made its last exchange of start-up. */
void larm_node_end_start_up(void);
/* Call once no other rank can need this one. */
void larm_node_leave(void);

#endif
