/* Writes requests and replies to a link, dividing long data among records. */
#ifndef LARM_REMOTE_RECORD_H
#define LARM_REMOTE_RECORD_H

#include "net/net.h"
#include "shape/layout.h"

/* What precedes the data. The head begins with the record's length, which is filled in. */
struct larm_preamble {
    const void *head;
    size_t head_bytes;
    const void *parts;
    size_t parts_bytes;
};

/* Data that has yet to be sent: the bytes from `from` to `to` of its packed order. */
struct larm_cargo {
    const struct larm_layout *patch;
    void *const *segments; /* if not NULL, of patch->row bytes each, in place of the patch */
    size_t from;
    size_t to;
    size_t grain; /* it is divided only at multiples of this */
};

enum larm_record_fate { LARM_RECORD_NO_ROOM, LARM_RECORD_HELD, LARM_RECORD_FLUSHED };

/* Adds one record, with as much of the cargo as suits, and advances cargo->from. */
enum larm_record_fate larm_record_write(struct larm_net_link *link,
                                        const struct larm_preamble *preamble,
                                        struct larm_cargo *cargo);

#endif
