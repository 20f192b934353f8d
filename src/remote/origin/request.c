#include "remote/origin/request.h"

#include "base/system.h"
#include "shape/segments.h"

struct larm_request *larm_request_create(enum larm_request_kind kind, int target,
                                         size_t parts_bytes, size_t extra_bytes)
{
    struct larm_request *request = larm_malloc(sizeof *request + parts_bytes + extra_bytes);

    *request = (struct larm_request){.head = {.kind = (uint8_t)kind, .target = target},
                                     .parts_bytes = parts_bytes};
    larm_list_init(&request->link);
    larm_list_init(&request->answer_link);
    return request;
}

void larm_request_set_answer(struct larm_request *request, void *buffer, size_t bytes)
{
    request->local = (struct larm_layout){.base = buffer, .row = bytes};
    request->total = bytes;
}

void larm_request_set_data(struct larm_request *request, const void *buffer, size_t bytes)
{
    if (bytes > 0 && bytes <= sizeof request->small_source) {
        larm_move(&request->small_source, buffer, bytes);
        buffer = &request->small_source;
    }
    larm_request_set_answer(request, (void *)buffer, bytes);
}

/* Room for the scale, if any, and then for a remote and a local list of list_bytes each. */
static struct larm_request *create_transfer(const struct larm_transfer *transfer,
                                            enum larm_request_kind kind, const void *remote_list,
                                            const void *local_list, size_t list_bytes)
{
    const size_t scale_bytes = transfer->direction == LARM_ACC ? LARM_LARGEST_ELEMENT : 0;
    struct larm_request *request =
        larm_request_create(kind, transfer->target, scale_bytes + list_bytes, list_bytes);
    char *parts = (char *)request->parts;

    request->reads = transfer->direction == LARM_GET;
    request->writes = !request->reads;
    if (scale_bytes > 0) {
        request->head.variant = (uint8_t)transfer->scale.element;
        memset(parts, 0, scale_bytes);
        larm_move(parts, transfer->scale.value, larm_element_size(transfer->scale.element));
    }
    if (list_bytes > 0) {
        memcpy(parts + scale_bytes, remote_list, list_bytes);
        memcpy(parts + scale_bytes + list_bytes, local_list, list_bytes);
    }
    return request;
}

static const void *local_list_of(const struct larm_request *request)
{
    return (const char *)request->parts + request->parts_bytes;
}

struct larm_request *larm_request_for_patch(const struct larm_transfer *transfer,
                                            const struct larm_patches *patches)
{
    static const enum larm_request_kind kinds[] = {[LARM_PUT] = LARM_REQUEST_PUT,
                                                   [LARM_GET] = LARM_REQUEST_GET,
                                                   [LARM_ACC] = LARM_REQUEST_ACC};
    const size_t levels = patches->remote.levels;
    struct larm_request *request =
        create_transfer(transfer, kinds[transfer->direction], patches->remote.axes,
                        patches->local.axes, levels * sizeof(struct larm_axis));

    request->head.count = (uint16_t)levels;
    request->head.address = (uintptr_t)patches->remote.base;
    request->head.row = patches->remote.row;
    request->span = patches->remote_span;
    request->total = patches->bytes;
    request->local = patches->local;
    request->local.axes = local_list_of(request);
    request->remote_axes = request->local.axes - levels;
    if (levels == 0 && request->writes)
        larm_request_set_data(request, patches->local.base, patches->bytes);
    return request;
}

struct larm_request *larm_request_for_segments(const struct larm_transfer *transfer,
                                               void *const *local, void *const *remote,
                                               size_t bytes, size_t count)
{
    static const enum larm_request_kind kinds[] = {[LARM_PUT] = LARM_REQUEST_PUT_LIST,
                                                   [LARM_GET] = LARM_REQUEST_GET_LIST,
                                                   [LARM_ACC] = LARM_REQUEST_ACC_LIST};
    struct larm_request *request = create_transfer(transfer, kinds[transfer->direction], remote,
                                                   local, count * sizeof(void *));

    request->head.count = (uint16_t)count;
    request->head.row = request->local.row = bytes;
    request->span = larm_segments_span(remote, bytes, count);
    request->total = bytes * count;
    request->local_segments = local_list_of(request);
    return request;
}

bool larm_request_is_answered(const struct larm_request *request)
{
    switch (request->head.kind) {
    case LARM_REQUEST_GET:
    case LARM_REQUEST_GET_LIST:
    case LARM_REQUEST_WORD:
    case LARM_REQUEST_LOOKUP:
    case LARM_REQUEST_ACK:
    case LARM_REQUEST_BYE:
        return true;
    default:
        return false;
    }
}

void larm_request_unpack(const struct larm_request *request, const char *packed, size_t bytes)
{
    const size_t row = request->head.row;

    if (request->local_segments)
        larm_segments_unpack(request->local_segments + request->answered / row, row, packed,
                             bytes / row);
    else
        larm_layout_unpack(&request->local, request->answered, packed, bytes);
}
