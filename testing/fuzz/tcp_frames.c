/*
 * TCP framing. The input describes a stream, of good frames and arbitrary bytes, and how it is cut
 * into reads. The reader must stay in its buffer and agree with a plain walk over the whole stream.
 */
#include "fuzz/fuzz.h"
#include "net/tcp/frame.h"

#define MAX_STREAM (6 * LARM_TCP_MAX_FRAME)

static unsigned char stream[MAX_STREAM];
static _Alignas(8) unsigned char buffer[LARM_TCP_BUFFER];

static size_t compose(struct fuzz_input *input)
{
    size_t length = 0;

    while (input->size > 0 && length + LARM_TCP_MAX_FRAME <= MAX_STREAM) {
        uint64_t choice = fuzz_number(input, 1);

        if (choice < 16) {
            fuzz_bytes(input, stream + length, choice + 1);
            length += choice + 1;
            continue;
        }
        size_t bytes =
            choice < 128 ? choice - 15 : 1 + fuzz_number(input, 3) % LARM_TCP_MAX_MESSAGE;
        if (choice == 255)
            bytes = LARM_TCP_MAX_MESSAGE;
        larm_tcp_write_header(stream + length, LARM_TCP_MESSAGE, bytes);
        length += LARM_TCP_HEADER;
        memset(stream + length, (int)choice, larm_round_up(bytes, 8));
        stream[length + bytes - 1] = (unsigned char)length;
        length += larm_round_up(bytes, 8);
    }
    return length;
}

static enum larm_tcp_frame expected_at(size_t at, size_t arrived, size_t *bytes)
{
    if (arrived - at < 8)
        return LARM_TCP_PARTIAL;
    uint64_t header = larm_net_load(stream + at, 8);
    *bytes = (uint32_t)header;
    if (header == UINT64_C(2) << 32)
        return LARM_TCP_GOODBYE;
    if (header >> 32 != 1 || *bytes < 1 || *bytes > LARM_TCP_MAX_MESSAGE)
        return LARM_TCP_MALFORMED;
    return arrived - at - 8 >= (*bytes + 7) / 8 * 8 ? LARM_TCP_MESSAGE : LARM_TCP_PARTIAL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    struct larm_tcp_reader reader = {.buffer = buffer};
    enum larm_tcp_frame frame = LARM_TCP_PARTIAL;
    size_t cuts[8];
    size_t arrived = 0;
    size_t consumed = 0;

    for (size_t i = 0; i < LARM_COUNT_OF(cuts); i++)
        cuts[i] = 1 + fuzz_number(&input, i % 2 ? 1 : 3);
    size_t length = compose(&input);

    for (size_t read = 0; arrived < length && frame == LARM_TCP_PARTIAL; read++) {
        size_t room = larm_tcp_reader_room(&reader);
        size_t got = larm_min(room, length - arrived);

        MUST(room > 0 && room <= sizeof buffer && reader.end + room <= sizeof buffer);
        if (read < 256)
            got = larm_min(got, cuts[read % LARM_COUNT_OF(cuts)]);
        memcpy(buffer + reader.end, stream + arrived, got);
        reader.end += got;
        arrived += got;
        do {
            const void *message = NULL;
            size_t bytes = 0;
            size_t expected = 0;

            frame = larm_tcp_reader_next(&reader, &message, &bytes);
            MUST(frame == expected_at(consumed, arrived, &expected));
            if (frame == LARM_TCP_MESSAGE) {
                MUST(bytes == expected && (uintptr_t)message % 8 == 0);
                MUST(memcmp(message, stream + consumed + LARM_TCP_HEADER, bytes) == 0);
                consumed += LARM_TCP_HEADER + larm_round_up(bytes, 8);
            }
        } while (frame == LARM_TCP_MESSAGE);
    }
    return 0;
}
