/*
 * An origin's side of the handshake.
 *
 * Some of a server's addresses may lead nowhere, or to a stranger. They are tried in turn, without
 * giving up the earlier ones, and the first at which the server proves itself is kept.
 */
#include <errno.h>
#include <stdio.h>

#include "base/settings.h"
#include "base/system.h"
#include "net/common/backoff.h"
#include "net/tcp/tcp.h"

/* How long one address has to itself before the next is tried as well. */
#define HEAD_START (100 * LARM_MILLISECOND)
#define FIRST_PAUSE LARM_MILLISECOND
#define LONGEST_PAUSE (128 * LARM_MILLISECOND)
/* Starting afresh beats the kernel's back-off, which could sleep through the end of an outage. */
#define CONNECT_PATIENCE (1500 * LARM_MILLISECOND)

enum attempt_state {
    RESTING,    /* until due */
    CONNECTING, /* until due */
    SENT_HELLO, /* from here on the host answers, so its process is waited for */
    SENT_PROOF,
    HOPELESS
};

struct attempt {
    struct larm_tcp_socket socket;
    struct dial *dial;
    enum attempt_state state;
    uint64_t due;
    bool tried;
    struct larm_net_backoff backoff;
    int error; /* of the last try */
    struct larm_tcp_terms terms;
    struct larm_tcp_incoming incoming;
};

struct dial {
    struct larm_list entry;
    struct larm_tcp_link *link;
    uint64_t updated;
    uint64_t in_vain; /* nanoseconds spent with no connection to any address */
    int count;
    bool has_more_addresses; /* the server, than it could publish */
    struct attempt attempts[LARM_TCP_MAX_PLACES];
};

static struct larm_tcp_endpoint *endpoint_of(const struct dial *dial)
{
    return dial->link->socket.endpoint;
}

static const struct larm_key *job_key_of(const struct dial *dial)
{
    return &endpoint_of(dial)->device->job.key;
}

/* Once it has the proof, the server may admit the link, and would take a bare close for a death. */
static void withdraw(struct attempt *attempt)
{
    unsigned char goodbye[LARM_TCP_HEADER];

    larm_tcp_write_header(goodbye, LARM_TCP_GOODBYE, 0);
    if (attempt->state == SENT_PROOF && attempt->socket.fd >= 0 &&
        send(attempt->socket.fd, goodbye, sizeof goodbye, MSG_NOSIGNAL) < 0)
        larm_debug("tcp: withdrawing a handshake: %s", larm_strerror(errno));
    larm_tcp_socket_close(&attempt->socket);
}

static void end_dial(struct dial *dial)
{
    struct larm_tcp_endpoint *endpoint = endpoint_of(dial);

    for (int i = 0; i < dial->count; i++)
        withdraw(&dial->attempts[i]);
    endpoint->unsettled--;
    larm_tcp_retire(endpoint, &dial->entry);
    if (larm_list_empty(&endpoint->dials))
        endpoint->dials_due = LARM_NEVER;
}

static void rest(struct attempt *attempt, uint64_t duration)
{
    larm_tcp_socket_close(&attempt->socket);
    attempt->state = RESTING;
    attempt->due = larm_now() + duration;
    endpoint_of(attempt->dial)->dials_due = 0;
}

static void back_off(struct attempt *attempt)
{
    rest(attempt, larm_net_back_off(&attempt->backoff, FIRST_PAUSE));
}

/* A server listens before it publishes its address, and never changes its job key. */
static bool is_final(int error)
{
    return error == ECONNREFUSED || error == EAFNOSUPPORT || error == EKEYREJECTED ||
           error == EPROTO;
}

static void fail_attempt(struct attempt *attempt, int error)
{
    struct dial *dial = attempt->dial;

    attempt->error = error;
    back_off(attempt);
    if (is_final(error))
        attempt->state = HOPELESS;
    for (int i = 0; i < dial->count; i++) {
        if (!dial->attempts[i].tried && dial->attempts[i].state == RESTING) {
            dial->attempts[i].due = 0;
            break;
        }
    }
}

static void send_hello(struct attempt *attempt)
{
    int error =
        larm_tcp_send_greeting(&attempt->socket, larm_tcp_sign(job_key_of(attempt->dial),
                                                               LARM_TCP_HELLO, &attempt->terms));

    if (error == 0) {
        attempt->state = SENT_HELLO;
        larm_tcp_socket_await(&attempt->socket, EPOLLIN);
        larm_tcp_watch(&attempt->socket);
    } else if (error != EAGAIN) {
        fail_attempt(attempt, error);
    }
}

static void start_attempt(struct attempt *attempt, uint64_t now)
{
    int fd = larm_tcp_start_connect(&attempt->socket.peer);

    attempt->tried = true;
    attempt->incoming.bytes = 0;
    attempt->terms.server_nonce = 0;
    larm_random(&attempt->terms.origin_nonce, sizeof attempt->terms.origin_nonce);
    attempt->backoff.seed = attempt->terms.origin_nonce;
    if (fd < 0) {
        fail_attempt(attempt, -fd);
        return;
    }
    larm_tcp_socket_open(&attempt->socket, fd, EPOLLOUT);
    attempt->state = CONNECTING;
    attempt->due = now + larm_min(CONNECT_PATIENCE, 3 * endpoint_of(attempt->dial)->tick);
    send_hello(attempt);
}

/* The server has proved itself at this address, so the others are not needed. */
static void settle_on(struct attempt *winner)
{
    struct dial *dial = winner->dial;

    dial->in_vain = 0;
    endpoint_of(dial)->lucky_place = (int)(winner - dial->attempts);
    for (int i = 0; i < dial->count; i++) {
        if (&dial->attempts[i] != winner) {
            larm_tcp_socket_close(&dial->attempts[i].socket);
            dial->attempts[i].state = HOPELESS;
            dial->attempts[i].error = 0;
        }
    }
}

static void send_proof(struct attempt *attempt)
{
    int error =
        larm_tcp_send_greeting(&attempt->socket, larm_tcp_sign(job_key_of(attempt->dial),
                                                               LARM_TCP_PROOF, &attempt->terms));

    attempt->state = SENT_PROOF;
    if (error != 0)
        fail_attempt(attempt, error);
}

static void succeed(struct attempt *attempt)
{
    struct larm_tcp_link *link = attempt->dial->link;

    larm_tcp_link_start(link, &attempt->socket);
    end_dial(attempt->dial);
    if (!link->leaving)
        link->socket.endpoint->events.connected(link->context);
}

static void on_answer(struct attempt *attempt)
{
    enum larm_tcp_step sent = attempt->state == SENT_HELLO ? LARM_TCP_HELLO : LARM_TCP_PROOF;

    switch (larm_tcp_check_answer(job_key_of(attempt->dial), sent, &attempt->incoming.greeting,
                                  &attempt->terms)) {
    case LARM_TCP_CHALLENGE:
        settle_on(attempt);
        send_proof(attempt);
        break;
    case LARM_TCP_ACCEPT:
        succeed(attempt);
        break;
    case LARM_TCP_BUSY:
        settle_on(attempt);
        back_off(attempt);
        break;
    case LARM_TCP_REJECT:
        fail_attempt(attempt, EKEYREJECTED);
        break;
    default:
        fail_attempt(attempt, EPROTO);
    }
}

static void on_ready(struct larm_tcp_socket *socket, uint32_t events)
{
    struct attempt *attempt = LARM_CONTAINER_OF(socket, struct attempt, socket);

    (void)events;
    if (attempt->state == CONNECTING) {
        send_hello(attempt);
        return;
    }
    int error = larm_tcp_receive_greeting(socket, &attempt->incoming);
    if (error == 0)
        on_answer(attempt);
    else if (error != EAGAIN)
        fail_attempt(attempt, error);
}

static void on_silent(struct larm_tcp_socket *socket)
{
    struct attempt *attempt = LARM_CONTAINER_OF(socket, struct attempt, socket);

    fail_attempt(attempt, ETIMEDOUT);
    attempt->dial->in_vain = LARM_NEVER / 2; /* the timeout has been served already */
}

static const char *describe(int error)
{
    switch (error) {
    case ECONNREFUSED:
        return "refused, so that process has ended or a firewall is in the way";
    case EKEYREJECTED:
        return "another job, rank or version of the library answered";
    case EPROTO:
        return "what answered does not have this job's key";
    case ETIMEDOUT:
        return "no answer within ARMCI_TIMEOUT";
    case EMFILE:
        return "this process is out of descriptors, so raise ulimit -n";
    default:
        return larm_strerror(error);
    }
}

static void give_up(struct dial *dial)
{
    char failure[1024];
    /* The likeliest remedy comes first, since a long list may be cut short. */
    size_t used = (size_t)snprintf(failure, sizeof failure, "%sno TCP connection could be made:",
                                   dial->has_more_addresses
                                       ? "its host has more addresses than it can publish, so name "
                                         "the right interface in ARMCI_TCP_INTERFACE; "
                                       : "");

    for (int i = 0; i < dial->count && used < sizeof failure; i++) {
        const struct attempt *attempt = &dial->attempts[i];

        if (attempt->error != 0)
            used += (size_t)snprintf(failure + used, sizeof failure - used, " %s: %s;",
                                     larm_tcp_place_text(&attempt->socket.peer).text,
                                     describe(attempt->error));
    }
    if (used < sizeof failure)
        snprintf(failure + used, sizeof failure - used,
                 " check that host, the network, ARMCI_TCP_INTERFACE and ARMCI_TCP_PORTS");
    end_dial(dial);
    larm_tcp_link_finish(dial->link, dial->link->leaving ? NULL : failure);
}

static void run_timer(struct attempt *attempt, uint64_t now)
{
    if (attempt->state == RESTING && now >= attempt->due) {
        start_attempt(attempt, now);
    } else if (attempt->state == CONNECTING && now >= attempt->due) {
        /* It may be we who were held up. */
        send_hello(attempt);
        if (attempt->state == CONNECTING)
            fail_attempt(attempt, ETIMEDOUT);
    }
}

static void advance(struct dial *dial, uint64_t now)
{
    struct larm_tcp_endpoint *endpoint = endpoint_of(dial);
    bool connected = false;
    uint64_t due = LARM_NEVER;

    for (int i = 0; i < dial->count; i++) {
        struct attempt *attempt = &dial->attempts[i];

        connected |= attempt->state == SENT_HELLO || attempt->state == SENT_PROOF;
        run_timer(attempt, now);
        if (attempt->state == RESTING || attempt->state == CONNECTING)
            due = larm_min(due, attempt->due);
        else if (attempt->state != HOPELESS)
            due = larm_min(due, now + endpoint->tick);
    }
    /* Time for which this process was stopped is not held against the peer. */
    if (!connected)
        dial->in_vain += larm_min(now - dial->updated, CONNECT_PATIENCE);
    dial->updated = now;

    bool expired = !connected && dial->in_vain > larm_settings.timeout + 4 * endpoint->tick;
    if (due == LARM_NEVER || expired || dial->link->leaving)
        give_up(dial);
    else
        endpoint->dials_due = larm_min(endpoint->dials_due, due);
}

void larm_tcp_dial_timers(struct larm_tcp_endpoint *endpoint, uint64_t now)
{
    endpoint->dials_due = LARM_NEVER;
    LARM_LIST_FOREACH(item, &endpoint->dials) {
        struct dial *dial = LARM_CONTAINER_OF(item, struct dial, entry);

        /* A handler may have begun this dial since now was read. */
        advance(dial, larm_max(now, dial->updated));
    }
}

void larm_tcp_dial(struct larm_tcp_link *link, const struct larm_net_address *address)
{
    static const struct larm_tcp_handlers handlers = {.ready = on_ready, .silent = on_silent};
    struct larm_tcp_endpoint *endpoint = link->socket.endpoint;
    struct dial *dial = larm_calloc(1, sizeof *dial);
    struct larm_tcp_places places;

    larm_tcp_unpack(address, &places);
    larm_tcp_order(&endpoint->device->host, &places);
    dial->link = link;
    dial->count = places.count;
    dial->has_more_addresses = places.left_out > 0;
    dial->updated = larm_now();

    int first = endpoint->lucky_place < places.count ? endpoint->lucky_place : 0;
    for (int i = 0; i < places.count; i++) {
        struct attempt *attempt = &dial->attempts[i];
        int turn = i == first ? 0 : i + (i < first);

        larm_tcp_socket_init(&attempt->socket, endpoint, &handlers);
        attempt->socket.peer = places.at[i];
        attempt->dial = dial;
        attempt->backoff.longest = LONGEST_PAUSE;
        attempt->state = RESTING;
        attempt->due = dial->updated + (uint64_t)turn * larm_min(HEAD_START, endpoint->tick);
        attempt->terms.origin = (uint32_t)endpoint->device->job.rank;
        attempt->terms.server = (uint32_t)link->rank;
    }
    larm_list_append(&endpoint->dials, &dial->entry);
    endpoint->unsettled++;
    endpoint->dials_due = 0;
    if (places.count > 0)
        start_attempt(&dial->attempts[first], dial->updated);
}

void larm_tcp_dial_stop(struct larm_tcp_endpoint *endpoint)
{
    LARM_LIST_FOREACH(item, &endpoint->dials)
        end_dial(LARM_CONTAINER_OF(item, struct dial, entry));
}
