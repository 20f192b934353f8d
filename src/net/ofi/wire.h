/* What the libfabric transport puts on the wire, and in a server's address. */
#ifndef LARM_NET_OFI_WIRE_H
#define LARM_NET_OFI_WIRE_H

#include "net/net.h"

/* The longest message, with its header. */
#define LARM_OFI_BUFFER_BYTES (32 * LARM_KIB)
#define LARM_OFI_NAME_BYTES 88

/* How many messages a sender may be ahead of its receiver. */
#define LARM_OFI_WINDOW_TO_SERVER 32
#define LARM_OFI_WINDOW_TO_ORIGIN 8

enum larm_ofi_kind {
    LARM_OFI_HELLO,   /* from an origin, as a greeting */
    LARM_OFI_WELCOME, /* the server's answer, likewise */
    LARM_OFI_DATA,
    LARM_OFI_CREDIT, /* only a header, and outside the window */
    LARM_OFI_NUDGE   /* only a header: RMA is under way, so the server had better keep polling */
};

struct larm_ofi_header {
    uint64_t token;    /* names the link. The origin draws it, and no stranger can guess it */
    uint16_t consumed; /* messages that the sender has taken from the receiver, modulo 2^16 */
    uint16_t kind;
    uint32_t version;
};

/* What fi_getname gives. */
struct larm_ofi_name {
    unsigned char bytes[LARM_OFI_NAME_BYTES];
};

struct larm_ofi_greeting {
    struct larm_ofi_header header;
    uint64_t nonce; /* the server's */
    uint64_t rank;  /* the origin's */
    struct larm_ofi_name sender;
    uint64_t proof;
};

struct larm_ofi_address {
    uint64_t dialect; /* a digest of all that two endpoints must share */
    uint64_t nonce;
    uint64_t beacon; /* a word that origins read, to see that the server is still there */
    uint64_t beacon_key;
    struct larm_ofi_name name;
};
_Static_assert(sizeof(struct larm_ofi_address) <= sizeof(struct larm_net_address),
               "a server's address must fit");

#define LARM_OFI_MAX_MESSAGE (LARM_OFI_BUFFER_BYTES - sizeof(struct larm_ofi_header))

#endif
