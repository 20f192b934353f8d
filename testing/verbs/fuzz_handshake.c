/*
 * libFuzzer target for the verbs handshake. The input is tried as a datagram, with and without a
 * valid proof, and then read as a script for an origin, a server and a network that may deliver
 * anything ever sent, any number of times, whole or damaged.
 */
#include "fuzz/fuzz.h"
#include "net/verbs/handshake/handshake.h"

#define HISTORY 32
#define PATIENCE (100 * LARM_MILLISECOND)
#define REPORTS_END (LARM_HANDSHAKE_REPORT_CLOSED | LARM_HANDSHAKE_REPORT_FAILED)

struct side {
    struct larm_handshake handshake;
    uint64_t serial; /* 0 if it has no connection */
    int connects;
};

struct world {
    struct side sides[2]; /* by role */
    uint64_t last_serial;
    uint64_t newest;
    uint64_t last_admitted;
    uint64_t now;
    uint8_t history[HISTORY][LARM_VERBS_DATAGRAM_BYTES];
    size_t sent;
};

static const struct larm_key job_key = {{3, 5}};

static void try_as_datagram(const uint8_t *data, size_t size)
{
    enum { PROVED = LARM_VERBS_DATAGRAM_BYTES - 8 };
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES] = {0};
    struct larm_verbs_datagram datagram;

    MUST(!larm_verbs_decode(data, size, &(struct larm_key){{7, 11}}, &datagram));
    memcpy(bytes, data, larm_min(size, PROVED));
    for (size_t i = 0; i < 8; i++)
        bytes[PROVED + i] = (uint8_t)(larm_siphash(&job_key, bytes, PROVED) >> (8 * i));
    if (!larm_verbs_decode(bytes, sizeof bytes, &job_key, &datagram))
        return;
    MUST(datagram.type < LARM_VERBS_DATAGRAM_TYPES && datagram.serial > 0 &&
         datagram.sender.location.network < LARM_VERBS_NETWORK_COUNT);
    if (datagram.version == LARM_WIRE_VERSION && datagram.type <= LARM_VERBS_ACKNOWLEDGE)
        MUST(datagram.terms.window > 0 && datagram.terms.mtu <= IBV_MTU_4096 &&
             datagram.terms.ring.bytes <= LARM_VERBS_MAX_RING &&
             datagram.terms.max_transfer > LARM_VERBS_MAX_MESSAGE);

    uint8_t again[LARM_VERBS_DATAGRAM_BYTES];

    larm_verbs_encode(&datagram, &job_key, bytes);
    MUST(larm_verbs_decode(bytes, sizeof bytes, &job_key, &datagram));
    larm_verbs_encode(&datagram, &job_key, again);
    MUST(memcmp(bytes, again, sizeof bytes) == 0);
}

static void emit(struct world *world, int role, enum larm_verbs_datagram_type type, uint64_t serial)
{
    const struct larm_verbs_datagram datagram = {
        .version = LARM_WIRE_VERSION,
        .type = type,
        .from_server = role == LARM_NET_SERVER,
        .serial = serial,
        .terms = {.mtu = IBV_MTU_1024, .read_depth = 1, .window = 1, .max_transfer = LARM_MIB}};

    larm_verbs_encode(&datagram, &job_key, world->history[world->sent++ % HISTORY]);
}

static void step(struct world *world, int role, enum larm_handshake_event event)
{
    static const enum larm_verbs_datagram_type types[] = {
        LARM_VERBS_REQUEST, LARM_VERBS_ACKNOWLEDGE, LARM_VERBS_BREAK, LARM_VERBS_BROKEN};
    struct side *const side = &world->sides[role];
    const unsigned actions = larm_handshake_step(&side->handshake, event, world->now);
    const enum larm_handshake_state state = side->handshake.state;
    const bool asks = state == LARM_HANDSHAKE_REQUESTING || state == LARM_HANDSHAKE_BREAKING;

    /* A side that has no connection does nothing; one that waits for an answer has a timer. */
    MUST(side->serial != 0 || actions == 0);
    MUST(asks == (side->handshake.due != LARM_NEVER));
    MUST(!asks || side->handshake.due <= world->now + PATIENCE);
    MUST(!(actions &
           (role == LARM_NET_SERVER ? LARM_HANDSHAKE_SEND_REQUEST | LARM_HANDSHAKE_REPORT_CONNECTED
                                    : LARM_HANDSHAKE_SEND_ACKNOWLEDGE)));
    for (size_t i = 0; i < LARM_COUNT_OF(types); i++) {
        if (actions & (1U << i))
            emit(world, role, types[i], side->serial);
    }
    if (actions & LARM_HANDSHAKE_REPORT_CONNECTED)
        MUST(++side->connects == 1 && side->serial <= world->last_admitted);
    MUST(side->serial == 0 || ((actions & REPORTS_END) != 0) == (state == LARM_HANDSHAKE_CLOSED));
    if (actions & REPORTS_END)
        side->serial = 0;
}

static void begin(struct world *world, int role, uint64_t serial)
{
    world->sides[role] = (struct side){larm_handshake_make(PATIENCE, serial), serial, 0};
    step(world, role, role == LARM_NET_SERVER ? LARM_HANDSHAKE_ADMIT : LARM_HANDSHAKE_CONNECT);
}

static void serve(struct world *world, const struct larm_verbs_datagram *datagram, unsigned mood)
{
    const uint64_t serial = datagram->serial;

    switch (larm_handshake_screen(datagram->type, serial, world->newest,
                                  world->sides[LARM_NET_SERVER].serial)) {
    case LARM_HANDSHAKE_DELIVER:
        step(world, LARM_NET_SERVER, (enum larm_handshake_event)datagram->type);
        break;
    case LARM_HANDSHAKE_CONSIDER:
        MUST(serial > world->last_admitted);
        step(world, LARM_NET_SERVER, LARM_HANDSHAKE_GOT_LEAVE);
        if (mood < 2) {
            emit(world, LARM_NET_SERVER, mood ? LARM_VERBS_BUSY : LARM_VERBS_REFUSE, serial);
            break;
        }
        world->newest = world->last_admitted = serial;
        begin(world, LARM_NET_SERVER, serial);
        break;
    case LARM_HANDSHAKE_FORGET:
        world->newest = larm_max(world->newest, serial);
        emit(world, LARM_NET_SERVER, LARM_VERBS_BROKEN, serial);
        break;
    case LARM_HANDSHAKE_IGNORE:
        break;
    }
}

static void deliver(struct world *world, uint8_t choice, uint8_t damage)
{
    uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES];
    struct larm_verbs_datagram datagram;

    if (world->sent == 0)
        return;
    memcpy(bytes, world->history[choice % HISTORY % world->sent], sizeof bytes);
    bytes[choice % sizeof bytes] ^= damage;
    MUST(larm_verbs_decode(bytes, sizeof bytes, &job_key, &datagram) == (damage == 0));
    if (damage)
        return;
    if (!datagram.from_server)
        serve(world, &datagram, choice / HISTORY);
    else if (datagram.serial == world->sides[LARM_NET_ORIGIN].serial)
        step(world, LARM_NET_ORIGIN, (enum larm_handshake_event)datagram.type);
}

static void obey(struct world *world, uint8_t command, uint8_t argument)
{
    static const enum larm_handshake_event local[] = {LARM_HANDSHAKE_DISCONNECT,
                                                      LARM_HANDSHAKE_DRAINED,
                                                      LARM_HANDSHAKE_TRAFFIC, LARM_HANDSHAKE_FAULT};
    const int role = argument % 2;
    const struct side *const side = &world->sides[role];

    if (command % 8 == 0 && world->sides[LARM_NET_ORIGIN].serial == 0) {
        begin(world, LARM_NET_ORIGIN, ++world->last_serial);
    } else if (command % 8 == 1) {
        step(world, role, local[argument / 2 % LARM_COUNT_OF(local)]);
    } else if (command % 8 == 2 && side->handshake.due != LARM_NEVER) {
        world->now = larm_max(world->now, side->handshake.due);
        step(world, role, LARM_HANDSHAKE_TIMER);
    } else if (command % 8 == 3 && side->serial != 0) {
        emit(world, role, LARM_VERBS_LEAVE, side->serial);
    } else {
        deliver(world, argument, command % 8 == 4 ? command : 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct side none = {.handshake = larm_handshake_make(PATIENCE, 0)};
    struct world world = {.sides = {none, none}};

    try_as_datagram(data, size);
    for (size_t i = 0; i + 1 < size; i += 2)
        obey(&world, data[i], data[i + 1]);
    return 0;
}
