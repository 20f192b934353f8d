#include "net/verbs/device/plan.h"

#define ORIGIN_BUDGET (6 * LARM_MIB)
#define SERVER_BUDGET (48 * LARM_MIB)
#define MIN_BUDGET (LARM_VERBS_MIN_LOCKABLE / 4)
#define LEAST_SHARED_BUDGET (2 * LARM_MIB)
/* Most providers pin each queue pair's send queue. At most this much is left for that. */
#define QUEUE_ALLOWANCE LARM_GIB
#define RETRY_TICK UINT64_C(4096)
#define PAGE (4 * LARM_KIB)

#define ORIGIN_DATAGRAMS 96
#define SERVER_DATAGRAMS 4096
#define LENT_RINGS 16
#define LENT_RING_BYTES (128 * LARM_KIB)
#define SERVER_DEPTH 32
#define RING_ONLY_WINDOW 8
/* With the request's own segments, these fill 256 and 128 bytes of an mlx5 send queue. */
#define ORIGIN_INLINE 220
#define SERVER_INLINE 92
#define REQUEST_OVERHEAD 36

static uint32_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return (uint32_t)larm_max(least, larm_min(value, most));
}

static uint64_t wanted_budget(enum larm_net_role role, const struct larm_settings *settings)
{
    if (settings->verbs_pool_size)
        return larm_max(settings->verbs_pool_size, MIN_BUDGET);
    return role == LARM_NET_SERVER ? SERVER_BUDGET : ORIGIN_BUDGET;
}

static uint64_t queue_allowance(uint64_t lockable)
{
    return larm_min(lockable / 8, QUEUE_ALLOWANCE);
}

static uint64_t endpoints_in(const struct larm_verbs_share *share, enum larm_net_role role)
{
    return role == LARM_NET_SERVER ? 1 : 1 + share->further_origins;
}

/* Each needs buffers for a full window, and takes a queue pair of its own from those of the links.
 */
size_t larm_verbs_further_origins(const struct larm_verbs_share *share, size_t wanted)
{
    const uint64_t room = larm_min(share->lockable / 4 / LEAST_SHARED_BUDGET,
                                   (uint64_t)(share->limits.max_qp / 4 / share->ranks / 2));

    return larm_min(wanted, larm_max(room, 1) - 1);
}

uint64_t larm_verbs_lockable_for_data(const struct larm_verbs_share *share,
                                      const struct larm_settings *settings)
{
    const uint64_t lockable = share->lockable;

    if (lockable == UINT64_MAX)
        return lockable;
    return lockable -
           larm_min(lockable / 4, endpoints_in(share, LARM_NET_ORIGIN) *
                                      wanted_budget(LARM_NET_ORIGIN, settings)) -
           larm_min(lockable / 4, wanted_budget(LARM_NET_SERVER, settings)) -
           queue_allowance(lockable);
}

size_t larm_verbs_ud_bytes(const struct larm_verbs_plan *plan)
{
    return (size_t)(plan->datagram_sends + plan->datagram_receives) * LARM_VERBS_DATAGRAM_SLOT;
}

static size_t ring_footprint(const struct larm_verbs_plan *plan)
{
    return plan->ring_bytes + LARM_VERBS_BUFFER_BYTES;
}

size_t larm_verbs_pinned_cap(const struct larm_verbs_plan *plan)
{
    return larm_verbs_ud_bytes(plan) + plan->rings * ring_footprint(plan) +
           (size_t)(plan->send_buffers + plan->receive_buffers) * LARM_VERBS_BUFFER_BYTES;
}

static void plan_shared_queue(struct larm_verbs_plan *plan, const struct ibv_device_attr *limits,
                              uint64_t budget, uint64_t rings)
{
    plan->ring_bytes = LENT_RING_BYTES;
    plan->rings = clamp(rings, 0, budget / 2 / ring_footprint(plan));

    const uint64_t each =
        (budget - plan->rings * ring_footprint(plan)) / 2 / LARM_VERBS_BUFFER_BYTES;
    const uint64_t room = larm_min((uint64_t)limits->max_srq_wr, (uint64_t)limits->max_cqe / 4);

    plan->send_buffers = clamp(each, 1, INT32_MAX / 2);
    plan->receive_buffers = clamp(each, 1, room);
    plan->window = (uint16_t)larm_min(plan->window, plan->receive_buffers);
}

/*
 * Every link needs a ring, so rings limit the links. The smallest holds only one long message, so
 * that its sender stops and waits after each. One of twice the size holds three.
 */
static void plan_rings_only(struct larm_verbs_plan *plan, const struct ibv_device_attr *limits,
                            uint64_t budget, bool is_roomy)
{
    /* Each message takes a receive, and may draw a credit update that takes another. */
    plan->window = (uint16_t)clamp(plan->window, 1,
                                   larm_min(RING_ONLY_WINDOW, (uint64_t)limits->max_qp_wr / 2));
    plan->receive_depth = 2U * plan->window;
    plan->ring_bytes = is_roomy ? 2 * LARM_VERBS_MIN_RING : LARM_VERBS_MIN_RING;
    plan->send_buffers = clamp(budget / 3 / LARM_VERBS_BUFFER_BYTES, 1, INT32_MAX);
    plan->rings = clamp((budget - (uint64_t)plan->send_buffers * LARM_VERBS_BUFFER_BYTES) /
                            ring_footprint(plan),
                        1, (uint64_t)limits->max_cqe / 4 / plan->receive_depth);
    plan->max_links = clamp(plan->max_links, 1, plan->rings);
}

/* Evicting a link is better than failing to make the next. */
static void fit_links_to_lockable(struct larm_verbs_plan *plan, uint64_t lockable)
{
    const uint64_t queue = (uint64_t)plan->depth * (plan->inline_wanted + REQUEST_OVERHEAD);
    const uint64_t links = queue_allowance(lockable) / 2 / (larm_round_up(queue, PAGE) + PAGE);

    if (lockable != UINT64_MAX)
        plan->max_links = clamp(links, 1, plan->max_links);
}

static void plan_queue_pairs(struct larm_verbs_plan *plan, const struct larm_verbs_share *share,
                             bool server, uint64_t depth)
{
    const struct ibv_device_attr *const limits = &share->limits;
    /*
     * Half of the device is left to MPI and other jobs. Origins and servers hold the two ends of as
     * many links, and each also has a UD queue pair.
     */
    const uint64_t pairs =
        (uint64_t)(limits->max_qp / 4 / (server ? share->servers : share->ranks));
    const uint32_t endpoints =
        (uint32_t)endpoints_in(share, server ? LARM_NET_SERVER : LARM_NET_ORIGIN);

    plan->max_links = clamp(pairs, endpoints + 1, INT32_MAX) - endpoints;
    plan->depth =
        clamp(server ? larm_min(depth, SERVER_DEPTH) : depth, 1, (uint64_t)limits->max_qp_wr);
    plan->window = (uint16_t)clamp(depth / 2, 1, LARM_VERBS_MAX_WINDOW);
    plan->pieces = clamp((uint64_t)limits->max_sge, 1, server ? 1 : LARM_VERBS_MAX_PIECES);
    plan->read_pieces = clamp((uint64_t)limits->max_sge_rd, 1, plan->pieces);
    plan->inline_wanted = server ? SERVER_INLINE : ORIGIN_INLINE;
    plan->max_posted =
        clamp((uint64_t)plan->depth * (server ? 256 : 32), 1, (uint64_t)limits->max_cqe / 4);
}

struct larm_verbs_plan larm_verbs_plan(const struct larm_verbs_share *share,
                                       enum larm_net_role role,
                                       const struct larm_settings *settings)
{
    const struct ibv_device_attr *const limits = &share->limits;
    const bool server = role == LARM_NET_SERVER;
    const uint64_t queue = larm_min((uint64_t)limits->max_qp_wr, (uint64_t)limits->max_cqe / 4);
    const int rings = settings->verbs_rings == LARM_AUTO ? LENT_RINGS : settings->verbs_rings;
    const bool is_roomy =
        limits->max_srq == 0 && share->lockable == UINT64_MAX && !settings->verbs_pool_size;
    uint64_t budget = larm_min(wanted_budget(role, settings) * (is_roomy ? 2 : 1),
                               share->lockable / 4 / endpoints_in(share, role));
    struct larm_verbs_plan plan = {0};

    plan_queue_pairs(&plan, share, server, (uint64_t)settings->verbs_queue_depth);
    fit_links_to_lockable(&plan, share->lockable);
    plan.datagram_receives = clamp(clamp(budget / 8 / LARM_VERBS_DATAGRAM_SLOT, 8,
                                         server ? SERVER_DATAGRAMS : ORIGIN_DATAGRAMS),
                                   1, queue);
    plan.datagram_sends = clamp(plan.datagram_receives / 2, 4, 256);
    plan.max_routes =
        clamp((uint64_t)(limits->max_ah / 4 / (server ? share->servers : share->ranks)) /
                  endpoints_in(share, role),
              1, INT32_MAX);
    /* Regions are pinned in whole pages; a sixty-fourth covers that. */
    budget -= budget / 64 + larm_verbs_ud_bytes(&plan);
    if (limits->max_srq > 0)
        plan_shared_queue(&plan, limits, budget, server ? (uint64_t)rings : 0);
    else
        plan_rings_only(&plan, limits, budget, is_roomy);
    /* Every request can complete, signalled or not: a failed queue pair flushes them all. */
    plan.completions = plan.datagram_sends + plan.datagram_receives + plan.max_posted +
                       plan.receive_buffers + plan.rings * plan.receive_depth;
    return plan;
}

uint64_t larm_verbs_retry_span(struct larm_verbs_retry retry)
{
    return (RETRY_TICK << retry.exponent) * retry.retries;
}

struct larm_verbs_retry larm_verbs_retry_for(uint64_t timeout, uint64_t longest_interval)
{
    /* Seven retries mean for ever on some devices, and under four would not outlast mere loss. */
    enum { FEWEST = 4, MOST = 6, LARGEST_EXPONENT = 31 };

    for (unsigned exponent = 1; exponent <= LARGEST_EXPONENT; exponent++) {
        for (unsigned retries = FEWEST; retries <= MOST; retries++) {
            const struct larm_verbs_retry retry = {(uint8_t)exponent, (uint8_t)retries};

            if (larm_verbs_retry_span(retry) >= timeout)
                return retry;
        }
        if (longest_interval != 0 && RETRY_TICK << (exponent + 1) > longest_interval)
            return (struct larm_verbs_retry){(uint8_t)exponent, MOST};
    }
    return (struct larm_verbs_retry){.exponent = 0 /* waits for ever */, .retries = MOST};
}

/*
 * Devices retry at a fixed interval, so a crowd that shared one would swamp the receiver, and would
 * come back all at once. With an interval in proportion to nth, their retries add up to only the
 * logarithm of their number. Soft-RoCE needs far longer ones: it turns senders away on the same
 * processors that should be emptying the queue, and at a higher priority.
 */
uint8_t larm_verbs_rnr_timer(const struct ibv_device_attr *limits, uint32_t nth)
{
    enum { SOFT_ROCE_VENDOR = 0xffffff, SHORTEST = 12, SHORTEST_MICROSECONDS = 640, CODES = 32 };
    const uint64_t microseconds =
        (uint64_t)nth * (limits->vendor_id == SOFT_ROCE_VENDOR ? 4000 : 2);

    /* Every second code doubles the wait, and those between give half as much again. */
    for (unsigned code = SHORTEST; code < CODES; code++) {
        const uint64_t even = (uint64_t)SHORTEST_MICROSECONDS << (code - SHORTEST) / 2;

        if (even + code % 2 * even / 2 >= microseconds)
            return (uint8_t)code;
    }
    return 0; /* the longest: 655 ms */
}
