/* Messages, RDMA, rings and back-pressure on links that work. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "rig.h"

#define AREA (320 * LARM_KIB)

/* Memory on both sides of one link. */
struct areas {
    struct end *end;
    uint8_t *local;
    uint8_t *remote;
    struct larm_net_region *local_region;
    struct larm_net_region *remote_region;
    uint64_t key;
};

static struct areas make_areas(struct host *origin, struct host *server, struct end *end)
{
    struct areas areas = {
        .end = end, .local = larm_calloc(1, AREA), .remote = larm_calloc(1, AREA)};

    areas.local_region = net.register_memory(origin->endpoint, areas.local, AREA, false, NULL);
    areas.remote_region =
        net.register_memory(server->endpoint, areas.remote, AREA, false, &areas.key);
    REQUIRE(areas.local_region && areas.remote_region);
    return areas;
}

static void free_areas(struct areas *areas)
{
    net.deregister_memory(areas->local_region);
    net.deregister_memory(areas->remote_region);
    free(areas->local);
    free(areas->remote);
}

/* Starts the whole transfer, and returns how many events it will raise. */
static uint64_t transfer(struct areas *areas, bool writes, bool staged, size_t offset, size_t bytes)
{
    struct larm_net_link *const link = areas->end->link;
    struct larm_net_region *const region = staged ? NULL : areas->local_region;
    uint64_t events = 0;

    for (const size_t end = offset + bytes; offset < end;) {
        uint8_t *const local = areas->local + offset;
        const uint64_t remote = (uintptr_t)(areas->remote + offset);
        const size_t taken =
            writes ? net.write(link, local, region, remote, areas->key, end - offset,
                               staged ? NULL : areas)
                   : net.read(link, local, region, remote, areas->key, end - offset, areas);

        if (taken == 0)
            REQUIRE(rig_step_or_stall());
        /* A staged write is done with its source. */
        if (writes && staged)
            memset(local, 0xee, taken);
        events += taken > 0 && !(writes && staged);
        offset += taken;
    }
    return events;
}

/* Writes and reads back, by all four pairs of ways; a read must see the write before it. */
static void move_data(struct areas *areas)
{
    static const size_t sizes[] = {1, 8, 220, 221, 4097, 16384, 16385, 49153, 65537, AREA - 8};
    static uint8_t expected[AREA];
    struct end *const end = areas->end;
    uint64_t events = end->transfers;

    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t bytes = sizes[i / 2];
        const size_t offset = i % 8;
        const bool staged = i % 2;

        for (size_t j = 0; j < bytes; j++)
            expected[j] = (uint8_t)(i + j + j / 251);
        memcpy(areas->local + offset, expected, bytes);
        events += transfer(areas, true, staged, offset, bytes);
        net.flush(end->link);
        SLEEP_UNTIL(end->transfers == events);
        memset(areas->local, 0, bytes + offset + 1);
        events += transfer(areas, false, staged ^ (i / 2 % 2 == 0), offset, bytes);
        net.flush(end->link);
        SLEEP_UNTIL(end->transfers == events);
        CHECK_BYTES(areas->remote + offset, expected, bytes);
        CHECK_BYTES(areas->local + offset, expected, bytes);
        CHECK(areas->local[offset + bytes] == 0 && end->cookie == areas);
    }
}

static const struct device {
    const char *name;
    const char *profile;
    int depth;
    uint64_t pool_size;
} devices[] = {
    {"a full device", "", 64, 0},
    {"no shared receive queue", "srq=0,inline=101", 64, 0},
    {"no inline data, one piece, short messages", "inline=0,sge=1,message=20000,reads=1", 64, 0},
    {"the smallest queues and pools", "depth=4,mtu=3", 4, 1},
    {"the smallest, and no shared queue", "srq=0,inline=0,depth=4", 4, 1},
};
static const struct device *device;

static void carries_everything(void)
{
    rig_start(device->profile);
    larm_settings.verbs_queue_depth = device->depth;
    larm_settings.verbs_pool_size = device->pool_size;

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct host *const origin = rig_open(LARM_NET_ORIGIN, 1);
    struct end *const end = rig_connect(origin, server);
    struct areas areas = make_areas(origin, server, end);

    rig_exchange(end, 200, origin->traits.max_message);
    move_data(&areas);
    /* With no replies, credits must come back by themselves. */
    server_ends[1].answers = false;
    end->to_send += 100;
    SLEEP_UNTIL(server_ends[1].received == 300);
    CHECK(COUNTER(PINNED_BYTES) <= larm_verbs_pinned_cap(&rig_inside(origin)->plan) +
                                       larm_verbs_pinned_cap(&rig_inside(server)->plan) +
                                       64 * LARM_KIB);
    if (!rig_inside(server)->shared_queue)
        CHECK_EQ(COUNTER(RING_MESSAGES), 500);
    RUN_UNTIL(!net.needs_progress(origin->endpoint) && !net.needs_progress(server->endpoint));
    free_areas(&areas);
    rig_finish();
}

static void counts_wrap_round(void)
{
    rig_start("");

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const end = rig_connect(rig_open(LARM_NET_ORIGIN, 1), server);
    struct larm_verbs_link *const near = larm_verbs_link(end->link);
    struct larm_verbs_link *const far = larm_verbs_link(server_ends[1].link);

    RUN_UNTIL((rig_exchange(end, 32, 8), near->out.ring.bytes > 0));
    rig_run_for(RIG_NAP);
    /* As if many more had passed. The jump is a whole number of laps of the ring. */
    const uint16_t lap = larm_verbs_ring_units(near->out.ring.bytes);
    uint16_t *const places[] = {&near->out.ring_written, &near->out.ring_freed, &far->in.ring_read,
                                &far->in.ring_told};
    uint16_t *const counts[] = {&near->out.sequence, &near->out.consumed, &far->in.sequence,
                                &far->in.sequence_told};
    const uint16_t jump = (uint16_t)(near->out.sequence + 20);

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        *places[i] = (uint16_t)(*places[i] - lap);
        *counts[i] = (uint16_t)(*counts[i] - jump);
    }
    rig_exchange(end, 100, LARM_VERBS_MAX_MESSAGE);
    CHECK(near->out.sequence < 200 && near->out.ring_written < UINT16_MAX - lap);
    rig_finish();
}

static void small_work_shares_a_doorbell_and_a_completion(void)
{
    rig_start("");

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct host *const origin = rig_open(LARM_NET_ORIGIN, 1);
    struct end *const end = rig_connect(origin, server);
    struct areas areas = make_areas(origin, server, end);
    const struct larm_verbs_outbound *const out = &larm_verbs_link(end->link)->out;

    for (size_t i = 0; i < 8; i++)
        transfer(&areas, true, true, 8 * i, 8);
    net.flush(end->link);
    CHECK_EQ(COUNTER(WORK_REQUESTS), 8);
    CHECK_EQ(COUNTER(DOORBELLS), 1);
    CHECK(out->unsignalled >= 8);
    CHECK_EQ(out->buffers, 0);
    /* One gather list. */
    transfer(&areas, true, true, 0, LARM_VERBS_MAX_PIECES * LARM_VERBS_MAX_MESSAGE);
    CHECK_EQ(COUNTER(WORK_REQUESTS), 9);
    rig_exchange(end, 1, 8);
    free_areas(&areas);
    rig_finish();
}

static bool has_ring(const struct end *end)
{
    return larm_verbs_link(end->link)->out.ring.bytes > 0;
}

static void the_ring_goes_to_the_busiest_peer(void)
{
    rig_start("");
    larm_settings.verbs_rings = 1;

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const first = rig_connect(rig_open(LARM_NET_ORIGIN, 1), server);
    struct end *const second = rig_connect(rig_open(LARM_NET_ORIGIN, 2), server);

    rig_exchange(first, 10, 64);
    CHECK_EQ(COUNTER(RING_MESSAGES), 0);
    RUN_UNTIL((rig_exchange(first, 32, 64), has_ring(first)));
    /* These overflow the ring, so that the two channels alternate. */
    rig_exchange(first, 150, LARM_VERBS_MAX_MESSAGE);
    CHECK(COUNTER(RING_MESSAGES) > 0);
    /* The first goes on sending while its ring is recalled. */
    RUN_UNTIL((first->to_send++, rig_exchange(second, 32, 64), has_ring(second)));
    CHECK(!has_ring(first));
    RUN_UNTIL((rig_exchange(first, 32, 64), has_ring(first)));
    rig_exchange(first, 20, 4096);
    rig_exchange(second, 20, 4096);
    CHECK_EQ(rig_inside(server)->ring_pool.count, 1);
    rig_finish();
}

static void stalled_peers_leave_buffers_for_the_rest(void)
{
    enum { STALLED = 5, BACKLOG = 60 };
    struct host *stalled[STALLED + 1];

    rig_start("inline=0");
    larm_settings.verbs_pool_size = 512 * LARM_KIB;

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    const struct larm_verbs_pool *const pool = &rig_inside(server)->send_pool;

    for (int rank = 1; rank <= STALLED; rank++) {
        stalled[rank] = rig_open(LARM_NET_ORIGIN, rank);
        rig_connect(stalled[rank], server);
        stalled[rank]->asleep = true;
        server_ends[rank].to_send = BACKLOG;
        rig_run_for(RIG_NAP);
        CHECK(server_ends[rank].sent < BACKLOG);
    }
    CHECK(pool->taken >= STALLED && pool->taken < pool->cap);
    CHECK(net.needs_progress(server->endpoint));
    rig_exchange(rig_connect(rig_open(LARM_NET_ORIGIN, STALLED + 1), server), 30, 4096);
    for (int rank = 1; rank <= STALLED; rank++) {
        stalled[rank]->asleep = false;
        SLEEP_UNTIL(origin_ends[rank].received == BACKLOG);
    }
    rig_finish();
}

/* One endpoint poses as many ranks, since a server takes one link from each. */
static void connect_many(struct host *origin, const struct host *server, int links)
{
    for (int rank = 1; rank <= links; rank++) {
        rig_inside(origin)->device->job.rank = rank;
        rig_connect(origin, server);
    }
}

static void open_messages_cannot_hold_every_buffer(void)
{
    enum { LINKS = 12 };
    size_t room;

    rig_start("");
    larm_settings.verbs_pool_size = 1;

    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct host *const origin = rig_open(LARM_NET_ORIGIN, 1);
    int rank = 1;

    connect_many(origin, server, LINKS);
    while (rank <= LINKS && net.reserve(origin_ends[rank].link, 8, &room))
        rank++;
    REQUIRE(rank <= LINKS);
    SLEEP_UNTIL(net.reserve(origin_ends[rank].link, 8, &room));
    rig_exchange(&origin_ends[rank], 5, 64);
    rig_finish();
}

static void exchange_on_all(int links, uint64_t messages)
{
    for (int rank = 1; rank <= links; rank++) {
        origin_ends[rank].largest = server_ends[rank].largest = 2048;
        origin_ends[rank].to_send = messages;
    }
    for (int rank = 1; rank <= links; rank++)
        SLEEP_UNTIL(origin_ends[rank].received == messages);
}

/* As a large job does: far more is sent at once than the queue can ever hold. */
static void a_shared_queue_at_its_cap_serves_everyone(void)
{
    enum { LINKS = 510, MESSAGES = 2 };

    rig_start("");

    struct host *const origin = rig_open(LARM_NET_ORIGIN, 1);
    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct larm_verbs_pool *const pools[] = {&rig_inside(origin)->receive_pool,
                                             &rig_inside(server)->receive_pool};

    for (size_t i = 0; i < COUNT_OF(pools); i++)
        pools[i]->cap = pools[i]->count;
    connect_many(origin, server, LINKS);
    exchange_on_all(LINKS, MESSAGES);
    CHECK(16 * pools[0]->count < LINKS && 16 * pools[1]->count < LINKS);
    rig_finish();
}

/* A rank's links in a job of 256 nodes with two servers each, all busy at once. */
static void memory_stays_under_its_caps_with_many_links(void)
{
    enum { LINKS = 510, MESSAGES = 2 };

    rig_start("");

    struct host *const origin = rig_open(LARM_NET_ORIGIN, 1);
    const uint64_t origin_bytes = COUNTER(PINNED_BYTES);
    struct host *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    const uint64_t both_bytes = COUNTER(PINNED_BYTES);

    connect_many(origin, server, LINKS);
    CHECK_EQ(COUNTER(QUEUE_PAIRS), 2 * (LINKS + 1));
    CHECK(rig_inside(server)->receive_pool.count >= LINKS);
    exchange_on_all(LINKS, MESSAGES);

    const uint64_t busy_bytes = COUNTER(PINNED_BYTES);

    rig_close(origin);
    tap_note(
        "pinned with %d links: origin %llu at first, %llu busy; server %llu at first, %llu busy",
        LINKS, (unsigned long long)origin_bytes,
        (unsigned long long)(busy_bytes - COUNTER(PINNED_BYTES)),
        (unsigned long long)(both_bytes - origin_bytes), (unsigned long long)COUNTER(PINNED_BYTES));
    CHECK(origin_bytes < LARM_MIB && busy_bytes > both_bytes);
    CHECK(busy_bytes - COUNTER(PINNED_BYTES) <= 6 * LARM_MIB);
    CHECK(COUNTER(PINNED_BYTES) <= 48 * LARM_MIB);
    rig_finish();
}

void run_traffic_cases(void)
{
    char name[96];

    for (device = devices; device < devices + COUNT_OF(devices); device++) {
        snprintf(name, sizeof name, "messages and RDMA with %s", device->name);
        tap_run(name, carries_everything);
    }
    TAP_RUN(counts_wrap_round);
    TAP_RUN(small_work_shares_a_doorbell_and_a_completion);
    TAP_RUN(the_ring_goes_to_the_busiest_peer);
    TAP_RUN(stalled_peers_leave_buffers_for_the_rest);
    TAP_RUN(open_messages_cannot_hold_every_buffer);
    TAP_RUN(a_shared_queue_at_its_cap_serves_everyone);
    TAP_RUN(memory_stays_under_its_caps_with_many_links);
}
