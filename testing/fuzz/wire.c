/*
 * The wire decoder. The input is a message, read both as requests and as replies. Whatever is
 * accepted must lie within its record, and a patch must stay within the span that the server
 * checks against the heap.
 */
#include "remote/wire.h"
#include "fuzz/fuzz.h"

#define MAX_RUNS 64

static void check_inside(const void *part, size_t bytes, const void *record, size_t length)
{
    size_t offset = (uintptr_t)part - (uintptr_t)record;

    MUST(offset <= length && bytes <= length - offset);
}

static bool is_accumulate(const struct larm_decoded_request *request)
{
    return request->head->kind == LARM_REQUEST_ACC || request->head->kind == LARM_REQUEST_ACC_LIST;
}

static void check_accumulate(const struct larm_decoded_request *request, size_t length)
{
    MUST(request->scale.element < LARM_ELEMENT_COUNT);
    if (request->scale.value)
        check_inside(request->scale.value, larm_element_size(request->scale.element), request->head,
                     length);
    MUST(larm_op_suits(request->op, request->scale.element));
    MUST(request->fetches || request->op != LARM_FETCH);
    if (request->fetches) {
        MUST(request->total <= LARM_MOST_FETCHED && request->head->offset == 0);
        MUST(request->op == LARM_FETCH || request->data_bytes == request->total);
    }
}

static void check_list(const struct larm_decoded_request *request, size_t length)
{
    const struct larm_request_head *head = request->head;

    MUST(head->count > 0 && head->count <= LARM_MAX_SEGMENTS);
    MUST(request->total / head->count == head->row);
    check_inside(request->segments, head->count * sizeof(void *), head, length);
    MUST(head->kind == LARM_REQUEST_GET_LIST ||
         request->data_bytes == larm_op_arguments(request->op) * request->total);
    if (head->kind != LARM_REQUEST_WORD_LIST)
        return;
    MUST(request->op < LARM_OP_COUNT && (head->row == 4 || head->row == 8));
    for (size_t i = 0; i < head->count; i++)
        MUST((uintptr_t)request->segments[i] % head->row == 0);
}

/* Walks the patch as the server would, from the given offset. */
static void check_runs(const struct larm_decoded_request *request, size_t offset, size_t bytes)
{
    const struct larm_span span = request->span;
    const size_t element = is_accumulate(request) ? larm_element_size(request->scale.element) : 1;

    MUST(span.bytes > 0 && span.bytes <= LARM_MAX_BYTES);
    MUST(offset <= request->total && bytes <= request->total - offset);
    /* The server goes no further with a span that is not in the heap, as these cannot be. */
    if (span.start == 0 || span.start > LARM_MAX_BYTES)
        return;
    for (int runs = 0; bytes > 0 && runs < MAX_RUNS; runs++) {
        const struct larm_run run = larm_layout_run(&request->patch, offset, bytes);
        const uintptr_t first = (uintptr_t)run.at;
        const uintptr_t last = first + (uint64_t)run.stride * (run.rows - 1);

        MUST(run.row > 0 && run.rows > 0 && run.rows <= bytes / run.row && run.row % element == 0);
        MUST(larm_span_contains(span, (struct larm_span){first, run.row}));
        MUST(larm_span_contains(span, (struct larm_span){last, run.row}));
        offset += run.row * run.rows;
        bytes -= run.row * run.rows;
    }
}

static void check_request(const struct larm_decoded_request *request, size_t length)
{
    const struct larm_request_head *head = request->head;

    MUST(head->kind >= LARM_REQUEST_PUT && head->kind <= LARM_REQUEST_WORD_LIST);
    check_inside(request->data, request->data_bytes, head, length);
    if (is_accumulate(request))
        check_accumulate(request, length);
    switch (head->kind) {
    case LARM_REQUEST_PUT:
    case LARM_REQUEST_ACC:
    case LARM_REQUEST_GET:
        MUST(request->patch.levels <= LARM_MAX_LEVELS);
        check_inside(request->patch.axes, request->patch.levels * sizeof(struct larm_axis), head,
                     length);
        check_runs(request, head->offset, request->data_bytes);
        check_runs(request, 0, request->total);
        check_runs(request, request->total - request->patch.row, request->patch.row);
        break;
    case LARM_REQUEST_PUT_LIST:
    case LARM_REQUEST_ACC_LIST:
    case LARM_REQUEST_GET_LIST:
    case LARM_REQUEST_WORD_LIST:
        check_list(request, length);
        break;
    case LARM_REQUEST_WORD:
    case LARM_REQUEST_FLAG:
        MUST(head->variant < LARM_OP_COUNT && (head->count == 4 || head->count == 8));
        MUST(request->span.start == head->address && request->span.bytes == head->count);
        MUST(head->address % head->count == 0);
        break;
    case LARM_REQUEST_LOCK:
    case LARM_REQUEST_UNLOCK:
        MUST(request->span.start == head->address && request->span.bytes > 0);
        break;
    case LARM_REQUEST_PACKET:
        check_inside(request->envelope, sizeof *request->envelope, head, length);
        MUST(request->envelope->bytes == request->data_bytes);
        MUST(request->data_bytes <= LARM_LONGEST_PACKET);
        break;
    default:
        MUST(request->data_bytes == 0);
    }
}

static bool is_record(size_t length, size_t available, const char *fault)
{
    MUST((length == 0) == (fault != NULL));
    MUST(length <= available && length % LARM_WIRE_ALIGNMENT == 0);
    return length > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *message = fuzz_rest(&input, 0);
    const char *fault;
    size_t length;

    for (size_t at = 0; at < size; at += length) {
        struct larm_decoded_request request;

        length = larm_decode_request(message + at, size - at, &request, &fault);
        if (!is_record(length, size - at, fault))
            break;
        check_request(&request, length);
    }
    for (size_t at = 0; at < size; at += length) {
        struct larm_decoded_reply reply;

        length = larm_decode_reply(message + at, size - at, &reply, &fault);
        if (!is_record(length, size - at, fault))
            break;
        MUST(reply.head->kind >= LARM_REPLY_DATA && reply.head->kind <= LARM_REPLY_ABORT);
        check_inside(reply.data, reply.data_bytes, message + at, length);
    }
    free(message);
    return 0;
}
