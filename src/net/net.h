/*
 * What a transport offers: reliable, ordered messages on links, and perhaps RDMA.
 *
 * A process opens one device. On it, every rank has an origin endpoint, which makes links, and a
 * server has a second endpoint, which accepts them. The caller serialises all calls on an endpoint
 * and its links, but from any thread; the two endpoints and the device's own calls run
 * concurrently. No call blocks on a peer. Events are delivered only from within progress, and their
 * handlers may call anything on that endpoint except progress and close_endpoint.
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
#define LARM_WIRE_VERSION 1

/* Every transport carries messages of at least this size. Sizes are multiples of 8. */
#define LARM_NET_MIN_MESSAGE (16 * LARM_KIB)
#define LARM_NET_MAX_PIECES ((size_t)66)

struct larm_net_device;
struct larm_net_endpoint;
struct larm_net_link;
struct larm_net_region;

enum larm_net_role { LARM_NET_ORIGIN, LARM_NET_SERVER };

/* How to reach a server. Opaque, and the same on every rank. */
struct larm_net_address {
    uint64_t words[16];
};

struct larm_net_job {
    struct larm_key key;
    int rank;
    int size;
    int host_rank; /* among the job's ranks on this host, to spread them over devices */
    int host_size; /* the number of those, which share the devices' and the host's limits */
    bool one_host; /* all ranks share one network stack, so nothing need leave loopback */
    const char *(*host_of)(int rank); /* for messages */
};

/* context is the link's: given to connect, or returned by admit. */
struct larm_net_events {
    /*
     * Server: a peer has proved the key. NULL refuses it for now, and it will ask again. This is
     * where the server makes room, so it is called even if the transport has none.
     */
    void *(*admit)(struct larm_net_link *link, int rank);
    /* Origin: the link can carry data. */
    void (*connected)(void *context);
    /* One whole message, 8-byte aligned, valid until the handler returns. */
    void (*received)(void *context, const void *message, size_t bytes);
    /* A read or write that was given this cookie is locally complete. */
    void (*transferred)(void *context, void *cookie);
    /*
     * The link is gone and must not be used again. failure is NULL if either side disconnected or
     * the peer closed its endpoint. Otherwise it says what went wrong and what to check: the link
     * could not be made, or the peer's host was silent for ARMCI_TIMEOUT, or it reported an error.
     * A peer whose host answers for it is waited for, even if its process is stopped.
     */
    void (*closed)(void *context, const char *failure);
};

struct larm_net_limits {
    size_t max_message; /* the same on every rank */
    int max_links;      /* what one endpoint can hold, by the device's or the process's limits */
};

struct larm_net_ops {
    const char *name;
    enum larm_path path;

    /* How many devices this process could use. If none, why says why. Keeps nothing open. */
    int (*count_devices)(char *why, size_t capacity);
    /* NULL, with why, if it cannot; the caller may then choose another transport. */
    struct larm_net_device *(*open_device)(const struct larm_net_job *job, char *why,
                                           size_t capacity);
    void (*close_device)(struct larm_net_device *device);
    /* The device's sysfs directory, for placement, or NULL. */
    const char *(*device_path)(const struct larm_net_device *device);

    /* NULL, with why, if it cannot. address is filled for a server. */
    struct larm_net_endpoint *(*open_endpoint)(struct larm_net_device *device,
                                               enum larm_net_role role,
                                               const struct larm_net_events *events,
                                               struct larm_net_limits *limits,
                                               struct larm_net_address *address, char *why,
                                               size_t capacity);
    /* Drops any remaining links at once, with no events. */
    void (*close_endpoint)(struct larm_net_endpoint *endpoint);

    /* Starts a link to the server in the given rank. It ends in connected or closed. */
    struct larm_net_link *(*connect)(struct larm_net_endpoint *endpoint,
                                     const struct larm_net_address *address, int rank,
                                     void *context);
    /* Ends a link on which neither side has more to say. Both sides then get closed. */
    void (*disconnect)(struct larm_net_link *link);

    /*
     * Returns 8-byte aligned space for at least `least` bytes (at most max_message) at the end of
     * the link's open message, and its full size in *room. If the open message has too little, it
     * is flushed and another begun. NULL means out of buffers or credits: fd will become readable,
     * and progress will put that right.
     */
    void *(*reserve)(struct larm_net_link *link, size_t least, size_t *room);
    /* Adds the first bytes of the space just reserved to the open message. */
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
    /* Constant, and fit for poll and epoll. After arm, it is readable when progress has work. */
    int (*fd)(const struct larm_net_endpoint *endpoint);
    /*
     * Prepares for sleep on fd. Returns the larm_now() at which progress is due regardless: 0 if it
     * has work already, LARM_NEVER if there is no timer. Housekeeping needs no timer, since
     * progress is called several times a second in any case.
     */
    uint64_t (*arm)(struct larm_net_endpoint *endpoint);
    /* Logs pools, credits and links. */
    void (*dump)(const struct larm_net_endpoint *endpoint, enum larm_log_level level);

    /* The rest is NULL for a transport without RDMA. */

    /*
     * Registers memory for the given role: for peers' reads and writes (*key is set) or as an
     * origin's local buffer. transient memory is the program's, held for one call. NULL if it
     * cannot, after at most one warning for each process; the data is then copied instead.
     */
    struct larm_net_region *(*register_memory)(struct larm_net_device *device,
                                               enum larm_net_role role, void *address, size_t bytes,
                                               bool transient, uint32_t *key);
    void (*deregister_memory)(struct larm_net_region *region);

    /*
     * Each starts one transfer of up to `bytes` and returns how many it took; 0 means as NULL from
     * reserve. It follows the open message, which it closes, and starts no later than flush. With
     * no region the data is staged through the transport's buffers: such a write is locally
     * complete on return. Every other transfer raises one transferred event with its cookie.
     * Messages and reads see earlier writes on their link, but a write may overtake a read.
     */
    size_t (*write)(struct larm_net_link *link, const void *local, struct larm_net_region *region,
                    uint64_t remote, uint32_t key, size_t bytes, void *cookie);
    size_t (*read)(struct larm_net_link *link, void *local, struct larm_net_region *region,
                   uint64_t remote, uint32_t key, size_t bytes, void *cookie);
};

extern const struct larm_net_ops larm_tcp_ops;
/* In a build without libibverbs it counts no devices, and says so. */
extern const struct larm_net_ops larm_verbs_ops;

#endif
