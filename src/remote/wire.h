/*
 * The records inside a message, little-endian, each starting on a multiple of 8 bytes. Decoding is
 * pure, and checks all that can be checked without knowing the heap.
 */
#ifndef LARM_REMOTE_WIRE_H
#define LARM_REMOTE_WIRE_H

#include "node/inbox.h"
#include "node/word.h"
#include "shape/kernels.h"
#include "shape/layout.h"

#define LARM_WIRE_ALIGNMENT ((size_t)8)
/* Longer segments of a vector go one by one. */
#define LARM_LONGEST_SEGMENT ((size_t)4096)
#define LARM_MAX_SEGMENTS ((size_t)1024)

/* What follows the head is given for each; "answered" ones get LARM_REPLY_DATA, in order. */
enum larm_request_kind {
    LARM_REQUEST_PUT = 1,  /* axes, data */
    LARM_REQUEST_ACC,      /* scale, axes, data */
    LARM_REQUEST_GET,      /* axes; answered with the whole patch */
    LARM_REQUEST_PUT_LIST, /* addresses, data */
    LARM_REQUEST_ACC_LIST, /* scale, addresses, data */
    LARM_REQUEST_GET_LIST, /* addresses; answered with the segments */
    LARM_REQUEST_WORD,     /* answered with the old value, in 8 bytes */
    LARM_REQUEST_FLAG,     /* a word update with no answer */
    LARM_REQUEST_NOTIFICATION,
    LARM_REQUEST_PACKET, /* envelope, body */
    LARM_REQUEST_LOCK,   /* gets LARM_REPLY_LOCK, in any order */
    LARM_REQUEST_UNLOCK,
    LARM_REQUEST_LOOKUP,    /* answered with the struct larm_found_block at address */
    LARM_REQUEST_ACK,       /* answered with no data */
    LARM_REQUEST_BYE,       /* likewise, and the last on its link */
    LARM_REQUEST_ABORT,     /* the job has failed, and its cause has been reported */
    LARM_REQUEST_WORD_LIST, /* addresses, operands, expected values; may fetch */
    LARM_REQUEST_PUT_PULL,  /* axes, source; answered with no data */
    LARM_REQUEST_ACC_PULL   /* scale, axes, source; likewise */
};

/* Where a server reads a request's data, packed. */
struct larm_source {
    uint64_t address;
    uint64_t rkey;
    uint64_t bytes;
};

/*
 * An accumulate's variant has its element in the low bits, then this, and then the caller's float
 * mode. This says that the scale's first byte is an operation instead.
 */
#define LARM_HAS_OPERATION 8U
#define LARM_FLOAT_MODE_SHIFT 4

/* Added to an operation. The request is then answered with the old values, packed. */
#define LARM_FETCHES 0x80U
/* By one record. */
#define LARM_MOST_FETCHED (16 * LARM_KIB)

/* The arrays of values that follow the addresses in a list of words. */
static inline size_t larm_op_arguments(enum larm_op op)
{
    return op == LARM_FETCH ? 0 : op == LARM_COMPARE_SWAP ? 2 : 1;
}

struct larm_request_head {
    uint32_t bytes; /* of the record, without padding */
    uint8_t kind;
    uint8_t variant; /* the element and mode, the word operation, or whether a lock may wait */
    uint16_t count;  /* levels, segments, or a word's width */
    int32_t target;
    uint32_t sequence; /* counts the records on its link */
    uint64_t address;
    union {
        uint64_t row; /* bytes in each row or segment */
        uint64_t operand;
        uint64_t cookie;
        uint64_t status; /* of an abort */
    };
    union {
        uint64_t offset; /* of this data in the patch's packed order */
        uint64_t expected;
    };
};

enum larm_reply_kind {
    LARM_REPLY_DATA = 1, /* the next bytes of the oldest answer not yet complete */
    LARM_REPLY_LOCK,
    LARM_REPLY_LEAVE, /* the server needs this link for another rank */
    LARM_REPLY_ABORT
};

enum larm_lock_verdict { LARM_LOCK_GRANTED, LARM_LOCK_BUSY, LARM_LOCK_ASK_AGAIN };

struct larm_reply_head {
    uint32_t bytes;
    uint8_t kind;
    uint8_t verdict;
    uint16_t unused;
    uint32_t sequence;
    uint32_t cookie; /* of the lock request, or an abort's status */
};

/* Pointers lead into the message. Members that a kind does not have are zero. */
struct larm_decoded_request {
    const struct larm_request_head *head;
    struct larm_scale scale; /* its value is NULL if there is an operation */
    enum larm_op op;
    bool fetches;
    unsigned float_mode;
    struct larm_layout patch;
    struct larm_span span; /* of the patch or the word; of segments, once they are checked */
    size_t total;          /* bytes in the patch or the segments */
    void *const *segments;
    const struct larm_envelope *envelope;
    const struct larm_source *source; /* then data_bytes is its length, and there is no data yet */
    const char *data;
    size_t data_bytes;
};

struct larm_decoded_reply {
    const struct larm_reply_head *head;
    const char *data;
    size_t data_bytes;
};

/*
 * Each decodes the first record of an 8-byte aligned message. They return the bytes that it takes,
 * padding included, or 0 and what is wrong with it.
 */
size_t larm_decode_request(const void *message, size_t bytes, struct larm_decoded_request *request,
                           const char **fault);
size_t larm_decode_reply(const void *message, size_t bytes, struct larm_decoded_reply *reply,
                         const char **fault);

/* Pads a record of the given length with zeroes, and returns the padded length. */
static inline size_t larm_wire_pad(void *record, size_t bytes)
{
    const size_t padded = larm_round_up(bytes, LARM_WIRE_ALIGNMENT);

    if (padded != bytes)
        memset((char *)record + bytes, 0, padded - bytes);
    return padded;
}

#endif
