/*
 * What the files of the TCP transport share.
 *
 *     endpoint.c     the operations table, and the event loop
 *     dial.c         an origin's side of the handshake, over each of a server's addresses
 *     listen.c       a server's side, and its defence against strangers
 *     link.c         messages on an established connection
 *     watch.c        telling a silent host from a slow process
 *     descriptors.c  how many sockets there may be, and with which numbers
 *     socket.c       system calls
 *
 * The other files have headers of their own.
 */
#ifndef LARM_NET_TCP_TCP_H
#define LARM_NET_TCP_TCP_H

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/list.h"
#include "net/tcp/address.h"
#include "net/tcp/buffers.h"
#include "net/tcp/handshake.h"

#define LARM_TCP_MAX_PROBES 16

struct larm_tcp_socket;

struct larm_tcp_handlers {
    /* May be called when there is nothing to do. */
    void (*ready)(struct larm_tcp_socket *socket, uint32_t events);
    /* The peer's host has stopped answering, or is_black_hole. Needed only for a socket that is
     * watched. */
    void (*silent)(struct larm_tcp_socket *socket);
};

/* A non-blocking socket in an endpoint's epoll set. */
struct larm_tcp_socket {
    int fd; /* -1 once closed */
    struct larm_tcp_endpoint *endpoint;
    const struct larm_tcp_handlers *handlers;
    struct larm_tcp_place peer;
    uint64_t
        bulk_turn; /* which of the endpoint's long reads its last read was; 0 if that was short */

    /* For watch.c. */
    struct larm_list in_watch;
    uint64_t next_check;
    uint64_t unanswered;     /* nanoseconds for which the host has been asked in vain */
    uint32_t segments;       /* received, at the last check */
    uint64_t unacknowledged; /* nanoseconds for which a host that answers has taken no data */
    unsigned retransmits;    /* of that data, when this began */
    bool is_black_hole;      /* it has lasted too long */
};

/* A greeting on its way in. */
struct larm_tcp_incoming {
    struct larm_tcp_greeting greeting;
    size_t bytes;
};

/* Bytes up to sent have left, those up to sealed are whole frames, and the open one follows. */
struct larm_tcp_writer {
    unsigned char *buffer;
    size_t sent;
    size_t sealed;
    size_t open; /* bytes of the open message, without its header */
};

enum larm_tcp_flow {
    LARM_TCP_OPENING, /* the handshake is not over, so output is held */
    LARM_TCP_FLOWING,
    LARM_TCP_BLOCKED, /* the socket is full, and epoll will say when it is not */
    LARM_TCP_BROKEN   /* output is discarded, and input is read to its end to find out why */
};

struct larm_tcp_link {
    struct larm_list entry;
    struct larm_tcp_socket socket;
    struct larm_tcp_reader in; /* each has a buffer only while it has bytes to hold */
    struct larm_tcp_writer out;
    size_t preferred_message; /* the room given, unless more is asked for; 0 until it starts */
    enum larm_tcp_flow flow;
    unsigned unanswered_reads; /* since we last sent anything */
    bool leaving;              /* disconnect has been called */
    int error;                 /* why it is BROKEN */
    int rank;
    void *context;
};

struct larm_tcp_probe {
    struct in6_addr host;
    int fd;
};

struct larm_tcp_watch {
    struct larm_list sockets;
    struct larm_tcp_probe probes[LARM_TCP_MAX_PROBES];
    int probe_count;
};

struct larm_tcp_device {
    struct larm_net_job job;
    struct larm_tcp_host host;
    struct larm_tcp_places places; /* without ports */
};

struct larm_tcp_endpoint {
    const struct larm_tcp_device *device;
    struct larm_net_events events;
    void *owner;
    int epoll;
    int allowance; /* descriptors for each kind of socket that is not a link */

    struct larm_list links;
    int unsettled; /* blocked links, leaving links and handshakes with members of the job */
    struct larm_list retired;
    struct larm_tcp_buffers buffers;
    struct larm_tcp_link *latest; /* that data came on, or NULL */
    uint64_t last_survey;         /* of all sockets */
    size_t unsurveyed_bytes;      /* received since */
    uint64_t bulk_turns;

    struct larm_list dials;
    uint64_t dials_due;
    int lucky_place; /* which of a server's addresses last worked, since hosts tend to be alike */

    struct larm_tcp_listener *listener; /* NULL for an origin */
    uint64_t admissions_due;            /* of its parked callers; LARM_NEVER if it has none */
    struct larm_tcp_watch watch;
    uint64_t last_tick;
    uint64_t tick; /* nanoseconds between rounds of housekeeping */
};

/* descriptors.c */

/* Raises the soft limit to what a job of so many ranks may need, as far as the hard one allows. */
void larm_tcp_raise_limit(int ranks);
/* Sets the endpoint's allowance, and returns how many links it may have. */
size_t larm_tcp_share_descriptors(struct larm_tcp_endpoint *endpoint, enum larm_net_role role);
/* Returns a descriptor to use in place of fd, out of the way of the program's. */
int larm_tcp_move_up(int fd);

/* socket.c */

/* A new socket that has begun to connect, or a negated errno. */
int larm_tcp_start_connect(const struct larm_tcp_place *place);
void larm_tcp_set_option(int fd, int level, int name, int value);
/* Closes with a reset, which leaves no state behind on either host. */
void larm_tcp_abort(int *fd);

void larm_tcp_socket_init(struct larm_tcp_socket *socket, struct larm_tcp_endpoint *endpoint,
                          const struct larm_tcp_handlers *handlers);
/* Takes over fd, whose number it may change, and waits for the given epoll events on it. */
void larm_tcp_socket_open(struct larm_tcp_socket *socket, int fd, uint32_t events);
void larm_tcp_socket_await(struct larm_tcp_socket *socket, uint32_t events);
/* Hands a connection over, leaving from closed. to waits for input. */
void larm_tcp_socket_move(struct larm_tcp_socket *to, struct larm_tcp_socket *from);
/* Harmless if it is closed. */
void larm_tcp_socket_close(struct larm_tcp_socket *socket);

/* Each returns 0 when done, EAGAIN to be called again, or another errno. */
int larm_tcp_send_greeting(struct larm_tcp_socket *socket, struct larm_tcp_greeting greeting);
int larm_tcp_receive_greeting(struct larm_tcp_socket *socket, struct larm_tcp_incoming *incoming);

/*
 * Frees the allocation that begins with item at the end of this pass of progress, since events
 * that have been fetched may still point into it.
 */
static inline void larm_tcp_retire(struct larm_tcp_endpoint *endpoint, struct larm_list *item)
{
    larm_list_remove(item);
    larm_list_append(&endpoint->retired, item);
}

/* watch.c */

/* Calls the silent handler of a connected socket if its peer's host stops answering. */
void larm_tcp_watch(struct larm_tcp_socket *socket);
/* elapsed is the time since the last tick that counts against a peer. */
void larm_tcp_watch_tick(struct larm_tcp_endpoint *endpoint, uint64_t now, uint64_t elapsed);
/* False in what may be an outage. */
bool larm_tcp_host_answers(const struct larm_tcp_socket *socket);
/* The longest packet that the socket sends. */
unsigned larm_tcp_path_mtu(const struct larm_tcp_socket *socket);
void larm_tcp_watch_stop(struct larm_tcp_endpoint *endpoint);

/* link.c */

/* A link that is OPENING. */
struct larm_tcp_link *larm_tcp_link_create(struct larm_tcp_endpoint *endpoint, int rank);
/* Gives it the connection on which the handshake succeeded. */
void larm_tcp_link_start(struct larm_tcp_link *link, struct larm_tcp_socket *socket);
/* One bounded read, so that no link can keep the others waiting. False if nothing had come. */
bool larm_tcp_link_receive(struct larm_tcp_link *link);
/* Ends it with a closed event. */
void larm_tcp_link_finish(struct larm_tcp_link *link, const char *failure);
/* Ends it with no event, saying goodbye if that needs no waiting. */
void larm_tcp_link_drop(struct larm_tcp_link *link);

void *larm_tcp_reserve(struct larm_net_link *handle, size_t least, size_t *room);
void larm_tcp_commit(struct larm_net_link *handle, size_t bytes);
void larm_tcp_commit_with(struct larm_net_link *handle, size_t bytes, const struct iovec *pieces,
                          size_t count);
void larm_tcp_flush(struct larm_net_link *handle);
void larm_tcp_disconnect(struct larm_net_link *handle);

static inline struct larm_net_link *larm_tcp_handle(struct larm_tcp_link *link)
{
    return (struct larm_net_link *)link;
}

/* dial.c */

void larm_tcp_dial(struct larm_tcp_link *link, const struct larm_net_address *address);
/* Call once dials_due has come. */
void larm_tcp_dial_timers(struct larm_tcp_endpoint *endpoint, uint64_t now);
void larm_tcp_dial_stop(struct larm_tcp_endpoint *endpoint);

/* listen.c */

bool larm_tcp_listen(struct larm_tcp_endpoint *endpoint, struct larm_net_address *address,
                     char *why, size_t capacity);
/* Call once admissions_due has come. */
void larm_tcp_listen_admit(struct larm_tcp_listener *listener, uint64_t now);
void larm_tcp_listen_tick(struct larm_tcp_listener *listener, uint64_t now, uint64_t elapsed);
void larm_tcp_listen_stop(struct larm_tcp_listener *listener);

#endif
