#include "remote/server/mutex_queue.h"

#include "remote/server/reply.h"

struct waiter {
    struct larm_list entry;
    struct larm_client *client;
    struct larm_mutex *mutex;
    uint32_t cookie;
};

static struct waiter *waiter_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct waiter, entry);
}

static struct waiter *first_waiter_for(const struct larm_server *server,
                                       const struct larm_mutex *mutex)
{
    LARM_LIST_FOREACH(item, &server->mutex_waiters)
        if (waiter_at(item)->mutex == mutex)
            return waiter_at(item);
    return NULL;
}

/* Removes the waiter, and returns whether others wait for its mutex. */
static bool dismiss(struct waiter *waiter, enum larm_lock_verdict verdict)
{
    struct larm_server *server = larm_server_of(waiter->client);
    const struct larm_mutex *mutex = waiter->mutex;

    larm_reply_with_word(waiter->client, LARM_REPLY_LOCK, (uint8_t)verdict, waiter->cookie);
    larm_list_remove(&waiter->entry);
    larm_pool_give(&server->endpoint.pool, waiter, sizeof *waiter);
    return first_waiter_for(server, mutex) != NULL;
}

static void grant(struct waiter *waiter)
{
    struct larm_mutex *mutex = waiter->mutex;
    const int rank = waiter->client->channel.peer;

    larm_mutex_pass_to(mutex, rank, dismiss(waiter, LARM_LOCK_GRANTED));
}

void larm_mutex_queue_lock(struct larm_client *client, struct larm_mutex *mutex, bool may_wait,
                           uint32_t cookie)
{
    const bool taken = larm_mutex_take_for(mutex, client->channel.peer, may_wait);

    if (taken || !may_wait) {
        larm_reply_with_word(client, LARM_REPLY_LOCK, taken ? LARM_LOCK_GRANTED : LARM_LOCK_BUSY,
                             cookie);
        return;
    }
    struct waiter *waiter = larm_pool_take(&client->channel.endpoint->pool, sizeof *waiter);

    *waiter = (struct waiter){.client = client, .mutex = mutex, .cookie = cookie};
    larm_list_append(&larm_server_of(client)->mutex_waiters, &waiter->entry);
}

bool larm_mutex_queue_unlock(const struct larm_client *client, struct larm_mutex *mutex)
{
    if (!larm_mutex_is_held_by(mutex, client->channel.peer))
        return false;
    struct waiter *next = first_waiter_for(larm_server_of(client), mutex);

    if (larm_mutex_release_for(mutex) && next)
        grant(next);
    return true;
}

void larm_mutex_queue_collect(struct larm_server *server)
{
    LARM_LIST_FOREACH(item, &server->mutex_waiters)
        if (larm_mutex_is_left_for_server(waiter_at(item)->mutex))
            grant(waiter_at(item));
}

void larm_mutex_queue_withdraw(struct larm_client *client)
{
    LARM_LIST_FOREACH(item, &larm_server_of(client)->mutex_waiters) {
        struct larm_mutex *mutex = waiter_at(item)->mutex;

        if (waiter_at(item)->client == client && !dismiss(waiter_at(item), LARM_LOCK_ASK_AGAIN))
            larm_mutex_forget_queue(mutex);
    }
}
