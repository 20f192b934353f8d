/*
 * The state that the server's files share: the server, and its record of each link or lane from an
 * origin. Guarded by the lock of the server's endpoint.
 */
#ifndef LARM_REMOTE_SERVER_CLIENT_H
#define LARM_REMOTE_SERVER_CLIENT_H

#include "base/map.h"
#include "remote/channel.h"
#include "remote/wire.h"

enum larm_client_state { LARM_CLIENT_ACTIVE, LARM_CLIENT_ASKED_TO_LEAVE, LARM_CLIENT_LEAVING };

struct larm_client {
    struct larm_channel channel; /* its peer is the origin's rank */
    enum larm_client_state state;
    bool has_spoken;             /* until then the origin may give up the link and make another */
    struct larm_list replies;    /* owed, in order */
    struct larm_list in_clients; /* least recently heard first */
    struct larm_list in_owed;
    struct larm_list deferred; /* requests that are yet to be carried out, in order */
    size_t accumulated;        /* of the first one's data */
    struct larm_list in_deferring;
};

struct larm_server {
    struct larm_endpoint endpoint;
    struct larm_list clients;
    struct larm_list owed; /* those that are owed replies */
    size_t link_count;
    size_t leaving_count; /* clients that are no longer active */
    size_t cap;
    int *refused; /* ranks in the order in which they will be admitted */
    size_t refused_count;

    struct larm_list deferring; /* clients */
    size_t deferred_bytes;
    uint64_t retry_at; /* LARM_NEVER if there are none */
    uint64_t last_advance;

    struct larm_list mutex_waiters;
    struct larm_list *backlogs; /* by local rank */
    struct larm_map regions;    /* by start; for one thread alone, which needs no lock */
};

static inline struct larm_server *larm_server_of(const struct larm_client *client)
{
    return LARM_CONTAINER_OF(client->channel.endpoint, struct larm_server, endpoint);
}

#define LARM_CLIENT_OF(item, member) LARM_CONTAINER_OF(item, struct larm_client, member)

#endif
