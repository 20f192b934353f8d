/* Credits, doorbells, rings and pools, on links that work. */
#include <string.h>

#include "rig.h"

static void credits_return_without_replies(void)
{
    static const char *const profiles[] = {"", "srq=0,depth=4"};

    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        rig_start(profiles[i]);

        struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);
        struct end *const end = rig_establish(origin, server);

        rig_exchange(end, 50, origin->traits.max_message);
        server_ends[1].answers = false;
        end->to_send += 100;
        SLEEP_UNTIL(server_ends[1].received == 150);
        CHECK(COUNTER(PINNED_BYTES) <= larm_verbs_pinned_cap(&rig_inside(origin)->plan) +
                                           larm_verbs_pinned_cap(&rig_inside(server)->plan) +
                                           64 * LARM_KIB);
        if (!rig_inside(server)->shared_queue)
            CHECK_EQ(COUNTER(RING_MESSAGES), 200);
        rig_end();
    }
}

static void counts_wrap_round(void)
{
    rig_start("");

    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const end = rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
    struct larm_verbs_link *const near = larm_verbs_link(end->link);
    struct larm_verbs_link *const far = larm_verbs_link(server_ends[1].link);

    RUN_UNTIL((rig_exchange(end, 32, 8), near->out.ring.bytes > 0));
    rig_run_for(RIG_MOMENT);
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
    rig_end();
}

static uint8_t window[LARM_VERBS_MAX_PIECES * LARM_VERBS_MAX_MESSAGE];
static struct larm_net_region *window_region;
static uint64_t window_rkey;

static struct end *link_to_window(const char *profile)
{
    rig_start(profile);

    const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);

    memset(window, 0, sizeof window);
    window_region =
        net->register_memory(server->endpoint, window, sizeof window, false, &window_rkey);
    REQUIRE(window_region);
    return rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
}

/* Fills the start of the window with value, by a staged write. */
static void paint(struct end *end, uint8_t value, size_t bytes, void *cookie)
{
    static uint8_t source[sizeof window];

    memset(source, value, bytes);
    CHECK_EQ(net->write(end->link, source, NULL, (uintptr_t)window, window_rkey, bytes, cookie),
             bytes);
}

static void small_work_shares_a_doorbell_and_a_completion(void)
{
    struct end *const end = link_to_window("");
    const struct larm_verbs_outbound *const out = &larm_verbs_link(end->link)->out;

    for (size_t i = 0; i < 8; i++)
        paint(end, 1, 8, NULL);
    net->flush(end->link);
    CHECK_EQ(COUNTER(WORK_REQUESTS), 8);
    CHECK_EQ(COUNTER(DOORBELLS), 1);
    CHECK(out->unsignalled >= 8);
    CHECK_EQ(out->buffers, 0);
    /* With cookies they still go inline, and the last is signalled. */
    for (size_t i = 0; i < 2; i++)
        paint(end, 1, 8, end);
    net->flush(end->link);
    CHECK_EQ(COUNTER(DOORBELLS), 2);
    CHECK_EQ(out->unsignalled + out->buffers, 0);
    /* One gather list. */
    paint(end, 1, sizeof window, NULL);
    CHECK_EQ(COUNTER(WORK_REQUESTS), 11);
    rig_exchange(end, 1, 8);
    CHECK_EQ(end->transfers, 2);
    net->deregister_memory(window_region);
    rig_end();
}

/* Else a test under that profile would prove nothing. */
static void reverse_writes_and_a_read(void)
{
    struct end *const end = link_to_window("reverse=60000000");
    uint8_t seen = UINT8_MAX;

    for (uint8_t value = 1; value <= 2; value++) {
        paint(end, value, 8, end);
        net->flush(end->link);
    }
    CHECK_EQ(net->read(end->link, &seen, NULL, (uintptr_t)window, window_rkey, 1, end), 1);
    net->flush(end->link);
    SLEEP_UNTIL(end->transfers == 3);
    CHECK_EQ(seen, 0);
    CHECK_EQ(window[0], 1);
    net->deregister_memory(window_region);
    rig_end();
}

static void the_strict_layer_can_reverse_writes(void)
{
    char errors[256];

    /* Apart, since the layer's thread would sleep on for later cases. */
    CHECK_EQ(rig_run_apart(reverse_writes_and_a_read, errors, sizeof errors), 0);
}

static bool has_ring(const struct end *end)
{
    return larm_verbs_link(end->link)->out.ring.bytes > 0;
}

static void the_ring_goes_to_the_busiest_peer(void)
{
    rig_start("");
    larm_settings.verbs_rings = 1;

    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const first = rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
    struct end *const second = rig_establish(rig_open(LARM_NET_ORIGIN, 2), server);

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
    rig_end();
}

static void stalled_peers_leave_buffers_for_the_rest(void)
{
    enum { STALLED = 5, BACKLOG = 60 };
    struct side *stalled[STALLED + 1];

    rig_start("inline=0");
    larm_settings.verbs_pool_size = 512 * LARM_KIB;

    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    const struct larm_verbs_pool *const pool = &rig_inside(server)->send_pool;

    for (int rank = 1; rank <= STALLED; rank++) {
        stalled[rank] = rig_open(LARM_NET_ORIGIN, rank);
        rig_establish(stalled[rank], server);
        stalled[rank]->stopped = true;
        server_ends[rank].to_send = BACKLOG;
        rig_run_for(RIG_MOMENT);
        CHECK(server_ends[rank].sent < BACKLOG);
    }
    CHECK(pool->taken >= STALLED && pool->taken < pool->cap);
    CHECK(net->needs_progress(server->endpoint));
    rig_exchange(rig_establish(rig_open(LARM_NET_ORIGIN, STALLED + 1), server), 30, 4096);
    for (int rank = 1; rank <= STALLED; rank++) {
        stalled[rank]->stopped = false;
        SLEEP_UNTIL(origin_ends[rank].received == BACKLOG);
    }
    rig_end();
}

/* One endpoint poses as many ranks, since a server takes one link from each. */
static void connect_many(struct side *origin, const struct side *server, int links)
{
    for (int rank = 1; rank <= links; rank++) {
        rig_inside(origin)->device->job.rank = origin->rank = rank;
        rig_establish(origin, server);
    }
}

static void open_messages_cannot_hold_every_buffer(void)
{
    enum { LINKS = 12 };
    size_t room;

    rig_start("");
    larm_settings.verbs_pool_size = 1;

    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);
    int rank = 1;

    connect_many(origin, server, LINKS);
    while (rank <= LINKS && net->reserve(origin_ends[rank].link, 8, &room))
        rank++;
    REQUIRE(rank <= LINKS);
    SLEEP_UNTIL(net->reserve(origin_ends[rank].link, 8, &room));
    rig_exchange(&origin_ends[rank], 5, 64);
    rig_end();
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

    struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);
    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct larm_verbs_pool *const pools[] = {&rig_inside(origin)->receive_pool,
                                             &rig_inside(server)->receive_pool};

    for (size_t i = 0; i < COUNT_OF(pools); i++)
        pools[i]->cap = pools[i]->count;
    connect_many(origin, server, LINKS);
    exchange_on_all(LINKS, MESSAGES);
    CHECK(16 * pools[0]->count < LINKS && 16 * pools[1]->count < LINKS);
    rig_end();
}

/* A rank's links in a job of 256 nodes with two servers each, all busy at once. */
static void memory_stays_under_its_caps_with_many_links(void)
{
    enum { LINKS = 510, MESSAGES = 2 };

    rig_start("");

    struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);
    const uint64_t origin_bytes = COUNTER(PINNED_BYTES);
    struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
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
    rig_end();
}

void run_traffic_cases(void)
{
    TAP_RUN(credits_return_without_replies);
    TAP_RUN(counts_wrap_round);
    TAP_RUN(small_work_shares_a_doorbell_and_a_completion);
    TAP_RUN(the_strict_layer_can_reverse_writes);
    TAP_RUN(the_ring_goes_to_the_busiest_peer);
    TAP_RUN(stalled_peers_leave_buffers_for_the_rest);
    TAP_RUN(open_messages_cannot_hold_every_buffer);
    TAP_RUN(a_shared_queue_at_its_cap_serves_everyone);
    TAP_RUN(memory_stays_under_its_caps_with_many_links);
}
