/*
 * The life of one link, as a state machine over datagrams that may be lost, repeated,
 * reordered or replayed. Pure: the caller supplies events and the time, and performs the actions.
 * testing/verbs/handshake.pml is its model; change the two together.
 */
#ifndef LARM_NET_VERBS_HANDSHAKE_HANDSHAKE_H
#define LARM_NET_VERBS_HANDSHAKE_HANDSHAKE_H

#include "net/common/backoff.h"
#include "net/verbs/handshake/datagram.h"

enum larm_handshake_state {
    LARM_HANDSHAKE_IDLE,
    LARM_HANDSHAKE_REQUESTING, /* origin: asks until it is answered */
    LARM_HANDSHAKE_ACCEPTED,   /* server: acknowledged, but the origin may not know it yet */
    LARM_HANDSHAKE_ESTABLISHED,
    LARM_HANDSHAKE_DRAINING, /* finishing what was sent, before it breaks */
    LARM_HANDSHAKE_BREAKING, /* asks the peer to let go, until it has */
    LARM_HANDSHAKE_CLOSED
};

enum larm_handshake_event {
    /* The first are the datagram types, received. */
    LARM_HANDSHAKE_GOT_REQUEST = LARM_VERBS_REQUEST,
    LARM_HANDSHAKE_GOT_ACKNOWLEDGE = LARM_VERBS_ACKNOWLEDGE,
    LARM_HANDSHAKE_GOT_BUSY = LARM_VERBS_BUSY,
    LARM_HANDSHAKE_GOT_REFUSE = LARM_VERBS_REFUSE,
    LARM_HANDSHAKE_GOT_BREAK = LARM_VERBS_BREAK,
    LARM_HANDSHAKE_GOT_BROKEN = LARM_VERBS_BROKEN,
    LARM_HANDSHAKE_GOT_LEAVE = LARM_VERBS_LEAVE,
    LARM_HANDSHAKE_CONNECT,
    LARM_HANDSHAKE_ADMIT,
    LARM_HANDSHAKE_DISCONNECT,
    LARM_HANDSHAKE_DRAINED,
    LARM_HANDSHAKE_TRAFFIC, /* something came on the connected queue pair */
    LARM_HANDSHAKE_FAULT,   /* that queue pair failed */
    LARM_HANDSHAKE_TIMER    /* due has come */
};

/* A step returns a set of these, to be done in this order. */
enum larm_handshake_action {
    LARM_HANDSHAKE_SEND_REQUEST = 1 << 0,
    LARM_HANDSHAKE_SEND_ACKNOWLEDGE = 1 << 1,
    LARM_HANDSHAKE_SEND_BREAK = 1 << 2,
    LARM_HANDSHAKE_SEND_BROKEN = 1 << 3,
    LARM_HANDSHAKE_REPORT_CONNECTED = 1 << 4,
    LARM_HANDSHAKE_REPORT_CLOSED = 1 << 5,
    LARM_HANDSHAKE_REPORT_FAILED = 1 << 6
};

struct larm_handshake {
    enum larm_handshake_state state;
    bool open;         /* both queue pairs are known to be ready, so ours may send */
    uint64_t patience; /* how long to go on asking with no answer */
    uint64_t refusals;
    struct larm_net_backoff backoff;
    uint64_t waited; /* sums intervals, not clock time, so that being stopped costs no patience */
    uint64_t due;    /* LARM_NEVER if there is no timer */
};

struct larm_handshake larm_handshake_make(uint64_t patience, uint64_t seed);
unsigned larm_handshake_step(struct larm_handshake *handshake, enum larm_handshake_event event,
                             uint64_t now);
const char *larm_handshake_state_name(enum larm_handshake_state state);

/* What a server does with an origin's datagram. */
enum larm_handshake_verdict {
    LARM_HANDSHAKE_IGNORE,
    LARM_HANDSHAKE_DELIVER,  /* to the origin's live link */
    LARM_HANDSHAKE_CONSIDER, /* a new request: end any older link, then admit or refuse */
    LARM_HANDSHAKE_FORGET    /* of no live link: never admit its serial, and answer a break */
};

/* newest is the origin's greatest serial admitted or forgotten; live, its link's or 0. */
enum larm_handshake_verdict larm_handshake_screen(enum larm_verbs_datagram_type type,
                                                  uint64_t serial, uint64_t newest, uint64_t live);

#endif
