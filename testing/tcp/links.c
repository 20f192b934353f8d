/* The TCP transport through net.h, over loopback. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/settings.h"
#include "net/tcp/tcp.h"
#include "tcp/rig.h"

#define ORIGIN 1
#define LONG_TIMEOUT (20 * LARM_SECOND)
#define SHORT_TIMEOUT (400 * LARM_MILLISECOND)

static struct side *server;
static struct side *origin;
static struct end near;
static struct end *const far = &admitted[ORIGIN];

static void open_pair(uint64_t timeout)
{
    rig_end();
    rig_begin(timeout, true);
    server = rig_open(LARM_NET_SERVER, RIG_SERVER);
    origin = rig_open(LARM_NET_ORIGIN, ORIGIN);
}

static void connect_pair(uint64_t timeout)
{
    open_pair(timeout);
    rig_connect(origin, server, &near);
}

static void await_delivery(void)
{
    RIG_AWAIT((far->received == near.sent && near.received == far->sent) || near.closes);
    CHECK_TEXT(near.failure, "");
    CHECK_EQ(far->received_bytes, near.sent_bytes);
    CHECK_EQ(near.received_bytes, far->sent_bytes);
}

static bool is_readable(const struct side *side, int milliseconds)
{
    struct pollfd fd = {.fd = tcp->fd(side->endpoint), .events = POLLIN};

    return poll(&fd, 1, milliseconds) == 1;
}

static void messages_of_every_size_arrive_in_order(void)
{
    uint64_t state = tap_seed();

    connect_pair(LONG_TIMEOUT);
    for (int i = 0; i < 6000; i++) {
        uint64_t ceiling = larm_min(UINT64_C(8) << tap_random(&state) % 17, LARM_TCP_MAX_MESSAGE);
        size_t bytes = tap_random(&state) % 8 ? 8 + tap_random(&state) % (ceiling - 7) : ceiling;
        enum rig_method method = tap_random(&state) % 2 ? BY_COMMIT : BY_COMMIT_WITH;
        struct end *end = tap_random(&state) % 2 ? &near : far;

        while (!rig_send(end, bytes, method))
            rig_step();
    }
    await_delivery();
}

static void commits_gather_into_one_message(void)
{
    size_t offered;
    size_t room;

    connect_pair(LONG_TIMEOUT);
    unsigned char *first = tcp->reserve(near.link, 8, &offered);
    /* Two packets of just under 64 KiB. The longest message must be asked for. */
    CHECK(offered > 120 * LARM_KIB && offered + LARM_TCP_HEADER < 128 * LARM_KIB);
    tcp->commit(near.link, 64);
    CHECK(tcp->reserve(near.link, 8, &room) == first + 64);
    CHECK_EQ(room, offered - 64);
    CHECK(!is_readable(server, 20));
    CHECK(tcp->reserve(near.link, origin->traits.max_message, &room) != NULL);
    CHECK_EQ(room, origin->traits.max_message);
    CHECK(is_readable(server, 10000));
}

static void sleepers_are_woken_and_idle_endpoints_are_not(void)
{
    connect_pair(LONG_TIMEOUT);
    rig_run_for(10 * LARM_MILLISECOND);
    CHECK(!tcp->progress(origin->endpoint) && !tcp->progress(server->endpoint));
    CHECK(!tcp->needs_progress(origin->endpoint) && !tcp->needs_progress(server->endpoint));
    CHECK(tcp->arm(origin->endpoint) == LARM_NEVER);
    CHECK(!is_readable(origin, 0) && !is_readable(server, 0));

    server->stopped = true;
    rig_fill(&near);
    CHECK(tcp->needs_progress(origin->endpoint));
    CHECK(!is_readable(origin, 0));
    while (is_readable(server, 20))
        tcp->progress(server->endpoint);
    CHECK(is_readable(origin, 10000));
    server->stopped = false;
    await_delivery();
    CHECK(!tcp->needs_progress(origin->endpoint));
}

static void a_busy_link_does_not_hold_up_another(void)
{
    struct end quiet;

    connect_pair(LONG_TIMEOUT);
    rig_connect(rig_open(LARM_NET_ORIGIN, 2), server, &quiet);
    server->stopped = true;
    rig_fill(&near);
    rig_send(&quiet, 8, BY_COMMIT);
    rig_run_for(20 * LARM_MILLISECOND);
    tcp->progress(server->endpoint);
    CHECK_EQ(admitted[2].received, 1);
    CHECK(far->received <= 1 && near.sent > 1);
}

static void idle_links_hold_no_buffer(void)
{
    static struct end ends[64];

    open_pair(LONG_TIMEOUT);
    for (int i = 0; i < (int)COUNT_OF(ends); i++) {
        struct end *peer = &admitted[2 + i];

        rig_connect(rig_open(LARM_NET_ORIGIN, 2 + i), server, &ends[i]);
        rig_send(&ends[i], LARM_TCP_MAX_MESSAGE, BY_COMMIT);
        rig_send(peer, LARM_TCP_MAX_MESSAGE, BY_COMMIT);
        RIG_AWAIT(peer->received && ends[i].received);
        const struct larm_tcp_link *link = (const struct larm_tcp_link *)peer->link;
        CHECK(!link->in.buffer && !link->out.buffer);
    }
    CHECK(((const struct larm_tcp_endpoint *)server->endpoint)->spare_count <= 2);
}

static void a_refused_origin_asks_until_admitted(void)
{
    open_pair(SHORT_TIMEOUT);
    refusals = 1000;
    rig_dial(origin, &server->address, &near);
    rig_run_for(2 * SHORT_TIMEOUT);
    CHECK(near.connects == 0 && near.closes == 0);
    CHECK(tcp->needs_progress(origin->endpoint));
    CHECK_THAT(refusals < 999 && refusals > 970, "it backs off: %d tries", 1000 - refusals);
    refusals = 0;
    RIG_AWAIT(near.connects);
}

static void either_side_may_disconnect(void)
{
    open_pair(LONG_TIMEOUT);
    int descriptors = count_descriptors();
    for (int who = 1; who <= 3; who++) {
        rig_connect(origin, server, &near);
        rig_send(who == 2 ? far : &near, 64, BY_COMMIT);
        if (who & 1)
            tcp->disconnect(near.link);
        if (who & 2)
            tcp->disconnect(far->link);
        CHECK_EQ(near.closes + far->closes, 0);
        RIG_AWAIT(near.closes && far->closes);
        CHECK_TEXT(near.failure, "");
        CHECK_TEXT(far->failure, "");
        CHECK_EQ(near.received + far->received, 1);
        CHECK(!tcp->needs_progress(origin->endpoint) && !tcp->needs_progress(server->endpoint));
    }
    CHECK_EQ(count_descriptors(), descriptors);
}

static void a_handshake_may_be_abandoned_at_any_step(void)
{
    for (int steps = 0; steps < 8; steps++) {
        open_pair(LONG_TIMEOUT);
        rig_dial(origin, &server->address, &near);
        for (int i = 0; i < steps; i++)
            tcp->progress(i % 2 ? origin->endpoint : server->endpoint);
        tcp->disconnect(near.link);
        RIG_AWAIT(near.closes && !far->link && !tcp->needs_progress(server->endpoint));
        CHECK_TEXT(near.failure, "");
        CHECK_TEXT(far->failure, "");
    }
}

static void closing_an_endpoint_is_no_failure(void)
{
    connect_pair(LONG_TIMEOUT);
    rig_send(far, 64, BY_COMMIT);
    rig_send(&near, 64, BY_COMMIT);
    rig_close(server);
    /* The second of these meets a reset, which must neither raise SIGPIPE nor hide the goodbye. */
    for (int i = 0; i < 4; i++)
        CHECK(rig_send(&near, 4096, i % 2 ? BY_COMMIT : BY_COMMIT_WITH));
    RIG_AWAIT(near.closes);
    CHECK_TEXT(near.failure, "");
    CHECK_EQ(near.received, 1);
}

static void a_killed_peer_is_a_failure(void)
{
    open_pair(LONG_TIMEOUT);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        server->stopped = origin->stopped = true;
        rig_connect(rig_open(LARM_NET_ORIGIN, ORIGIN), server, &near);
        raise(SIGKILL);
    }
    RIG_AWAIT(far->closes);
    CHECK(strstr(far->failure, "closed without notice"));
    CHECK_EQ(waitpid(child, NULL, 0), child);
}

static void a_dead_server_is_found_at_once(void)
{
    open_pair(2 * RIG_PATIENCE);
    const struct larm_net_address address = server->address;
    server->stopped = true;
    rig_dial(origin, &address, &near);
    rig_run_for(10 * LARM_MILLISECOND);
    rig_close(server);
    RIG_AWAIT(near.closes);
    CHECK(strstr(near.failure, "refused") && strstr(near.failure, "127.0.0.1:"));
}

static void a_stopped_peer_is_waited_for(void)
{
    struct end unanswered;
    struct end idle;

    connect_pair(SHORT_TIMEOUT);
    rig_connect(rig_open(LARM_NET_ORIGIN, 2), server, &idle);
    server->stopped = true;
    rig_dial(rig_open(LARM_NET_ORIGIN, 3), &server->address, &unanswered);
    rig_fill(&near);
    rig_run_for(6 * SHORT_TIMEOUT);
    CHECK_EQ(near.closes + idle.closes + unanswered.closes + unanswered.connects, 0);
    server->stopped = false;
    await_delivery();
    RIG_AWAIT(unanswered.connects);

    origin->stopped = true;
    rig_fill(far);
    rig_run_for(4 * SHORT_TIMEOUT);
    origin->stopped = false;
    await_delivery();
    CHECK_EQ(far->closes + idle.closes, 0);
}

static void an_origin_stopped_in_its_handshake_starts_again(void)
{
    open_pair(SHORT_TIMEOUT);
    rig_dial(origin, &server->address, &near);
    origin->stopped = true;
    rig_run_for(2 * SHORT_TIMEOUT);
    origin->stopped = false;
    RIG_AWAIT(near.connects || near.closes);
    CHECK_TEXT(near.failure, "");
}

static void servers_keep_to_the_port_range(void)
{
    open_pair(LONG_TIMEOUT);
    uint16_t port = rig_place(server).port;
    larm_settings.tcp_ports = (struct larm_port_range){port, port};
    CHECK(!rig_try_open(LARM_NET_SERVER, RIG_SERVER, &rig_key));
    CHECK(strstr(rig_why, "ARMCI_TCP_PORTS"));

    rig_close(server);
    for (int job = 0; job < 2; job++) {
        server = rig_open(LARM_NET_SERVER, RIG_SERVER);
        CHECK_EQ(rig_place(server).port, port);
        far->link = NULL;
        rig_connect(origin, server, &near);
        rig_close(server);
        RIG_AWAIT(near.closes);
    }
}

static void links_are_limited_by_the_descriptor_limit(void)
{
    struct rlimit saved;

    REQUIRE(getrlimit(RLIMIT_NOFILE, &saved) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, saved.rlim_max}) == 0);
    open_pair(LONG_TIMEOUT);
    CHECK_EQ(origin->traits.max_links, 64);
    CHECK_EQ(server->traits.max_links, 96);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &saved) == 0);
}

static void descriptors_survive_neither_exec_nor_closing(void)
{
    bool inherited[256];

    rig_end();
    for (int fd = 0; fd < (int)COUNT_OF(inherited); fd++)
        inherited[fd] = fcntl(fd, F_GETFD) >= 0;
    int descriptors = count_descriptors();
    connect_pair(LONG_TIMEOUT);
    for (int fd = 0; fd < (int)COUNT_OF(inherited); fd++)
        CHECK(inherited[fd] || fcntl(fd, F_GETFD) != 0);
    rig_end();
    CHECK_EQ(count_descriptors(), descriptors);
}

int main(void)
{
    TAP_RUN(messages_of_every_size_arrive_in_order);
    TAP_RUN(commits_gather_into_one_message);
    TAP_RUN(sleepers_are_woken_and_idle_endpoints_are_not);
    TAP_RUN(a_busy_link_does_not_hold_up_another);
    TAP_RUN(idle_links_hold_no_buffer);
    TAP_RUN(a_refused_origin_asks_until_admitted);
    TAP_RUN(either_side_may_disconnect);
    TAP_RUN(a_handshake_may_be_abandoned_at_any_step);
    TAP_RUN(closing_an_endpoint_is_no_failure);
    TAP_RUN(a_killed_peer_is_a_failure);
    TAP_RUN(a_dead_server_is_found_at_once);
    TAP_RUN(a_stopped_peer_is_waited_for);
    TAP_RUN(an_origin_stopped_in_its_handshake_starts_again);
    TAP_RUN(servers_keep_to_the_port_range);
    TAP_RUN(links_are_limited_by_the_descriptor_limit);
    TAP_RUN(descriptors_survive_neither_exec_nor_closing);
    return tap_done();
}
