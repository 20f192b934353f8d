/*
 * The origin's side of the network: one connection to each server that it has used. A connection
 * outlives its links, which are made on demand and given up to stay under a cap.
 *
 * Everything here is guarded by the origin's lock.
 */
#ifndef LARM_REMOTE_ORIGIN_CONNECTION_H
#define LARM_REMOTE_ORIGIN_CONNECTION_H

#include "remote/origin/request.h"

enum larm_connection_state {
    LARM_UNLINKED,
    LARM_AWAITING_SLOT, /* the cap is reached */
    LARM_CONNECTING,
    LARM_OPEN,
    LARM_LEAVING,  /* its goodbye heads the queue */
    LARM_DRAINING, /* the goodbye has been issued, and nothing may follow it */
    LARM_CLOSING
};

struct larm_connection {
    enum larm_connection_state state;
    int server_rank;
    struct larm_net_link *link;

    struct larm_list queue;     /* requests not wholly issued */
    struct larm_list in_flight; /* issued and unfinished, in order */
    struct larm_list awaiting;  /* those of them that the server will answer, in order */
    struct larm_list locks;
    size_t awaited_bytes; /* what the server may have to keep for those answers */
    size_t transfers;     /* RDMA under way, of a request still queued too */
    size_t unfinished;    /* requests that hold a buffer of the program's */

    /* Writes are numbered. An answer proves that all issued before its request are done. */
    uint64_t writes_issued;
    uint64_t writes_asked; /* an answer that proves these is coming */
    uint64_t writes_done;
    uint64_t last_server_write;
    size_t reads;
    struct larm_span read_span; /* covers them */

    bool has_unsent;   /* the link's open message has records */
    bool fence_likely; /* the last lone write was followed by a fence */
    unsigned burst;    /* requests submitted in quick succession */
    uint64_t last_submitted;
    uint64_t unlocked_at; /* if the last request released a mutex; else 0 */
    bool sequel_likely;   /* the last release was followed at once by another request */

    struct larm_list slot_link;    /* open, least recently used first, or awaiting a slot */
    struct larm_list blocked_link; /* its queue could not be emptied */
    struct larm_list held_link;    /* it has unsent records */
    struct larm_list dirty_link;   /* a fence would have to wait */
};

struct larm_connections {
    struct larm_net_endpoint *endpoint;
    struct larm_connection **by_server;
    size_t cap;
    size_t linked;
    size_t changing; /* linked, but not open */
    struct larm_list open;
    struct larm_list awaiting_slot;
    struct larm_list blocked;
    struct larm_list held;
    struct larm_list dirty;
    size_t requests;
    size_t answer_bytes;        /* on their way to us */
    size_t awaited_connections; /* that have answers coming */
    bool changed;               /* something finished, so sleepers should look */
};

extern LARM_HIDDEN struct larm_connections larm_connections;

/* connection.c: links and the cap */

extern LARM_HIDDEN const struct larm_net_events larm_origin_events;

void larm_connections_start(struct larm_net_endpoint *endpoint, size_t cap);
void larm_connections_stop(void);
struct larm_connection *larm_connection_to(int target);
/* Call when it has requests queued. */
void larm_connection_use(struct larm_connection *connection);
/* Begins to give up the link, if it is open. */
void larm_connection_leave(struct larm_connection *connection);
/* Call when something has finished on it. */
void larm_connection_review(struct larm_connection *connection);
void larm_connections_dump(enum larm_log_level level);

/* issue.c: requests onto the wire, in order */

/* Takes over the request. Returns true if all of its connection's queue is now issued. */
bool larm_connection_submit(struct larm_connection *connection, struct larm_request *request);
/* True if it issued anything. What it cannot issue is flushed and left among the blocked. */
bool larm_connection_pump(struct larm_connection *connection);
void larm_connection_flush(struct larm_connection *connection);

/* completion.c: answers and the ends of requests */

void larm_connection_received(void *context, const void *message, size_t bytes);
void larm_connection_transferred(void *context, void *cookie);
/* Frees the request, and any markers that were waiting for it. */
void larm_request_finish(struct larm_connection *connection, struct larm_request *request);

/* What the server may have to keep of a request until it has answered. */
static inline size_t larm_request_weight(const struct larm_request *request)
{
    return 128 + request->parts_bytes;
}

static inline bool larm_request_holds_buffer(const struct larm_request *request)
{
    return request->total > 0 && (request->reads || request->writes);
}

#endif
