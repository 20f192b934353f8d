/* The rounds of start-up in which a job settles its servers, for one transport. Collective. */
#ifndef LARM_REMOTE_ENLISTMENT_H
#define LARM_REMOTE_ENLISTMENT_H

#include "net/net.h"

/* The same on every rank. */
struct larm_outcome {
    bool has_failed;
    bool any_device;  /* some rank has one */
    int first_failed; /* the lowest such rank */
};

/* Writes the servers into larm_topology. Fails if any rank has no device. */
struct larm_outcome larm_enlist_servers(const struct larm_net_ops *ops, int devices);
/*
 * Runs the transport's trial, if it has one, and sets the job's terms. On failure first_failed gets
 * why. If it passes with some ports left out, one rank warns of that.
 */
struct larm_outcome larm_try_network(const struct larm_net_ops *ops, struct larm_net_job *job,
                                     bool is_last_resort, char *why, size_t capacity);
/*
 * Puts every server's address in each node's lobby, where its own servers have put theirs. Fails
 * unless every rank is ready.
 */
struct larm_outcome larm_publish_servers(bool is_ready);

#endif
