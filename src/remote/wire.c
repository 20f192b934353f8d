#include "remote/wire.h"

_Static_assert(sizeof(struct larm_request_head) == 40 && sizeof(struct larm_reply_head) == 16 &&
                   sizeof(struct larm_envelope) == 24 && sizeof(struct larm_axis) == 16 &&
                   sizeof(void *) == 8,
               "these travel on the wire");

/* Takes the next part of the record from its data. NULL if too little is left. */
static const void *take(struct larm_decoded_request *request, size_t bytes)
{
    const char *part = request->data;

    if (bytes > request->data_bytes)
        return NULL;
    request->data += bytes;
    request->data_bytes -= bytes;
    return part;
}

static void decode_op(struct larm_decoded_request *request, uint8_t code)
{
    request->op = code % LARM_FETCHES;
    request->fetches = code >= LARM_FETCHES;
}

static const char *decode_scale(struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;
    const enum larm_element type = head->variant % LARM_HAS_OPERATION;

    if (type >= LARM_ELEMENT_COUNT)
        return "an unknown type of element";
    request->float_mode = head->variant >> LARM_FLOAT_MODE_SHIFT;
    request->scale = (struct larm_scale){type, take(request, LARM_LARGEST_ELEMENT)};
    if (!request->scale.value)
        return "no scale";
    const size_t element = larm_element_size(type);

    if (head->row % element != 0 || head->offset % element != 0)
        return "part of an element";
    if (!(head->variant & LARM_HAS_OPERATION))
        return NULL;
    decode_op(request, *(const uint8_t *)request->scale.value);
    request->scale.value = NULL;
    return larm_op_suits(request->op, type) ? NULL : "an operation that does not suit its elements";
}

/* An accumulate that fetches is never split, and one that only fetches has no data. */
static const char *check_fetching(const struct larm_decoded_request *request)
{
    if (!request->fetches)
        return request->op == LARM_FETCH ? "nothing to do" : NULL;
    if (request->total > LARM_MOST_FETCHED || request->head->offset != 0 ||
        request->data_bytes != (request->op == LARM_FETCH ? 0 : request->total))
        return "the wrong length to fetch";
    return NULL;
}

static const char *decode_source(struct larm_decoded_request *request)
{
    request->source = take(request, sizeof *request->source);
    if (!request->source || request->data_bytes != 0 || request->source->bytes == 0 ||
        request->fetches)
        return "nothing that can be pulled";
    request->data = NULL;
    request->data_bytes = request->source->bytes;
    return NULL;
}

static bool has_scale(enum larm_request_kind kind)
{
    return kind == LARM_REQUEST_ACC || kind == LARM_REQUEST_ACC_LIST ||
           kind == LARM_REQUEST_ACC_PULL;
}

static const char *decode_patch(struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;

    if (head->count > LARM_MAX_LEVELS)
        return "too many levels";
    request->patch = (struct larm_layout){(char *)head->address, head->row, head->count,
                                          take(request, head->count * sizeof(struct larm_axis))};
    if (!request->patch.axes)
        return "fewer axes than levels";
    if (!larm_layout_measure(&request->patch, &request->span, &request->total))
        return "an empty or oversized patch";

    const bool is_pulled =
        head->kind == LARM_REQUEST_PUT_PULL || head->kind == LARM_REQUEST_ACC_PULL;
    const char *fault = is_pulled ? decode_source(request) : NULL;

    if (fault)
        return fault;
    if (head->offset > request->total || request->data_bytes > request->total - head->offset)
        return "more data than its patch holds";
    if (has_scale(head->kind) &&
        request->data_bytes % larm_element_size(request->scale.element) != 0)
        return "part of an element";
    return check_fetching(request);
}

/* Each segment has that many of its own length in the data. */
static const char *decode_list(struct larm_decoded_request *request, size_t arrays)
{
    const struct larm_request_head *head = request->head;

    if (head->count == 0 || head->count > LARM_MAX_SEGMENTS || head->row == 0 ||
        head->row > UINT32_MAX)
        return "an empty or oversized list";
    request->total = head->count * head->row;
    request->segments = take(request, head->count * sizeof(void *));
    if (!request->segments || request->data_bytes != arrays * request->total)
        return "a list of the wrong length";
    return NULL;
}

static const char *decode_word_list(struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;

    decode_op(request, head->variant);
    if (request->op >= LARM_OP_COUNT || (head->row != 4 && head->row != 8))
        return "an unknown atomic operation";

    const char *fault = decode_list(request, larm_op_arguments(request->op));

    for (size_t i = 0; !fault && i < head->count; i++)
        if (((uintptr_t)request->segments[i] & (head->row - 1)) != 0)
            fault = "a misaligned word";
    return fault;
}

static const char *decode_word(struct larm_decoded_request *request)
{
    const struct larm_request_head *head = request->head;

    if (head->variant >= LARM_OP_COUNT || (head->count != 4 && head->count != 8))
        return "an unknown atomic operation";
    request->span = (struct larm_span){head->address, head->count};
    return head->address % head->count != 0 ? "a misaligned word" : NULL;
}

static const char *decode_packet(struct larm_decoded_request *request)
{
    request->envelope = take(request, sizeof *request->envelope);
    if (!request->envelope || request->envelope->bytes != request->data_bytes ||
        request->data_bytes > LARM_LONGEST_PACKET)
        return "a packet of the wrong length";
    return NULL;
}

static const char *decode_body(struct larm_decoded_request *request)
{
    const enum larm_request_kind kind = request->head->kind;
    const char *fault = NULL;

    if (has_scale(kind))
        fault = decode_scale(request);
    if (fault)
        return fault;
    switch (kind) {
    case LARM_REQUEST_PUT:
    case LARM_REQUEST_ACC:
    case LARM_REQUEST_PUT_PULL:
    case LARM_REQUEST_ACC_PULL:
        return decode_patch(request);
    case LARM_REQUEST_PUT_LIST:
    case LARM_REQUEST_GET_LIST:
        return decode_list(request, kind != LARM_REQUEST_GET_LIST);
    case LARM_REQUEST_ACC_LIST:
        fault = decode_list(request, larm_op_arguments(request->op));
        return fault ? fault : check_fetching(request);
    case LARM_REQUEST_WORD_LIST:
        return decode_word_list(request);
    case LARM_REQUEST_PACKET:
        return decode_packet(request);
    case LARM_REQUEST_GET:
        fault = decode_patch(request);
        break;
    case LARM_REQUEST_WORD:
    case LARM_REQUEST_FLAG:
        fault = decode_word(request);
        break;
    case LARM_REQUEST_LOCK:
    case LARM_REQUEST_UNLOCK:
        request->span = (struct larm_span){request->head->address, LARM_CACHE_LINE};
        fault = request->span.start % LARM_CACHE_LINE != 0 ? "a misaligned mutex" : NULL;
        break;
    case LARM_REQUEST_NOTIFICATION:
    case LARM_REQUEST_LOOKUP:
    case LARM_REQUEST_ACK:
    case LARM_REQUEST_BYE:
    case LARM_REQUEST_ABORT:
        break;
    default:
        return "an unknown kind";
    }
    return !fault && request->data_bytes != 0 ? "unexpected data" : fault;
}

/* Both heads begin with the record's length. Returns that, padded, or 0 if it does not fit. */
static size_t padded_length(const void *message, size_t bytes, size_t head_bytes)
{
    uint32_t length;

    if (bytes < head_bytes)
        return 0;
    memcpy(&length, message, sizeof length);
    const size_t padded = larm_round_up(length, LARM_WIRE_ALIGNMENT);

    return length >= head_bytes && padded <= bytes ? padded : 0;
}

size_t larm_decode_request(const void *message, size_t bytes, struct larm_decoded_request *request,
                           const char **fault)
{
    const struct larm_request_head *head = message;
    const size_t length = padded_length(message, bytes, sizeof *head);

    *fault = "a length that does not fit its message";
    if (length == 0)
        return 0;
    *request = (struct larm_decoded_request){
        .head = head, .data = (const char *)(head + 1), .data_bytes = head->bytes - sizeof *head};
    *fault = decode_body(request);
    return *fault ? 0 : length;
}

size_t larm_decode_reply(const void *message, size_t bytes, struct larm_decoded_reply *reply,
                         const char **fault)
{
    const struct larm_reply_head *head = message;
    const size_t length = padded_length(message, bytes, sizeof *head);

    *fault = NULL;
    if (length == 0)
        *fault = "a length that does not fit its message";
    else if (head->kind < LARM_REPLY_DATA || head->kind > LARM_REPLY_ABORT ||
             head->verdict > LARM_LOCK_ASK_AGAIN)
        *fault = "an unknown kind";
    else if (head->kind != LARM_REPLY_DATA && head->bytes != sizeof *head)
        *fault = "unexpected data";
    if (*fault)
        return 0;
    *reply =
        (struct larm_decoded_reply){head, (const char *)(head + 1), head->bytes - sizeof *head};
    return length;
}
