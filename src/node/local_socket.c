#include "node/local_socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/system.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define DRAIN_LIMIT 64

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static int own_socket = -1;

struct larm_local_socket_name larm_local_socket_open(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    struct larm_local_socket_name name = {0};

    own_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (own_socket < 0)
        larm_fatal_errno("socket");
    /* Binding to no path has the kernel choose an unused abstract one. */
    if (bind(own_socket, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        getsockname(own_socket, (struct sockaddr *)&address, &length) != 0) {
        larm_warn("bind: %s for a local socket, so this rank cannot share memory with others",
                  larm_strerror(errno));
        return name;
    }
    name.length = (uint8_t)larm_min(length - PATH_OFFSET, sizeof name.path);
    memcpy(name.path, address.sun_path, name.length);
    return name;
}

void larm_local_socket_close(void)
{
    larm_close(&own_socket);
}

int larm_local_socket_fd(void)
{
    return own_socket;
}

/* Returns 0 or the error number. */
static int send_datagram(const struct larm_local_socket_name *to, uint64_t token, int fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    union one_descriptor control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    struct iovec part = {&token, sizeof token};
    const struct msghdr message = {.msg_name = &address,
                                   .msg_namelen = (socklen_t)(PATH_OFFSET + to->length),
                                   .msg_iov = &part,
                                   .msg_iovlen = 1,
                                   .msg_control = fd >= 0 ? &control : NULL,
                                   .msg_controllen = fd >= 0 ? sizeof control : 0};

    memcpy(address.sun_path, to->path, to->length);
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    return sendmsg(own_socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

bool larm_local_socket_send_fd(const struct larm_local_socket_name *to, int fd, uint64_t token,
                               uint64_t deadline)
{
    int error = send_datagram(to, token, fd);

    /* Too many datagrams or descriptors are in flight, until their receivers take them. */
    while ((error == EAGAIN || error == ETOOMANYREFS || error == EINTR) && larm_now() < deadline) {
        larm_sleep(200 * LARM_MICROSECOND);
        error = send_datagram(to, token, fd);
    }
    if (error != 0)
        larm_info("sendmsg: %s while handing the heap to a neighbour", larm_strerror(error));
    return error == 0;
}

/* Takes one datagram. Returns its descriptor if it bears the token, or else -1. */
static int take_datagram(uint64_t token)
{
    union one_descriptor control = {0};
    uint64_t shown = ~token;
    struct iovec part = {&shown, sizeof shown};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    int fd = -1;

    if (recvmsg(own_socket, &message, MSG_CMSG_CLOEXEC) < 0) {
        if (errno != EAGAIN && errno != EINTR)
            larm_fatal_errno("recvmsg");
        return -1;
    }
    if (message.msg_controllen >= CMSG_LEN(sizeof fd) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    if (shown != token)
        larm_close(&fd);
    return fd;
}

int larm_local_socket_receive_fd(uint64_t token, uint64_t deadline)
{
    struct pollfd readable = {.fd = own_socket, .events = POLLIN};
    int fd = -1;

    for (uint64_t now = larm_now(); fd < 0 && now < deadline; now = larm_now()) {
        const struct timespec span = larm_timespec(deadline - now);

        if (ppoll(&readable, 1, &span, NULL) < 0 && errno != EINTR)
            larm_fatal_errno("ppoll");
        fd = take_datagram(token);
    }
    return fd;
}

void larm_local_socket_knock(const struct larm_local_socket_name *to)
{
    const int error = send_datagram(to, 0, -1);

    /* A full socket is readable already, and a dead server is reported by the health check. */
    if (error != EAGAIN && error != ECONNREFUSED)
        larm_check("sendmsg", error);
}

void larm_local_socket_drain(void)
{
    char byte;

    for (int i = 0; i < DRAIN_LIMIT; i++) {
        if (recv(own_socket, &byte, sizeof byte, 0) >= 0 || errno == EINTR)
            continue;
        if (errno != EAGAIN)
            larm_fatal_errno("recv");
        break;
    }
}
