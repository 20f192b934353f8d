/* The trial of a job's ports, in which each node sends datagrams to the two beside it. */
#ifndef LARM_NET_VERBS_TRIAL_TRIAL_H
#define LARM_NET_VERBS_TRIAL_TRIAL_H

#include "net/net.h"

extern LARM_HIDDEN const struct larm_net_trial_ops larm_verbs_trial_ops;

#endif
