/* One lane between an origin and a server, on a wire and a clock that the cases control. */
#include <stdio.h>
#include <string.h>

#include "base/counters.h"
#include "net/lane/state.h"
#include "tap.h"

#define MAX_DATAGRAM 256
#define WIRE_SLOTS 512
#define RECEIVES 64
#define RESEND LARM_MILLISECOND
#define PATIENCE (4 * LARM_SECOND)
#define STEP (100 * LARM_MICROSECOND)
#define SERVER_RANK 0
#define ORIGIN_RANK 1

struct datagram {
    size_t bytes;
    uint64_t words[MAX_DATAGRAM / 8];
};

/* The transport's endpoint is the side itself. */
static struct side {
    struct larm_transport transport;
    struct larm_lanes *lanes;
    struct larm_net_link *lane;
    struct side *peer;
    struct datagram wire[WIRE_SLOTS]; /* on their way to it */
    size_t on_wire;
    bool is_stopped;
    uint64_t sent; /* messages, each of which is its number again and again */
    uint64_t received;
    uint64_t datagrams;
} origin, server;

static struct world {
    uint64_t now;
    uint64_t dice;
    uint64_t loss_percent; /* as many are repeated, and any overtakes any */
    size_t longest_passed;
    size_t answer_bytes; /* of the server's to each message, or 0 */
    bool expects;
    uint64_t failed_at;
    char failure[512];
} world;

static uint64_t now(void)
{
    return world.now;
}

static bool by_chance(void)
{
    return tap_random(&world.dice) % 100 < world.loss_percent;
}

static bool send_datagram(struct larm_net_endpoint *endpoint, const struct larm_net_contact *to,
                          const struct iovec *pieces, size_t count)
{
    struct side *from = (struct side *)endpoint;
    struct datagram datagram = {0};

    if (by_chance())
        return false;
    for (size_t i = 0; i < count; datagram.bytes += pieces[i++].iov_len) {
        REQUIRE(datagram.bytes + pieces[i].iov_len <= to->max_datagram);
        memcpy((char *)datagram.words + datagram.bytes, pieces[i].iov_base, pieces[i].iov_len);
    }
    from->datagrams++;
    for (int copies = 1 + by_chance(); copies > 0; copies--)
        if (!by_chance() && datagram.bytes <= world.longest_passed &&
            from->peer->on_wire < WIRE_SLOTS)
            from->peer->wire[from->peer->on_wire++] = datagram;
    return true;
}

static bool send_message(struct side *side, size_t bytes)
{
    size_t room = 0;
    uint64_t *words = larm_lane_ops.reserve(side->lane, bytes, &room);

    if (!words)
        return false;
    REQUIRE(room >= bytes);
    for (size_t i = 0; i < bytes / 8; i++)
        words[i] = side->sent + (i << 32);
    side->sent++;
    larm_lane_ops.commit(side->lane, bytes);
    larm_lane_ops.flush(side->lane);
    return true;
}

static void answer(void)
{
    while (world.answer_bytes > 0 && server.sent < server.received &&
           send_message(&server, world.answer_bytes))
        continue;
}

static void received(void *context, const void *message, size_t bytes)
{
    struct side *side = context;
    const uint64_t *words = message;
    size_t right = 0;

    for (size_t i = 0; i < bytes / 8; i++)
        right += words[i] == side->received + (i << 32);
    CHECK_EQ(right * 8, bytes);
    side->received++;
    if (side == &server)
        answer();
}

static void *admit(void *owner, struct larm_net_link *lane, int rank)
{
    CHECK(owner == &server && !server.lane && rank == ORIGIN_RANK);
    server.lane = lane;
    return &server;
}

static bool expects(void *context)
{
    (void)context;
    return world.expects || (world.answer_bytes > 0 && origin.received < origin.sent);
}

static const struct larm_net_contact *choose_witness(void *context, uint64_t dice)
{
    (void)context, (void)dice;
    return NULL;
}

static void failed(void *context, const char *failure)
{
    CHECK(context == &origin);
    world.failed_at = world.failed_at ? world.failed_at : world.now;
    snprintf(world.failure, sizeof world.failure, "%s", failure);
}

static void open_side(struct side *side, struct side *peer, enum larm_net_role role, int rank)
{
    static const struct larm_net_ops ops = {.send_datagram = send_datagram};
    static const struct larm_clock clock = {.now = now};
    static const struct larm_lane_events events = {.admit = admit,
                                                   .received = received,
                                                   .expects = expects,
                                                   .choose_witness = choose_witness,
                                                   .failed = failed};

    if (side->lanes)
        larm_lanes_destroy(side->lanes);
    memset(side, 0, sizeof *side);
    side->peer = peer;
    side->transport = (struct larm_transport){&ops,
                                              (struct larm_net_endpoint *)side,
                                              {.max_message = LARM_NET_MIN_MESSAGE,
                                               .datagram_receives = RECEIVES,
                                               .costs.resend = RESEND}};
    side->lanes = larm_lanes_create(&(struct larm_lane_setup){&side->transport,
                                                              &clock,
                                                              &events,
                                                              side,
                                                              role,
                                                              {.max_datagram = MAX_DATAGRAM},
                                                              rank,
                                                              2,
                                                              PATIENCE});
}

static void start(size_t answer_bytes)
{
    world = (struct world){
        .now = 1, .dice = tap_seed(), .longest_passed = MAX_DATAGRAM, .answer_bytes = answer_bytes};
    larm_counters_reset();
    open_side(&origin, &server, LARM_NET_ORIGIN, ORIGIN_RANK);
    open_side(&server, &origin, LARM_NET_SERVER, SERVER_RANK);
    origin.lane =
        larm_lanes_open(origin.lanes, &(struct larm_net_contact){.max_datagram = MAX_DATAGRAM},
                        SERVER_RANK, &origin);
}

static void poll_side(struct side *side)
{
    while (side->on_wire > 0 && !by_chance()) {
        const size_t next = world.loss_percent > 0 ? tap_random(&world.dice) % side->on_wire : 0;
        const struct datagram datagram = side->wire[next];

        memmove(&side->wire[next], &side->wire[next + 1],
                (--side->on_wire - next) * sizeof datagram);
        larm_lanes_take(side->lanes, datagram.words, datagram.bytes);
    }
    larm_lanes_progress(side->lanes, false);
}

static void run_for(uint64_t duration)
{
    for (const uint64_t end = world.now + duration; world.now < end; world.now += STEP) {
        if (!server.is_stopped) {
            poll_side(&server);
            answer();
        }
        if (!origin.is_stopped)
            poll_side(&origin);
    }
}

static void exchange(uint64_t messages)
{
    const uint64_t end = origin.sent + messages;

    while (origin.received < end && world.failed_at == 0) {
        const uint64_t dice = tap_random(&world.dice);

        if (origin.sent == end ||
            !send_message(&origin, 8 * (1 + (dice >> 8) % (LARM_NET_MIN_MESSAGE / 8 >> dice % 12))))
            run_for(STEP);
    }
    CHECK(origin.received == end && server.received == end);
}

static void a_request_and_its_answer_are_two_datagrams(void)
{
    start(64);
    for (int i = 0; i < 100; i++) {
        REQUIRE(send_message(&origin, 64));
        run_for(i % 2 ? STEP : LARM_SECOND / 10);
    }
    CHECK(origin.received == 100 && origin.datagrams == 100 && server.datagrams == 100);
    CHECK(larm_lanes_due(origin.lanes) == LARM_NEVER && !larm_lanes_need_progress(origin.lanes));
}

static void a_long_answer_is_not_kept(void)
{
    start(2 * LARM_KIB);
    exchange(1);
    run_for(2 * STEP);
    CHECK_EQ(server.lanes->kept_bytes, 0);
    CHECK_EQ(larm_counter_value(LARM_COUNTER_REPEATS), 0);
}

static void messages_come_once_and_in_order_whatever_the_wire_does(void)
{
    for (size_t answer_bytes = 8; answer_bytes <= LARM_NET_MIN_MESSAGE; answer_bytes *= 32) {
        start(answer_bytes);
        world.loss_percent = 15;
        exchange(300);
        CHECK(larm_counter_value(LARM_COUNTER_REPEATS) > 0);
    }
}

static void skip_to(struct larm_net_link *link, uint32_t sequence)
{
    struct larm_lane *lane = (struct larm_lane *)link;

    REQUIRE(larm_lane_unacknowledged(lane) == 0);
    lane->acknowledged = lane->next_to_send = lane->next_free = lane->expected = sequence;
}

static void sequence_numbers_wrap_round(void)
{
    start(2 * LARM_KIB);
    exchange(1);
    run_for(RESEND);
    world.loss_percent = 15;
    skip_to(origin.lane, UINT32_MAX - 20);
    skip_to(server.lane, UINT32_MAX - 20);
    exchange(50);
}

static void check_failure_in_time(void)
{
    run_for(2 * PATIENCE);
    CHECK(world.failed_at >= PATIENCE && world.failed_at <= PATIENCE * 5 / 4);
    CHECK(strstr(world.failure, "for 4 s") && strstr(world.failure, "packets of 256 bytes"));
}

static void a_silent_server_is_reported_after_the_patience(void)
{
    start(0);
    server.is_stopped = true;
    REQUIRE(send_message(&origin, 8));
    check_failure_in_time();

    /* Even if it has acknowledged everything, as when we wait for a mutex. */
    start(0);
    world.expects = true;
    REQUIRE(send_message(&origin, 8));
    run_for(STEP);
    server.is_stopped = true;
    check_failure_in_time();
}

static void a_path_that_drops_long_datagrams_is_reported(void)
{
    for (int long_answers = 0; long_answers < 2; long_answers++) {
        start(long_answers ? MAX_DATAGRAM : 8);
        world.longest_passed = MAX_DATAGRAM / 2;
        REQUIRE(send_message(&origin, long_answers ? 8 : MAX_DATAGRAM));
        check_failure_in_time();
    }
}

static void a_shorter_outage_loses_nothing(void)
{
    start(8);
    world.longest_passed = 0;
    REQUIRE(send_message(&origin, 8));
    run_for(PATIENCE - STEP);
    world.longest_passed = MAX_DATAGRAM;
    run_for(PATIENCE);
    CHECK(origin.received == 1 && world.failed_at == 0);
}

/* As when the job is ending, and the report is put off. */
static void a_lane_goes_on_after_a_report(void)
{
    start(8);
    server.is_stopped = true;
    REQUIRE(send_message(&origin, 8));
    check_failure_in_time();
    server.on_wire = 0;
    server.is_stopped = false;
    run_for(LARM_SECOND);
    CHECK_EQ(origin.received, 1);
}

/* These servers never answer. Returns how many took a message, which is left open. */
static int reserve_on_others(int first_rank, int count)
{
    const struct larm_net_contact contact = {.max_datagram = MAX_DATAGRAM};
    int taken = 0;

    for (int rank = first_rank; rank < first_rank + count; rank++)
        taken += !!larm_lane_ops.reserve(larm_lanes_open(origin.lanes, &contact, rank, &origin), 8,
                                         &(size_t){0});
    return taken;
}

static void open_messages_hold_credits_and_silent_servers_do_not(void)
{
    start(0);
    server.is_stopped = true;
    REQUIRE(send_message(&origin, LARM_NET_MIN_MESSAGE));
    CHECK_EQ(reserve_on_others(100, RECEIVES), 0);
    run_for(3 * RESEND);
    CHECK_EQ(reserve_on_others(200, RECEIVES), RECEIVES / 2);
}

static void a_server_knows_when_it_is_swamped(void)
{
    start(0);
    REQUIRE(send_message(&origin, 8));
    for (int burst = RECEIVES / 2; burst <= RECEIVES; burst *= 2) {
        for (int i = 0; i < burst; i++)
            larm_lanes_take(server.lanes, server.wire[0].words, server.wire[0].bytes);
        larm_lanes_progress(server.lanes, false);
        CHECK_EQ(larm_lanes_are_swamped(server.lanes), burst == RECEIVES);
    }
    run_for(2 * LARM_SECOND);
    CHECK(!larm_lanes_are_swamped(server.lanes));
}

static void a_late_answer_is_waited_for_and_found_if_it_is_lost(void)
{
    start(0);
    world.expects = true;
    REQUIRE(send_message(&origin, 8));
    run_for(3 * PATIENCE);
    world.longest_passed = 0;
    REQUIRE(send_message(&server, 8));
    world.longest_passed = MAX_DATAGRAM;
    run_for(LARM_SECOND);
    CHECK(origin.received == 1 && world.failed_at == 0);
}

static void being_stopped_costs_no_patience(void)
{
    start(8);
    REQUIRE(send_message(&origin, LARM_NET_MIN_MESSAGE));
    origin.is_stopped = true;
    run_for(2 * PATIENCE);
    origin.is_stopped = false;
    origin.on_wire = 0;
    run_for(LARM_SECOND);
    CHECK(origin.received == 1 && world.failed_at == 0);
}

static void unsound_datagrams_are_counted_and_ignored(void)
{
    const struct larm_lane_head sound = {
        .rank = ORIGIN_RANK, .message_words = 1, .contact.max_datagram = MAX_DATAGRAM};
    struct {
        struct larm_lane_head head;
        uint64_t data[2];
    } datagrams[] = {{sound, {0}}, {sound, {0}}, {sound, {0}}, {sound, {0}}};

    start(8);
    datagrams[0].head.rank = 2;
    datagrams[1].head.message_words = LARM_NET_MIN_MESSAGE / 8 + 1;
    datagrams[2].head.contact.max_datagram = sizeof sound;
    for (size_t i = 0; i < 3; i++)
        larm_lanes_take(server.lanes, &datagrams[i], sizeof sound + 8);
    larm_lanes_take(server.lanes, &datagrams[3], sizeof sound - 1);
    larm_lanes_take(server.lanes, &datagrams[3], sizeof sound + 4);
    larm_lanes_take(server.lanes, &datagrams[3], sizeof sound + 16);
    larm_lanes_take(origin.lanes, &datagrams[3], larm_lane_head_bytes(false));
    CHECK_EQ(larm_counter_value(LARM_COUNTER_STRANGERS), 7);
    exchange(3);
}

int main(void)
{
    TAP_RUN(a_request_and_its_answer_are_two_datagrams);
    TAP_RUN(a_long_answer_is_not_kept);
    TAP_RUN(messages_come_once_and_in_order_whatever_the_wire_does);
    TAP_RUN(sequence_numbers_wrap_round);
    TAP_RUN(a_silent_server_is_reported_after_the_patience);
    TAP_RUN(a_path_that_drops_long_datagrams_is_reported);
    TAP_RUN(a_shorter_outage_loses_nothing);
    TAP_RUN(a_lane_goes_on_after_a_report);
    TAP_RUN(open_messages_hold_credits_and_silent_servers_do_not);
    TAP_RUN(a_server_knows_when_it_is_swamped);
    TAP_RUN(a_late_answer_is_waited_for_and_found_if_it_is_lost);
    TAP_RUN(being_stopped_costs_no_patience);
    TAP_RUN(unsound_datagrams_are_counted_and_ignored);
    larm_lanes_destroy(origin.lanes);
    larm_lanes_destroy(server.lanes);
    return tap_done();
}
