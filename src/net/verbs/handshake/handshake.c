#include "net/verbs/handshake/handshake.h"

#define FIRST_INTERVAL (10 * LARM_MILLISECOND)
#define LONGEST_INTERVAL (500 * LARM_MILLISECOND)
/* A busy server is making room, so the interval grows more slowly than for a silent one. */
#define BUSY_STEP LARM_MILLISECOND
/* However short the patience, this many datagrams must be lost before it runs out. */
#define FEWEST_ATTEMPTS 16

struct larm_handshake larm_handshake_make(uint64_t patience, uint64_t seed)
{
    const uint64_t longest = larm_min(LONGEST_INTERVAL, patience / FEWEST_ATTEMPTS + 1);

    return (struct larm_handshake){
        .patience = patience, .backoff = {longest, seed, 0}, .due = LARM_NEVER};
}

const char *larm_handshake_state_name(enum larm_handshake_state state)
{
    static const char *const names[] = {"idle",     "requesting", "accepted", "established",
                                        "draining", "breaking",   "closed"};

    return names[state];
}

static void enter(struct larm_handshake *handshake, enum larm_handshake_state state)
{
    handshake->state = state;
    handshake->waited = 0;
    handshake->due = LARM_NEVER;
}

static unsigned start_asking(struct larm_handshake *handshake, enum larm_handshake_state state,
                             unsigned question, uint64_t now)
{
    enter(handshake, state);
    handshake->due = now + larm_net_pause(&handshake->backoff, FIRST_INTERVAL);
    return question;
}

static unsigned finish(struct larm_handshake *handshake, unsigned actions)
{
    enter(handshake, LARM_HANDSHAKE_CLOSED);
    handshake->open = false;
    return actions;
}

/* Returns whether any patience is left. */
static bool back_off(struct larm_handshake *handshake, uint64_t now)
{
    handshake->waited += handshake->backoff.interval;
    handshake->due = now + larm_net_back_off(&handshake->backoff, FIRST_INTERVAL);
    return handshake->waited < handshake->patience;
}

static unsigned step_idle(struct larm_handshake *handshake, enum larm_handshake_event event,
                          uint64_t now)
{
    if (event == LARM_HANDSHAKE_CONNECT)
        return start_asking(handshake, LARM_HANDSHAKE_REQUESTING, LARM_HANDSHAKE_SEND_REQUEST, now);
    if (event != LARM_HANDSHAKE_ADMIT)
        return 0;
    enter(handshake, LARM_HANDSHAKE_ACCEPTED);
    return LARM_HANDSHAKE_SEND_ACKNOWLEDGE;
}

static unsigned step_requesting(struct larm_handshake *handshake, enum larm_handshake_event event,
                                uint64_t now)
{
    switch (event) {
    case LARM_HANDSHAKE_GOT_ACKNOWLEDGE:
        enter(handshake, LARM_HANDSHAKE_ESTABLISHED);
        handshake->open = true;
        return LARM_HANDSHAKE_REPORT_CONNECTED;
    case LARM_HANDSHAKE_GOT_BUSY:
        handshake->waited = 0;
        handshake->backoff.interval = larm_min(handshake->backoff.interval,
                                               FIRST_INTERVAL + ++handshake->refusals * BUSY_STEP);
        return 0;
    case LARM_HANDSHAKE_GOT_REFUSE:
    case LARM_HANDSHAKE_FAULT:
        return finish(handshake, LARM_HANDSHAKE_REPORT_FAILED);
    case LARM_HANDSHAKE_DISCONNECT:
        return start_asking(handshake, LARM_HANDSHAKE_BREAKING, LARM_HANDSHAKE_SEND_BREAK, now);
    case LARM_HANDSHAKE_TIMER:
        if (back_off(handshake, now))
            return LARM_HANDSHAKE_SEND_REQUEST;
        return finish(handshake, LARM_HANDSHAKE_REPORT_FAILED);
    default:
        return 0;
    }
}

/* Accepted, established or draining. */
static unsigned step_connected(struct larm_handshake *handshake, enum larm_handshake_event event,
                               uint64_t now)
{
    switch (event) {
    case LARM_HANDSHAKE_GOT_REQUEST:
        return handshake->open ? 0 : LARM_HANDSHAKE_SEND_ACKNOWLEDGE;
    case LARM_HANDSHAKE_TRAFFIC:
        handshake->open = true;
        if (handshake->state == LARM_HANDSHAKE_ACCEPTED)
            enter(handshake, LARM_HANDSHAKE_ESTABLISHED);
        return 0;
    case LARM_HANDSHAKE_DISCONNECT:
        enter(handshake, LARM_HANDSHAKE_DRAINING);
        return 0;
    case LARM_HANDSHAKE_DRAINED:
        if (handshake->state != LARM_HANDSHAKE_DRAINING)
            return 0;
        return start_asking(handshake, LARM_HANDSHAKE_BREAKING, LARM_HANDSHAKE_SEND_BREAK, now);
    case LARM_HANDSHAKE_FAULT:
        return finish(handshake, LARM_HANDSHAKE_REPORT_FAILED);
    default:
        return 0;
    }
}

static unsigned step_breaking(struct larm_handshake *handshake, enum larm_handshake_event event,
                              uint64_t now)
{
    switch (event) {
    case LARM_HANDSHAKE_GOT_BROKEN:
    case LARM_HANDSHAKE_FAULT: /* the peer let go, and its answer was lost */
        return finish(handshake, LARM_HANDSHAKE_REPORT_CLOSED);
    case LARM_HANDSHAKE_TRAFFIC:
        handshake->open = true;
        return 0;
    case LARM_HANDSHAKE_TIMER:
        /* While the queue pairs are open, a peer that is gone shows as a fault. */
        if (back_off(handshake, now) || handshake->open)
            return LARM_HANDSHAKE_SEND_BREAK;
        return finish(handshake, LARM_HANDSHAKE_REPORT_CLOSED);
    default:
        return 0;
    }
}

unsigned larm_handshake_step(struct larm_handshake *handshake, enum larm_handshake_event event,
                             uint64_t now)
{
    if (handshake->state == LARM_HANDSHAKE_IDLE)
        return step_idle(handshake, event, now);
    if (handshake->state == LARM_HANDSHAKE_CLOSED)
        return 0;
    if (event == LARM_HANDSHAKE_GOT_LEAVE)
        return finish(handshake, LARM_HANDSHAKE_REPORT_CLOSED);
    if (event == LARM_HANDSHAKE_GOT_BREAK) {
        /* What we have sent must arrive first. The peer will ask again. */
        if (handshake->state == LARM_HANDSHAKE_DRAINING && handshake->open)
            return 0;
        return finish(handshake, LARM_HANDSHAKE_SEND_BROKEN | LARM_HANDSHAKE_REPORT_CLOSED);
    }
    if (handshake->state == LARM_HANDSHAKE_REQUESTING)
        return step_requesting(handshake, event, now);
    if (handshake->state == LARM_HANDSHAKE_BREAKING)
        return step_breaking(handshake, event, now);
    return step_connected(handshake, event, now);
}

enum larm_handshake_verdict larm_handshake_screen(enum larm_verbs_datagram_type type,
                                                  uint64_t serial, uint64_t newest, uint64_t live)
{
    if (type == LARM_VERBS_ACKNOWLEDGE || type == LARM_VERBS_BUSY || type == LARM_VERBS_REFUSE)
        return LARM_HANDSHAKE_IGNORE;
    if (serial == live)
        return LARM_HANDSHAKE_DELIVER;
    if (type == LARM_VERBS_REQUEST)
        return serial > newest ? LARM_HANDSHAKE_CONSIDER : LARM_HANDSHAKE_IGNORE;
    return type == LARM_VERBS_BROKEN ? LARM_HANDSHAKE_IGNORE : LARM_HANDSHAKE_FORGET;
}
