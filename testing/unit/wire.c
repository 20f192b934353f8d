/* The wire format, from bytes laid out as the protocol's document gives them. */
#include "remote/wire.h"
#include "tap.h"

#define HEAD(bytes, kind, variant, count)                                                          \
    ((uint64_t)(bytes) | (uint64_t)(kind) << 32 | (uint64_t)(variant) << 40 |                      \
     (uint64_t)(count) << 48)

struct record {
    uint64_t words[16];
    const char *fault;
};

static void a_strided_accumulate_decodes(void)
{
    const uint64_t words[] = {HEAD(88, 2, 3, 1), 5, 0x10000, 16, 8, 0, 0, 3, (uint64_t)-64, 11, 12};
    struct larm_decoded_request request;
    const char *fault;

    REQUIRE(larm_decode_request(words, sizeof words, &request, &fault) == sizeof words);
    CHECK(request.head->kind == LARM_REQUEST_ACC && request.head->target == 5);
    CHECK(request.scale.element == LARM_DOUBLE && request.scale.value == &words[5]);
    CHECK(request.span.start == 0x10000 - 128 && request.span.bytes == 144 && request.total == 48);
    CHECK(request.data == (const char *)&words[9] && request.data_bytes == 16);
}

static void bad_requests_are_named(void)
{
    static const struct record records[] = {
        {{HEAD(39, 14, 0, 0)}, "a length that does not fit its message"},
        {{HEAD(129, 14, 0, 0)}, "a length that does not fit its message"},
        {{HEAD(40, 0, 0, 0)}, "an unknown kind"},
        {{HEAD(40, 99, 0, 0)}, "an unknown kind"},
        {{HEAD(48, 14, 0, 0)}, "unexpected data"},
        {{HEAD(48, 1, 0, 9), 0, 0, 8}, "too many levels"},
        {{HEAD(48, 1, 0, 1), 0, 0, 8}, "fewer axes than levels"},
        {{HEAD(40, 3, 0, 0), 0, 0, 0}, "an empty or oversized patch"},
        {{HEAD(56, 3, 0, 1), 0, 0, 8, 0, 3, INT64_MAX}, "an empty or oversized patch"},
        {{HEAD(56, 3, 0, 1), 0, 0, 8, 0, UINT64_C(1) << 61, 0}, "an empty or oversized patch"},
        {{HEAD(48, 1, 0, 0), 0, 0, 8, 1}, "more data than its patch holds"},
        {{HEAD(48, 1, 0, 0), 0, 0, 8, UINT64_MAX}, "more data than its patch holds"},
        {{HEAD(64, 2, 6, 0), 0, 0, 8}, "an unknown type of element"},
        {{HEAD(64, 2, 5, 0), 0, 0, 32}, "part of an element"},
        {{HEAD(56, 4, 0, 2), 0, 0, 8}, "a list of the wrong length"},
        {{HEAD(40, 6, 0, 1025), 0, 0, 8}, "an empty or oversized list"},
        {{HEAD(40, 7, 0, 2)}, "an unknown atomic operation"},
        {{HEAD(40, 7, 0, 8), 0, 4}, "a misaligned word"},
        {{HEAD(64, 2, 8 + 3, 0), 0, 0, 8, 0, 6}, "an operation that does not suit its elements"},
        {{HEAD(64, 2, 8 + 1, 0), 0, 0, 8, 0, 9}, "an operation that does not suit its elements"},
        {{HEAD(56, 2, 8 + 1, 0), 0, 0, 8, 0, 3}, "nothing to do"},
        {{HEAD(64, 2, 8 + 1, 0), 0, 0, 16, 0, 128}, "the wrong length to fetch"},
        {{HEAD(56, 2, 8 + 1, 0), 0, 0, 16392, 0, 128 + 3}, "the wrong length to fetch"},
        {{HEAD(56, 17, 9, 1), 0, 0, 8}, "an unknown atomic operation"},
        {{HEAD(56, 17, 2, 1), 0, 0, 8}, "a list of the wrong length"},
        {{HEAD(64, 17, 0, 2), 0, 0, 4, 0, 8, 6}, "a misaligned word"},
        {{HEAD(56, 18, 0, 0), 0, 0, 8}, "nothing that can be pulled"},
        {{HEAD(64, 18, 0, 0), 0, 0, 8}, "nothing that can be pulled"},
        {{HEAD(72, 18, 0, 0), 0, 0, 8, 0, 0, 0, 8}, "nothing that can be pulled"},
        {{HEAD(80, 19, 8 + 1, 0), 0, 0, 8, 0, 128, 0, 0, 0, 8}, "nothing that can be pulled"},
        {{HEAD(64, 18, 0, 0), 0, 0, 8, 0, 0, 0, 9}, "more data than its patch holds"},
        {{HEAD(80, 19, 3, 0), 0, 0, 16, 0, 0, 0, 0, 0, 12}, "part of an element"},
        {{HEAD(40, 11, 0, 0), 0, 8}, "a misaligned mutex"},
        {{HEAD(72, 10, 0, 0), 0, 0, 0, 0, 0, 0, 9}, "a packet of the wrong length"},
    };

    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct larm_decoded_request request;
        const char *fault;

        CHECK_EQ(larm_decode_request(records[i].words, sizeof records[i].words, &request, &fault),
                 0);
        CHECK_TEXT(fault ? fault : "none", records[i].fault);
    }
}

static void replies_are_padded_and_checked(void)
{
    const uint64_t data[] = {HEAD(19, 1, 0, 0), 0, 0x636261};
    const uint64_t verdict_with_data[] = {HEAD(24, 2, 0, 0), 0, 0};
    struct larm_decoded_reply reply;
    const char *fault;

    REQUIRE(larm_decode_reply(data, sizeof data, &reply, &fault) == sizeof data);
    CHECK(reply.data_bytes == 3 && memcmp(reply.data, "abc", 3) == 0);
    CHECK_EQ(larm_decode_reply(data, 19, &reply, &fault), 0);
    CHECK_EQ(larm_decode_reply(verdict_with_data, sizeof verdict_with_data, &reply, &fault), 0);
}

int main(void)
{
    TAP_RUN(a_strided_accumulate_decodes);
    TAP_RUN(bad_requests_are_named);
    TAP_RUN(replies_are_padded_and_checked);
    return tap_done();
}
