/* Far ranks that wait for mutexes, first come first served. Guarded by the server's lock. */
#ifndef LARM_REMOTE_SERVER_MUTEX_QUEUE_H
#define LARM_REMOTE_SERVER_MUTEX_QUEUE_H

#include "node/mutex.h"
#include "remote/server/client.h"

void larm_mutex_queue_lock(struct larm_client *client, struct larm_mutex *mutex, bool may_wait,
                           uint32_t cookie);
/* False if the client does not hold it. */
bool larm_mutex_queue_unlock(const struct larm_client *client, struct larm_mutex *mutex);
/* Passes on the mutexes that near holders have left for the server. */
void larm_mutex_queue_collect(struct larm_server *server);
/* Tells the client to ask again, so that a waiter never keeps a link that the holder may need. */
void larm_mutex_queue_withdraw(struct larm_client *client);

#endif
