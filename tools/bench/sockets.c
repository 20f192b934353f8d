/* The floors of TCP: round trips on a bare socket between the origin and the target. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { MESSAGE_LONGS = 4, MESSAGE_BYTES = MESSAGE_LONGS * sizeof(long) };

struct link {
    const struct row *row;
    int fd;
    int receive_flags;
    atomic_bool closed; /* orders nothing: the thread that sets it is then joined */
};

static void check(bool succeeded, const char *call)
{
    if (!succeeded)
        fail("%s: %s", call, strerror(errno));
}

static void check_code(int error, const char *call)
{
    errno = error;
    check(error == 0, call);
}

static int new_socket(void)
{
    const struct timeval patience = {.tv_sec = 10}; /* bounds connect */
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

    check(fd >= 0, "socket");
    check(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0, "setsockopt");
    check(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0, "setsockopt");
    return fd;
}

/* Loopback if the origin is on this host, or else what this host's name stands for. */
static bool find_own_address(const char *origin_host, const char *host, struct sockaddr_in *address)
{
    const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;

    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (strcmp(origin_host, host) == 0)
        return true;
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    memcpy(address, found->ai_addr, sizeof(*address));
    freeaddrinfo(found);
    return ntohl(address->sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
}

/* Collective. Returns the target's listener, and gives everyone its address: port 0 if none. */
static int listen_on_target(struct sockaddr_in *address)
{
    char host[256] = "", origin_host[sizeof(host)];
    socklen_t length = sizeof(*address);
    int fd = -1;

    check(gethostname(host, sizeof(host) - 1) == 0, "gethostname");
    memcpy(origin_host, host, sizeof(host));
    armci_msg_bcast(origin_host, sizeof(origin_host), ORIGIN);
    if (bench.rank == bench.target && find_own_address(origin_host, host, address)) {
        fd = new_socket();
        if (bind(fd, (struct sockaddr *)address, length) == 0 && listen(fd, 1) == 0)
            check(getsockname(fd, (struct sockaddr *)address, &length) == 0, "getsockname");
    }
    armci_msg_bcast(address, sizeof(*address), bench.target);
    return fd;
}

/* Collective. Leaves a socket in *fd on the origin and on the target, if it returns true. */
static bool connect_to_target(int *fd)
{
    struct sockaddr_in address = {0};
    int listener = listen_on_target(&address), connected = 0;

    if (bench.rank == ORIGIN && address.sin_port) {
        *fd = new_socket();
        connected = connect(*fd, (struct sockaddr *)&address, sizeof(address)) == 0;
        if (!connected)
            close(*fd);
    }
    armci_msg_bcast(&connected, sizeof(connected), ORIGIN);
    if (listener >= 0 && connected) {
        *fd = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        check(*fd >= 0, "accept");
    }
    if (listener >= 0)
        close(listener);
    return connected;
}

static void send_message(const struct link *link, const long *message)
{
    check(TEMP_FAILURE_RETRY(send(link->fd, message, MESSAGE_BYTES, MSG_NOSIGNAL)) == MESSAGE_BYTES,
          "send");
}

/* Returns false once the other end has closed. */
static bool receive_message(const struct link *link, long *message)
{
    for (size_t have = 0; have < MESSAGE_BYTES;) {
        ssize_t got =
            recv(link->fd, (char *)message + have, MESSAGE_BYTES - have, link->receive_flags);

        if (got == 0)
            return false;
        if (got > 0)
            have += (size_t)got;
        else
            check(errno == EAGAIN || errno == EINTR, "recv");
    }
    return true;
}

static void loop_round_trip(void *state, long calls)
{
    const struct link *link = state;

    for (long i = 0; i < calls; i++) {
        long request[MESSAGE_LONGS] = {i}, reply[MESSAGE_LONGS];

        send_message(link, request);
        if (!receive_message(link, reply))
            fail("%s: the target closed its socket", link->row->name);
        expect(link->row, 0, (double)reply[0], (double)i);
    }
}

static void *echo(void *state)
{
    struct link *link = state;
    long message[MESSAGE_LONGS];

    while (receive_message(link, message))
        send_message(link, message);
    atomic_store_explicit(&link->closed, true, memory_order_relaxed);
    return NULL;
}

/* A sleeping thread answers, on the one core where this thread computes. */
static void echo_beside_computation(struct link *link)
{
    cpu_set_t allowed, here;
    pthread_t thread;
    int cpu = sched_getcpu();

    check(cpu >= 0, "sched_getcpu");
    check(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
    CPU_ZERO(&here);
    CPU_SET((size_t)cpu, &here);
    check(sched_setaffinity(0, sizeof(here), &here) == 0, "sched_setaffinity");
    link->receive_flags = 0;
    check_code(pthread_create(&thread, NULL, echo, link), "pthread_create");
    while (!atomic_load_explicit(&link->closed, memory_order_relaxed))
        compute(NULL, 1000);
    check_code(pthread_join(thread, NULL), "pthread_join");
    check(sched_setaffinity(0, sizeof(allowed), &allowed) == 0, "sched_setaffinity");
}

static void run_round_trips(const struct row *row, bool target_computes)
{
    struct link link = {.row = row, .fd = -1, .receive_flags = MSG_DONTWAIT};
    struct timing timing = {0};

    if (bench.target == ORIGIN) {
        report_skip(row->name, "needs a target other than rank 0");
        return;
    }
    if (!connect_to_target(&link.fd)) {
        report_skip(row->name, "cannot reach the IPv4 address of the target's host name");
        return;
    }
    if (bench.rank == ORIGIN)
        timing = time_caller(loop_round_trip, &link);
    else if (bench.rank == bench.target && target_computes)
        echo_beside_computation(&link);
    else if (bench.rank == bench.target)
        echo(&link);
    if (link.fd >= 0)
        close(link.fd);
    ARMCI_Barrier();
    report_time(row->name, MESSAGE_BYTES, 1, &timing);
}

static void run_spinning(const struct row *row)
{
    run_round_trips(row, false);
}

static void run_busy(const struct row *row)
{
    run_round_trips(row, true);
}

const struct row socket_rows[] = {
    {"floor-socket", "floors", "a 32 B round trip over TCP, both ends spinning", run_spinning,
     NULL},
    {"floor-socket-busy", "floors", "the same, answered by a sleeping thread beside computation",
     run_busy, NULL},
    {0},
};
