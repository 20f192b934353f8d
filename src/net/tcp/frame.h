/*
 * Messages on a byte stream. A frame is a 32-bit length, a 32-bit kind, and that many bytes padded
 * to a multiple of 8. Pure: the caller moves the bytes and owns the buffer.
 */
#ifndef LARM_NET_TCP_FRAME_H
#define LARM_NET_TCP_FRAME_H

#include "net/common/bytes.h"

/* 128 KiB of data, and room for the records that describe it. */
#define LARM_TCP_MAX_MESSAGE (128 * LARM_KIB + 256)
#define LARM_TCP_HEADER ((size_t)8)
#define LARM_TCP_MAX_FRAME (LARM_TCP_HEADER + LARM_TCP_MAX_MESSAGE)
/* How far past the end of a large frame to read, in the hope of finding the next one whole. */
#define LARM_TCP_LOOKAHEAD ((size_t)512)
/* A frame that begins in the first half can be completed where it lies. */
#define LARM_TCP_BUFFER (2 * (LARM_TCP_MAX_FRAME + LARM_TCP_LOOKAHEAD))

enum larm_tcp_frame {
    LARM_TCP_PARTIAL, /* never sent: more bytes are needed */
    LARM_TCP_MESSAGE,
    LARM_TCP_GOODBYE,  /* the sender is closing on purpose; its death would close the socket too */
    LARM_TCP_MALFORMED /* never sent */
};

/* Bytes start to end of buffer have been received and not yet consumed. */
struct larm_tcp_reader {
    unsigned char *buffer; /* LARM_TCP_BUFFER bytes, 8-byte aligned */
    size_t start;
    size_t end;
};

static inline void larm_tcp_write_header(unsigned char *header, enum larm_tcp_frame kind,
                                         size_t bytes)
{
    larm_net_store(header, 4, bytes);
    larm_net_store(header + 4, 4, kind);
}

/*
 * How many bytes to receive at buffer + end, once next has returned PARTIAL. The caller adds what
 * it got to end. May move a short unfinished frame.
 */
size_t larm_tcp_reader_room(struct larm_tcp_reader *reader);

/* Consumes one frame. Sets message and bytes for a MESSAGE. */
enum larm_tcp_frame larm_tcp_reader_next(struct larm_tcp_reader *reader, const void **message,
                                         size_t *bytes);

#endif
