#include "remote/record.h"

#include "remote/network.h"
#include "remote/wire.h"
#include "shape/segments.h"

/* Less data than this is not worth a record of its own at the end of a message. */
#define SMALLEST_FRAGMENT (4 * LARM_KIB)
/* Less data, or shorter rows, are quicker packed than gathered by the transport. */
#define SMALLEST_GATHERED (16 * LARM_KIB)
#define SHORTEST_GATHERED_ROW (2 * LARM_KIB)

static bool is_worth_gathering(const struct larm_cargo *cargo)
{
    return larm_net.ops->commit_with && !cargo->segments &&
           cargo->to - cargo->from >= SMALLEST_GATHERED &&
           cargo->patch->row >= SHORTEST_GATHERED_ROW;
}

static size_t fragment_size(const struct larm_cargo *cargo, size_t room, bool gathered)
{
    /* The first and the last row may be partial, and padding takes a piece too. */
    const size_t most =
        gathered ? larm_min(room, (LARM_NET_MAX_PIECES - 2) * cargo->patch->row) : room;
    const size_t left = cargo->to - cargo->from;

    return left <= most ? left : most - most % cargo->grain;
}

static void gather(struct larm_net_link *link, size_t header, const struct larm_cargo *cargo,
                   size_t bytes)
{
    static const char padding[LARM_WIRE_ALIGNMENT];
    struct iovec pieces[LARM_NET_MAX_PIECES];
    size_t count = 0;

    for (size_t done = 0; done < bytes;) {
        const struct larm_run run = larm_layout_run(cargo->patch, cargo->from + done, bytes - done);

        for (size_t i = 0; i < run.rows; i++)
            pieces[count++] = (struct iovec){run.at + (ptrdiff_t)i * run.stride, run.row};
        done += run.row * run.rows;
    }
    if (bytes % LARM_WIRE_ALIGNMENT != 0)
        pieces[count++] =
            (struct iovec){(void *)padding, LARM_WIRE_ALIGNMENT - bytes % LARM_WIRE_ALIGNMENT};
    larm_net.ops->commit_with(link, header, pieces, count);
}

static void pack(char *packed, const struct larm_cargo *cargo, size_t bytes)
{
    const size_t row = cargo->patch->row;

    if (cargo->segments)
        larm_segments_pack(cargo->segments + cargo->from / row, row, packed, bytes / row);
    else
        larm_layout_pack(cargo->patch, cargo->from, packed, bytes);
}

enum larm_record_fate larm_record_write(struct larm_net_link *link,
                                        const struct larm_preamble *preamble,
                                        struct larm_cargo *cargo)
{
    const size_t header = preamble->head_bytes + preamble->parts_bytes;
    const size_t least =
        larm_min(cargo->to - cargo->from, larm_max(SMALLEST_FRAGMENT, cargo->grain));
    size_t room;
    char *record =
        larm_net.ops->reserve(link, larm_round_up(header + least, LARM_WIRE_ALIGNMENT), &room);

    if (!record)
        return LARM_RECORD_NO_ROOM;
    const bool gathered = is_worth_gathering(cargo);
    const size_t data = fragment_size(cargo, room - header, gathered);
    const uint32_t length = (uint32_t)(header + data);

    memcpy(record, preamble->head, preamble->head_bytes);
    memcpy(record, &length, sizeof length);
    if (preamble->parts_bytes > 0)
        memcpy(record + preamble->head_bytes, preamble->parts, preamble->parts_bytes);
    if (gathered) {
        gather(link, header, cargo, data);
        cargo->from += data;
        return LARM_RECORD_FLUSHED;
    }
    pack(record + header, cargo, data);
    larm_net.ops->commit(link, larm_wire_pad(record, length));
    cargo->from += data;
    if (cargo->from == cargo->to)
        return LARM_RECORD_HELD;
    /* It travels while the next is packed. */
    larm_net.ops->flush(link);
    return LARM_RECORD_FLUSHED;
}
