#include "node/local_socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/standard_fds.h"
#include "base/system.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define DRAIN_LIMIT 64
#define RESEND_PAUSE (200 * LARM_MICROSECOND)
#define PROBE_PERIOD_MS 50

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static int own_socket = -1;
static int handover_socket = -1;

static int new_socket(void)
{
    const int fd = LARM_NEW_FD(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

    if (fd < 0)
        larm_fatal_errno("socket");
    return fd;
}

/* Of no length, with errno set, if that is not allowed. */
static struct larm_local_socket_name give_name(int fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    struct larm_local_socket_name name = {0};

    /* Binding to no path has the kernel choose an unused abstract one. */
    if (bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &length) != 0)
        return name;
    name.length = (uint8_t)larm_min(length - PATH_OFFSET, sizeof name.path);
    memcpy(name.path, address.sun_path, name.length);
    return name;
}

static socklen_t to_address(const struct larm_local_socket_name *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, name->path, name->length);
    return (socklen_t)(PATH_OFFSET + name->length);
}

struct larm_local_socket_name larm_local_socket_open(void)
{
    own_socket = new_socket();
    const struct larm_local_socket_name name = give_name(own_socket);

    if (name.length == 0)
        larm_warn("bind: %s for a local socket, so this rank cannot share memory with others",
                  larm_strerror(errno));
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
static int send_datagram(int from, const struct larm_local_socket_name *to, uint64_t token, int fd)
{
    struct sockaddr_un address;
    union one_descriptor control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    struct iovec part = {&token, sizeof token};
    const struct msghdr message = {.msg_name = &address,
                                   .msg_namelen = to_address(to, &address),
                                   .msg_iov = &part,
                                   .msg_iovlen = 1,
                                   .msg_control = fd >= 0 ? &control : NULL,
                                   .msg_controllen = fd >= 0 ? sizeof control : 0};

    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    return sendmsg(from, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

void larm_local_socket_knock(const struct larm_local_socket_name *to)
{
    const int error = send_datagram(own_socket, to, 0, -1);

    /* A full socket is readable already, and a dead server is reported by the health check. */
    if (error != EAGAIN && error != ECONNREFUSED)
        larm_check("sendmsg", error);
}

void larm_local_socket_drain(void)
{
    larm_local_socket_take_token(0);
}

void larm_local_socket_send_token(const struct larm_local_socket_name *to, uint64_t token)
{
    send_datagram(own_socket, to, token, -1);
}

bool larm_local_socket_take_token(uint64_t token)
{
    bool found = false;

    for (int i = 0; i < DRAIN_LIMIT; i++) {
        uint64_t shown = ~token;

        if (recv(own_socket, &shown, sizeof shown, 0) < 0 && errno != EINTR) {
            if (errno != EAGAIN)
                larm_fatal_errno("recv");
            break;
        }
        found |= shown == token;
    }
    return found;
}

enum larm_socket_state larm_local_socket_probe(const struct larm_local_socket_name *name)
{
    struct sockaddr_un address;
    const socklen_t length = to_address(name, &address);
    int fd = new_socket();
    const int error = connect(fd, (struct sockaddr *)&address, length) == 0 ? 0 : errno;

    larm_close(&fd);
    if (error == 0)
        return LARM_SOCKET_OPEN;
    return error == ECONNREFUSED ? LARM_SOCKET_CLOSED : LARM_SOCKET_FORBIDDEN;
}

struct larm_local_socket_name larm_handover_open(void)
{
    handover_socket = new_socket();
    return give_name(handover_socket);
}

void larm_handover_close(void)
{
    larm_close(&handover_socket);
}

bool larm_handover_send(const struct larm_local_socket_name *to, int fd, uint64_t token)
{
    uint64_t crowded_for = 0;
    int error = send_datagram(handover_socket, to, token, fd);

    /*
     * Too many datagrams or descriptors are in flight, until their receivers take them. But the
     * descriptors may be another program's, which never does.
     */
    while (error == EAGAIN || error == EINTR ||
           (error == ETOOMANYREFS && crowded_for < larm_settings.timeout)) {
        larm_sleep(RESEND_PAUSE);
        crowded_for += error == ETOOMANYREFS ? RESEND_PAUSE : 0;
        error = send_datagram(handover_socket, to, token, fd);
    }
    if (error != 0)
        larm_info("sendmsg: %s while handing the heap to a neighbour", larm_strerror(error));
    return error == 0;
}

/* Takes one datagram, if there is one. *fd becomes its descriptor if it bears the token. */
static bool take_datagram(uint64_t token, int *fd)
{
    union one_descriptor control = {0};
    uint64_t shown = ~token;
    struct iovec part = {&shown, sizeof shown};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};

    if (recvmsg(handover_socket, &message, MSG_CMSG_CLOEXEC) < 0) {
        if (errno != EAGAIN && errno != EINTR)
            larm_fatal_errno("recvmsg");
        return errno == EINTR;
    }
    if (message.msg_controllen >= CMSG_LEN(sizeof *fd) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    if (shown != token)
        larm_close(fd);
    return true;
}

int larm_handover_receive(const struct larm_local_socket_name *from, uint64_t token)
{
    struct pollfd readable = {.fd = handover_socket, .events = POLLIN};

    for (;;) {
        /* First, because the sender closes its socket only after sending. */
        const bool may_yet_come = larm_local_socket_probe(from) == LARM_SOCKET_OPEN;
        int fd = -1;

        while (take_datagram(token, &fd))
            if (fd >= 0)
                return fd;
        if (!may_yet_come)
            return -1;
        if (poll(&readable, 1, PROBE_PERIOD_MS) < 0 && errno != EINTR)
            larm_fatal_errno("poll");
    }
}
