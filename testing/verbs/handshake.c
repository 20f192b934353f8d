/* The handshake's state machine and datagrams, with no device. */
#include "net/verbs/handshake/handshake.h"

#include <string.h>

#include "tap.h"

#define H(name) LARM_HANDSHAKE_##name
#define PATIENCE (20 * LARM_SECOND)

static const struct larm_key job_key = {{0x0706050403020100, 0x0f0e0d0c0b0a0908}};

struct move {
    enum larm_handshake_event event;
    unsigned actions;
    enum larm_handshake_state state; /* idle ends the story */
};

/* clang-format off */
#define ASKS {H(CONNECT), H(SEND_REQUEST), H(REQUESTING)}
#define CONNECTS ASKS, {H(GOT_ACKNOWLEDGE), H(REPORT_CONNECTED), H(ESTABLISHED)}
#define ADMITS {H(ADMIT), H(SEND_ACKNOWLEDGE), H(ACCEPTED)}
#define DRAINS {H(DISCONNECT), 0, H(DRAINING)}
#define BREAKS DRAINS, {H(DRAINED), H(SEND_BREAK), H(BREAKING)}
#define IS_BROKEN {H(GOT_BREAK), H(SEND_BROKEN) | H(REPORT_CLOSED), H(CLOSED)}
/* clang-format on */

static const struct {
    const char *name;
    struct move moves[8];
} stories[] = {
    {"a lost request is sent again", {ASKS, {H(TIMER), H(SEND_REQUEST), H(REQUESTING)}}},
    {"repeated and late answers are ignored",
     {CONNECTS,
      {H(GOT_ACKNOWLEDGE), 0, H(ESTABLISHED)},
      {H(GOT_BUSY), 0, H(ESTABLISHED)},
      {H(GOT_REFUSE), 0, H(ESTABLISHED)},
      {H(GOT_BROKEN), 0, H(ESTABLISHED)}}},
    {"a refusal is final",
     {ASKS, {H(GOT_REFUSE), H(REPORT_FAILED), H(CLOSED)}, {H(GOT_ACKNOWLEDGE), 0, H(CLOSED)}}},
    {"a server acknowledges until it hears traffic",
     {ADMITS,
      {H(GOT_REQUEST), H(SEND_ACKNOWLEDGE), H(ACCEPTED)},
      {H(TRAFFIC), 0, H(ESTABLISHED)},
      {H(GOT_REQUEST), 0, H(ESTABLISHED)}}},
    {"a break is repeated until it is answered",
     {CONNECTS,
      BREAKS,
      {H(TIMER), H(SEND_BREAK), H(BREAKING)},
      {H(GOT_BROKEN), H(REPORT_CLOSED), H(CLOSED)}}},
    {"crossed breaks answer each other", {CONNECTS, BREAKS, IS_BROKEN}},
    {"a break may overtake the acknowledgement", {ASKS, IS_BROKEN}},
    {"an origin may withdraw its request",
     {ASKS, {H(DISCONNECT), H(SEND_BREAK), H(BREAKING)}, {H(GOT_ACKNOWLEDGE), 0, H(BREAKING)}}},
    {"a break waits for what is being sent", {CONNECTS, DRAINS, {H(GOT_BREAK), 0, H(DRAINING)}}},
    {"but not for what can never be", {ADMITS, DRAINS, IS_BROKEN}},
    {"a fault is a failure", {CONNECTS, DRAINS, {H(FAULT), H(REPORT_FAILED), H(CLOSED)}}},
    {"unless all was said", {CONNECTS, BREAKS, {H(FAULT), H(REPORT_CLOSED), H(CLOSED)}}},
    {"a peer may leave", {CONNECTS, {H(GOT_LEAVE), H(REPORT_CLOSED), H(CLOSED)}}},
};

static void stories_unfold_as_told(void)
{
    for (size_t i = 0; i < COUNT_OF(stories); i++) {
        struct larm_handshake handshake = larm_handshake_make(PATIENCE, i);

        for (const struct move *move = stories[i].moves; move->state != H(IDLE); move++) {
            const unsigned actions = larm_handshake_step(&handshake, move->event, 0);

            CHECK_THAT(actions == move->actions && handshake.state == move->state,
                       "%s: move %td gave %#x and %s", stories[i].name, move - stories[i].moves,
                       actions, larm_handshake_state_name(handshake.state));
        }
    }
}

static void resends_back_off_until_patience_ends(void)
{
    struct larm_handshake handshake = larm_handshake_make(PATIENCE, 1);
    uint64_t expected = 10 * LARM_MILLISECOND;
    uint64_t now = 0;
    unsigned actions = larm_handshake_step(&handshake, H(CONNECT), now);

    for (; actions == H(SEND_REQUEST); expected = larm_min(2 * expected, LARM_SECOND / 2)) {
        CHECK(handshake.due >= now + expected && handshake.due <= now + expected * 5 / 4);
        now = handshake.due;
        actions = larm_handshake_step(&handshake, H(TIMER), now);
    }
    CHECK_EQ(actions, H(REPORT_FAILED));
    CHECK(now >= PATIENCE && now < PATIENCE * 13 / 10);
}

static void neither_a_busy_server_nor_being_stopped_uses_patience(void)
{
    struct larm_handshake handshake = larm_handshake_make(LARM_SECOND, 1);

    larm_handshake_step(&handshake, H(CONNECT), 0);
    CHECK_EQ(larm_handshake_step(&handshake, H(TIMER), 3600 * LARM_SECOND), H(SEND_REQUEST));
    for (int i = 0; i < 1000; i++) {
        larm_handshake_step(&handshake, H(GOT_BUSY), handshake.due);
        CHECK_EQ(larm_handshake_step(&handshake, H(TIMER), handshake.due), H(SEND_REQUEST));
    }
}

static void a_break_is_given_up_only_if_no_probe_can_tell(void)
{
    for (int open = 0; open < 2; open++) {
        struct larm_handshake handshake = larm_handshake_make(LARM_SECOND, 1);
        unsigned actions = 0;

        larm_handshake_step(&handshake, H(ADMIT), 0);
        larm_handshake_step(&handshake, open ? H(TRAFFIC) : H(GOT_REQUEST), 0);
        larm_handshake_step(&handshake, H(DISCONNECT), 0);
        larm_handshake_step(&handshake, H(DRAINED), 0);
        for (int i = 0; i < 1000 && handshake.state == H(BREAKING); i++)
            actions = larm_handshake_step(&handshake, H(TIMER), handshake.due);
        CHECK_EQ(actions, open ? H(SEND_BREAK) : H(REPORT_CLOSED));
    }
}

static void a_server_screens_by_serial(void)
{
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REQUEST, 5, 4, 0), H(CONSIDER));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REQUEST, 5, 4, 4), H(CONSIDER));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REQUEST, 5, 5, 5), H(DELIVER));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REQUEST, 5, 5, 0), H(IGNORE));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REQUEST, 4, 5, 5), H(IGNORE));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_BREAK, 4, 5, 5), H(FORGET));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_LEAVE, 6, 5, 5), H(FORGET));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_BROKEN, 6, 5, 5), H(IGNORE));
    CHECK_EQ(larm_handshake_screen(LARM_VERBS_REFUSE, 5, 5, 5), H(IGNORE));
}

static const struct larm_verbs_datagram sample = {
    .version = LARM_WIRE_VERSION,
    .type = LARM_VERBS_ACKNOWLEDGE,
    .from_server = true,
    .origin = 0x04030201,
    .serial = 0x1817161514131211,
    .nonce = 0x2827262524232221,
    .sender = {{{.raw = "0123456789abcde"}, LARM_VERBS_ROCE_V1, 0x3231, 0x8001, true}, 0x434241},
    .sent = 0x5251,
    .error = 12,
    .terms = {0x636261, 0x737271, IBV_MTU_2048, 16, 32, 0x40000000, {0x8887868584838281, 9, 32768}},
};

/* A change here is a change of LARM_WIRE_VERSION. */
static void the_layout_is_fixed(void)
{
    static const char expected[] =
        "LARV\x02\0\x01\0\x01\0\0\0\x01\x02\x03\x04"
        "\x11\x12\x13\x14\x15\x16\x17\x18\x21\x22\x23\x24\x25\x26\x27\x28"
        "0123456789abcde\0\x31\x32\x01\x80\x04\0\x01\0\x41\x42\x43\0"
        "\x51\x52\x0c\0\x61\x62\x63\0\x71\x72\x73\0\x04\x10\x20\0"
        "\0\0\0\x40\x81\x82\x83\x84\x85\x86\x87\x88\x09\0\0\0\0\x80\0\0";
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES];
    struct larm_verbs_datagram decoded;

    larm_verbs_encode(&sample, &job_key, bytes);
    CHECK_EQ(sizeof expected - 1, sizeof bytes - 8);
    CHECK_BYTES(bytes, expected, sizeof expected - 1);
    CHECK(!memmem(bytes, sizeof bytes, &job_key.words[0], 8));
    REQUIRE(larm_verbs_decode(bytes, sizeof bytes, &job_key, &decoded));
    larm_verbs_encode(&decoded, &job_key, bytes);
    CHECK_BYTES(bytes, expected, sizeof expected - 1);
}

static void every_bit_is_proved(void)
{
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES + 1] = {0};
    struct larm_verbs_datagram decoded;

    larm_verbs_encode(&sample, &job_key, bytes);
    CHECK(!larm_verbs_decode(bytes, sizeof bytes, &job_key, &decoded));
    CHECK(!larm_verbs_decode(bytes, sizeof bytes - 2, &job_key, &decoded));
    CHECK(!larm_verbs_decode(bytes, sizeof bytes - 1, &(struct larm_key){{1, 2}}, &decoded));
    for (size_t bit = 0; bit < 8 * LARM_VERBS_DATAGRAM_BYTES; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        CHECK(!larm_verbs_decode(bytes, LARM_VERBS_DATAGRAM_BYTES, &job_key, &decoded));
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
}

static void proved_nonsense_is_refused(void)
{
    struct larm_verbs_datagram bad[10];
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES];
    struct larm_verbs_datagram decoded;

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        bad[i] = sample;
    bad[0].type = LARM_VERBS_DATAGRAM_TYPES;
    bad[1].serial = 0;
    bad[2].sender.location.network = LARM_VERBS_NETWORK_COUNT;
    bad[3].terms.queue_pair = 1 << 24;
    bad[4].terms.mtu = IBV_MTU_4096 + 1;
    bad[5].terms.read_depth = 0;
    bad[6].terms.window = 0;
    bad[7].terms.max_transfer = 1024;
    bad[8].terms.ring.bytes = 40000;
    bad[9].terms.ring.bytes = 1024;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        larm_verbs_encode(&bad[i], &job_key, bytes);
        CHECK_THAT(!larm_verbs_decode(bytes, sizeof bytes, &job_key, &decoded), "number %zu", i);
    }
    /* Another version's terms are not ours to judge. */
    bad[6].version = LARM_WIRE_VERSION + 1;
    larm_verbs_encode(&bad[6], &job_key, bytes);
    CHECK(larm_verbs_decode(bytes, sizeof bytes, &job_key, &decoded) &&
          decoded.version == LARM_WIRE_VERSION + 1);
}

int main(void)
{
    TAP_RUN(stories_unfold_as_told);
    TAP_RUN(resends_back_off_until_patience_ends);
    TAP_RUN(neither_a_busy_server_nor_being_stopped_uses_patience);
    TAP_RUN(a_break_is_given_up_only_if_no_probe_can_tell);
    TAP_RUN(a_server_screens_by_serial);
    TAP_RUN(the_layout_is_fixed);
    TAP_RUN(every_bit_is_proved);
    TAP_RUN(proved_nonsense_is_refused);
    return tap_done();
}
