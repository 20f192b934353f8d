/*
 * The state that the server's files share: the server, and its record of each link or lane from an
 * origin. Guarded by the lock of the server's endpoint.
 */
#ifndef LARM_REMOTE_SERVER_CLIENT_H
#define LARM_REMOTE_SERVER_CLIENT_H

#include "base/map.h"
#include "remote/channel.h"
#include "remote/staging.h"
#include "remote/wire.h"

#define LARM_PULL_PIECES 8

enum larm_client_state { LARM_CLIENT_ACTIVE, LARM_CLIENT_ASKED_TO_LEAVE, LARM_CLIENT_LEAVING };

/* For pull.c alone. Offsets are in the source of the client's first deferred request. */
struct larm_pull {
    char *block; /* a ring of pieces, or NULL */
    struct larm_list in_line;
    size_t asked;
    size_t used;
    size_t reads;    /* under way */
    bool is_starved; /* the link had no room for its next read */
    uint32_t piece_reads[LARM_PULL_PIECES];
};

struct larm_client {
    struct larm_channel channel; /* its peer is the origin's rank */
    enum larm_client_state state;
    bool has_spoken;             /* until then the origin may give up the link and make another */
    struct larm_list replies;    /* owed, in order */
    struct larm_list in_clients; /* least recently heard first */
    struct larm_list in_owed;
    struct larm_list deferred;     /* requests that are yet to be carried out, in order */
    size_t accumulated;            /* of the first one's data */
    struct larm_list in_deferring; /* unless its pull will wake it */
    struct larm_pull pull;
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

    struct larm_staging staging;
    struct larm_list pull_line; /* clients that wait for a block */
    size_t reads;               /* of all their pulls, under way or starved */

    struct larm_list mutex_waiters;
    struct larm_list *backlogs; /* by local rank */
    struct larm_map regions;    /* by start; for one thread alone, which needs no lock */
};

static inline struct larm_server *larm_server_of(const struct larm_client *client)
{
    return LARM_CONTAINER_OF(client->channel.endpoint, struct larm_server, endpoint);
}

/* Has its deferred requests tried again at the next poll. */
static inline void larm_client_wake(struct larm_client *client)
{
    struct larm_server *server = larm_server_of(client);

    if (larm_list_empty(&client->in_deferring))
        larm_list_append(&server->deferring, &client->in_deferring);
    server->retry_at = 0;
}

#define LARM_CLIENT_OF(item, member) LARM_CONTAINER_OF(item, struct larm_client, member)

#endif
