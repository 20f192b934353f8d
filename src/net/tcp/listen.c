/*
 * A server's side of the handshake.
 *
 * Anyone may connect, so a caller gets one descriptor and a few bytes until it has proved itself,
 * and callers are limited in number. Those that have signed a HELLO are counted apart from those
 * that have not, which therefore can only displace each other. An origin that is dropped at any
 * point before ACCEPT calls again.
 *
 * A member for which the server has no room is parked, so that it is there to take the next free
 * slot. Only when too many are is it sent away, to call again after a pause.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/counters.h"
#include "base/settings.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "net/common/backoff.h"
#include "net/tcp/survey.h"
#include "net/tcp/tcp.h"

#define ACCEPTS_PER_PASS 8
/* The kernel holds a connection back this long for its first bytes, so a HELLO comes with it. */
#define DEFER_SECONDS 3
/* Parked callers are tried again when a link begins or ends, and otherwise after pauses like these.
 */
#define FIRST_PAUSE LARM_MILLISECOND
#define LONGEST_PAUSE (128 * LARM_MILLISECOND)
#define BACKLOG 65535 /* the kernel reduces it to net.core.somaxconn */

struct queue {
    struct larm_list callers; /* oldest first */
    int count;
};

struct larm_tcp_listener {
    struct larm_tcp_endpoint *endpoint;
    struct larm_tcp_socket sockets[LARM_TCP_MAX_PLACES];
    int count;
    struct queue unknown;
    struct queue challenged;
    struct queue parked; /* at most half of the allowance that it shares with challenged */
    struct larm_net_backoff backoff;
    int shortage;         /* the errno for which accepting is suspended until the next tick, or 0 */
    uint64_t starved_for; /* nanoseconds for which that has recurred */
};

struct caller {
    struct larm_list entry;
    struct larm_tcp_socket socket;
    struct queue *queue;
    uint64_t arrived;
    struct larm_tcp_terms terms;
    struct larm_tcp_incoming incoming;
};

static struct larm_tcp_listener *listener_of(const struct caller *caller)
{
    return caller->socket.endpoint->listener;
}

static bool is_challenged(const struct caller *caller)
{
    return caller->queue == &listener_of(caller)->challenged;
}

static struct caller *oldest(const struct queue *queue)
{
    return LARM_CONTAINER_OF(queue->callers.next, struct caller, entry);
}

static void enqueue(struct caller *caller, struct queue *queue)
{
    caller->queue = queue;
    queue->count++;
    larm_list_append(&queue->callers, &caller->entry);
    caller->socket.endpoint->unsettled += is_challenged(caller);
}

static void dequeue(struct caller *caller)
{
    caller->socket.endpoint->unsettled -= is_challenged(caller);
    caller->queue->count--;
    larm_list_remove(&caller->entry);
}

static void dismiss(struct caller *caller)
{
    dequeue(caller);
    larm_tcp_socket_close(&caller->socket);
    larm_tcp_retire(caller->socket.endpoint, &caller->entry);
}

/* Logged only for debugging, or a stranger could fill the job's output. */
static void expel(struct caller *caller, const char *reason)
{
    larm_count(LARM_COUNTER_STRANGERS, 1);
    larm_debug("tcp: dropped a connection from %s, which %s",
               larm_tcp_place_text(&caller->socket.peer).text, reason);
    dismiss(caller);
}

static bool answer(struct caller *caller, enum larm_tcp_step step)
{
    const struct larm_key *job_key = &caller->socket.endpoint->device->job.key;

    return larm_tcp_send_greeting(&caller->socket, larm_tcp_sign(job_key, step, &caller->terms)) ==
           0;
}

static void on_hello(struct caller *caller)
{
    struct larm_tcp_listener *listener = listener_of(caller);
    const struct larm_tcp_endpoint *endpoint = listener->endpoint;

    if (!larm_tcp_check_hello(&endpoint->device->job, &caller->incoming.greeting, &caller->terms)) {
        larm_tcp_send_greeting(&caller->socket, larm_tcp_rejection());
        expel(caller, "is meant for another job, rank or version");
        return;
    }
    if (listener->challenged.count + listener->parked.count >= endpoint->allowance) {
        answer(caller, LARM_TCP_BUSY);
        dismiss(caller);
        return;
    }
    dequeue(caller);
    enqueue(caller, &listener->challenged);
    larm_random(&caller->terms.server_nonce, sizeof caller->terms.server_nonce);
    if (!answer(caller, LARM_TCP_CHALLENGE))
        dismiss(caller);
}

/* Turns the caller into a link, unless the server has no room. */
static bool try_to_admit(struct caller *caller)
{
    struct larm_tcp_endpoint *endpoint = caller->socket.endpoint;
    struct larm_tcp_link *link = larm_tcp_link_create(endpoint, (int)caller->terms.origin);

    link->context = endpoint->events.admit(endpoint->owner, larm_tcp_handle(link), link->rank);
    if (!link->context) {
        larm_tcp_link_drop(link);
        return false;
    }
    if (answer(caller, LARM_TCP_ACCEPT))
        larm_tcp_link_start(link, &caller->socket);
    else
        larm_tcp_link_finish(link, NULL);
    dismiss(caller);
    /* It may have to make room in its turn, and only a refusal asks it to. */
    endpoint->listener->backoff.interval = 0;
    endpoint->admissions_due = endpoint->listener->parked.count > 0 ? 0 : LARM_NEVER;
    return true;
}

static void plan_next_try(struct larm_tcp_listener *listener, uint64_t now)
{
    if (listener->parked.count == 0)
        listener->backoff.interval = 0;
    listener->endpoint->admissions_due =
        listener->parked.count == 0 ? LARM_NEVER
                                    : now + larm_net_back_off(&listener->backoff, FIRST_PAUSE);
}

void larm_tcp_listen_admit(struct larm_tcp_listener *listener, uint64_t now)
{
    plan_next_try(listener, now);
    LARM_LIST_FOREACH(item, &listener->parked.callers)
        try_to_admit(LARM_CONTAINER_OF(item, struct caller, entry));
}

static void on_proof(struct caller *caller)
{
    struct larm_tcp_listener *listener = listener_of(caller);
    struct larm_tcp_endpoint *endpoint = listener->endpoint;

    if (!larm_tcp_check_proof(&endpoint->device->job.key, &caller->incoming.greeting,
                              &caller->terms)) {
        expel(caller, "failed the challenge");
        return;
    }
    if (try_to_admit(caller))
        return;
    if (listener->parked.count >= endpoint->allowance / 2) {
        answer(caller, LARM_TCP_BUSY);
        dismiss(caller);
        return;
    }
    dequeue(caller);
    enqueue(caller, &listener->parked);
    if (endpoint->admissions_due == LARM_NEVER)
        plan_next_try(listener, larm_now());
}

static void on_caller_ready(struct larm_tcp_socket *socket, uint32_t events)
{
    struct caller *caller = LARM_CONTAINER_OF(socket, struct caller, socket);
    int error = larm_tcp_receive_greeting(socket, &caller->incoming);

    (void)events;
    if (error == EAGAIN)
        return;
    if (caller->queue == &listener_of(caller)->parked) {
        dismiss(caller); /* it has withdrawn */
        return;
    }
    if (error == 0 && is_challenged(caller))
        on_proof(caller);
    else if (error == 0)
        on_hello(caller);
    else if (caller->incoming.bytes > 0)
        expel(caller, "sent no greeting");
    else
        dismiss(caller); /* as an origin does that has found a better address, or is probing */
}

static void welcome(struct larm_tcp_listener *listener, int fd, const union larm_tcp_sockaddr *from)
{
    static const struct larm_tcp_handlers handlers = {.ready = on_caller_ready};
    struct caller *caller = larm_calloc(1, sizeof *caller);

    larm_tcp_socket_init(&caller->socket, listener->endpoint, &handlers);
    larm_tcp_socket_open(&caller->socket, fd, EPOLLIN);
    caller->socket.peer = larm_tcp_from_sockaddr(from);
    caller->arrived = larm_now();
    enqueue(caller, &listener->unknown);
    on_caller_ready(&caller->socket, EPOLLIN);
    if (listener->unknown.count > listener->endpoint->allowance)
        expel(oldest(&listener->unknown), "was idle while others waited");
}

static void await_callers(struct larm_tcp_listener *listener, uint32_t events)
{
    for (int i = 0; i < listener->count; i++)
        larm_tcp_socket_await(&listener->sockets[i], events);
}

static void on_shortage(struct larm_tcp_listener *listener, int error)
{
    if (listener->unknown.count > 0) {
        expel(oldest(&listener->unknown), "was idle while descriptors ran out");
        return;
    }
    listener->shortage = error;
    await_callers(listener, 0);
}

static void on_listener_ready(struct larm_tcp_socket *socket, uint32_t events)
{
    struct larm_tcp_listener *listener = socket->endpoint->listener;

    (void)events;
    for (int i = 0; i < ACCEPTS_PER_PASS; i++) {
        union larm_tcp_sockaddr from = {0};
        socklen_t length = sizeof from;
        int fd = LARM_NEW_FD(accept4(socket->fd, &from.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC));

        if (fd >= 0) {
            listener->starved_for = 0;
            welcome(listener, fd, &from);
            continue;
        }
        /* Any other error is that of one connection, which has already gone. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            on_shortage(listener, errno);
        else if (errno == EBADF || errno == EINVAL || errno == ENOTSOCK)
            larm_fatal_errno("accept4");
        return;
    }
}

static bool has_expired(const struct queue *queue, uint64_t now)
{
    return queue->count > 0 && oldest(queue)->arrived + larm_settings.timeout < now;
}

void larm_tcp_listen_tick(struct larm_tcp_listener *listener, uint64_t now, uint64_t elapsed)
{
    while (has_expired(&listener->unknown, now))
        expel(oldest(&listener->unknown), "was idle");
    while (has_expired(&listener->challenged, now))
        dismiss(oldest(&listener->challenged));

    if (listener->shortage == 0) {
        listener->starved_for = 0;
        return;
    }
    listener->starved_for += elapsed;
    if (listener->starved_for > larm_settings.timeout) {
        errno = listener->shortage;
        larm_fatal_errno("accept4");
    }
    listener->shortage = 0;
    await_callers(listener, EPOLLIN);
}

/* A listening socket, with the port filled in if it was 0, or a negated errno. */
static int listen_at(struct larm_tcp_place *place)
{
    union larm_tcp_sockaddr address;
    socklen_t length = larm_tcp_to_sockaddr(place, &address);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    /* The last job's connections linger for a minute, and must not use up a narrow range. */
    larm_tcp_set_option(fd, SOL_SOCKET, SO_REUSEADDR, place->port != 0);
    larm_tcp_set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFER_SECONDS);
    if (bind(fd, &address.any, length) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, &address.any, &length) != 0) {
        int error = errno;

        larm_close(&fd);
        return -error;
    }
    *place = larm_tcp_from_sockaddr(&address);
    return fd;
}

static int listen_in_range(struct larm_tcp_place *place, int host_rank)
{
    const struct larm_port_range ports = larm_settings.tcp_ports;
    int span = ports.first == 0 ? 1 : ports.last - ports.first + 1;
    int fd = -EADDRINUSE;

    for (int i = 0; i < span && (fd == -EADDRINUSE || fd == -EACCES); i++) {
        place->port = (uint16_t)(ports.first + (host_rank + i) % span);
        fd = listen_at(place);
    }
    return fd;
}

static void explain(const struct larm_tcp_place *place, int error, char *why, size_t capacity)
{
    const struct larm_port_range ports = larm_settings.tcp_ports;

    if (ports.first != 0 && (error == EADDRINUSE || error == EACCES))
        snprintf(why, capacity,
                 "no port of ARMCI_TCP_PORTS=%u-%u is free (%s: %s); allow one for each server on "
                 "a host",
                 ports.first, ports.last, larm_tcp_place_text(place).text, larm_strerror(error));
    else
        snprintf(why, capacity, "cannot listen on %s: %s; check ARMCI_TCP_INTERFACE and ulimit -n",
                 larm_tcp_place_text(place).text, larm_strerror(error));
}

/* Only a server with more addresses than it can publish troubles the name service. */
static bool choose_places(const struct larm_tcp_device *device, struct larm_tcp_places *places,
                          char *why, size_t capacity)
{
    struct larm_tcp_host host = device->host;

    *places = device->places;
    if (places->left_out == 0 || device->job.one_host)
        return true;
    host.route_to_job = larm_tcp_route_to_job(&device->job);
    return larm_tcp_choose(&host, larm_settings.tcp_interface, false, places, why, capacity);
}

bool larm_tcp_listen(struct larm_tcp_endpoint *endpoint, struct larm_net_address *address,
                     char *why, size_t capacity)
{
    static const struct larm_tcp_handlers handlers = {.ready = on_listener_ready};
    const struct larm_tcp_device *device = endpoint->device;
    struct larm_tcp_listener *listener = larm_calloc(1, sizeof *listener);
    struct larm_tcp_places chosen;

    endpoint->listener = listener;
    listener->endpoint = endpoint;
    larm_list_init(&listener->unknown.callers);
    larm_list_init(&listener->challenged.callers);
    larm_list_init(&listener->parked.callers);
    listener->backoff.longest = LONGEST_PAUSE;
    if (!choose_places(device, &chosen, why, capacity))
        return false;

    struct larm_tcp_places open = {.left_out = chosen.left_out};

    for (int i = 0; i < chosen.count; i++) {
        struct larm_tcp_place place = chosen.at[i];
        int fd = listen_in_range(&place, device->job.host_rank);

        if (fd < 0) {
            explain(&place, -fd, why, capacity);
            /* An IPv6 address is listed while it is still being tested for duplicates. */
            if (fd == -EADDRNOTAVAIL)
                continue;
            return false;
        }
        struct larm_tcp_socket *socket = &listener->sockets[listener->count++];
        larm_tcp_socket_init(socket, endpoint, &handlers);
        larm_tcp_socket_open(socket, fd, EPOLLIN);
        open.at[open.count++] = place;
        larm_info("tcp: listening on %s", larm_tcp_place_text(&place).text);
    }
    larm_tcp_pack(&open, address);
    return open.count > 0;
}

void larm_tcp_listen_stop(struct larm_tcp_listener *listener)
{
    while (listener->unknown.count > 0)
        dismiss(oldest(&listener->unknown));
    while (listener->challenged.count > 0)
        dismiss(oldest(&listener->challenged));
    while (listener->parked.count > 0)
        dismiss(oldest(&listener->parked));
    for (int i = 0; i < listener->count; i++)
        larm_tcp_socket_close(&listener->sockets[i]);
    free(listener);
}
