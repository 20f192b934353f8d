/* The handshake's datagrams and a server's published address, to and from bytes. Pure. */
#ifndef LARM_NET_VERBS_HANDSHAKE_DATAGRAM_H
#define LARM_NET_VERBS_HANDSHAKE_DATAGRAM_H

#include "net/verbs/port/address.h"
#include "net/verbs/wire.h"

#define LARM_VERBS_DATAGRAM_BYTES 104

enum larm_verbs_datagram_type {
    LARM_VERBS_REQUEST,
    LARM_VERBS_ACKNOWLEDGE,
    LARM_VERBS_BUSY,   /* refused for now */
    LARM_VERBS_REFUSE, /* refused for good */
    LARM_VERBS_BREAK,
    LARM_VERBS_BROKEN,
    LARM_VERBS_LEAVE, /* the sender has closed its endpoint, and will not listen for an answer */
    LARM_VERBS_DATAGRAM_TYPES
};

/* Where an endpoint takes datagrams. */
struct larm_verbs_contact {
    struct larm_verbs_location location;
    uint32_t queue_pair;
};

/* One side's terms for a link. */
struct larm_verbs_terms {
    uint32_t queue_pair;
    uint32_t first_packet;
    uint8_t mtu; /* an enum ibv_mtu */
    uint8_t read_depth;
    uint16_t window; /* messages that the other side may have unconsumed */
    uint32_t max_transfer;
    struct larm_verbs_ring ring; /* of no bytes unless there is no shared queue */
};

struct larm_verbs_datagram {
    uint16_t version; /* if it is not ours, the members after sender are zero */
    enum larm_verbs_datagram_type type;
    bool from_server;
    uint32_t origin; /* the rank that asked for the link */
    uint64_t serial; /* of the link; each of an origin's is greater than the last */
    uint64_t nonce;  /* of the server's endpoint */
    struct larm_verbs_contact sender;
    uint16_t sent;                 /* in a break: the sequence number after the last message */
    uint16_t error;                /* refused, or busy for want of room: an errno value */
    struct larm_verbs_terms terms; /* in a request or an acknowledgement */
};

void larm_verbs_encode(const struct larm_verbs_datagram *datagram, const struct larm_key *job_key,
                       uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES]);
/* False unless the bytes prove the job key and every field is within its range. */
bool larm_verbs_decode(const uint8_t *bytes, size_t length, const struct larm_key *job_key,
                       struct larm_verbs_datagram *datagram);

/* Leaves max_datagram as it is. */
void larm_verbs_encode_address(const struct larm_verbs_contact *contact, uint64_t nonce,
                               struct larm_net_address *address);
void larm_verbs_decode_address(const struct larm_net_address *address,
                               struct larm_verbs_contact *contact, uint64_t *nonce);
struct larm_verbs_contact larm_verbs_decode_contact(const struct larm_net_contact *contact);

/* The job's Q_Key, which spares it other jobs' datagrams. It is no secret. */
uint32_t larm_verbs_qkey(const struct larm_key *job_key);
/* The secret that begins each datagram of a lane. A proof of its every byte would be too slow. */
uint64_t larm_verbs_token(const struct larm_key *job_key);

#endif
