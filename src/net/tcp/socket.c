/* The transport's system calls on single sockets. */
#include <errno.h>
#include <sys/socket.h>

#include "base/standard_fds.h"
#include "base/system.h"
#include "net/tcp/tcp.h"

int larm_tcp_start_connect(const struct larm_tcp_place *place)
{
    union larm_tcp_sockaddr address;
    socklen_t length = larm_tcp_to_sockaddr(place, &address);
    int fd =
        LARM_NEW_FD(socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

    if (fd < 0)
        return -errno;
    if (connect(fd, &address.any, length) == 0 || errno == EINPROGRESS || errno == EINTR)
        return fd;

    int error = errno;
    larm_close(&fd);
    return -error;
}

void larm_tcp_set_option(int fd, int level, int name, int value)
{
    if (setsockopt(fd, level, name, &value, sizeof value) != 0)
        larm_fatal_errno("setsockopt");
}

void larm_tcp_abort(int *fd)
{
    const struct linger at_once = {.l_onoff = 1, .l_linger = 0};

    if (setsockopt(*fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) != 0)
        larm_fatal_errno("setsockopt");
    larm_close(fd);
}

static void control(struct larm_tcp_socket *socket, int operation, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = socket};

    if (epoll_ctl(socket->endpoint->epoll, operation, socket->fd, &event) != 0)
        larm_fatal_errno("epoll_ctl");
}

void larm_tcp_socket_init(struct larm_tcp_socket *socket, struct larm_tcp_endpoint *endpoint,
                          const struct larm_tcp_handlers *handlers)
{
    *socket = (struct larm_tcp_socket){.fd = -1, .endpoint = endpoint, .handlers = handlers};
    larm_list_init(&socket->in_watch);
}

void larm_tcp_socket_open(struct larm_tcp_socket *socket, int fd, uint32_t events)
{
    socket->fd = larm_tcp_move_up(fd);
    control(socket, EPOLL_CTL_ADD, events);
}

void larm_tcp_socket_await(struct larm_tcp_socket *socket, uint32_t events)
{
    control(socket, EPOLL_CTL_MOD, events);
}

void larm_tcp_socket_move(struct larm_tcp_socket *to, struct larm_tcp_socket *from)
{
    to->fd = from->fd;
    to->peer = from->peer;
    from->fd = -1;
    larm_list_remove(&from->in_watch);
    larm_tcp_socket_await(to, EPOLLIN);
}

void larm_tcp_socket_close(struct larm_tcp_socket *socket)
{
    if (socket->fd < 0)
        return;
    /* A forked child may hold the socket too, and then close alone would do neither of these. */
    control(socket, EPOLL_CTL_DEL, 0);
    if (shutdown(socket->fd, SHUT_RDWR) != 0 && errno != ENOTCONN)
        larm_fatal_errno("shutdown");
    larm_close(&socket->fd);
    larm_list_remove(&socket->in_watch);
}

int larm_tcp_send_greeting(struct larm_tcp_socket *socket, struct larm_tcp_greeting greeting)
{
    ssize_t sent;

    do
        sent = send(socket->fd, greeting.bytes, sizeof greeting.bytes, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0)
        return errno;
    /* The socket was empty, so only a lack of memory can have cut this short. */
    return (size_t)sent == sizeof greeting.bytes ? 0 : ENOBUFS;
}

int larm_tcp_receive_greeting(struct larm_tcp_socket *socket, struct larm_tcp_incoming *incoming)
{
    ssize_t got = recv(socket->fd, incoming->greeting.bytes + incoming->bytes,
                       LARM_TCP_GREETING_BYTES - incoming->bytes, 0);

    if (got < 0)
        return errno == EINTR ? EAGAIN : errno;
    if (got == 0)
        return ECONNRESET;
    incoming->bytes += (size_t)got;
    if (!larm_tcp_looks_like_greeting(&incoming->greeting, incoming->bytes))
        return EPROTO;
    if (incoming->bytes < LARM_TCP_GREETING_BYTES)
        return EAGAIN;
    incoming->bytes = 0;
    return 0;
}
