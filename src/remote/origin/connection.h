/*
 * The state that the origin's files share: one connection to each server that it has used. A
 * connection outlives its links, which are made on demand and given up to stay under a cap. Its
 * channel is on its link, or on its lane, or on nothing.
 *
 * Everything here is guarded by the lock of the origin's endpoint.
 */
#ifndef LARM_REMOTE_ORIGIN_CONNECTION_H
#define LARM_REMOTE_ORIGIN_CONNECTION_H

#include "remote/channel.h"
#include "remote/origin/directory.h"
#include "remote/origin/handle.h"
#include "remote/origin/order.h"
#include "remote/staging.h"

/* Bounds what a server keeps for one origin, while it has no room to answer. */
#define LARM_MOST_AWAITED_BYTES (64 * LARM_KIB)

enum larm_link_state {
    LARM_UNLINKED,
    LARM_AWAITING_SLOT, /* the cap is reached */
    LARM_CONNECTING,
    LARM_LINKED,
    LARM_CLOSING
};

/* What may be issued on the channel. */
enum larm_flow {
    LARM_DETACHED,
    LARM_OPEN,
    LARM_LEAVING, /* a goodbye is queued */
    LARM_DRAINING /* it has been issued, and nothing may follow it */
};

/* For demand.c alone. */
struct larm_demand {
    uint64_t weight;
    uint64_t period;        /* in which that was counted */
    uint64_t refused_until; /* 0 if a link has never been refused */
};

/* For flush.c alone. */
struct larm_coalescing {
    bool has_unsent;      /* the link's open message has records */
    bool is_due;          /* they, or RDMA, are to leave once no more can be issued */
    bool fence_likely;    /* the last request was a fence */
    bool sequel_likely;   /* the last release of a mutex was followed at once by another request */
    bool flag_follows;    /* a thread is about to submit a put, and then its flag */
    bool was_appended_to; /* since last_submitted, which appending does not keep up */
    unsigned burst;       /* requests submitted in quick succession */
    uint64_t last_submitted;
    uint64_t unlocked_at; /* if the last request released a mutex; else 0 */
};

struct larm_connection {
    struct larm_channel channel; /* its peer is the server's rank */
    enum larm_flow flow;
    enum larm_link_state link_state;
    struct larm_net_link *link; /* or NULL */
    struct larm_net_link *lane; /* or NULL until it is first used */
    struct larm_channel_position lane_position;
    bool is_watch; /* is to show the server's loss even while nothing is sent */

    struct larm_list queue;     /* requests not wholly issued */
    struct larm_list in_flight; /* issued and unfinished, in order */
    struct larm_list awaiting;  /* those of them that the server will answer, in order */
    struct larm_list locks;     /* requests for mutexes, which are answered in any order */
    struct larm_list lingering; /* finished, but with completions to come */
    size_t awaited_bytes;       /* what the server may have to keep for the answers */
    size_t offers;              /* that the server has yet to answer */
    size_t behind_offers;       /* the bytes of the records sent since it had none */
    size_t transfers;           /* RDMA whose completion is to come, of a queued request too */
    size_t unfinished;          /* requests that hold a buffer of the program's */

    struct larm_order order;
    struct larm_coalescing coalescing;
    struct larm_demand demand;

    struct larm_list in_slots;   /* open on its link, or awaiting a slot */
    struct larm_list in_blocked; /* its queue could not be emptied */
    struct larm_list in_held;    /* it has unsent records or RDMA */
    struct larm_list in_dirty;   /* a fence would have to wait */
};

/* For append.h alone. A thread that has claimed it may change the last three members. */
struct larm_appender {
    struct larm_connection *connection; /* NULL while it is closed */
    int target;
    _Atomic int lent_for; /* that rank, LARM_NOT_LENT or LARM_CLAIMED */
    struct larm_block block;
    char *start; /* of the space that it has reserved */
    char *end;
    char *next;
    uint32_t sequence;        /* of the next record */
    struct larm_span unnoted; /* written, but not yet among the connection's footprints */
};

struct larm_origin {
    struct larm_endpoint endpoint;
    struct larm_appender appender;
    struct larm_order_rules rules;
    struct larm_directory directory;
    struct larm_handles *handles; /* shared with the rank's other origins */
    struct larm_staging staging;

    const struct larm_net_address *addresses; /* by the number of the server */
    struct larm_connection **by_server;
    size_t cap;
    bool has_slot_for_all; /* of its servers, at first */
    size_t linked;
    size_t changing;       /* linked, but not open on that link */
    struct larm_list open; /* least recently used first */
    struct larm_list awaiting_slot;
    struct larm_list blocked;
    struct larm_list held;
    struct larm_list dirty;
    atomic_bool is_dirty; /* that list is not empty; read without the lock */

    struct larm_request *newest; /* the last submitted, until it finishes */
    size_t requests;
    size_t transfers;
    size_t answer_bytes;        /* on their way to us */
    size_t awaited_connections; /* that have answers coming */
    size_t following_offers;    /* whose reads may be held up by answers that we have not taken */
    uint64_t crowded_until;     /* a server has lately asked for a link back; else 0 */
    uint64_t period;            /* these two are demand.c's */
    uint64_t period_weight;
    uint32_t last_cookie;
    bool changed; /* something finished, so sleepers should look */
};

static inline struct larm_preamble larm_request_preamble(const struct larm_request_head *head,
                                                         const void *parts, size_t parts_bytes)
{
    return (struct larm_preamble){head, sizeof *head, offsetof(struct larm_request_head, sequence),
                                  parts, parts_bytes};
}

static inline size_t larm_far_servers(const struct larm_topology *t)
{
    return (size_t)(t->servers - t->node_entries[t->node].servers);
}

/* The index of the origin, among so many, that deals with another node's server. */
static inline size_t larm_origin_for(const struct larm_topology *t, size_t origins, int server)
{
    const struct larm_node_entry *own = &t->node_entries[t->node];

    return (uint32_t)(server < own->first_server ? server : server - own->servers) %
           (uint32_t)origins;
}

static inline struct larm_origin *larm_origin_of(const struct larm_connection *connection)
{
    return LARM_CONTAINER_OF(connection->channel.endpoint, struct larm_origin, endpoint);
}

static inline bool larm_connection_is_open_on_link(const struct larm_connection *connection)
{
    return connection->flow == LARM_OPEN && !larm_channel_is_on_lane(&connection->channel);
}

#define LARM_CONNECTION_OF(item, member) LARM_CONTAINER_OF(item, struct larm_connection, member)
#define LARM_REQUEST_OF(item, member) LARM_CONTAINER_OF(item, struct larm_request, member)

#endif
