#include "remote/origin/request.h"

#include <stdlib.h>

#include "shape/float_mode.h"
#include "shape/segments.h"

/* extra_bytes more, after the parts, are the caller's to use. */
static struct larm_request *create(struct larm_pool *pool, enum larm_request_kind kind, int target,
                                   size_t parts_bytes, size_t extra_bytes)
{
    const size_t size = sizeof(struct larm_request) + parts_bytes + extra_bytes;
    struct larm_request *request = larm_pool_take(pool, size);

    *request = (struct larm_request){.head = {.kind = (uint8_t)kind, .target = target},
                                     .size = (uint32_t)size,
                                     .parts_bytes = parts_bytes};
    larm_list_init(&request->entry);
    larm_list_init(&request->in_awaited);
    larm_list_init(&request->footprint.entry);
    return request;
}

struct larm_request *larm_request_create(struct larm_pool *pool, enum larm_request_kind kind,
                                         int target, uintptr_t address)
{
    struct larm_request *request = create(pool, kind, target, 0, 0);

    request->head.address = address;
    return request;
}

void larm_request_set_answer(struct larm_request *request, void *buffer, size_t bytes)
{
    request->local = (struct larm_layout){.base = buffer, .row = bytes};
    request->total = bytes;
}

static void set_data(struct larm_request *request, const void *buffer, size_t bytes)
{
    if (bytes > 0 && bytes <= sizeof request->small_source) {
        larm_move(&request->small_source, buffer, bytes);
        buffer = &request->small_source;
    }
    larm_request_set_answer(request, (void *)buffer, bytes);
}

uint8_t larm_encode_scale(struct larm_scale scale, uint64_t *words)
{
    const unsigned mode = larm_float_mode() << LARM_FLOAT_MODE_SHIFT;

    memset(words, 0, LARM_LARGEST_ELEMENT);
    if (LARM_UNLIKELY(scale.element >= LARM_BY_OPERATION)) {
        const struct larm_operation *operation = scale.value;

        words[0] = operation->op | (operation->old ? LARM_FETCHES : 0);
        return (uint8_t)(mode | operation->element | LARM_HAS_OPERATION);
    }
    larm_move(words, scale.value, larm_element_size(scale.element));
    return (uint8_t)(mode | scale.element);
}

/* Gives an accumulate that fetches the next part of the caller's buffer. */
static LARM_NOINLINE void set_old(struct larm_request *request,
                                  const struct larm_operation *operation)
{
    if (operation->op == LARM_FETCH) {
        larm_request_set_answer(request, *operation->old, request->total);
        request->local_segments = NULL;
    } else {
        request->old = *operation->old;
    }
    *operation->old += request->total;
}

/* Room for the scale, if any, and then for a remote and a local list of list_bytes each. */
static struct larm_request *create_transfer(struct larm_pool *pool,
                                            const struct larm_transfer *transfer,
                                            enum larm_request_kind kind, const void *remote_list,
                                            const void *local_list, size_t list_bytes)
{
    const size_t scale_bytes = transfer->direction == LARM_ACC ? LARM_LARGEST_ELEMENT : 0;
    struct larm_request *request =
        create(pool, kind, transfer->target, scale_bytes + list_bytes, list_bytes);
    char *parts = (char *)request->parts;

    request->reads = transfer->direction == LARM_GET;
    request->writes = !request->reads;
    request->fetches = larm_transfer_fetches(transfer);
    request->blocking = transfer->blocking;
    if (scale_bytes > 0)
        request->head.variant = larm_encode_scale(transfer->scale, request->parts);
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

void larm_footprint_set_columns(struct larm_footprint *footprint, const struct larm_layout *patch)
{
    const uint64_t pitch = (uint64_t)llabs(patch->axes[0].stride);

    if (pitch > UINT32_MAX || pitch <= patch->row)
        return;
    for (size_t level = 1; level < patch->levels; level++)
        if (patch->axes[level].stride % (int64_t)pitch != 0)
            return;
    footprint->pitch = (uint32_t)pitch;
    footprint->width = (uint32_t)patch->row;
}

struct larm_request *larm_request_for_patch(struct larm_pool *pool,
                                            const struct larm_transfer *transfer,
                                            const struct larm_patches *patches)
{
    static const enum larm_request_kind kinds[] = {[LARM_PUT] = LARM_REQUEST_PUT,
                                                   [LARM_GET] = LARM_REQUEST_GET,
                                                   [LARM_ACC] = LARM_REQUEST_ACC};
    const size_t levels = patches->remote.levels;
    struct larm_request *request =
        create_transfer(pool, transfer, kinds[transfer->direction], patches->remote.axes,
                        patches->local.axes, levels * sizeof(struct larm_axis));

    request->head.count = (uint16_t)levels;
    request->head.address = (uintptr_t)patches->remote.base;
    request->head.row = patches->remote.row;
    request->footprint.span = patches->remote_span;
    request->total = patches->bytes;
    request->local = patches->local;
    request->local.axes = local_list_of(request);
    if (levels > 0)
        larm_footprint_set_columns(&request->footprint, &patches->remote);
    else if (request->writes && !request->fetches)
        set_data(request, patches->local.base, patches->bytes);
    if (request->fetches)
        set_old(request, transfer->scale.value);
    return request;
}

struct larm_request *larm_request_for_segments(struct larm_pool *pool,
                                               const struct larm_transfer *transfer,
                                               void *const *local, void *const *remote,
                                               size_t bytes, size_t count)
{
    static const enum larm_request_kind kinds[] = {[LARM_PUT] = LARM_REQUEST_PUT_LIST,
                                                   [LARM_GET] = LARM_REQUEST_GET_LIST,
                                                   [LARM_ACC] = LARM_REQUEST_ACC_LIST};
    struct larm_request *request = create_transfer(pool, transfer, kinds[transfer->direction],
                                                   remote, local, count * sizeof(void *));

    request->head.count = (uint16_t)count;
    request->head.row = request->local.row = bytes;
    request->footprint.span = larm_segments_span(remote, bytes, count);
    request->total = bytes * count;
    request->local_segments = local_list_of(request);
    if (request->fetches)
        set_old(request, transfer->scale.value);
    return request;
}

struct larm_request *larm_request_for_word(struct larm_pool *pool, enum larm_request_kind kind,
                                           int target, void *word, struct larm_word_update update)
{
    struct larm_request *request = larm_request_create(pool, kind, target, (uintptr_t)word);

    request->head.variant = (uint8_t)update.op;
    request->head.count = (uint16_t)update.width;
    request->head.operand = update.operand;
    request->head.expected = update.expected;
    request->writes = true;
    request->footprint.span = (struct larm_span){(uintptr_t)word, update.width};
    return request;
}

struct larm_request *larm_request_for_words(struct larm_pool *pool, int target,
                                            const struct larm_word_list *list, size_t first,
                                            size_t count)
{
    const size_t arguments = larm_op_arguments(list->op);
    const size_t skipped = first * list->width;
    const size_t bytes = count * list->width;
    struct larm_request *request =
        create(pool, LARM_REQUEST_WORD_LIST, target, count * sizeof(void *) + arguments * bytes, 0);
    char *values = (char *)(request->parts + count);

    request->head.variant = (uint8_t)(list->op | (list->old ? LARM_FETCHES : 0));
    request->head.count = (uint16_t)count;
    request->head.row = list->width;
    request->writes = true;
    request->fetches = list->old != NULL;
    request->footprint.span = larm_segments_span(list->words + first, list->width, count);
    larm_move(request->parts, list->words + first, count * sizeof(void *));
    if (arguments > 0)
        larm_move(values, list->operands + skipped, bytes);
    if (arguments > 1)
        larm_move(values + bytes, list->expected + skipped, bytes);
    if (list->old)
        larm_request_set_answer(request, list->old + skipped, bytes);
    return request;
}

struct larm_request *larm_request_for_packet(struct larm_pool *pool, int target,
                                             const struct larm_envelope *envelope, const void *body)
{
    struct larm_request *request = create(pool, LARM_REQUEST_PACKET, target, sizeof *envelope, 0);

    memcpy(request->parts, envelope, sizeof *envelope);
    set_data(request, body, envelope->bytes);
    return request;
}

void larm_request_unpack(const struct larm_request *request, const char *packed, size_t bytes)
{
    const size_t row = request->head.row;

    if (request->old)
        memcpy(request->old + request->answered, packed, bytes);
    else if (request->local_segments)
        larm_segments_unpack(request->local_segments + request->answered / row, row, packed,
                             bytes / row);
    else
        larm_layout_unpack(&request->local, request->answered, packed, bytes);
}
