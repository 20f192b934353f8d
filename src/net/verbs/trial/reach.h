/*
 * Which ports a job can use, from what each node has heard from the two beside it in a ring. Ports
 * that are joined by a chain of exchanges are taken to be on one network. Pure.
 */
#ifndef LARM_NET_VERBS_TRIAL_REACH_H
#define LARM_NET_VERBS_TRIAL_REACH_H

#include "net/net.h"

#define LARM_VERBS_TRIED_PORTS 16

enum larm_verbs_side { LARM_VERBS_PREVIOUS, LARM_VERBS_NEXT, LARM_VERBS_SIDES };

/* One bit for each of the ports that a node tries. */
typedef uint16_t larm_verbs_port_set;

struct larm_verbs_tried_port {
    struct larm_net_contact contact;
    larm_verbs_port_set heard[LARM_VERBS_SIDES];
    uint8_t tier;
};

/* A node's. */
struct larm_verbs_report {
    uint64_t timeout; /* its ARMCI_TIMEOUT */
    bool relaxes_writes;
    uint32_t count;
    struct larm_verbs_tried_port ports[LARM_VERBS_TRIED_PORTS]; /* in order of tier */
};

static inline int larm_verbs_beside(int node, int nodes, enum larm_verbs_side side)
{
    return (node + (side == LARM_VERBS_NEXT ? 1 : nodes - 1)) % nodes;
}

/* The ports that it would take if nothing were amiss. */
larm_verbs_port_set larm_verbs_preferred(const struct larm_verbs_report *report);

/* Whether each node's chosen ports have exchanged datagrams with all of the next's. */
bool larm_verbs_is_proved(const struct larm_verbs_report *reports, int nodes,
                          const larm_verbs_port_set *chosen);
/* Chooses, for each node, the best ports of which that holds. False if there are none. */
bool larm_verbs_choose_proved(const struct larm_verbs_report *reports, int nodes,
                              larm_verbs_port_set *chosen);
/* After that has failed: a node that is cut off, else one that is cut from the next, else 0. */
int larm_verbs_blame(const struct larm_verbs_report *reports, int nodes);

#endif
