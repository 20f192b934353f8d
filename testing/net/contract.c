/* The contract's cases for traits, messages, sleep and links. */
#include "net/contract.h"

#include <stdio.h>
#include <string.h>

#include "net/contract_cases.h"

#define STREAM_MESSAGES 150
#define MANY_LINKS 12

struct side *server;
struct side *origin;
struct end *const near = &origin_ends[1];
struct end *const far = &server_ends[1];

static const struct fixture *subject;
static const char *prefix;
static void (*case_body)(void);

/* A first message goes, since without connections only that brings the server's end about. */
static struct end *link_up(struct side *from)
{
    struct end *const end = rig_connect(from, server);

    SLEEP_UNTIL(rig_send(end, 8, BY_COMMIT));
    rig_await_delivery(end);
    return end;
}

static void run_case(void)
{
    rig_begin(subject);
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, 1);
    link_up(origin);
    case_body();
    rig_end();
}

void contract_case(const char *name, void (*body)(void))
{
    char title[256];

    snprintf(title, sizeof title, "%s: %s", prefix, name);
    case_body = body;
    tap_run(title, run_case);
}

static void check_traits(const struct larm_net_traits *traits)
{
    CHECK(traits->max_message >= LARM_NET_MIN_MESSAGE && traits->max_message % 8 == 0);
    CHECK(traits->is_connectionless || traits->max_links > 0);
    CHECK(!traits->can_sleep || (net->fd && net->arm));
    CHECK(traits->rkey_bits <= 64);
    CHECK(traits->rkey_bits == 0 ||
          (net->register_memory && net->deregister_memory && net->write && net->read));
}

static void the_traits_are_sound_and_agree(void)
{
    CHECK(net->name[0] && net->title[0]);
    check_traits(&origin->traits);
    check_traits(&server->traits);
    CHECK_EQ(origin->traits.max_message, server->traits.max_message);
    CHECK_EQ(origin->traits.rkey_bits, server->traits.rkey_bits);
    CHECK_EQ(origin->traits.addressing, server->traits.addressing);
    CHECK_EQ(origin->traits.is_connectionless, server->traits.is_connectionless);
}

/* The rig checks their order, where the traits declare one. */
static void messages_of_every_size_arrive_whole_and_once(void)
{
    static const enum rig_method methods[] = {BY_COMMIT, BY_COMMIT_WITH, BY_TWO_COMMITS};
    uint64_t state = tap_seed();

    for (unsigned i = 0; i < STREAM_MESSAGES + fixture->more_messages; i++) {
        const size_t most =
            larm_min(UINT64_C(1) << tap_random(&state) % 18, origin->traits.max_message / 8);
        const size_t words = tap_random(&state) % 8 ? 1 + tap_random(&state) % most : most;
        const enum rig_method method = methods[tap_random(&state) % COUNT_OF(methods)];
        struct end *const end = tap_random(&state) % 2 ? near : far;

        SLEEP_UNTIL(rig_send(end, 8 * words, method));
    }
    rig_await_delivery(near);
}

static void a_message_stays_open_until_it_lacks_room(void)
{
    const uint64_t before = far->received;
    size_t room = 0;

    SLEEP_UNTIL(rig_send(near, 64, WITHOUT_FLUSH));
    rig_run_for(RIG_MOMENT);
    CHECK_EQ(far->received, before);
    SLEEP_UNTIL(net->reserve(near->link, origin->traits.max_message, &room));
    CHECK_EQ(room, origin->traits.max_message);
    rig_await_delivery(near);
    /* Space that was never committed is no message. */
    net->flush(near->link);
    SLEEP_UNTIL(rig_send(near, 8, BY_COMMIT));
    rig_await_delivery(near);
}

static void handlers_may_send(void)
{
    far->answers = true;
    far->to_send = far->sent;
    far->largest = near->largest = origin->traits.max_message;
    near->to_send = near->sent + STREAM_MESSAGES / 2;
    SLEEP_UNTIL(near->received == STREAM_MESSAGES / 2);
    rig_await_delivery(near);
}

static void what_is_flushed_needs_progress_only_if_it_says_so(void)
{
    for (int round = 0; round < 2; round++) {
        SLEEP_UNTIL(rig_send(near, round ? origin->traits.max_message : 8, BY_COMMIT));
        SLEEP_UNTIL(!net->needs_progress(origin->endpoint));
        origin->stopped = true;
        rig_await_delivery(near);
        origin->stopped = false;
    }
}

static void a_sender_out_of_buffers_goes_on_once_its_peer_does(void)
{
    for (int round = 0; round < 2; round++) {
        struct side *const reader = round ? origin : server;
        struct end *const writer = round ? far : near;

        reader->stopped = true;
        rig_fill(writer);
        reader->stopped = false;
        SLEEP_UNTIL(rig_send(writer, origin->traits.max_message, BY_COMMIT));
        rig_await_delivery(near);
    }
}

static void a_stopped_peer_does_not_hold_up_another(void)
{
    origin->stopped = true;
    rig_fill(far);

    struct end *const other = link_up(rig_open(LARM_NET_ORIGIN, 2));

    SLEEP_UNTIL(rig_send(rig_server_end(other), 4096, BY_COMMIT));
    rig_await_delivery(other);
    origin->stopped = false;
    rig_await_delivery(near);
}

static bool is_idle(const struct side *side)
{
    return !rig_progress(side) && !net->needs_progress(side->endpoint) &&
           !rig_wakes(side, fixture->now());
}

static void an_idle_endpoint_sleeps_until_a_message_comes(void)
{
    for (int round = 0; round < 4; round++) {
        struct side *const sleeper = round % 2 ? origin : server;
        const struct side *const sender = round % 2 ? server : origin;
        const struct larm_transport armed = {net, sleeper->endpoint, sleeper->traits};
        const int descriptor = net->fd(sleeper->endpoint);

        RUN_UNTIL(is_idle(sender) && is_idle(sleeper));
        sleeper->stopped = true;
        SLEEP_UNTIL(rig_send(round % 2 ? far : near, 8, BY_COMMIT));
        SLEEP_UNTIL(!net->needs_progress(sender->endpoint) ||
                    fixture->await(&armed, 1, fixture->now()));
        CHECK(fixture->await(&armed, 1, fixture->now() + RIG_STALL));
        sleeper->stopped = false;
        rig_await_delivery(near);
        CHECK_EQ(net->fd(sleeper->endpoint), descriptor);
    }
}

/* As when a request is coalesced for each of many servers, and the replies come together. */
static void speak_on_all(int links)
{
    for (int rank = 1; rank <= links; rank++)
        SLEEP_UNTIL(rig_send(&server_ends[rank], 64, WITHOUT_FLUSH));
    for (int rank = 1; rank <= links; rank++) {
        net->flush(server_ends[rank].link);
        SLEEP_UNTIL(rig_send(&origin_ends[rank], 64, BY_COMMIT));
    }
    for (int rank = 1; rank <= links; rank++)
        rig_await_delivery(&origin_ends[rank]);
}

/* Pools may grow for a while, so it looks for a run of rounds in which none did. */
static void small_messages_take_no_heap_memory_once_warm(void)
{
    enum { QUIET_ROUNDS = 4, MOST_ROUNDS = 100 };
    const int links = (int)larm_min(MANY_LINKS, server->traits.max_links);
    int quiet = 0;

    CHECK(fixture->allocations() > 0);
    for (int rank = 2; rank <= links; rank++)
        link_up(rig_open(LARM_NET_ORIGIN, rank));
    for (int round = 0; round < MOST_ROUNDS && quiet < QUIET_ROUNDS; round++) {
        const uint64_t before = fixture->allocations();

        speak_on_all(links);
        quiet = fixture->allocations() == before ? quiet + 1 : 0;
    }
    CHECK_EQ(quiet, QUIET_ROUNDS);
}

static void a_refused_origin_asks_until_admitted(void)
{
    refusals = 3;

    const struct end *const late = rig_dial(rig_open(LARM_NET_ORIGIN, 2), &server->address);

    SLEEP_UNTIL(refusals == 0 || late->connects || late->closes);
    CHECK_EQ(late->connects + late->closes, 0);
    CHECK(net->needs_progress(late->side->endpoint));
    SLEEP_UNTIL(late->connects || late->closes);
    CHECK(late->connects == 1 && admissions == 2 && rig_server_end(late)->link);
}

static void without_connections_the_first_message_brings_admission(void)
{
    struct end *const late = rig_connect(rig_open(LARM_NET_ORIGIN, 2), server);

    rig_run_for(RIG_MOMENT);
    CHECK_EQ(admissions, 1);
    for (int i = 0; i < 3; i++)
        SLEEP_UNTIL(rig_send(late, 8, BY_COMMIT));
    rig_await_delivery(late);
    CHECK_EQ(admissions, 2);
}

static void await_orderly_close(void)
{
    RUN_UNTIL(!near->link && !far->link);
    CHECK_EQ(near->closes, 1);
    CHECK_TEXT(near->failure, "");
    CHECK_TEXT(far->failure, "");
    RUN_UNTIL(!net->needs_progress(origin->endpoint) && !net->needs_progress(server->endpoint));
}

static void either_side_may_disconnect_after_its_last_message(void)
{
    for (int round = 0; round < 3; round++) {
        SLEEP_UNTIL(rig_send(round == 1 ? far : near, 1024, BY_COMMIT));
        if (round != 1)
            net->disconnect(near->link);
        if (round != 0)
            net->disconnect(far->link);
        await_orderly_close();
        CHECK_EQ(far->closes, 1);
        CHECK(near->received == far->sent && far->received == near->sent);
        link_up(origin);
    }
}

static void hang_up(struct end *end, uint64_t number)
{
    (void)number;
    net->disconnect(end->link);
}

static void a_handler_may_disconnect(void)
{
    near->on_message = hang_up;
    SLEEP_UNTIL(rig_send(far, 8, BY_COMMIT));
    await_orderly_close();
}

static void a_link_may_be_abandoned_while_it_is_made(void)
{
    for (int steps = 0; steps < 8; steps++) {
        net->disconnect(near->link);
        await_orderly_close();
        rig_dial(origin, &server->address);
        for (int i = 0; i < steps; i++)
            rig_progress(i % 2 ? origin : server);
    }
}

static void closing_an_endpoint_is_no_failure_to_its_peer(void)
{
    struct side *const second = rig_open(LARM_NET_ORIGIN, 2);
    const struct end *const other = link_up(second);

    rig_close(second);
    RUN_UNTIL(rig_server_end(other)->closes);
    CHECK_TEXT(rig_server_end(other)->failure, "");
    rig_close(server);
    RUN_UNTIL(near->closes);
    CHECK_TEXT(near->failure, "");
    CHECK_EQ(other->closes + far->closes, 0);
}

/* Each is sent until one comes. They are more than the queues hold, which must be used again. */
static void datagrams_of_every_size_pass_both_ways_with_no_link(void)
{
    struct side *const other = rig_open(LARM_NET_ORIGIN, 2);
    const size_t most =
        larm_min(other->address.contact.max_datagram, server->address.contact.max_datagram);

    REQUIRE(most >= LARM_NET_MIN_DATAGRAM);
    for (size_t step = 0; step <= other->traits.datagram_receives; step++) {
        const size_t bytes = most - step * 40 % (most - 8);

        other->last_datagram = server->last_datagram = 0;
        RUN_UNTIL((rig_send_datagram(other, server, bytes), server->last_datagram == bytes));
        RUN_UNTIL((rig_send_datagram(server, other, bytes), other->last_datagram == bytes));
    }
    CHECK_EQ(admissions, 1);
}

static struct larm_net_traits declared_traits(void)
{
    rig_begin(subject);

    const struct larm_net_traits traits = rig_open(LARM_NET_ORIGIN, 1)->traits;

    rig_end();
    return traits;
}

void contract_run(const struct fixture *chosen, const char *label)
{
    subject = chosen;
    prefix = label;

    const struct larm_net_traits traits = declared_traits();

    CONTRACT_CASE(the_traits_are_sound_and_agree);
    CONTRACT_CASE(messages_of_every_size_arrive_whole_and_once);
    CONTRACT_CASE(a_message_stays_open_until_it_lacks_room);
    CONTRACT_CASE(handlers_may_send);
    CONTRACT_CASE(what_is_flushed_needs_progress_only_if_it_says_so);
    CONTRACT_CASE(a_sender_out_of_buffers_goes_on_once_its_peer_does);
    CONTRACT_CASE(a_stopped_peer_does_not_hold_up_another);
    if (traits.can_sleep)
        CONTRACT_CASE(an_idle_endpoint_sleeps_until_a_message_comes);
    if (chosen->allocations)
        CONTRACT_CASE(small_messages_take_no_heap_memory_once_warm);
    if (traits.is_connectionless) {
        CONTRACT_CASE(without_connections_the_first_message_brings_admission);
    } else {
        CONTRACT_CASE(a_refused_origin_asks_until_admitted);
        CONTRACT_CASE(either_side_may_disconnect_after_its_last_message);
        CONTRACT_CASE(a_handler_may_disconnect);
        CONTRACT_CASE(a_link_may_be_abandoned_while_it_is_made);
        CONTRACT_CASE(closing_an_endpoint_is_no_failure_to_its_peer);
    }
    if (traits.datagram_receives > 0)
        CONTRACT_CASE(datagrams_of_every_size_pass_both_ways_with_no_link);
    if (traits.rkey_bits > 0)
        run_rdma_cases(chosen, &traits);
}
