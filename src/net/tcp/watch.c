/*
 * Tells a silent host from a slow or stopped process, by listening to the peer's kernel.
 *
 * Keepalives make it answer on an idle connection. But none is sent while data waits, and then
 * retransmissions and window probes back off for up to two minutes: too rare to show that a stopped
 * peer's host lives, or that an outage is over. (TCP_USER_TIMEOUT is no help, as it ends a healthy
 * connection whose window stays shut.) So the host of a quiet connection is also probed, by
 * starting a connection to the peer's own port. Acceptance and refusal are both signs of life.
 *
 * A probe is short, so it also passes a switch whose MTU is below the hosts'. That shows as data
 * which is sent again and again to a host that answers, and never acknowledged.
 */
#include <errno.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include "base/settings.h"
#include "net/tcp/tcp.h"

/* The kernel's largest, so that it never gives up before we do. */
#define KEEPALIVE_COUNT 127
#define MAX_KEEPALIVE_SECONDS 3600
/* One may have left just before the end of an outage. */
#define RETRANSMITS_IN_VAIN 2
/* In tcpi_state. The C library's header has the name, but an outdated struct tcp_info. */
#define STATE_ESTABLISHED 1

struct answers {
    struct in6_addr hosts[LARM_TCP_MAX_PROBES];
    int count;
};

enum health { HEARD, QUIET };

/* Longer than the keepalive interval, so that a healthy idle connection needs no probe. */
static uint64_t quiet_time(void)
{
    return larm_settings.timeout / 6;
}

void larm_tcp_watch(struct larm_tcp_socket *socket)
{
    uint64_t seconds = larm_settings.timeout / 10 / LARM_SECOND;
    int interval = (int)larm_min(larm_max(seconds, 1), MAX_KEEPALIVE_SECONDS);

    larm_tcp_set_option(socket->fd, IPPROTO_TCP, TCP_KEEPIDLE, interval);
    larm_tcp_set_option(socket->fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    larm_tcp_set_option(socket->fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_COUNT);
    larm_tcp_set_option(socket->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    socket->next_check = 0;
    socket->unanswered = socket->unacknowledged = 0;
    larm_list_append(&socket->endpoint->watch.sockets, &socket->in_watch);
}

static struct tcp_info info_of(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
        larm_fatal_errno("getsockopt");
    return info;
}

bool larm_tcp_host_answers(const struct larm_tcp_socket *socket)
{
    return socket->unanswered <= quiet_time();
}

unsigned larm_tcp_path_mtu(const struct larm_tcp_socket *socket)
{
    return info_of(socket->fd).tcpi_pmtu;
}

static bool was_answered(int fd)
{
    int error = 0;
    socklen_t length = sizeof error;

    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length) != 0)
        larm_fatal_errno("getsockopt");
    return error == ECONNREFUSED || info_of(fd).tcpi_state == STATE_ESTABLISHED;
}

/* Ends the probes of the last tick. A fresh one is not subject to the kernel's back-off. */
static struct answers collect_probes(struct larm_tcp_watch *watch)
{
    struct answers answers = {.count = 0};

    while (watch->probe_count > 0) {
        struct larm_tcp_probe *probe = &watch->probes[--watch->probe_count];

        if (was_answered(probe->fd))
            answers.hosts[answers.count++] = probe->host;
        larm_tcp_abort(&probe->fd);
    }
    return answers;
}

/* False if the host is being probed already, or cannot be now. */
static bool start_probe(struct larm_tcp_endpoint *endpoint, const struct larm_tcp_place *peer)
{
    struct larm_tcp_watch *watch = &endpoint->watch;

    if (watch->probe_count == LARM_TCP_MAX_PROBES || watch->probe_count == endpoint->allowance)
        return false;
    for (int i = 0; i < watch->probe_count; i++)
        if (IN6_ARE_ADDR_EQUAL(&watch->probes[i].host, &peer->ip))
            return false;

    int fd = larm_tcp_start_connect(peer);
    if (fd < 0)
        return false;
    watch->probes[watch->probe_count++] = (struct larm_tcp_probe){.host = peer->ip, .fd = fd};
    return true;
}

/* A stopped peer's kernel acknowledges even what it drops, and in an outage no probe is answered.
 */
static void look_for_black_hole(struct larm_tcp_socket *socket, const struct tcp_info *info)
{
    if (info->tcpi_retransmits == 0 || !larm_tcp_host_answers(socket) ||
        info->tcpi_last_ack_recv * LARM_MILLISECOND < socket->unacknowledged) {
        socket->unacknowledged = 0;
        socket->retransmits = info->tcpi_retransmits;
    }
    socket->is_black_hole = socket->unacknowledged > larm_settings.timeout &&
                            info->tcpi_retransmits >= socket->retransmits + RETRANSMITS_IN_VAIN;
}

static enum health check(struct larm_tcp_socket *socket, const struct answers *answers,
                         uint64_t now)
{
    struct tcp_info info = info_of(socket->fd);
    uint64_t age = larm_min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) * LARM_MILLISECOND;
    /* The peer's own keepalives show here and nowhere else. */
    bool any_segment = info.tcpi_segs_in != socket->segments;

    socket->segments = info.tcpi_segs_in;
    look_for_black_hole(socket, &info);
    for (int i = 0; i < answers->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&answers->hosts[i], &socket->peer.ip))
            age = 0;
    if (age >= quiet_time())
        return any_segment ? HEARD : QUIET;
    socket->next_check = now + (quiet_time() - age);
    return HEARD;
}

void larm_tcp_watch_tick(struct larm_tcp_endpoint *endpoint, uint64_t now, uint64_t elapsed)
{
    struct larm_tcp_watch *watch = &endpoint->watch;
    const struct answers answers = collect_probes(watch);
    struct larm_list probed = LARM_LIST_INITIALIZER(probed);
    struct larm_list lost = LARM_LIST_INITIALIZER(lost);

    LARM_LIST_FOREACH(item, &watch->sockets) {
        struct larm_tcp_socket *socket = LARM_CONTAINER_OF(item, struct larm_tcp_socket, in_watch);

        socket->unacknowledged += elapsed;
        if (now < socket->next_check)
            continue;
        if (check(socket, &answers, now) == HEARD) {
            socket->unanswered = 0;
            if (socket->is_black_hole) {
                larm_list_remove(item);
                larm_list_append(&lost, item);
            }
            continue;
        }
        socket->unanswered += elapsed;
        /* The spare ticks let a probe be sent and collected after an outage of nearly that long. */
        bool is_lost = socket->unanswered > larm_settings.timeout + 2 * endpoint->tick;
        if (is_lost || start_probe(endpoint, &socket->peer)) {
            larm_list_remove(item);
            larm_list_append(is_lost ? &lost : &probed, item);
        }
    }
    /* These go to the back, so that hosts take turns when probes are scarce. */
    while (!larm_list_empty(&probed))
        larm_list_append(&watch->sockets, larm_list_pop(&probed));
    /* A handler may close any socket, so none is called during the walk. */
    while (!larm_list_empty(&lost)) {
        struct larm_tcp_socket *socket =
            LARM_CONTAINER_OF(larm_list_pop(&lost), struct larm_tcp_socket, in_watch);

        socket->handlers->silent(socket);
    }
}

void larm_tcp_watch_stop(struct larm_tcp_endpoint *endpoint)
{
    collect_probes(&endpoint->watch);
}
