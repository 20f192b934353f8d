/* This process's part in the job's network. Only a job of several nodes has one. */
#ifndef LARM_REMOTE_NETWORK_H
#define LARM_REMOTE_NETWORK_H

#include "net/net.h"
#include "remote/remote.h"

struct larm_settings;

/*
 * Collective, through the launcher: chooses the transport, places the servers and starts them.
 * is_threaded says that the program has declared calls from several threads at once.
 */
struct larm_remote larm_network_start(bool is_threaded);
/* Collective likewise, once all ranks have fenced and met. */
void larm_network_stop(void);

/* The transport in use, or NULL. */
const struct larm_net_ops *larm_network_transport(void);

/*
 * Has the caller choose its routes as if it had started with these settings, so that a tool can
 * compare them. It must have fenced. Returns the traits that are then in force.
 */
struct larm_net_traits larm_network_tune(const struct larm_settings *settings);

/* These do nothing if there is no network. The first is safe under any lock. */
void larm_network_announce_abort(int status);
void larm_network_dump(enum larm_log_level level);

#endif
