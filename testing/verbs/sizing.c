/* The plan for queues, pools and retries, with no device. Prints figures for the manual. */
#include "net/verbs/link/link.h"
#include "tap.h"

static const struct larm_settings defaults = {.verbs_queue_depth = 64, .verbs_rings = LARM_AUTO};

static const struct larm_verbs_share large_node = {
    .limits = {.max_qp = 1 << 17,
               .max_qp_wr = 1 << 15,
               .max_sge = 30,
               .max_sge_rd = 30,
               .max_cqe = (1 << 22) - 1,
               .max_srq = 1 << 23,
               .max_srq_wr = (1 << 15) - 1},
    .ranks = 128,
    .servers = 2,
    .lockable = UINT64_MAX,
};

static struct larm_verbs_plan show(const char *name, const struct larm_verbs_share *share,
                                   enum larm_net_role role)
{
    const struct larm_verbs_plan plan = larm_verbs_plan(share, role, &defaults);

    tap_note("%s: %u links, %zu bytes pinned in %u send and %u receive buffers and %u rings; %u "
             "completions; %u and %u datagrams",
             name, plan.max_links, larm_verbs_pinned_cap(&plan), plan.send_buffers,
             plan.receive_buffers, plan.rings, plan.completions, plan.datagram_sends,
             plan.datagram_receives);
    return plan;
}

static void the_design_point_fits(void)
{
    const struct larm_verbs_plan origin = show("origin", &large_node, LARM_NET_ORIGIN);
    const struct larm_verbs_plan server = show("server", &large_node, LARM_NET_SERVER);
    struct larm_verbs_share poor = large_node;

    tap_note("a link takes %zu bytes, and a work request %zu", sizeof(struct larm_verbs_link),
             sizeof(struct larm_verbs_work));
    /* The node's own budget is what binds, and half of the device is left to others. */
    CHECK(128 * origin.max_links >= 3840 && 2 * server.max_links >= 3840);
    CHECK(128 * (origin.max_links + 1) + 2 * (server.max_links + 1) <= 1 << 16);
    CHECK(larm_verbs_pinned_cap(&origin) < 8 * LARM_MIB);
    CHECK(larm_verbs_pinned_cap(&server) < 64 * LARM_MIB);
    poor.lockable = 64 * LARM_MIB;
    CHECK(show("origin with 64 MiB to lock", &poor, LARM_NET_ORIGIN).max_links < 255);
    poor = large_node;
    poor.limits.max_srq = 0;
    CHECK(show("origin with rings only", &poor, LARM_NET_ORIGIN).max_links > 64);
    CHECK(show("server with rings only", &poor, LARM_NET_SERVER).max_links > 512);
    CHECK(larm_verbs_plan(&poor, LARM_NET_ORIGIN, &defaults).ring_bytes >=
          3 * LARM_VERBS_BUFFER_BYTES);
}

static void check_plan(const struct larm_verbs_share *share, const struct larm_settings *settings,
                       enum larm_net_role role)
{
    const struct larm_verbs_plan plan = larm_verbs_plan(share, role, settings);
    const struct ibv_device_attr *const limits = &share->limits;
    const uint64_t pinned = larm_verbs_pinned_cap(&plan);

    CHECK(plan.depth >= 4 && plan.depth <= (uint32_t)limits->max_qp_wr);
    CHECK(plan.receive_depth <= (uint32_t)limits->max_qp_wr);
    CHECK(plan.completions <= (uint32_t)limits->max_cqe);
    CHECK(plan.pieces <= (uint32_t)limits->max_sge && plan.read_pieces <= plan.pieces);
    CHECK(plan.window >= 1 && plan.window <= LARM_VERBS_MAX_WINDOW);
    CHECK(plan.datagram_sends >= 4 && plan.datagram_sends <= (uint32_t)limits->max_qp_wr);
    CHECK(plan.max_links >= 1 && plan.send_buffers >= 2);
    CHECK(limits->max_srq ? plan.receive_buffers >= plan.window : plan.rings >= plan.max_links);
    CHECK(pinned * (role == LARM_NET_ORIGIN ? 1 + share->further_origins : 1) <=
          share->lockable / 4);
    CHECK(!settings->verbs_pool_size ||
          pinned <= larm_max(settings->verbs_pool_size, 256 * LARM_KIB));
}

static void every_plan_is_within_every_limit(void)
{
    uint64_t state = tap_seed();

    for (int round = 0; round < 20000; round++) {
        struct larm_verbs_share share = large_node;
        struct larm_settings settings = defaults;

        share.limits.max_qp = 1 << tap_random(&state) % 20;
        share.limits.max_qp_wr = share.limits.max_srq_wr = 4 << tap_random(&state) % 14;
        share.limits.max_cqe = 256 << tap_random(&state) % 15;
        share.limits.max_sge = 1 + (int)(tap_random(&state) % 8);
        share.limits.max_srq = (int)(tap_random(&state) % 2);
        share.lockable = LARM_VERBS_MIN_LOCKABLE << tap_random(&state) % 24;
        share.further_origins = larm_verbs_further_origins(&share, tap_random(&state) % 16);
        settings.verbs_queue_depth = 4 + (int)(tap_random(&state) % 1021);
        settings.verbs_rings = (int)(tap_random(&state) % 1025);
        settings.verbs_pool_size = round % 3 ? LARM_KIB << tap_random(&state) % 27 : 0;
        check_plan(&share, &settings, LARM_NET_ORIGIN);
        check_plan(&share, &settings, LARM_NET_SERVER);
        CHECK(larm_verbs_lockable_for_data(&share, &settings) >= share.lockable / 8 * 3);
    }
}

static void retries_outlast_the_timeout_but_not_by_much(void)
{
    for (uint64_t timeout = LARM_MILLISECOND; timeout < 36000 * LARM_SECOND;
         timeout += timeout / 7) {
        const struct larm_verbs_retry retry = larm_verbs_retry_for(timeout, 0);
        const uint64_t interval = UINT64_C(4096) << retry.exponent;

        CHECK(retry.retries < 7 && interval * retry.retries >= timeout);
        CHECK(interval * (retry.retries + 1U) <= timeout * 5 / 3);
    }

    /* With the wait before a probe, the default stays under 30 s. */
    const struct larm_verbs_retry usual = larm_verbs_retry_for(20 * LARM_SECOND, 0);

    CHECK(usual.exponent == 20 && usual.retries == 5);
    CHECK_EQ(larm_verbs_retry_for(UINT64_MAX, 0).exponent, 0);
}

static void a_cap_on_the_interval_uses_every_retry(void)
{
    const struct larm_verbs_retry capped =
        larm_verbs_retry_for(20 * LARM_SECOND, 100 * LARM_MILLISECOND);

    /* 67 ms. */
    CHECK(capped.exponent == 14 && capped.retries == 6);
    CHECK_EQ(larm_verbs_retry_for(20 * LARM_SECOND, 60 * LARM_SECOND).exponent, 20);
}

static void later_links_wait_longer_for_a_receive(void)
{
    const struct ibv_device_attr soft_roce = {.vendor_id = 0xffffff};
    /* 12 is 0.64 ms, 13 0.96, 14 1.28, 18 5.12, 26 81.92, 31 491.52 and 0 655.36. */
    static const struct {
        bool soft;
        uint32_t nth;
        int code;
    } cases[] = {{false, 1, 12},   {false, 320, 12},   {false, 321, 13},
                 {false, 510, 14}, {false, 32640, 26}, {false, UINT32_MAX, 0},
                 {true, 1, 18},    {true, 122, 31},    {true, 123, 0}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_EQ(
            larm_verbs_rnr_timer(cases[i].soft ? &soft_roce : &large_node.limits, cases[i].nth),
            cases[i].code);
}

int main(void)
{
    TAP_RUN(the_design_point_fits);
    TAP_RUN(every_plan_is_within_every_limit);
    TAP_RUN(retries_outlast_the_timeout_but_not_by_much);
    TAP_RUN(a_cap_on_the_interval_uses_every_retry);
    TAP_RUN(later_links_wait_longer_for_a_receive);
    return tap_done();
}
