/*
 * The order of one connection's operations, on a transport that may keep none. Nothing else decides
 * whether a request may go yet, or what proves that a write is done.
 */
#ifndef LARM_REMOTE_ORIGIN_ORDER_H
#define LARM_REMOTE_ORIGIN_ORDER_H

#include "remote/origin/request.h"

/* What an operation does to the target's memory, and who does it. */
enum larm_effect {
    LARM_RDMA_WRITE,
    LARM_RDMA_READ,
    LARM_SERVER_WRITE,
    LARM_SERVER_READ,
    LARM_EFFECTS
};

/* What shows that an RDMA write is visible at its target. */
enum larm_write_proof {
    LARM_PROOF_NONE,          /* nothing can, so there must be no such write */
    LARM_PROOF_LATER_ANSWER,  /* the answer to any request issued after it */
    LARM_PROOF_FENCED_ANSWER, /* the answer to a request issued after its completion */
    LARM_PROOF_COMPLETION
};

/* Derived once from a transport's traits. Sets of effects have one bit for each. */
struct larm_order_rules {
    unsigned overtakes[LARM_EFFECTS]; /* the earlier effects that each can overtake */
    unsigned tracked;         /* those that any can overtake, or that a fence must know of */
    unsigned ended_by_answer; /* the others are outstanding until their completion */
    enum larm_write_proof proof;
    bool fences_by_read; /* a read that follows RDMA writes stands in for such an answer */
};

struct larm_outstanding {
    struct larm_list footprints; /* oldest first */
    struct larm_span hull;       /* covers them */
};

struct larm_order {
    const struct larm_order_rules *rules;
    struct larm_pool *pool;
    struct larm_outstanding outstanding[LARM_EFFECTS];
    /* Writes that only an answer can prove are numbered. It proves all from before its request. */
    uint64_t writes_issued;
    uint64_t writes_asked; /* an answer that proves these is coming */
    uint64_t writes_done;
    uint64_t last_server_write;
    struct {
        uint64_t address;
        uint64_t rkey;
    } last_rdma_write; /* its block is not freed before a fence has proved it */
    size_t unasked_footprints;
};

enum larm_clearance {
    LARM_CLEAR,
    LARM_MUST_WAIT, /* for something that is on its way */
    LARM_MUST_ASK   /* for an acknowledgement, and then wait */
};

struct larm_order_rules larm_order_rules_for(const struct larm_net_traits *traits);
void larm_order_init(struct larm_order *order, const struct larm_order_rules *rules,
                     struct larm_pool *pool);
void larm_order_destroy(struct larm_order *order);

/* Whether a request of which nothing is issued may go now, by RDMA or by the server. */
enum larm_clearance larm_order_check(const struct larm_order *order,
                                     const struct larm_request *request, enum larm_route route);
/* Whether any write by the server could go now, whatever its bytes. */
bool larm_order_clears_server_writes(const struct larm_order *order);
/* A quick test: false only if RDMA would be clear. */
bool larm_order_may_hold_rdma(const struct larm_order *order, const struct larm_request *request);

/* Whether a staged write has to raise a completion. */
static inline bool larm_order_needs_completions(const struct larm_order *order)
{
    return order->rules->tracked & ~order->rules->ended_by_answer & 1U << LARM_RDMA_WRITE;
}

static inline bool larm_order_tracks_writes(const struct larm_order_rules *rules)
{
    return rules->tracked & (1U << LARM_RDMA_WRITE | 1U << LARM_SERVER_WRITE);
}

/* The request's next record or RDMA transfer has been issued. */
void larm_order_note_issued(struct larm_order *order, struct larm_request *request);
/* The same for a write by the server that has no request. */
void larm_order_note_server_write(struct larm_order *order, const struct larm_footprint *footprint);
/* The last of its RDMA transfers so far has completed. */
void larm_order_note_transferred(struct larm_order *order, struct larm_request *request);
/* The server will answer it, and has done so. A fence's read counts as asking too. */
void larm_order_note_asked(struct larm_order *order, struct larm_request *request);
void larm_order_note_answered(struct larm_order *order, struct larm_request *request);

/* Whether there are writes that no answer on its way will prove. */
static inline bool larm_order_has_unasked(const struct larm_order *order)
{
    return order->writes_asked != order->writes_issued;
}

/* Whether a fence now would prove those by a read. The server's own writes need its answer. */
static inline bool larm_order_fences_by_read(const struct larm_order *order)
{
    return order->rules->fences_by_read && larm_order_has_unasked(order) &&
           order->last_server_write <= order->writes_done;
}

/* Whether to ask for an acknowledgement that nobody waits for, to have footprints forgotten. */
bool larm_order_wants_ack(const struct larm_order *order, bool after_detour);
/* Whether every write is known to be visible at the target. */
bool larm_order_is_settled(const struct larm_order *order);

#endif
