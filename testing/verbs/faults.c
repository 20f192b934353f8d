/* Peers that stop or die, links that fail, and devices that report trouble. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define TIMEOUT LARM_SECOND

static struct side *server;
static struct side *origin;
static struct end *end;

static void start_linked(const char *profile)
{
    rig_start(profile);
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, 1);
    end = rig_establish(origin, server);
}

/* Both processes run this. Returns the end of the link that is the caller's. */
static struct end *meet(enum larm_net_role role, const int channel[2])
{
    struct larm_net_address address;
    struct end *own = &server_ends[1];

    if (role == LARM_NET_SERVER) {
        address = rig_open(role, SERVER_RANK)->address;
        REQUIRE(write(channel[1], &address, sizeof address) == sizeof address);
    } else {
        REQUIRE(read(channel[0], &address, sizeof address) == sizeof address);
        own = rig_dial(rig_open(role, 1), &address);
        own->to_send = 1;
    }
    RUN_UNTIL(own->received > 0);
    return own;
}

static void outlive_peer(enum larm_net_role role)
{
    enum { BACKLOG = 150 };
    int channel[2];

    rig_start("");
    larm_settings.timeout = TIMEOUT;
    REQUIRE(pipe2(channel, O_CLOEXEC) == 0 && fflush(stdout) == 0);

    const pid_t peer = fork();

    REQUIRE(peer >= 0);
    if (peer == 0) {
        REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);

        struct end *const echo =
            meet(role == LARM_NET_SERVER ? LARM_NET_ORIGIN : LARM_NET_SERVER, channel);

        echo->to_send = echo->received;
        echo->answers = true;
        rig_run_for(RIG_PATIENCE);
        _exit(1);
    }

    struct end *const own = meet(role, channel);

    /* Stopped, with the link idle and then with more for it than its receives can hold. */
    own->answers = false;
    REQUIRE(kill(peer, SIGSTOP) == 0);
    rig_run_for(2 * TIMEOUT);
    own->to_send += BACKLOG;
    rig_run_for(2 * TIMEOUT);
    CHECK(own->sent < BACKLOG);
    REQUIRE(kill(peer, SIGCONT) == 0);
    RUN_UNTIL(own->closes || own->received > BACKLOG);
    CHECK_EQ(own->closes, 0);

    /* Dead, with nothing being sent to it. */
    REQUIRE(kill(peer, SIGKILL) == 0 && waitpid(peer, NULL, 0) == peer);
    RUN_UNTIL(own->closes);
    CHECK_HAS(own->failure, "did not answer");
    close(channel[0]);
    close(channel[1]);
    rig_end();
}

static void an_origin_waits_for_a_stopped_server_and_notices_a_dead_one(void)
{
    outlive_peer(LARM_NET_ORIGIN);
}

static void a_server_waits_for_a_stopped_origin_and_notices_a_dead_one(void)
{
    outlive_peer(LARM_NET_SERVER);
}

/* A queue pair that is not yet ready drops what comes, as a network might. */
static void lose_what_is_sent(void (*send)(void))
{
    struct larm_verbs_link *const far = larm_verbs_link(server_ends[1].link);
    const int location = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    struct ibv_qp_init_attr unused;
    struct ibv_qp_attr was;

    rig_run_for(4 * RIG_MOMENT);
    REQUIRE(ibv_query_qp(far->queue_pair, &was, location, &unused) == 0);
    was.qp_state = IBV_QPS_RESET;
    REQUIRE(ibv_modify_qp(far->queue_pair, &was, IBV_QP_STATE) == 0);
    was.qp_state = IBV_QPS_INIT;
    REQUIRE(ibv_modify_qp(far->queue_pair, &was, IBV_QP_STATE | location) == 0);
    send();
    net->flush(end->link);
    REQUIRE(usleep(100000) == 0);
    /* Each request so far was one packet. */
    far->peer_terms.first_packet += (uint32_t)rig_inside(origin)->next_id - 1;
    REQUIRE(larm_verbs_link_join(far));
    CHECK(!rig_progress(server));
}

static uint64_t words[2];
static uint64_t words_rkey;

static void send_one_word(void)
{
    CHECK(rig_send(end, 8, WITHOUT_FLUSH));
}

static void read_one_word(void)
{
    CHECK_EQ(net->read(end->link, &words[0], NULL, (uintptr_t)&words[1], words_rkey, 8, NULL), 8);
}

static void a_lost_last_packet_does_not_wait_for_the_retry_timer(void)
{
    for (int round = 0; round < 2; round++) {
        rig_start("");
        /* No retry, and no probe for silence, comes within the rig's patience. */
        larm_settings.timeout = 100 * RIG_PATIENCE;
        server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        origin = rig_open(LARM_NET_ORIGIN, 1);
        end = rig_establish(origin, server);

        struct larm_net_region *const region =
            net->register_memory(server->endpoint, words, sizeof words, false, &words_rkey);

        REQUIRE(region);
        words[0] = 0;
        words[1] = 7;
        lose_what_is_sent(round ? read_one_word : send_one_word);
        RUN_UNTIL(round ? end->transfers == 1 && words[0] == 7 : end->received == 1);
        CHECK_EQ(end->closes, 0);
        net->deregister_memory(region);
        rig_end();
    }
}

static void silence_after_long_packets_names_the_mtu(void)
{
    for (int round = 0; round < 2; round++) {
        struct ibv_qp_attr deaf = {.qp_state = IBV_QPS_ERR};

        rig_start("");
        larm_settings.timeout = 200 * LARM_MILLISECOND;
        server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        end = rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
        server->stopped = true;
        REQUIRE(ibv_modify_qp(larm_verbs_link(server_ends[1].link)->queue_pair, &deaf,
                              IBV_QP_STATE) == 0);
        CHECK(rig_send(end, round ? 8192 : 64, BY_COMMIT));
        RUN_UNTIL(end->closes);
        CHECK_HAS(end->failure, "did not answer");
        CHECK_EQ(strstr(end->failure, "mismatched MTU") != NULL, round);
        rig_end();
    }
}

static void a_failed_completion_names_device_and_status(void)
{
    uint64_t word = 0;

    start_linked("");
    CHECK_EQ(net->read(end->link, &word, NULL, (uintptr_t)&word, 0x1234, sizeof word, NULL), 8);
    net->flush(end->link);
    RUN_UNTIL(end->closes);
    CHECK_HAS(end->failure, "remote access error");
    CHECK_HAS(end->failure, rig_inside(origin)->device->name);
    CHECK_EQ(end->transfers, 0);
    rig_end();
}

static void a_peer_that_breaks_the_protocol_loses_its_link(void)
{
    static const char *const complaints[] = {"out of sequence", "never given", "wrong place"};

    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        start_linked("srq=0");

        struct larm_verbs_link *const link = larm_verbs_link(end->link);
        uint16_t *const counts[] = {&link->out.sequence, &link->in.sequence,
                                    &link->out.ring_written};

        ++*counts[i];
        end->to_send = 1;
        RUN_UNTIL(server_ends[1].closes);
        CHECK_HAS(server_ends[1].failure, complaints[i]);
        CHECK_EQ(server_ends[1].received, 0);
        rig_end();
    }
}

static void an_event_on_a_queue_pair_fails_that_link(void)
{
    start_linked("");

    const struct ibv_async_event event = {.element.qp =
                                              larm_verbs_link(server_ends[1].link)->queue_pair,
                                          .event_type = IBV_EVENT_QP_ACCESS_ERR};

    strict_raise(&event);
    RUN_UNTIL(server_ends[1].closes);
    CHECK_HAS(server_ends[1].failure, ibv_event_type_str(event.event_type));
    CHECK_EQ(end->closes, 0);
    rig_end();
}

static void lose_port_then_device(void)
{
    start_linked("");

    struct ibv_async_event event = {.element.port_num = rig_inside(origin)->device->choice.port,
                                    .event_type = IBV_EVENT_PORT_ERR};

    strict_raise(&event);
    rig_run_for(3 * RIG_MOMENT);
    rig_exchange(end, 1, 8);
    event.event_type = IBV_EVENT_DEVICE_FATAL;
    strict_raise(&event);
    rig_run_for(RIG_PATIENCE);
}

static void a_port_event_warns_and_a_device_event_is_fatal(void)
{
    char errors[2048];

    CHECK_EQ(rig_run_apart(lose_port_then_device, errors, sizeof errors), 1);
    CHECK_HAS(errors, "went down");
    CHECK_HAS(errors, "longarm: error");
    CHECK_HAS(errors, "local catastrophic error");
}

static void change_another_address_then_ours(void)
{
    start_linked("");

    struct larm_verbs_choice *const choice = &rig_inside(origin)->device->choice;
    const struct ibv_async_event event = {.element.port_num = choice->port,
                                          .event_type = IBV_EVENT_GID_CHANGE};

    /* Or its device might be the one that hears. */
    server->stopped = true;
    strict_raise(&event);
    RUN_UNTIL(!strict_is_raising());
    choice->location.gid.raw[15] ^= 1;
    strict_raise(&event);
    RUN_UNTIL(!strict_is_raising());
}

static void a_change_of_our_own_address_warns(void)
{
    char errors[2048];

    CHECK_EQ(rig_run_apart(change_another_address_then_ours, errors, sizeof errors), 0);
    CHECK_HAS(errors, "the GID of");
    CHECK(strchr(errors, '\n') == strrchr(errors, '\n'));
}

static const char *failing_call;

static void talk_while_a_call_fails(void)
{
    char profile[64];

    start_linked("");
    snprintf(profile, sizeof profile, "fail=%s:2", failing_call);
    rig_set_profile(profile);
    rig_establish(rig_open(LARM_NET_ORIGIN, 2), server);
    RUN_UNTIL((rig_exchange(end, 1, 8), rig_run_for(RIG_MOMENT), strict_has_failed_a_call()));
}

static void a_call_that_fails_in_traffic_is_fatal_by_name(void)
{
    static const char *const calls[] = {"ibv_post_send", "ibv_post_srq_recv", "ibv_poll_cq",
                                        "ibv_req_notify_cq"};
    char errors[2048];

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        failing_call = calls[i];
        CHECK_EQ(rig_run_apart(talk_while_a_call_fails, errors, sizeof errors), 1);
        CHECK_HAS(errors, calls[i]);
        CHECK_HAS(errors, " port ");
    }
}

static void dump_a_stalled_link(void)
{
    start_linked("");
    server->stopped = true;
    end->to_send = 1000;
    rig_run_for(RIG_MOMENT);
    net->dump(origin->endpoint, LARM_LOG_DEBUG);
    net->dump(origin->endpoint, LARM_LOG_WARNING);
}

static void the_dump_shows_why_a_link_waits(void)
{
    char errors[4096];

    CHECK_EQ(rig_run_apart(dump_a_stalled_link, errors, sizeof errors), 0);
    CHECK_HAS(errors, "rank 0 on this host: established");
    CHECK_HAS(errors, " 0 of 32 credits left");
    CHECK_HAS(errors, "send buffers: ");
    CHECK(!strstr(errors, "debug"));
}

static size_t lie;

/* Gives the transport a false idea of one limit, then leans on it. */
static void exceed_a_limit(void)
{
    static uint8_t data[64 * LARM_KIB];
    uint64_t rkey;

    start_linked("sge=1,inline=0,depth=8,message=20000");

    struct larm_verbs_endpoint *const inside = rig_inside(origin);
    const size_t bytes[] = {8, 8, 20000, sizeof data};
    struct larm_net_region *const region =
        net->register_memory(origin->endpoint, data, sizeof data, false, NULL);

    REQUIRE(net->register_memory(server->endpoint, data, sizeof data, false, &rkey));
    inside->plan.depth += lie == 0;
    inside->max_inline = lie == 1 ? 64 : 0;
    inside->plan.pieces += lie == 2;
    larm_verbs_link(end->link)->out.max_transfer += lie == 3;
    while (net->write(end->link, data, lie == 3 ? region : NULL, (uintptr_t)data, rkey, bytes[lie],
                      NULL))
        net->flush(end->link);
}

static void the_strict_layer_catches_what_the_device_forgives(void)
{
    static const char *const complaints[] = {"send queue of 8 overrun", "cannot go inline",
                                             "gather list of 2", "message of 20001"};
    char errors[2048];

    for (lie = 0; lie < COUNT_OF(complaints); lie++) {
        CHECK_EQ(rig_run_apart(exceed_a_limit, errors, sizeof errors), STRICT_STATUS);
        CHECK_HAS(errors, complaints[lie]);
    }
}

void run_fault_cases(void)
{
    TAP_RUN(an_origin_waits_for_a_stopped_server_and_notices_a_dead_one);
    TAP_RUN(a_server_waits_for_a_stopped_origin_and_notices_a_dead_one);
    TAP_RUN(a_lost_last_packet_does_not_wait_for_the_retry_timer);
    TAP_RUN(silence_after_long_packets_names_the_mtu);
    TAP_RUN(a_failed_completion_names_device_and_status);
    TAP_RUN(a_peer_that_breaks_the_protocol_loses_its_link);
    TAP_RUN(an_event_on_a_queue_pair_fails_that_link);
    TAP_RUN(a_change_of_our_own_address_warns);
    TAP_RUN(a_port_event_warns_and_a_device_event_is_fatal);
    TAP_RUN(a_call_that_fails_in_traffic_is_fatal_by_name);
    TAP_RUN(the_dump_shows_why_a_link_waits);
    TAP_RUN(the_strict_layer_catches_what_the_device_forgives);
}
