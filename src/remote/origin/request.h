/* An operation from its submission until nothing more is expected of it. */
#ifndef LARM_REMOTE_ORIGIN_REQUEST_H
#define LARM_REMOTE_ORIGIN_REQUEST_H

#include "base/list.h"
#include "net/net.h"
#include "remote/origin/origin.h"
#include "remote/wire.h"

enum larm_route {
    LARM_BY_SERVER,
    LARM_BY_RDMA,
    LARM_RDMA_IF_IN_ORDER, /* decided when its turn comes */
    LARM_MARKER,           /* sends nothing, and finishes after all before it */
    LARM_FENCE             /* a marker that also has earlier writes acknowledged */
};

struct larm_request {
    struct larm_list link;        /* in its connection's queue, and then among those in flight */
    struct larm_list answer_link; /* among those that await an answer, or a lock */
    struct larm_request_head head;
    enum larm_route route;
    uint32_t handle_slot; /* or 0 */
    bool reads;
    bool writes;
    bool urgent;    /* is never held back to share a message */
    bool transient; /* region is its own */

    struct larm_layout local; /* where data comes from, or the answer goes */
    struct larm_span span;    /* of the target's memory, for ordering */
    size_t total;             /* bytes of data, or of the answer */
    size_t issued;
    size_t answered;
    uint64_t writes_before; /* on its connection, all of which its answer proves done */

    struct larm_net_region *region;
    uint32_t key;
    uint32_t transfers; /* RDMA under way */

    /* Follow the head on the wire: scale and axes, scale and addresses, or an envelope. */
    size_t parts_bytes;
    const struct larm_axis *remote_axes;
    void *const *local_segments;
    uint64_t small_source;
    uint64_t parts[];
};

/* extra_bytes more, after the parts, are the caller's to use. */
struct larm_request *larm_request_create(enum larm_request_kind kind, int target,
                                         size_t parts_bytes, size_t extra_bytes);
struct larm_request *larm_request_for_patch(const struct larm_transfer *transfer,
                                            const struct larm_patches *patches);
struct larm_request *larm_request_for_segments(const struct larm_transfer *transfer,
                                               void *const *local, void *const *remote,
                                               size_t bytes, size_t count);
/* Makes bytes at buffer its data or the place for its answer. Data of 8 bytes or less is copied. */
void larm_request_set_data(struct larm_request *request, const void *buffer, size_t bytes);
void larm_request_set_answer(struct larm_request *request, void *buffer, size_t bytes);

bool larm_request_is_answered(const struct larm_request *request);

/* Copies the next bytes of its answer in. */
void larm_request_unpack(const struct larm_request *request, const char *packed, size_t bytes);

#endif
