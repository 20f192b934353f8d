/* What the TCP transport does beyond the contract, over loopback. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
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
static struct end *const near = &origin_ends[ORIGIN];
static struct end *const far = &server_ends[ORIGIN];

static void open_pair(uint64_t timeout)
{
    rig_start(timeout);
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, ORIGIN);
}

static void connect_pair(uint64_t timeout)
{
    open_pair(timeout);
    rig_connect(origin, server);
}

static bool is_readable(const struct side *side, uint64_t milliseconds)
{
    return rig_wakes(side, larm_now() + milliseconds * LARM_MILLISECOND);
}

static void messages_fill_whole_packets(void)
{
    size_t offered;
    size_t room;

    connect_pair(LONG_TIMEOUT);
    unsigned char *first = net->reserve(near->link, 8, &offered);
    /* Two packets of just under 64 KiB. The longest message must be asked for. */
    CHECK(offered > 120 * LARM_KIB && offered + LARM_TCP_HEADER < 128 * LARM_KIB);
    net->commit(near->link, 64);
    CHECK(net->reserve(near->link, 8, &room) == first + 64);
    CHECK_EQ(room, offered - 64);
    CHECK(!is_readable(server, 20));
    CHECK(net->reserve(near->link, origin->traits.max_message, &room) != NULL);
    CHECK_EQ(room, origin->traits.max_message);
    CHECK(is_readable(server, 10000));
}

static void a_full_socket_needs_progress_and_wakes_when_it_drains(void)
{
    connect_pair(LONG_TIMEOUT);
    CHECK(net->arm(origin->endpoint) == LARM_NEVER);
    server->stopped = true;
    rig_fill(near);
    CHECK(net->needs_progress(origin->endpoint));
    CHECK(!is_readable(origin, 0));
    while (is_readable(server, 20))
        rig_progress(server);
    CHECK(is_readable(origin, 10000));
}

static void a_busy_link_does_not_hold_up_another(void)
{
    connect_pair(LONG_TIMEOUT);
    struct end *quiet = rig_connect(rig_open(LARM_NET_ORIGIN, 2), server);
    server->stopped = true;
    rig_fill(near);
    rig_send(quiet, 8, BY_COMMIT);
    rig_run_for(20 * LARM_MILLISECOND);
    rig_progress(server);
    CHECK_EQ(server_ends[2].received, 1);
    CHECK(far->received <= 1 && near->sent > 1);
}

static size_t spare_buffers(const struct side *side)
{
    return ((const struct larm_tcp_endpoint *)side->endpoint)->buffers.count;
}

static void a_lone_message_waits_for_no_round_of_streams(void)
{
    enum { STREAMS = 6 };
    uint64_t received[STREAMS];
    int served = 0;

    connect_pair(LONG_TIMEOUT);
    for (int i = 0; i < STREAMS; i++) {
        struct end *stream = rig_connect(rig_open(LARM_NET_ORIGIN, 2 + i), server);

        REQUIRE(rig_send(stream, 32 * LARM_KIB, BY_COMMIT));
        rig_await_delivery(stream);
    }
    server->stopped = true;
    for (int i = 0; i < STREAMS; i++) {
        received[i] = server_ends[2 + i].received;
        REQUIRE(rig_send(&origin_ends[2 + i], 32 * LARM_KIB, BY_COMMIT));
    }
    REQUIRE(rig_send(near, 8, BY_COMMIT));
    rig_run_for(RIG_MOMENT);
    RIG_UNTIL(far->received > 0, (rig_progress(server), true));
    for (int i = 0; i < STREAMS; i++)
        served += server_ends[2 + i].received > received[i];
    CHECK_THAT(served <= 2, "%d streams were served first", served);
    server->stopped = false;
    for (int i = 0; i < STREAMS; i++)
        rig_await_delivery(&origin_ends[2 + i]);
}

static void idle_links_hold_no_buffer(void)
{
    open_pair(LONG_TIMEOUT);
    for (int i = 0; i < 64; i++) {
        struct end *peer = &server_ends[2 + i];

        struct end *end = rig_connect(rig_open(LARM_NET_ORIGIN, 2 + i), server);
        rig_send(end, LARM_TCP_MAX_MESSAGE, BY_COMMIT);
        rig_send(peer, LARM_TCP_MAX_MESSAGE, BY_COMMIT);
        RUN_UNTIL(peer->received && end->received);
        const struct larm_tcp_link *link = (const struct larm_tcp_link *)peer->link;
        CHECK(!link->in.buffer && !link->out.buffer);
    }
    CHECK(spare_buffers(server) <= 2);
}

static void spare_buffers_are_freed_after_a_burst(void)
{
    enum { LINKS = 24 };

    open_pair(SHORT_TIMEOUT);
    for (int rank = 2; rank < 2 + LINKS; rank++) {
        rig_connect(rig_open(LARM_NET_ORIGIN, rank), server);
        rig_send(&server_ends[rank], 8, WITHOUT_FLUSH);
    }
    for (int rank = 2; rank < 2 + LINKS; rank++)
        net->flush(server_ends[rank].link);
    CHECK(spare_buffers(server) >= LINKS);
    RUN_UNTIL(spare_buffers(server) < 8);
}

static void a_refused_origin_backs_off_and_outlasts_the_timeout(void)
{
    open_pair(SHORT_TIMEOUT);
    refusals = 1000;
    rig_dial(origin, &server->address);
    rig_run_for(2 * SHORT_TIMEOUT);
    CHECK(near->connects == 0 && near->closes == 0);
    CHECK(net->needs_progress(origin->endpoint));
    CHECK_THAT(refusals < 999 && refusals > 970, "it backs off: %d tries", 1000 - refusals);
    refusals = 0;
    RUN_UNTIL(near->connects);
}

static void a_reset_does_not_hide_a_goodbye(void)
{
    connect_pair(LONG_TIMEOUT);
    rig_send(far, 64, BY_COMMIT);
    rig_send(near, 64, BY_COMMIT);
    rig_close(server);
    /* The second of these meets a reset, which must neither raise SIGPIPE nor hide the goodbye. */
    for (int i = 0; i < 4; i++)
        CHECK(rig_send(near, 4096, i % 2 ? BY_COMMIT : BY_COMMIT_WITH));
    RUN_UNTIL(near->closes);
    CHECK_TEXT(near->failure, "");
    CHECK_EQ(near->received, 1);
}

static void a_killed_peer_is_a_failure(void)
{
    open_pair(LONG_TIMEOUT);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        server->stopped = origin->stopped = true;
        rig_connect(rig_open(LARM_NET_ORIGIN, ORIGIN), server);
        raise(SIGKILL);
    }
    RUN_UNTIL(far->closes);
    CHECK(strstr(far->failure, "closed without notice"));
    CHECK_EQ(waitpid(child, NULL, 0), child);
}

static void a_dead_server_is_found_at_once(void)
{
    open_pair(2 * RIG_PATIENCE);
    const struct larm_net_address address = server->address;
    server->stopped = true;
    rig_dial(origin, &address);
    rig_run_for(10 * LARM_MILLISECOND);
    rig_close(server);
    RUN_UNTIL(near->closes);
    CHECK(strstr(near->failure, "refused") && strstr(near->failure, "127.0.0.1:"));
}

static void a_stopped_peer_is_waited_for(void)
{
    connect_pair(SHORT_TIMEOUT);
    const struct end *idle = rig_connect(rig_open(LARM_NET_ORIGIN, 2), server);
    server->stopped = true;
    const struct end *unanswered = rig_dial(rig_open(LARM_NET_ORIGIN, 3), &server->address);
    rig_fill(near);
    rig_run_for(6 * SHORT_TIMEOUT);
    CHECK_EQ(near->closes + idle->closes + unanswered->closes + unanswered->connects, 0);
    server->stopped = false;
    rig_await_delivery(near);
    RUN_UNTIL(unanswered->connects);

    origin->stopped = true;
    rig_fill(far);
    rig_run_for(4 * SHORT_TIMEOUT);
    origin->stopped = false;
    rig_await_delivery(near);
    CHECK_EQ(far->closes + idle->closes, 0);
}

static void an_origin_stopped_in_its_handshake_starts_again(void)
{
    open_pair(SHORT_TIMEOUT);
    rig_dial(origin, &server->address);
    origin->stopped = true;
    rig_run_for(2 * SHORT_TIMEOUT);
    origin->stopped = false;
    RUN_UNTIL(near->connects || near->closes);
    CHECK_TEXT(near->failure, "");
}

static void servers_keep_to_the_port_range(void)
{
    open_pair(LONG_TIMEOUT);
    uint16_t port = rig_place(server).port;
    larm_settings.tcp_ports = (struct larm_port_range){port, port};
    const struct side *second = rig_try_open(LARM_NET_SERVER, SERVER_RANK, &rig_job_key);
    CHECK(!second->endpoint);
    CHECK_HAS(second->why, "ARMCI_TCP_PORTS");

    rig_close(server);
    for (int job = 0; job < 2; job++) {
        server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        CHECK_EQ(rig_place(server).port, port);
        rig_connect(origin, server);
        rig_close(server);
        RUN_UNTIL(near->closes);
    }
}

static void a_refused_origin_is_there_when_a_link_ends(void)
{
    connect_pair(LONG_TIMEOUT);
    refusals = INT_MAX;

    struct side *late = rig_open(LARM_NET_ORIGIN, 2);
    const struct end *end = rig_dial(late, &server->address);

    RUN_UNTIL(refusals < INT_MAX);
    late->stopped = true;
    refusals = 0;
    net->disconnect(near->link);
    RUN_UNTIL(admissions == 2);
    late->stopped = false;
    RUN_UNTIL(end->connects || end->closes);
    CHECK_EQ(end->connects, 1);
}

static void set_limit(rlim_t soft, rlim_t hard)
{
    rig_end();
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){soft, hard}) == 0);
}

static int lowest_free_descriptor(void)
{
    const int fd = dup(1);

    REQUIRE(fd >= 0 && close(fd) == 0);
    return fd;
}

/* This and the next lower the hard limit, and so come last. */
static void a_large_job_raises_the_limit_and_leaves_select_its_numbers(void)
{
    int own[FD_SETSIZE / 2];

    set_limit(FD_SETSIZE, 4 * FD_SETSIZE);
    open_pair(LONG_TIMEOUT);
    CHECK_EQ(origin->traits.max_links, RIG_RANKS);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        REQUIRE((own[i] = dup(1)) >= 0);

    const int lowest = lowest_free_descriptor();

    rig_connect(origin, server);
    CHECK_EQ(lowest_free_descriptor(), lowest);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        CHECK(close(own[i]) == 0);
}

static void links_are_limited_by_the_hard_limit(void)
{
    set_limit(100, 256);
    open_pair(LONG_TIMEOUT);
    CHECK_EQ(origin->traits.max_links, 64);
    CHECK_EQ(server->traits.max_links, 96);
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
    int linked = count_descriptors();
    net->disconnect(near->link);
    RUN_UNTIL(near->closes && far->closes);
    CHECK_EQ(count_descriptors(), linked - 2);
    rig_end();
    CHECK_EQ(count_descriptors(), descriptors);
}

int main(void)
{
    TAP_RUN(messages_fill_whole_packets);
    TAP_RUN(a_full_socket_needs_progress_and_wakes_when_it_drains);
    TAP_RUN(a_busy_link_does_not_hold_up_another);
    TAP_RUN(a_lone_message_waits_for_no_round_of_streams);
    TAP_RUN(idle_links_hold_no_buffer);
    TAP_RUN(spare_buffers_are_freed_after_a_burst);
    TAP_RUN(a_refused_origin_backs_off_and_outlasts_the_timeout);
    TAP_RUN(a_reset_does_not_hide_a_goodbye);
    TAP_RUN(a_killed_peer_is_a_failure);
    TAP_RUN(a_dead_server_is_found_at_once);
    TAP_RUN(a_stopped_peer_is_waited_for);
    TAP_RUN(an_origin_stopped_in_its_handshake_starts_again);
    TAP_RUN(servers_keep_to_the_port_range);
    TAP_RUN(a_refused_origin_is_there_when_a_link_ends);
    TAP_RUN(descriptors_survive_neither_exec_nor_closing);
    TAP_RUN(a_large_job_raises_the_limit_and_leaves_select_its_numbers);
    TAP_RUN(links_are_limited_by_the_hard_limit);
    return tap_done();
}
