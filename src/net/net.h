/*
 * What a transport offers: reliable messages on links, and perhaps RDMA and datagrams. It promises
 * no more than its traits declare, and the protocol derives its routes and guards from those.
 *
 * A process opens one device. On it, every rank has one or more origin endpoints, which make links,
 * each to servers of its own. A server has another, which accepts them. The caller serialises all
 * calls on an endpoint and its links, but from any thread; different endpoints and the device's own
 * calls run concurrently. No call blocks on a peer. Events are delivered only from within progress,
 * and their handlers may call anything on that endpoint except progress and close_endpoint.
 *
 * A local failure is fatal where it is found. A failed link is reported as an event.
 */
#ifndef LARM_NET_NET_H
#define LARM_NET_NET_H

#include <sys/uio.h>

#include "base/log.h"
#include "base/profile.h"
#include "base/siphash.h"

/* Covers the handshakes, the framing and the records inside messages. */
#define LARM_WIRE_VERSION 2

/* Every transport carries messages of at least this size. Sizes are multiples of 8. */
#define LARM_NET_MIN_MESSAGE (16 * LARM_KIB)
#define LARM_NET_MAX_PIECES ((size_t)66)
/* The same for one that has datagrams. */
#define LARM_NET_MIN_DATAGRAM 128

struct larm_net_device;
struct larm_net_endpoint;
struct larm_net_link;
struct larm_net_region;
struct larm_net_trial;
struct larm_topology;

enum larm_net_role { LARM_NET_ORIGIN, LARM_NET_SERVER };

/* Where an endpoint takes datagrams. */
struct larm_net_contact {
    unsigned char place[28]; /* opaque */
    uint32_t max_datagram;   /* that it can send or receive */
};

/* How to reach a server. The same on every rank. */
struct larm_net_address {
    uint64_t words[16];              /* opaque */
    struct larm_net_contact contact; /* if it has datagrams; filled for an origin too */
};

/* What a trial has settled for a node. */
struct larm_net_terms {
    uint64_t avoided_ports; /* a set, in the transport's own numbering */
    bool relaxes_writes;    /* a write may take effect after its completion, on every node alike */
};

struct larm_net_job {
    struct larm_key key;
    int rank;
    int size;
    int host_rank; /* among the job's ranks on this host, to spread them over devices */
    int host_size; /* the number of those, which share the devices' and the host's limits */
    int host_servers;
    size_t further_origins; /* endpoints that this rank would like, beside its first */
    bool one_host;          /* all ranks share one network stack, so nothing need leave loopback */
    const char *(*host_of)(int rank); /* for messages */
    struct larm_net_terms terms;      /* zeroes without a trial */
};

enum larm_net_trial_state { LARM_NET_UNDECIDED, LARM_NET_PASSED, LARM_NET_FAILED };

/* The same on every node, but for the terms. */
struct larm_net_finding {
    enum larm_net_trial_state state;
    int complainant; /* the node that says why it failed, or what was left out; else -1 */
    struct larm_net_terms terms;
};

/*
 * Proves, before any device is opened for use, that the job's nodes reach one another. One rank of
 * each node takes part. In each round it reports, and then judges the reports of all nodes.
 */
struct larm_net_trial_ops {
    size_t report_bytes;
    /* With is_last_resort it fails only after ARMCI_TIMEOUT. */
    struct larm_net_trial *(*begin)(const struct larm_net_job *job, const struct larm_topology *t,
                                    bool is_last_resort);
    /* May wait a moment for other nodes. The report begins as zeroes. */
    void (*report)(struct larm_net_trial *trial, void *report);
    /* Only the complainant's why has a meaning. */
    struct larm_net_finding (*judge)(struct larm_net_trial *trial, const void *reports, char *why,
                                     size_t capacity);
    void (*end)(struct larm_net_trial *trial);
};

/* owner is the endpoint's. context is the link's: given to connect, or returned by admit. */
struct larm_net_events {
    /*
     * Server: a peer has proved the job key. NULL refuses it for now, and it will ask again. This
     * is where the server makes room, so it is called even if the transport has none. Without
     * connections it comes just before the peer's first message, and never refuses.
     */
    void *(*admit)(void *owner, struct larm_net_link *link, int rank);
    /* Origin: the link can carry data. */
    void (*connected)(void *context);
    /* One whole message, 8-byte aligned, valid until the handler returns. */
    void (*received)(void *context, const void *message, size_t bytes);
    /* A read's data has come, or a write is as far as traits.completion says. In any order. */
    void (*transferred)(void *context, void *cookie);
    /*
     * The link is gone and must not be used again. failure is NULL if either side disconnected or
     * the peer closed its endpoint. Otherwise it says what went wrong and what to check: the link
     * could not be made, or the peer's host was silent for ARMCI_TIMEOUT, or it reported an error.
     * A peer whose host answers for it is waited for, even if its process is stopped.
     */
    void (*closed)(void *context, const char *failure);

    /* These two are raised only by a transport that has datagrams, and only if they are set. */

    /*
     * A link that is being made has been put off, for want of room in this endpoint's device or
     * else at the server. It is tried again unless the origin disconnects it.
     */
    void (*refused)(void *context, bool by_own_device);
    /* From a holder of the job key. 8-byte aligned, and valid until the handler returns. */
    void (*datagram)(void *owner, const void *datagram, size_t bytes);
};

/* A write or read takes effect as it touches the peer's memory, a message as it is received. */
enum larm_net_operation { LARM_NET_WRITE, LARM_NET_READ, LARM_NET_MESSAGE, LARM_NET_OPERATIONS };

/* What a write's transferred event proves. Each includes those before it. */
enum larm_net_completion {
    LARM_NET_SENT,     /* its source may be reused */
    LARM_NET_RECEIVED, /* whatever is started on the link from now on takes effect after it */
    LARM_NET_DELIVERED /* the peer's processors can see its data */
};

/* How a read or write names its place in a region. */
enum larm_net_addressing { LARM_NET_VIRTUAL_ADDRESSES, LARM_NET_OFFSETS };

enum larm_net_registration {
    LARM_NET_PER_DEVICE,  /* it runs beside other calls, and a region serves every origin */
    LARM_NET_PER_ENDPOINT /* it is one of the endpoint's calls, and for that endpoint alone */
};

/* Where one way of moving data becomes quicker than another. */
struct larm_net_costs {
    uint64_t send;                /* nanoseconds of the caller's time for one flush */
    size_t shortest_rdma_row;     /* shorter rows are quicker packed by the server */
    size_t most_short_rows;       /* but a get of no more is quicker than waking the server */
    size_t largest_held_rdma;     /* a transfer that gains from sharing a flush with others */
    size_t smallest_zero_copy;    /* less is quicker copied than waited for */
    size_t smallest_registration; /* less is quicker copied than registered */
    size_t registration_piece;    /* takes as long to move as to register; or 0 for no pieces */
    size_t largest_detour;        /* more is quicker after a round trip than through the server */
    bool fences_by_read;          /* a read proves writes sooner than the server's answer would */
    size_t smallest_pull;         /* data for the server that it had better read; 0 for none */
    size_t pull_block; /* keeps such reads busy; a multiple of 128, or 0 with no expose */

    /* For a transport that has datagrams. */
    uint64_t resend;         /* nanoseconds within which one is nearly always answered */
    uint64_t link_price;     /* how many of them cost as much as making a link */
    size_t smallest_bulk;    /* a transfer that gains enough from a link to take another's */
    size_t largest_unlinked; /* more is quicker even if it must wait for a link to be made */
};

/* What an endpoint guarantees. A zero is the weakest claim, wherever there is a choice. */
struct larm_net_traits {
    /* [later][earlier]: on one link and in one direction, the later takes effect after it. */
    bool follows[LARM_NET_OPERATIONS][LARM_NET_OPERATIONS];
    enum larm_net_completion completion;
    unsigned rkey_bits; /* at most 64; 0 without RDMA */
    enum larm_net_addressing addressing;
    enum larm_net_registration registration;
    bool is_connectionless; /* a link is only an address, so max_links and eviction do not apply */
    bool can_sleep;         /* fd and arm work; otherwise only progress finds what has come */
    size_t max_message;     /* the same on every rank, as are rkey_bits and addressing */
    size_t max_links;       /* in its role, by the device's or process's limits */
    size_t datagram_receives; /* more that come between two polls are lost; 0 without datagrams */
    struct larm_net_costs costs;
};

/* An open endpoint, with all that its user needs to know. */
struct larm_transport {
    const struct larm_net_ops *ops;
    struct larm_net_endpoint *endpoint;
    struct larm_net_traits traits;
};

struct larm_net_ops {
    const char *name;  /* as in ARMCI_TRANSPORT */
    const char *title; /* as in a sentence */
    enum larm_path path;

    /* How many devices this process could use. If none, why says why. Keeps nothing open. */
    int (*count_devices)(char *why, size_t capacity);
    /* Optional. How many servers the settings leave room for on one host. */
    int (*most_servers)(void);
    const struct larm_net_trial_ops *trial; /* optional */
    /* NULL, with why, if it cannot; the caller may then choose another transport. */
    struct larm_net_device *(*open_device)(const struct larm_net_job *job, char *why,
                                           size_t capacity);
    void (*close_device)(struct larm_net_device *device);
    /* Optional. How many origin endpoints it has room for: at least 1. */
    size_t (*most_origins)(const struct larm_net_device *device);
    /* The device's sysfs directory, for placement, or NULL. */
    const char *(*device_path)(const struct larm_net_device *device);

    /* NULL, with why, if it cannot. address is filled for a server. */
    struct larm_net_endpoint *(*open_endpoint)(struct larm_net_device *device,
                                               enum larm_net_role role,
                                               const struct larm_net_events *events, void *owner,
                                               struct larm_net_traits *traits,
                                               struct larm_net_address *address, char *why,
                                               size_t capacity);
    /* Drops any remaining links at once, with no events. Its regions may outlive it. */
    void (*close_endpoint)(struct larm_net_endpoint *endpoint);

    /* Starts a link to the server in the given rank. It ends in connected or closed. */
    struct larm_net_link *(*connect)(struct larm_net_endpoint *endpoint,
                                     const struct larm_net_address *address, int rank,
                                     void *context);
    /* With connections: ends a link, after what was flushed on it. Both sides then get closed. */
    void (*disconnect)(struct larm_net_link *link);

    /*
     * Returns 8-byte aligned space for at least `least` bytes (at most max_message) at the end of
     * the link's open message, and its full size in *room. If the open message has too little, it
     * is flushed and another begun. NULL means out of buffers or credits: progress will put that
     * right, and fd becomes readable when it can.
     */
    void *(*reserve)(struct larm_net_link *link, size_t least, size_t *room);
    /*
     * Adds the first bytes of the space just reserved to the open message. Only needs_progress and
     * the calls on regions may come between the two.
     */
    void (*commit)(struct larm_net_link *link, size_t bytes);
    /*
     * Optional. The same as copying up to LARM_NET_MAX_PIECES pieces after the first bytes of the
     * space just reserved, committing it all and flushing, but may save the copy.
     */
    void (*commit_with)(struct larm_net_link *link, size_t bytes, const struct iovec *pieces,
                        size_t count);
    /* Sends the open message and any reads and writes not yet started. Never fails. */
    void (*flush)(struct larm_net_link *link);

    /* Does a bounded amount of work, fairly among links, and runs timers. True if it did any. */
    bool (*progress)(struct larm_net_endpoint *endpoint);
    /* Whether something flushed, or a handshake, depends on further calls of progress. */
    bool (*needs_progress)(const struct larm_net_endpoint *endpoint);
    /* Logs pools, credits and links. */
    void (*dump)(const struct larm_net_endpoint *endpoint, enum larm_log_level level);

    /*
     * For an endpoint that has datagrams. Copies the pieces into one, of at most both contacts'
     * max_datagram, which may be lost, repeated or overtaken. False is as NULL from reserve.
     */
    bool (*send_datagram)(struct larm_net_endpoint *endpoint, const struct larm_net_contact *to,
                          const struct iovec *pieces, size_t count);

    /* These two are for an endpoint that can sleep. */

    /* Constant, and fit for poll and epoll. After arm, it is readable when progress has work. */
    int (*fd)(const struct larm_net_endpoint *endpoint);
    /*
     * Prepares for sleep on fd. Returns the larm_now() at which progress is due regardless: 0 if it
     * has work already, LARM_NEVER if there is no timer. Housekeeping needs no timer, since
     * progress is called at least once a second in any case.
     */
    uint64_t (*arm)(struct larm_net_endpoint *endpoint);

    /* The rest is for an endpoint that has RDMA. */

    /*
     * Registers memory: at a server for peers' reads and writes (*rkey is set), and at an origin as
     * a local buffer. transient memory is the program's, held for one call. NULL if it cannot,
     * after at most one warning for each process; the data is then copied instead.
     */
    struct larm_net_region *(*register_memory)(struct larm_net_endpoint *endpoint, void *address,
                                               size_t bytes, bool transient, uint64_t *rkey);
    void (*deregister_memory)(struct larm_net_region *region);
    /*
     * Optional. How a server's read on a link names data in an origin's region. False if it cannot.
     * Once the origin has taken the server's earlier messages, such a read needs no more of it.
     */
    bool (*expose)(const struct larm_net_region *region, const void *data, uint64_t *remote,
                   uint64_t *rkey);

    /*
     * Each starts one transfer of up to `bytes` and returns how many it took; 0 means as NULL from
     * reserve. It is later than the open message, which it closes, and starts by the next flush.
     * With no region the data is staged through the transport's buffers, and a write's source may
     * be reused on return. It raises one transferred event, unless it is a staged write whose
     * cookie is NULL. The bytes of one transfer move in any order.
     */
    size_t (*write)(struct larm_net_link *link, const void *local, struct larm_net_region *region,
                    uint64_t remote, uint64_t rkey, size_t bytes, void *cookie);
    size_t (*read)(struct larm_net_link *link, void *local, struct larm_net_region *region,
                   uint64_t remote, uint64_t rkey, size_t bytes, void *cookie);
};

#endif
