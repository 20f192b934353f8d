/* Making and breaking links, among lost datagrams and strangers' ones. */
#include <string.h>

#include "rig.h"

static struct side *server;
static struct side *origin;

static void start(const char *profile)
{
    rig_start(profile);
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, 1);
}

static void await_clean_close(const struct end *near, const struct end *far)
{
    RUN_UNTIL(!near->link && !far->link);
    CHECK_EQ(near->closes, 1);
    CHECK_TEXT(near->failure, "");
    CHECK_TEXT(far->failure, "");
}

/* The origin breaks, the server does, both do, or the origin thinks better of its request. */
static void connect_and_break(int rounds)
{
    struct end *const far = &server_ends[1];

    for (int round = 0; round < rounds; round++) {
        if (round % 4 == 3) {
            net->disconnect(rig_dial(origin, &server->address)->link);
            await_clean_close(&origin_ends[1], far);
            CHECK_EQ(origin_ends[1].connects, 0);
            continue;
        }

        struct end *const near = rig_establish(origin, server);

        rig_exchange(near, 3, 1024);
        /* What was flushed before the break must still arrive. */
        far->answers = false;
        (round % 4 == 1 ? far : near)->to_send += 5;
        rig_step(0);
        if (round % 4 != 1)
            net->disconnect(near->link);
        if (round % 4 != 0)
            net->disconnect(far->link);
        await_clean_close(near, far);
        CHECK(near->connects == 1 && far->closes == 1);
        CHECK_EQ(near->received + far->received, 11);
    }
    CHECK_EQ(COUNTER(QUEUE_PAIRS), 2);
}

static void lost_and_repeated_datagrams_change_nothing(void)
{
    start("drop=35,repeat=35");
    connect_and_break(16);
    CHECK(COUNTER(RESENDS) > 0);
    rig_end();
}

static void a_device_with_one_link_to_give_gives_it_again(void)
{
    start("pairs=4,srq=0");
    CHECK_EQ(origin->traits.max_links, 1);
    connect_and_break(7);
    rig_end();
}

static void a_busy_server_is_asked_for_longer_than_the_timeout(void)
{
    start("");
    larm_settings.timeout = 400 * LARM_MILLISECOND;
    refusals = 30;

    struct end *const end = rig_establish(origin, server);

    CHECK(refusals == 0 && admissions == 1 && end->connects == 1);
    CHECK_EQ(COUNTER(QUEUE_PAIRS), 4);
    rig_end();
}

/* Else the layer above would never learn that it must evict someone. */
static void a_server_with_no_ring_left_still_asks_whom_to_admit(void)
{
    rig_start("srq=0");
    larm_settings.verbs_pool_size = 1;
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);

    const int last = (int)server->traits.max_links + 1;

    for (int rank = 1; rank < last; rank++)
        rig_establish(rig_open(LARM_NET_ORIGIN, rank), server);

    struct end *const late = rig_dial(rig_open(LARM_NET_ORIGIN, last), &server->address);

    RUN_UNTIL(admissions == last);
    rig_run_for(RIG_MOMENT);
    CHECK_EQ(late->connects, 0);
    net->disconnect(origin_ends[1].link);
    RUN_UNTIL(late->connects);
    rig_exchange(late, 3, 64);
    rig_end();
}

static void the_smaller_mtu_is_used(void)
{
    rig_start("mtu=2");
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    rig_set_profile("");
    origin = rig_open(LARM_NET_ORIGIN, 1);
    CHECK(rig_inside(origin)->device->mtu > rig_inside(server)->device->mtu);
    rig_exchange(rig_establish(origin, server), 20, 8192);
    rig_end();
}

static void ends_with_and_without_a_shared_queue_talk(void)
{
    for (int round = 0; round < 2; round++) {
        rig_start(round ? "srq=0" : "");
        server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        rig_set_profile(round ? "" : "srq=0");
        origin = rig_open(LARM_NET_ORIGIN, 1);
        rig_set_profile("");
        rig_exchange(rig_establish(origin, server), 40, LARM_VERBS_MAX_MESSAGE);
        CHECK_EQ(COUNTER(RING_MESSAGES), 40);
        rig_end();
    }
}

static const char *failure_of_dialling(const struct larm_net_address *address)
{
    const struct end *const end = rig_dial(origin, address);

    RUN_UNTIL(end->closes || end->connects);
    CHECK_EQ(end->connects, 0);
    return end->failure;
}

static void a_silent_or_unreachable_server_is_reported(void)
{
    struct larm_verbs_contact contact;
    struct larm_net_address address;
    uint64_t nonce;

    start("");
    larm_settings.timeout = 300 * LARM_MILLISECOND;
    /* As if the queue pair's number had passed to another endpoint. */
    larm_verbs_decode_address(&server->address, &contact, &nonce);
    larm_verbs_encode_address(&contact, nonce + 1, &address);

    /* A passing fault of ours is not the reason. */
    rig_set_profile("fail=ibv_create_ah:1");

    const char *failure = failure_of_dialling(&address);

    CHECK(strict_has_failed_a_call());
    CHECK_HAS(failure, "did not answer requests");
    CHECK_HAS(failure, rig_inside(origin)->device->name);
    CHECK(COUNTER(RESENDS) >= 10);
    contact.location.pkey ^= 0x10;
    larm_verbs_encode_address(&contact, nonce, &address);
    failure = failure_of_dialling(&address);
    CHECK_HAS(failure, "ARMCI_VERBS_PKEY");
    CHECK_EQ(admissions, 0);
    rig_end();
}

static void a_link_that_its_origin_gave_up_is_not_kept(void)
{
    start("");
    larm_settings.timeout = 300 * LARM_MILLISECOND;
    server->stopped = true;

    const char *const failure = failure_of_dialling(&server->address);

    CHECK_HAS(failure, "did not answer requests");
    server->stopped = false;
    RUN_UNTIL(server_ends[1].closes);
    CHECK_EQ(admissions, 1);
    rig_end();
}

/* Sends raw bytes to an endpoint from another's UD queue pair, which has a route there. */
static void send_raw(struct side *from, const struct side *to, const void *bytes, size_t length)
{
    struct larm_verbs_endpoint *const inside = rig_inside(from);
    const struct larm_verbs_contact contact = larm_verbs_ud_contact(&rig_inside(to)->ud);
    struct ibv_ah_attr route =
        larm_verbs_route(&inside->device->choice, &contact.location, &larm_settings);
    struct ibv_ah *const handle = ibv_create_ah(inside->domain, &route);
    struct larm_verbs_buffer *const buffer = larm_verbs_pool_take(&inside->send_pool);

    REQUIRE(handle && buffer);

    struct ibv_sge piece = {(uintptr_t)buffer->data, (uint32_t)length, buffer->lkey};
    struct ibv_send_wr request = {
        .wr_id = (inside->ud.sent + 1) * LARM_VERBS_TAGS + LARM_VERBS_TAG_DATAGRAM_SEND,
        .sg_list = &piece,
        .num_sge = length > 0,
        .opcode = IBV_WR_SEND,
        .send_flags = IBV_SEND_SIGNALED,
        .wr.ud = {handle, contact.queue_pair, inside->ud.qkey},
    };
    struct ibv_send_wr *rejected;

    memcpy(buffer->data, bytes, length);
    inside->ud.sent++;
    REQUIRE(ibv_post_send(inside->ud.queue_pair, &request, &rejected) == 0);
    RUN_UNTIL(larm_verbs_ud_unsent(&inside->ud) == 0);
    larm_verbs_pool_give(&inside->send_pool, buffer);
    REQUIRE(ibv_destroy_ah(handle) == 0);
}

static void forge(struct side *from, const struct side *to,
                  const struct larm_verbs_datagram *datagram, const struct larm_key *job_key)
{
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES];

    larm_verbs_encode(datagram, job_key, bytes);
    send_raw(from, to, bytes, sizeof bytes);
}

/* The request that made an origin's link, as an eavesdropper would have it. */
static struct larm_verbs_datagram request_of(const struct end *end)
{
    const struct larm_verbs_link *const link = larm_verbs_link(end->link);

    return (struct larm_verbs_datagram){
        .version = LARM_WIRE_VERSION,
        .type = LARM_VERBS_REQUEST,
        .origin = 1,
        .serial = link->serial,
        .nonce = link->nonce,
        .sender = larm_verbs_ud_contact(&link->endpoint->ud),
        .terms = larm_verbs_link_terms(link),
    };
}

static void strangers_are_counted_and_ignored(void)
{
    static uint8_t garbage[4096];
    const struct larm_key wrong_key = {{1, 2}};
    uint64_t state = tap_seed();
    uint64_t sent = 0;

    start("");

    struct side *const stranger = rig_open(LARM_NET_ORIGIN, 2);
    struct end *const end = rig_establish(origin, server);
    const size_t mtu = (size_t)128 << rig_inside(origin)->device->mtu;
    const size_t lengths[] = {0, 1, 103, 104, 105, 200, mtu};
    struct larm_verbs_datagram datagram = request_of(end);

    for (size_t i = 0; i < sizeof garbage; i++)
        garbage[i] = (uint8_t)tap_random(&state);
    for (size_t i = 0; i < COUNT_OF(lengths); i++, sent += 2) {
        send_raw(stranger, server, garbage, lengths[i]);
        send_raw(stranger, origin, garbage, lengths[i]);
    }
    for (datagram.type = 0; datagram.type < LARM_VERBS_DATAGRAM_TYPES; datagram.type++, sent += 2) {
        datagram.from_server = false;
        datagram.origin = datagram.type == LARM_VERBS_REQUEST ? 2 : 1;
        forge(stranger, server, &datagram, &wrong_key);
        datagram.from_server = true;
        forge(stranger, origin, &datagram, &wrong_key);
    }
    RUN_UNTIL(COUNTER(STRANGERS) >= sent);
    CHECK_EQ(COUNTER(STRANGERS), sent);
    CHECK_EQ(admissions, 1);
    rig_exchange(end, 5, 64);
    rig_exchange(rig_establish(stranger, server), 5, 64);
    rig_end();
}

static void a_swamped_server_answers_everyone(void)
{
    enum { CROWD = 4 * LARM_VERBS_POLL_BATCH };

    start("");
    server->stopped = true;

    struct larm_verbs_datagram datagram = request_of(rig_dial(origin, &server->address));

    for (datagram.origin = 2; datagram.origin < 2 + CROWD; datagram.origin++)
        forge(origin, server, &datagram, &rig_job_key);
    origin->stopped = true;
    server->stopped = false;
    RUN_UNTIL(rig_inside(server)->ud.completed > CROWD);
    CHECK(admissions > 0 && admissions < CROWD);
    origin->stopped = false;
    RUN_UNTIL(origin_ends[1].connects);
    rig_end();
}

/* Else one at its cap could admit nobody for as long as it was busy. */
static void a_server_that_is_never_idle_frees_closed_links(void)
{
    const uint64_t batch = LARM_VERBS_POLL_BATCH;
    const uint64_t lap = 4 * batch;

    start("");

    struct larm_verbs_endpoint *const inside = rig_inside(server);
    struct end *const end = rig_establish(origin, server);
    uint64_t sent = 0;

    /* No more than this will be in its completion queue, and it makes the test short. */
    inside->plan.completions = (uint32_t)lap;
    net->disconnect(end->link);
    RUN_UNTIL(server_ends[1].closes);
    server->stopped = true;
    CHECK_EQ(inside->link_count, 1);
    rig_run_for(RIG_MOMENT);
    while (inside->link_count > 0 && COUNTER(STRANGERS) < 4 * lap) {
        for (; sent < COUNTER(STRANGERS) + 2 * batch; sent++)
            send_raw(origin, server, "", 1);
        rig_progress(server);
    }
    CHECK_EQ(inside->link_count, 0);
    CHECK(COUNTER(STRANGERS) >= lap);
    rig_end();
}

static void replayed_datagrams_do_nothing(void)
{
    start("");

    struct end *end = rig_establish(origin, server);
    struct larm_verbs_datagram old = request_of(end);

    net->disconnect(end->link);
    await_clean_close(end, &server_ends[1]);
    forge(origin, server, &old, &rig_job_key);
    end = rig_establish(origin, server);
    for (old.type = 0; old.type < LARM_VERBS_DATAGRAM_TYPES; old.type++) {
        old.from_server = false;
        forge(origin, server, &old, &rig_job_key);
        forge(server, origin, &old, &rig_job_key);
        old.from_server = true;
        forge(server, origin, &old, &rig_job_key);
    }
    old = request_of(end);
    forge(origin, server, &old, &rig_job_key);
    old.origin = RIG_RANKS;
    forge(origin, server, &old, &rig_job_key);
    rig_exchange(end, 5, 64);
    CHECK_EQ(admissions, 2);
    CHECK_EQ(COUNTER(STRANGERS), 0);
    rig_end();
}

static void another_wire_version_is_refused_by_name(void)
{
    start("");
    server->stopped = true;

    struct end *const end = rig_dial(origin, &server->address);
    struct larm_verbs_datagram datagram = request_of(end);

    datagram.version = LARM_WIRE_VERSION + 1;
    datagram.type = LARM_VERBS_REFUSE;
    datagram.from_server = true;
    forge(origin, origin, &datagram, &rig_job_key);
    RUN_UNTIL(end->closes);
    CHECK_HAS(end->failure, "speaks version 3");
    rig_end();

    /* A server answers such a request with a refusal, though the real one never comes. */
    start("drop=100");
    datagram = request_of(rig_dial(origin, &server->address));
    datagram.version = LARM_WIRE_VERSION + 1;
    origin->stopped = true;
    rig_set_profile("");
    forge(server, server, &datagram, &rig_job_key);
    RUN_UNTIL(rig_inside(server)->ud.completed == 2);
    CHECK_EQ(admissions, 0);
    origin->stopped = false;
    RUN_UNTIL(origin_ends[1].closes || origin_ends[1].connects);
    CHECK(origin_ends[1].failure[0]);
    rig_end();
}

void run_connection_cases(void)
{
    TAP_RUN(lost_and_repeated_datagrams_change_nothing);
    TAP_RUN(a_device_with_one_link_to_give_gives_it_again);
    TAP_RUN(a_busy_server_is_asked_for_longer_than_the_timeout);
    TAP_RUN(a_server_with_no_ring_left_still_asks_whom_to_admit);
    TAP_RUN(the_smaller_mtu_is_used);
    TAP_RUN(ends_with_and_without_a_shared_queue_talk);
    TAP_RUN(a_silent_or_unreachable_server_is_reported);
    TAP_RUN(a_link_that_its_origin_gave_up_is_not_kept);
    TAP_RUN(strangers_are_counted_and_ignored);
    TAP_RUN(a_swamped_server_answers_everyone);
    TAP_RUN(a_server_that_is_never_idle_frees_closed_links);
    TAP_RUN(replayed_datagrams_do_nothing);
    TAP_RUN(another_wire_version_is_refused_by_name);
}
