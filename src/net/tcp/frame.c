#include "net/tcp/frame.h"

#include <string.h>

/* Moving less than this costs less than the extra system call that would avoid the move. */
#define WORTH_MOVING (16 * LARM_KIB)

static size_t frame_bytes(const unsigned char *header)
{
    return LARM_TCP_HEADER + larm_round_up(larm_net_load(header, 4), 8);
}

size_t larm_tcp_reader_room(struct larm_tcp_reader *reader)
{
    size_t held = reader->end - reader->start;
    size_t needed = held >= LARM_TCP_HEADER ? frame_bytes(reader->buffer + reader->start) : 0;

    if (held < WORTH_MOVING && reader->start > 0) {
        memmove(reader->buffer, reader->buffer + reader->start, held);
        reader->start = 0;
        reader->end = held;
    }
    /* Stopping just past a large frame keeps what follows it short enough to move. */
    return (needed >= WORTH_MOVING ? needed : LARM_TCP_MAX_FRAME) + LARM_TCP_LOOKAHEAD - held;
}

enum larm_tcp_frame larm_tcp_reader_next(struct larm_tcp_reader *reader, const void **message,
                                         size_t *bytes)
{
    size_t held = reader->end - reader->start;

    if (held < LARM_TCP_HEADER)
        return LARM_TCP_PARTIAL;

    const unsigned char *header = reader->buffer + reader->start;
    uint64_t length = larm_net_load(header, 4);
    uint64_t kind = larm_net_load(header + 4, 4);

    if (kind == LARM_TCP_GOODBYE && length == 0)
        return LARM_TCP_GOODBYE;
    if (kind != LARM_TCP_MESSAGE || length == 0 || length > LARM_TCP_MAX_MESSAGE)
        return LARM_TCP_MALFORMED;
    if (held < frame_bytes(header))
        return LARM_TCP_PARTIAL;
    reader->start += frame_bytes(header);
    *message = header + LARM_TCP_HEADER;
    *bytes = length;
    return LARM_TCP_MESSAGE;
}
