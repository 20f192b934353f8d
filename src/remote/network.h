/* The job's transport, which all ranks choose together. Only a job of several nodes has one. */
#ifndef LARM_REMOTE_NETWORK_H
#define LARM_REMOTE_NETWORK_H

#include "net/net.h"
#include "remote/endpoint_lock.h"

struct larm_network {
    const struct larm_net_ops *ops; /* NULL in a job of one node */
    struct larm_net_device *device;
    struct larm_net_endpoint *origin;
    struct larm_net_address *addresses; /* by the number of the server */
    size_t max_message;
    bool serves; /* this rank is a server */
};

extern LARM_HIDDEN struct larm_network larm_net;

/* Collective, through the launcher: chooses the transport and places the servers. */
void larm_network_open(void);
/* Starts the background thread. */
void larm_network_start(void);
/* Collective likewise, once all ranks have fenced and met. Undoes both. */
void larm_network_stop(void);

/* Safe under any lock. */
void larm_network_announce_abort(int status);
void larm_network_dump(enum larm_log_level level);

/* Ends the job for a link that closed unasked, unless the job is ending anyway. */
void larm_net_link_lost(int rank, const char *failure);
/* Ends the job for a record that cannot be right. fault completes "has ...". */
_Noreturn void larm_net_reject(int rank, const char *record, const char *fault);
/* Sends one record if the link has room. */
void larm_net_send_last(struct larm_net_link *link, const void *record, size_t bytes);

#endif
