/* The contract's cases for registration, reads and writes, and their order. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "net/contract_cases.h"

#define AREA (320 * LARM_KIB)
/* The cases of order repeat each pair of operations on this many words at once. */
#define WORDS 12

struct area {
    uint8_t *bytes;
    struct larm_net_region *region;
    uint64_t rkey;
};

static struct area local;
static struct area remote;
static uint64_t events_due;

/* A transport may refuse now and then. */
static struct area make_area(const struct side *side)
{
    struct area area = {.bytes = larm_calloc(1, AREA)};

    for (int tries = 0; !area.region; tries++) {
        REQUIRE(tries < 100);
        area.region = net->register_memory(side->endpoint, area.bytes, AREA, false, &area.rkey);
    }
    return area;
}

static void free_area(struct area *area)
{
    net->deregister_memory(area->region);
    free(area->bytes);
}

enum buffering { IN_PLACE, STAGED };

/* Starts all of a transfer between the two areas. */
static void start(enum larm_net_operation operation, enum buffering buffering, size_t here,
                  size_t there, size_t bytes, void *cookie)
{
    const bool stages_write = buffering == STAGED && operation == LARM_NET_WRITE;
    struct larm_net_region *const region = buffering == STAGED ? NULL : local.region;
    const uint64_t base =
        origin->traits.addressing == LARM_NET_OFFSETS ? 0 : (uintptr_t)remote.bytes;

    for (size_t done = 0, taken = 0; done < bytes; done += taken) {
        uint8_t *const data = local.bytes + here + done;
        const uint64_t place = base + there + done;

        SLEEP_UNTIL((taken = operation == LARM_NET_WRITE
                                 ? net->write(near->link, data, region, place, remote.rkey,
                                              bytes - done, cookie)
                                 : net->read(near->link, data, region, place, remote.rkey,
                                             bytes - done, cookie)) > 0);
        REQUIRE(taken <= bytes - done);
        /* A staged write is done with its source. */
        if (stages_write)
            memset(data, 0xee, taken);
        events_due += cookie || !stages_write;
    }
}

static void finish(void)
{
    net->flush(near->link);
    SLEEP_UNTIL(near->transfers >= events_due);
    CHECK_EQ(near->transfers, events_due);
}

static void the_rkey_fits_its_width(void)
{
    CHECK(server->traits.rkey_bits == 64 || remote.rkey >> server->traits.rkey_bits == 0);
}

static void a_server_pulls_from_an_origin_that_does_not_poll(void)
{
    const size_t offset = 3;
    const size_t bytes = AREA - offset;
    uint64_t address;
    uint64_t rkey;
    uint64_t reads = 0;

    for (size_t i = 0; i < AREA; i++)
        local.bytes[i] = (uint8_t)(i + i / 251);
    for (int tries = 0; !net->expose(local.region, local.bytes + offset, &address, &rkey); tries++)
        REQUIRE(tries < 100);
    SLEEP_UNTIL(rig_send(near, 8, BY_COMMIT));
    rig_await_delivery(near);
    origin->stopped = true;
    for (size_t done = 0, taken = 0; done < bytes; done += taken, reads++)
        SLEEP_UNTIL((taken = net->read(far->link, remote.bytes + done, remote.region,
                                       address + done, rkey, bytes - done, &remote)) > 0);
    net->flush(far->link);
    SLEEP_UNTIL(far->transfers >= reads);
    origin->stopped = false;
    CHECK_BYTES(remote.bytes, local.bytes + offset, bytes);
}

static void check_cookie(void *cookie)
{
    CHECK(cookie == &local);
}

static void data_moves_staged_and_in_place(void)
{
    static const size_t sizes[] = {1, 8, 220, 221, 4097, 16384, 16385, 49153, 65537, AREA - 16};
    static uint8_t expected[AREA];

    near->on_transfer = check_cookie;
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t bytes = sizes[i / 2];
        const size_t here = i % 8;
        const size_t there = 1 + i % 5;

        for (size_t j = 0; j < bytes; j++)
            expected[j] = (uint8_t)(i + j + j / 251);
        memcpy(local.bytes + here, expected, bytes);
        memset(remote.bytes, 0, there + bytes + 1);
        start(LARM_NET_WRITE, i % 2 ? STAGED : IN_PLACE, here, there, bytes, &local);
        finish();
        /* Any completion frees the source. */
        memset(local.bytes, 0, here + bytes + 1);
        RUN_UNTIL(memcmp(remote.bytes + there, expected, bytes) == 0);
        CHECK(remote.bytes[there - 1] == 0 && remote.bytes[there + bytes] == 0);
        start(LARM_NET_READ, (i + i / 2) % 2 ? STAGED : IN_PLACE, here, there, bytes, &local);
        finish();
        CHECK_BYTES(local.bytes + here, expected, bytes);
        CHECK_EQ(local.bytes[here + bytes], 0);
    }
}

static void only_a_staged_write_without_a_cookie_raises_no_event(void)
{
    local.bytes[0] = 1;
    start(LARM_NET_WRITE, STAGED, 0, 0, 8, NULL);
    net->flush(near->link);
    RUN_UNTIL(remote.bytes[0] == 1);
    start(LARM_NET_WRITE, IN_PLACE, 8, 8, 8, NULL);
    start(LARM_NET_READ, IN_PLACE, 16, 16, 8, NULL);
    start(LARM_NET_READ, STAGED, 24, 24, 8, NULL);
    finish();
    rig_run_for(RIG_MOMENT);
    CHECK_EQ(near->transfers, 3);
}

static void a_transfer_closes_the_open_message(void)
{
    SLEEP_UNTIL(rig_send(near, 64, WITHOUT_FLUSH));
    start(LARM_NET_READ, STAGED, 0, 0, 8, NULL);
    SLEEP_UNTIL(rig_send(near, 64, BY_COMMIT));
    finish();
    rig_await_delivery(near);
}

static void small_transfers_take_no_heap_memory_once_warm(void)
{
    uint64_t before = 0;

    for (int round = 0; round < 16; round++) {
        if (round == 8)
            before = fixture->allocations();
        start(LARM_NET_WRITE, STAGED, 0, 0, 64, &local);
        start(LARM_NET_READ, STAGED, 64, 64, 64, &local);
        finish();
    }
    CHECK_EQ(fixture->allocations(), before);
}

static void regions_outlive_their_endpoints(void)
{
    start(LARM_NET_READ, IN_PLACE, 0, 0, 8, NULL);
    finish();
    rig_close_endpoint(origin);
    rig_close_endpoint(server);
}

static void *register_repeatedly(void *unused)
{
    for (int i = 0; i < 8; i++) {
        struct area area = make_area(i % 2 ? origin : server);

        free_area(&area);
    }
    return unused;
}

static void registering_runs_beside_other_calls(void)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, register_repeatedly, NULL) == 0);
    for (int i = 0; i < 32; i++) {
        start(i % 2 ? LARM_NET_WRITE : LARM_NET_READ, IN_PLACE, 0, 0, 4096, &local);
        finish();
    }
    REQUIRE(pthread_join(thread, NULL) == 0);
}

/*
 * Order is seen in words of the remote area. A write stores its turn's mark, a read observes the
 * word, and a message's handler does both. Between two reads, the server's processor counts.
 */
enum turn { EARLIER, LATER, TURNS };

static enum larm_net_operation operations[TURNS];
static bool awaits_completion; /* between the two */
static uint64_t observed[TURNS][WORDS];
static struct {
    enum turn turn;
    size_t word;
} errands[TURNS * WORDS]; /* of the messages, by their numbers */

static uint64_t mark(enum turn turn)
{
    return UINT64_C(0x0101010101010101) << turn;
}

static uint64_t *word_in(const struct area *area, size_t index)
{
    return (uint64_t *)(void *)area->bytes + index;
}

static void run_errand(struct end *end, uint64_t number)
{
    const enum turn turn = errands[number % COUNT_OF(errands)].turn;
    const size_t word = errands[number % COUNT_OF(errands)].word;

    (void)end;
    observed[turn][word] = *word_in(&remote, word);
    *word_in(&remote, word) = mark(turn);
}

static void take_turn(enum turn turn, size_t word)
{
    const size_t here = turn * WORDS + word;

    if (operations[turn] == LARM_NET_MESSAGE) {
        errands[near->sent % COUNT_OF(errands)].turn = turn;
        errands[near->sent % COUNT_OF(errands)].word = word;
        SLEEP_UNTIL(rig_send(near, 8, BY_COMMIT));
        return;
    }
    *word_in(&local, here) = mark(turn);
    start(operations[turn], word >> turn & 1 ? STAGED : IN_PLACE, 8 * here, 8 * word, 8, &local);
    if (word >= WORDS / 2)
        net->flush(near->link);
}

static uint64_t seen(enum turn turn, size_t word)
{
    return operations[turn] == LARM_NET_READ ? *word_in(&local, turn * WORDS + word)
                                             : observed[turn][word];
}

static bool all_words_are(uint64_t value)
{
    size_t word = 0;

    while (word < WORDS && *word_in(&remote, word) == value)
        word++;
    return word == WORDS;
}

/* In the first byte, which no read can see in part. */
static bool count_in_every_word(void)
{
    for (size_t word = 0; word < WORDS; word++) {
        if (remote.bytes[8 * word] < UINT8_MAX)
            remote.bytes[8 * word]++;
    }
    return rig_step(LARM_MICROSECOND);
}

static void start_both_turns(void)
{
    far->on_message = run_errand;
    for (size_t word = 0; word < WORDS; word++) {
        take_turn(EARLIER, word);
        if (awaits_completion)
            finish();
        take_turn(LATER, word);
    }
    net->flush(near->link);
}

static void reads_take_effect_in_order(void)
{
    start_both_turns();
    RIG_UNTIL(near->transfers >= events_due, (count_in_every_word(), true));
    for (size_t word = 0; word < WORDS; word++)
        CHECK(seen(EARLIER, word) <= seen(LATER, word));
}

static void operations_take_effect_in_order(void)
{
    const uint64_t between = operations[EARLIER] == LARM_NET_READ ? 0 : mark(EARLIER);
    const uint64_t last = operations[LATER] == LARM_NET_READ ? between : mark(LATER);

    start_both_turns();
    finish();
    rig_await_delivery(near);
    /* A write that was only sent may still be on its way, and so may one that was overtaken. */
    rig_run_for(RIG_MOMENT);
    if (origin->traits.completion == LARM_NET_SENT)
        RUN_UNTIL(all_words_are(last));
    for (size_t word = 0; word < WORDS; word++) {
        if (operations[EARLIER] != LARM_NET_WRITE)
            CHECK_EQ(seen(EARLIER, word), 0);
        if (operations[LATER] != LARM_NET_WRITE)
            CHECK_EQ(seen(LATER, word), between);
        CHECK_EQ(*word_in(&remote, word), last);
    }
}

static void check_delivered(void *word)
{
    CHECK_EQ(*(const uint64_t *)word, mark(EARLIER));
}

static void a_completed_write_is_visible(void)
{
    near->on_transfer = check_delivered;
    for (size_t word = 0; word < WORDS; word++) {
        *word_in(&local, word) = mark(EARLIER);
        start(LARM_NET_WRITE, word % 2 ? STAGED : IN_PLACE, 8 * word, 8 * word, 8,
              word_in(&remote, word));
    }
    finish();
}

static void (*rdma_body)(void);

static void run_with_areas(void)
{
    local = make_area(origin);
    remote = make_area(server);
    events_due = 0;
    memset(observed, 0xff, sizeof observed);
    rdma_body();
    free_area(&local);
    free_area(&remote);
}

static void rdma_case(const char *name, void (*body)(void))
{
    rdma_body = body;
    contract_case(name, run_with_areas);
}
#define RDMA_CASE(body) rdma_case(#body, body)

static void order_case(enum larm_net_operation later, enum larm_net_operation earlier,
                       bool completed)
{
    static const char *const names[] = {"write", "read", "message"};
    char name[64];

    operations[EARLIER] = earlier;
    operations[LATER] = later;
    awaits_completion = completed;
    snprintf(name, sizeof name, "a_%s_follows_a_%s%s", names[later], completed ? "completed_" : "",
             names[earlier]);
    rdma_case(name, later == LARM_NET_READ && earlier == LARM_NET_READ
                        ? reads_take_effect_in_order
                        : operations_take_effect_in_order);
}

void run_rdma_cases(const struct fixture *subject, const struct larm_net_traits *traits)
{
    RDMA_CASE(the_rkey_fits_its_width);
    RDMA_CASE(data_moves_staged_and_in_place);
    RDMA_CASE(only_a_staged_write_without_a_cookie_raises_no_event);
    RDMA_CASE(a_transfer_closes_the_open_message);
    RDMA_CASE(regions_outlive_their_endpoints);
    for (enum larm_net_operation later = 0; later < LARM_NET_OPERATIONS; later++) {
        for (enum larm_net_operation earlier = 0; earlier < LARM_NET_OPERATIONS; earlier++) {
            if (traits->follows[later][earlier])
                order_case(later, earlier, false);
        }
        if (traits->completion >= LARM_NET_RECEIVED)
            order_case(later, LARM_NET_WRITE, true);
    }
    if (traits->completion == LARM_NET_DELIVERED)
        RDMA_CASE(a_completed_write_is_visible);
    if (traits->costs.smallest_pull > 0)
        RDMA_CASE(a_server_pulls_from_an_origin_that_does_not_poll);
    if (subject->allocations)
        RDMA_CASE(small_transfers_take_no_heap_memory_once_warm);
    if (subject->has_threads && traits->registration == LARM_NET_PER_DEVICE)
        RDMA_CASE(registering_runs_beside_other_calls);
}
