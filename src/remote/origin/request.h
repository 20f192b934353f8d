/* An operation from its submission until nothing more is expected of it. */
#ifndef LARM_REMOTE_ORIGIN_REQUEST_H
#define LARM_REMOTE_ORIGIN_REQUEST_H

#include "base/list.h"
#include "base/pool.h"
#include "net/net.h"
#include "remote/transfer.h"
#include "remote/wire.h"

enum larm_route {
    LARM_BY_SERVER,
    LARM_BY_RDMA,
    LARM_RDMA_IF_IN_ORDER, /* decided when its turn comes */
    LARM_MARKER,           /* sends nothing, and finishes after all before it */
    LARM_FENCE             /* a marker that also has earlier writes proved */
};

/* The target's bytes that an outstanding operation may still touch. */
struct larm_footprint {
    struct larm_list entry;
    struct larm_span span;
    /* If pitch is not 0, only the first `width` of every `pitch` bytes of the span. */
    uint32_t pitch;
    uint32_t width;
};

/* Strided patches that lie side by side in an array have overlapping spans, but other columns. */
void larm_footprint_set_columns(struct larm_footprint *footprint, const struct larm_layout *patch);

/* Fills LARM_LARGEST_ELEMENT bytes for the wire, and returns the record's variant. */
uint8_t larm_encode_scale(struct larm_scale scale, uint64_t *words);

struct larm_request {
    struct larm_list entry;      /* in its connection's queue, and then among those in flight */
    struct larm_list in_awaited; /* among those that await an answer, or a mutex */
    struct larm_request_head head;
    struct larm_footprint footprint;
    struct larm_handle_slot *handle_slot; /* or NULL */
    enum larm_route route;
    uint32_t size;      /* of this structure, with its parts */
    uint32_t transfers; /* RDMA whose completion is still to come */
    bool reads;
    bool writes;          /* so a fence waits for its effect */
    bool fetches;         /* an update that is answered with the old values */
    bool blocking;        /* its caller is waiting for it */
    bool is_segment;      /* of a vector, whose other segments may have the same local bytes */
    bool is_transient;    /* region is its own */
    bool is_long;         /* its data is worth offering, if it goes to the server */
    bool is_offer;        /* its answer is empty, and says that the server has pulled some data */
    bool follows_answers; /* an offer that was made while other answers were to come */
    bool is_postponed;    /* its submission issues nothing, and the next poll does */
    bool is_finished;     /* and kept only for its transfers' completions */

    struct larm_layout local; /* where data comes from, or the answer goes */
    void *const *local_segments;
    char *old;    /* where the answer goes instead, if there is data too; else NULL */
    size_t total; /* bytes of data, or of the answer, or of each */
    size_t issued;
    size_t answered;
    uint64_t writes_before; /* on its connection, all of which its answer proves done */

    struct larm_net_region *region; /* of the local bytes, or NULL if they are staged */
    const char *staged;             /* the block that an offer holds, or NULL */
    uint64_t rkey;
    uint64_t rdma_address; /* of head.address, as the transport names it */

    /* Follow the head on the wire: scale, axes or addresses, an atomic's values; or an envelope. */
    size_t parts_bytes;
    uint64_t small_source;
    uint64_t parts[];
};

struct larm_request *larm_request_create(struct larm_pool *pool, enum larm_request_kind kind,
                                         int target, uintptr_t address);
struct larm_request *larm_request_for_patch(struct larm_pool *pool,
                                            const struct larm_transfer *transfer,
                                            const struct larm_patches *patches);
struct larm_request *larm_request_for_segments(struct larm_pool *pool,
                                               const struct larm_transfer *transfer,
                                               void *const *local, void *const *remote,
                                               size_t bytes, size_t count);
struct larm_request *larm_request_for_word(struct larm_pool *pool, enum larm_request_kind kind,
                                           int target, void *word, struct larm_word_update update);
/* For count of the list's words, from first on. Their operands are copied. */
struct larm_request *larm_request_for_words(struct larm_pool *pool, int target,
                                            const struct larm_word_list *list, size_t first,
                                            size_t count);
/* A body of 8 bytes or less is copied. */
struct larm_request *larm_request_for_packet(struct larm_pool *pool, int target,
                                             const struct larm_envelope *envelope,
                                             const void *body);

static inline void larm_request_free(struct larm_pool *pool, struct larm_request *request)
{
    larm_pool_give(pool, request, request->size);
}

/* Makes bytes at buffer the place for its answer. */
void larm_request_set_answer(struct larm_request *request, void *buffer, size_t bytes);
/* Copies the next bytes of its answer in. */
void larm_request_unpack(const struct larm_request *request, const char *packed, size_t bytes);

/* The target's side of a put or get of a patch, from the given base. */
static inline struct larm_layout larm_request_remote(const struct larm_request *request,
                                                     uint64_t base)
{
    return (struct larm_layout){(char *)base, request->head.row, request->head.count,
                                (const struct larm_axis *)request->parts};
}

/* Whether the server replies to it in turn, if it goes there. */
static inline bool larm_request_is_answered(const struct larm_request *request)
{
    const unsigned answered = 1U << LARM_REQUEST_GET | 1U << LARM_REQUEST_GET_LIST |
                              1U << LARM_REQUEST_WORD | 1U << LARM_REQUEST_LOOKUP |
                              1U << LARM_REQUEST_ACK | 1U << LARM_REQUEST_BYE;

    return request->fetches || (answered >> request->head.kind & 1);
}

/* The bytes that it takes from its local side to the server, if it goes there. */
static inline size_t larm_request_data_bytes(const struct larm_request *request)
{
    return larm_request_is_answered(request) && !request->old ? 0 : request->total;
}

static inline size_t larm_request_answer_bytes(const struct larm_request *request)
{
    return request->is_offer ? 0 : request->total;
}

/* Whether its data may be divided among records. */
static inline bool larm_request_may_be_split(const struct larm_request *request)
{
    return request->head.kind == LARM_REQUEST_PUT ||
           (request->head.kind == LARM_REQUEST_ACC && !request->fetches);
}

/* Whether it is a put, get or accumulate, of any shape. */
static inline bool larm_request_is_transfer(const struct larm_request *request)
{
    return request->head.kind <= LARM_REQUEST_GET_LIST;
}

static inline bool larm_request_is_marker(const struct larm_request *request)
{
    return request->route == LARM_MARKER || request->route == LARM_FENCE;
}

/* What the server may have to keep of it until it has answered. */
static inline size_t larm_request_weight(const struct larm_request *request)
{
    return 128 + (request->fetches ? request->total : request->parts_bytes);
}

/* Whether a wait for local completion must wait for it. */
static inline bool larm_request_holds_buffer(const struct larm_request *request)
{
    return larm_request_is_transfer(request) || request->head.kind == LARM_REQUEST_WORD ||
           request->head.kind == LARM_REQUEST_WORD_LIST;
}

#endif
