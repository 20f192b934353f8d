/* What a server and an origin do about peers without the job key, played here over loopback. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/counters.h"
#include "net/tcp/frame.h"
#include "net/tcp/handshake.h"
#include "tcp/rig.h"

#define ORIGIN 1
#define LONG_TIMEOUT (2 * RIG_PATIENCE)
#define SHORT_TIMEOUT (300 * LARM_MILLISECOND)
#define DESCRIPTORS 256
#define ALLOWANCE (DESCRIPTORS / 32)
#define CROWD 100

static const struct larm_key other_key = {{1, 2}};
static const struct larm_tcp_terms fresh = {.origin = 2, .server = SERVER_RANK, .origin_nonce = 7};
static struct side *server;
static struct side *origin;
static struct end *const near = &origin_ends[ORIGIN];

static void begin(uint64_t timeout)
{
    rig_start(timeout);
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, ORIGIN);
}

static uint64_t strangers(void)
{
    return larm_counter_value(LARM_COUNTER_STRANGERS);
}

static void say(int fd, const void *bytes, size_t count)
{
    REQUIRE(send(fd, bytes, count, MSG_NOSIGNAL) == (ssize_t)count);
}

static int call_server(const void *bytes, size_t count)
{
    const struct larm_tcp_place place = rig_place(server);
    union larm_tcp_sockaddr address;
    socklen_t length = larm_tcp_to_sockaddr(&place, &address);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    REQUIRE(fd >= 0 && connect(fd, &address.any, length) == 0);
    say(fd, bytes, count);
    return fd;
}

static bool has_news(int fd)
{
    char byte;

    return recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

/* False if the connection is closed instead. */
static bool hear(int fd, struct larm_tcp_greeting *greeting)
{
    RUN_UNTIL(has_news(fd));
    return recv(fd, greeting, sizeof *greeting, MSG_WAITALL) == sizeof *greeting;
}

static void check_dropped(int fd)
{
    struct larm_tcp_greeting greeting;

    CHECK(!hear(fd, &greeting));
    close(fd);
}

static void check_job_works(void)
{
    struct end *far = &server_ends[ORIGIN];

    rig_connect(origin, server);
    rig_send(near, 64, BY_COMMIT);
    rig_send(far, 64, BY_COMMIT);
    RUN_UNTIL(near->received && far->received);
}

/* Plays an origin as far as the challenge. */
static int get_challenge(struct larm_tcp_terms *terms)
{
    struct larm_tcp_greeting greeting = larm_tcp_sign(&rig_job_key, LARM_TCP_HELLO, &fresh);
    int fd = call_server(&greeting, sizeof greeting);

    *terms = fresh;
    REQUIRE(hear(fd, &greeting));
    CHECK_EQ(larm_tcp_check_answer(&rig_job_key, LARM_TCP_HELLO, &greeting, terms),
             LARM_TCP_CHALLENGE);
    return fd;
}

static void garbage_is_dropped_without_an_answer(void)
{
    const char request[] = "GET / HTTP/1.0\r\n\r\n";
    uint64_t noise[512];
    uint64_t state = tap_seed();

    begin(LONG_TIMEOUT);
    check_dropped(call_server(request, sizeof request));
    for (size_t round = 1; round <= 50; round++) {
        for (size_t i = 0; i < COUNT_OF(noise); i++)
            noise[i] = tap_random(&state);
        check_dropped(call_server(noise, 4 + tap_random(&state) % (sizeof noise - 4)));
    }
    CHECK_EQ(strangers(), 51);
    check_job_works();
}

static void check_rejected(struct larm_tcp_greeting greeting)
{
    const struct larm_tcp_greeting rejection = larm_tcp_rejection();
    int fd = call_server(&greeting, sizeof greeting);

    CHECK(hear(fd, &greeting));
    CHECK_BYTES(&greeting, &rejection, sizeof greeting);
    check_dropped(fd);
}

static void a_hello_is_bound_to_key_ranks_and_version(void)
{
    begin(LONG_TIMEOUT);
    check_rejected(larm_tcp_sign(&other_key, LARM_TCP_HELLO, &fresh));
    check_rejected(larm_tcp_sign(&rig_job_key, LARM_TCP_PROOF, &fresh));
    check_rejected(
        larm_tcp_sign(&rig_job_key, LARM_TCP_HELLO, &(struct larm_tcp_terms){.server = 3}));
    check_rejected(
        larm_tcp_sign(&rig_job_key, LARM_TCP_HELLO, &(struct larm_tcp_terms){.origin = RIG_RANKS}));
    for (size_t byte = 4; byte < LARM_TCP_GREETING_BYTES; byte++) {
        struct larm_tcp_greeting hello = larm_tcp_sign(&rig_job_key, LARM_TCP_HELLO, &fresh);

        hello.bytes[byte] ^= 1;
        check_rejected(hello);
    }
    CHECK_EQ(strangers(), LARM_TCP_GREETING_BYTES);
}

static void a_recorded_handshake_cannot_be_replayed(void)
{
    struct larm_tcp_terms terms;

    begin(LONG_TIMEOUT);
    int fd = get_challenge(&terms);
    const struct larm_tcp_greeting recorded = larm_tcp_sign(&rig_job_key, LARM_TCP_PROOF, &terms);
    close(fd);

    fd = get_challenge(&terms);
    say(fd, &recorded, sizeof recorded);
    check_dropped(fd);

    fd = get_challenge(&terms);
    const struct larm_tcp_greeting reflected =
        larm_tcp_sign(&rig_job_key, LARM_TCP_CHALLENGE, &terms);
    say(fd, &reflected, sizeof reflected);
    check_dropped(fd);
    CHECK_EQ(server_ends[fresh.origin].connects, 0);
    CHECK_EQ(strangers(), 2);
}

static void a_malformed_frame_ends_its_link_only(void)
{
    const uint32_t headers[][2] = {{LARM_TCP_MAX_MESSAGE + 1, LARM_TCP_MESSAGE},
                                   {UINT32_MAX, LARM_TCP_MESSAGE},
                                   {0, LARM_TCP_MESSAGE},
                                   {8, LARM_TCP_GOODBYE},
                                   {8, 0}};
    const struct end *far = &server_ends[fresh.origin];

    begin(LONG_TIMEOUT);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct larm_tcp_terms terms;
        unsigned char header[LARM_TCP_HEADER];
        int fd = get_challenge(&terms);
        struct larm_tcp_greeting greeting = larm_tcp_sign(&rig_job_key, LARM_TCP_PROOF, &terms);

        /* A byte at a time, as a stream may deliver it. */
        for (size_t byte = 0; byte < sizeof greeting; byte++) {
            say(fd, &greeting.bytes[byte], 1);
            rig_progress(server);
        }
        CHECK(hear(fd, &greeting) && far->link);
        larm_tcp_write_header(header, (enum larm_tcp_frame)headers[i][1], headers[i][0]);
        say(fd, header, sizeof header);
        check_dropped(fd);
        CHECK(strstr(far->failure, "malformed") && far->received == 0);
    }
    check_job_works();
}

static void a_crowd_takes_few_descriptors_and_displaces_no_member(void)
{
    struct larm_tcp_terms terms;
    int crowd[CROWD];

    begin(LONG_TIMEOUT);
    int member = get_challenge(&terms);
    int before = count_descriptors();
    for (int i = 0; i < CROWD; i++) {
        crowd[i] = call_server("LARM", (size_t)(1 + i % 4));
        rig_step(RIG_NAP);
        CHECK(count_descriptors() - before - (i + 1) <= ALLOWANCE);
    }
    RUN_UNTIL(strangers() == CROWD - ALLOWANCE);

    struct larm_tcp_greeting greeting = larm_tcp_sign(&rig_job_key, LARM_TCP_PROOF, &terms);
    say(member, &greeting, sizeof greeting);
    CHECK(hear(member, &greeting) && server_ends[fresh.origin].link);
    check_job_works();
    CHECK(!net->needs_progress(server->endpoint));
    close(member);
    for (int i = 0; i < CROWD; i++)
        close(crowd[i]);
}

static void idle_and_half_open_connections_expire(void)
{
    struct larm_tcp_terms terms;

    begin(SHORT_TIMEOUT);
    int before = count_descriptors();
    int mute = call_server("", 0);
    int partial = call_server("LARM\1", 5);
    int challenged = get_challenge(&terms);
    check_dropped(partial);
    check_dropped(challenged);
    check_dropped(mute);
    CHECK_EQ(strangers(), 2);
    CHECK_EQ(count_descriptors(), before);
    check_job_works();
}

static void a_burst_of_members_is_admitted_in_turn(void)
{
    enum { MEMBERS = 5 * ALLOWANCE };
    const struct end *ends = &origin_ends[2];

    begin(LONG_TIMEOUT);
    for (int i = 0; i < MEMBERS; i++) {
        struct side *side = rig_open(LARM_NET_ORIGIN, 2 + i);

        rig_dial(side, &server->address);
    }
    for (size_t i = 0; i < MEMBERS; i++)
        rig_progress(server);
    for (size_t i = 0; i < MEMBERS; i++) {
        RUN_UNTIL(ends[i].connects || ends[i].closes);
        CHECK_TEXT(ends[i].failure, "");
    }
    CHECK_EQ(strangers(), 0);
}

static void a_server_outlasts_a_shortage_of_descriptors(void)
{
    int hoard[DESCRIPTORS];
    int count = 0;

    begin(LONG_TIMEOUT);
    rig_dial(origin, &server->address);
    while (count < DESCRIPTORS && (hoard[count] = fcntl(1, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;
    rig_run_for(20 * LARM_MILLISECOND);
    CHECK_EQ(near->connects + near->closes, 0);
    CHECK(!rig_progress(server) || !rig_progress(server) || !rig_progress(server));
    while (count > 0)
        close(hoard[--count]);
    RUN_UNTIL(near->connects);
}

/* A listener of our own, which has no key. */
static int open_impostor(struct larm_tcp_place *place)
{
    union larm_tcp_sockaddr address;

    *place = (struct larm_tcp_place){.ip = rig_place(server).ip};
    socklen_t length = larm_tcp_to_sockaddr(place, &address);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0 && bind(fd, &address.any, length) == 0 && listen(fd, 16) == 0);
    REQUIRE(getsockname(fd, &address.any, &length) == 0);
    *place = larm_tcp_from_sockaddr(&address);
    return fd;
}

static void dial_places(const struct larm_tcp_places *places)
{
    struct larm_net_address address;

    larm_tcp_pack(places, &address);
    rig_dial(origin, &address);
}

static void an_origin_tells_an_impostor_nothing_more(void)
{
    struct larm_tcp_places places = {.count = 1};
    struct larm_tcp_greeting hello;

    begin(LONG_TIMEOUT);
    int listener = open_impostor(&places.at[0]);
    dial_places(&places);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    REQUIRE(fd >= 0 && hear(fd, &hello));
    CHECK(!memmem(&hello, sizeof hello, &rig_job_key.words[0], 8));
    CHECK(!memmem(&hello, sizeof hello, &rig_job_key.words[1], 8));
    say(fd, &hello, sizeof hello);
    check_dropped(fd);
    RUN_UNTIL(near->closes);
    CHECK(near->connects == 0 && strstr(near->failure, "does not have this job's key"));
    close(listener);
}

static void an_origin_passes_over_wrong_addresses(void)
{
    struct larm_tcp_places places = {.count = 1};

    begin(LONG_TIMEOUT);
    const struct side *other_job = rig_try_open(LARM_NET_SERVER, SERVER_RANK, &other_key);
    REQUIRE(other_job->endpoint);
    places.at[0] = rig_place(other_job);
    dial_places(&places);
    RUN_UNTIL(near->closes);
    CHECK(strstr(near->failure, "another job"));

    int mute = open_impostor(&places.at[1]);
    places.at[2] = rig_place(rig_open(LARM_NET_SERVER, 5));
    places.at[3] = rig_place(server);
    places.count = 4;
    dial_places(&places);
    RUN_UNTIL(near->connects || near->closes);
    CHECK_TEXT(near->failure, "");
    CHECK_EQ(strangers(), 3);

    /* The next link starts with the address that worked. */
    net->disconnect(near->link);
    RUN_UNTIL(near->closes);
    dial_places(&places);
    server->stopped = origin->stopped = true;
    rig_run_for(20 * LARM_MILLISECOND);
    CHECK_EQ(strangers(), 3);
    CHECK(rig_progress(server));
    close(mute);
}

int main(void)
{
    struct rlimit limit;

    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max = DESCRIPTORS;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    TAP_RUN(garbage_is_dropped_without_an_answer);
    TAP_RUN(a_hello_is_bound_to_key_ranks_and_version);
    TAP_RUN(a_recorded_handshake_cannot_be_replayed);
    TAP_RUN(a_malformed_frame_ends_its_link_only);
    TAP_RUN(a_crowd_takes_few_descriptors_and_displaces_no_member);
    TAP_RUN(idle_and_half_open_connections_expire);
    TAP_RUN(a_burst_of_members_is_admitted_in_turn);
    TAP_RUN(a_server_outlasts_a_shortage_of_descriptors);
    TAP_RUN(an_origin_tells_an_impostor_nothing_more);
    TAP_RUN(an_origin_passes_over_wrong_addresses);
    rig_end();
    return tap_done();
}
