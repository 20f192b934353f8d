/* Forms the job's nodes: finds who can share memory, and gives each node its segment. */
#ifndef LARM_NODE_JOIN_H
#define LARM_NODE_JOIN_H

/* Collective, through the launcher. Leaves the topology built, but for its servers. */
void larm_node_join(void);
/* Call once no other rank can need this one. */
/* Call once every rank is known to have made its last exchange of start-up. */
void larm_node_end_start_up(void);
void larm_node_leave(void);

#endif
