/* Checks and carries out a client's requests. Nothing here blocks on a rank or on the network. */
#ifndef LARM_REMOTE_SERVER_EXECUTE_H
#define LARM_REMOTE_SERVER_EXECUTE_H

#include "remote/server/client.h"

/* A client's channel reads with this. Replies are queued, not sent. */
uint32_t larm_execute_message(struct larm_channel *channel, const void *message, size_t bytes);

#endif
