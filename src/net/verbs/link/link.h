/* The state that the files of an endpoint share: the endpoint, its links and their work. */
#ifndef LARM_NET_VERBS_LINK_LINK_H
#define LARM_NET_VERBS_LINK_LINK_H

#include "base/list.h"
#include "base/map.h"
#include "net/verbs/device/pool.h"
#include "net/verbs/handshake/handshake.h"
#include "net/verbs/handshake/ud.h"

#define LARM_VERBS_POLL_BATCH 16

enum larm_verbs_work_type {
    LARM_VERBS_WORK_MESSAGE,
    LARM_VERBS_WORK_WRITE,
    LARM_VERBS_WORK_READ,
    LARM_VERBS_WORK_CONTROL, /* a message about a ring */
    LARM_VERBS_WORK_UPDATE,  /* credits and ring space, when no message can carry them */
    LARM_VERBS_WORK_PROBE    /* an empty write, which the peer's device answers */
};

/* One send request, from when it is queued until a completion covers it. */
struct larm_verbs_work {
    struct larm_verbs_work *next;
    uint64_t id;
    enum larm_verbs_work_type type;
    uint32_t bytes;
    uint32_t buffer_count; /* 0 if local is used directly, or once it has gone inline */
    struct larm_verbs_buffer *buffers[LARM_VERBS_MAX_PIECES];
    void *local;
    char *landing; /* of a short read, in a buffer that it or a later such read holds; or NULL */
    uint32_t lkey;
    uint32_t rkey;
    uint64_t remote;
    bool raises_event;
    void *cookie;
};

struct larm_verbs_work_queue {
    struct larm_verbs_work *first;
    struct larm_verbs_work *last;
    uint32_t count;
};

/* A link's sending half. Counts of messages and ring units are modulo 2^16. */
struct larm_verbs_outbound {
    struct larm_verbs_buffer *open; /* the open message, or NULL */
    uint32_t open_bytes;
    uint32_t buffers; /* held by the open message and both queues */
    struct larm_verbs_work_queue queued;
    struct larm_verbs_work_queue posted;
    uint32_t unsignalled; /* at the end of posted */
    uint32_t max_transfer;
    uint32_t mtu;         /* in bytes */
    uint64_t last_posted; /* when, probes aside */
    bool backlogged;      /* some of what was flushed could not be posted */
    bool wants_probe;
    enum larm_verbs_kind control; /* one that is owed, or LARM_VERBS_DATA */

    uint16_t sequence;
    uint16_t consumed;
    uint16_t window;
    bool ring_only;
    struct larm_verbs_ring ring; /* the peer's, of no bytes if we have none */
    uint16_t ring_written;
    uint16_t ring_freed;
};

/* Its receiving half. */
struct larm_verbs_inbound {
    uint16_t sequence;
    uint16_t sequence_told;
    struct larm_verbs_buffer *ring; /* or NULL */
    uint16_t ring_read;
    uint16_t ring_told;
    bool wants_update; /* even with nothing to tell */
    bool recalled;
    uint64_t period; /* in which `recent` was counted */
    uint32_t recent;
    uint32_t earlier; /* messages in the period before */
};

struct larm_verbs_link {
    struct larm_verbs_endpoint *endpoint;
    struct ibv_qp *queue_pair; /* NULL until one can be had */
    void *context;
    struct larm_verbs_outbound out;
    struct larm_verbs_inbound in;
    struct larm_handshake handshake;

    int rank;
    uint64_t serial;
    uint64_t nonce;
    struct larm_verbs_contact peer;
    struct larm_verbs_terms peer_terms;
    bool joined; /* the queue pair has been set to them */
    uint32_t first_packet;
    uint64_t made;
    uint64_t first_id;       /* completions before it belong to an earlier owner of the number */
    uint64_t since;          /* when last heard from or probed */
    uint64_t next_probe;     /* while it is pursued */
    uint64_t time_wait_ends; /* once closed: the time after which nothing of it can complete */
    const char *failed_call; /* what last kept the handshake from going on, or NULL */
    int error;
    struct larm_verbs_alarm alarm;

    struct larm_list in_endpoint; /* links or time_wait */
    struct larm_list in_unflushed;
    struct larm_list in_service; /* ready or starved */
    struct larm_list in_tails;   /* tails or pursued */
    struct larm_list in_timers;
    struct larm_list in_borrowers;
};

struct larm_verbs_endpoint {
    struct larm_verbs_device *device;
    enum larm_net_role role;
    struct larm_net_events events;
    void *owner;
    struct larm_verbs_plan plan;
    uint32_t max_inline;
    bool has_lean_queues; /* the provider takes larm_verbs_create_lean_qp */
    uint64_t now;         /* as of the last progress */

    struct ibv_pd *domain;
    struct ibv_comp_channel *channel;
    struct ibv_cq *completions;
    struct ibv_srq *shared_queue; /* NULL on a device that has none */
    struct larm_verbs_ud ud;
    struct ibv_wc batch[LARM_VERBS_POLL_BATCH];
    int batch_count; /* polled by arm, and left for progress */
    bool armed;
    uint64_t caught_up; /* all that had completed by this time has been handled */
    uint64_t lap_began; /* the same will hold of this one after lap_left more completions */
    int64_t lap_left;

    struct larm_verbs_pool send_pool;
    struct larm_verbs_pool receive_pool;
    struct larm_verbs_pool ring_pool;
    struct larm_verbs_work *spare_work;
    uint64_t next_id;
    uint32_t posted;     /* on all links */
    uint32_t backlogged; /* links */
    uint32_t draining;   /* links */
    uint32_t burst;      /* receives since the completion queue was last empty */
    bool out_of_buffers; /* a caller was refused, and open messages may be why */

    uint32_t link_count;        /* closed ones included */
    struct larm_map by_number;  /* of the queue pair */
    struct larm_map by_name;    /* see larm_verbs_link_named */
    struct larm_list links;     /* longest silent first */
    struct larm_list time_wait; /* closed links, since their completions may still come */
    struct larm_list unflushed;
    struct larm_list ready;   /* to be served at the end of this progress */
    struct larm_list starved; /* to be served when any send completes */
    struct larm_list tails;   /* have posted, and no probe has followed; earliest first */
    struct larm_list pursued; /* one has, and may have been lost too */
    struct larm_list timers;
    struct larm_list borrowers; /* of rings */
    uint64_t next_timer;
    uint64_t next_housekeeping;
    atomic_bool alarm_raised;

    uint64_t next_admission;  /* server: when it may, under load, next make a queue pair */
    uint64_t nonce;           /* server */
    uint64_t *newest_serials; /* server: by rank */
};

static inline struct larm_verbs_endpoint *larm_verbs_endpoint(struct larm_net_endpoint *endpoint)
{
    return (struct larm_verbs_endpoint *)endpoint;
}

static inline struct larm_verbs_link *larm_verbs_link(struct larm_net_link *link)
{
    return (struct larm_verbs_link *)link;
}

#define LARM_VERBS_LINK_OF(item, member) LARM_CONTAINER_OF(item, struct larm_verbs_link, member)

static inline bool larm_verbs_is_closed(const struct larm_verbs_link *link)
{
    return link->handshake.state == LARM_HANDSHAKE_CLOSED;
}

/* Whether a completion is sure to come, so that a dead peer would show without a probe. */
static inline bool larm_verbs_awaits_completion(const struct larm_verbs_link *link)
{
    return link->out.posted.count > link->out.unsignalled;
}

/* Puts an item at the end of a list, whichever it was in. */
static inline void larm_verbs_move(struct larm_list *list, struct larm_list *item)
{
    larm_list_remove(item);
    larm_list_append(list, item);
}

/* Has progress post what the link can, and see whether it has drained. */
static inline void larm_verbs_wake(struct larm_verbs_link *link)
{
    larm_verbs_move(&link->endpoint->ready, &link->in_service);
}

/* Puts off the link's next probe. */
static inline void larm_verbs_touch(struct larm_verbs_link *link)
{
    link->since = link->endpoint->now;
    larm_verbs_move(&link->endpoint->links, &link->in_endpoint);
}

/* Makes a link with no queue pair. */
struct larm_verbs_link *larm_verbs_link_make(struct larm_verbs_endpoint *endpoint, int rank,
                                             uint64_t serial, uint64_t nonce,
                                             const struct larm_verbs_contact *peer);
/* Sets failed_call and error, or clears them. Returns whether the call succeeded. */
bool larm_verbs_link_note(struct larm_verbs_link *link, const char *call, int error);
/* Each returns false, with failed_call and error set, if it cannot; it may be tried again. */
bool larm_verbs_link_equip(struct larm_verbs_link *link);
bool larm_verbs_link_join(struct larm_verbs_link *link);
struct larm_verbs_terms larm_verbs_link_terms(const struct larm_verbs_link *link);

/* Stops the link's queue pair. Its memory lasts until a later larm_verbs_end_time_wait. */
void larm_verbs_begin_time_wait(struct larm_verbs_link *link);
/* Frees the closed links whose last completions have been handled. True if there were any. */
bool larm_verbs_end_time_wait(struct larm_verbs_endpoint *endpoint);
void larm_verbs_link_free(struct larm_verbs_link *link);

/* The live link that a completion belongs to, or NULL. */
struct larm_verbs_link *larm_verbs_link_find(const struct larm_verbs_endpoint *endpoint,
                                             uint32_t queue_pair);
/* The live link that a datagram is about, or NULL: an origin's by serial, a server's by rank. */
struct larm_verbs_link *larm_verbs_link_named(const struct larm_verbs_endpoint *endpoint,
                                              uint64_t rank, uint64_t serial);
/* Sets max_inline and has_lean_queues, by trial. False, with why, if it makes no queue pair. */
bool larm_verbs_probe_inline(struct larm_verbs_endpoint *endpoint, char *why, size_t capacity);

#endif
