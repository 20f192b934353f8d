#include "sim/declarations.h"

#define W (1U << LARM_NET_WRITE)
#define R (1U << LARM_NET_READ)
#define M (1U << LARM_NET_MESSAGE)

struct declaration {
    const char *name;
    unsigned follows[LARM_NET_OPERATIONS]; /* what a write, a read and a message each follow */
    enum larm_net_completion completion;
    unsigned rkey_bits;
    enum larm_net_addressing addressing;
    enum larm_net_registration registration;
    bool is_connectionless;
    bool must_poll;
    bool has_datagrams;
};

static const struct declaration declarations[SIM_DECLARATIONS] = {
    [SIM_ALL_ORDERED] = {.name = "all ordered",
                         .follows = {W | R | M, W | R | M, W | R | M},
                         .completion = LARM_NET_DELIVERED,
                         .rkey_bits = 32},
    [SIM_IN_ORDER_RC] = {.name = "in-order RC",
                         .follows = {W, W | R, W | M},
                         .completion = LARM_NET_RECEIVED,
                         .rkey_bits = 32},
    [SIM_ADAPTIVE_ROUTING] = {.name = "adaptive routing",
                              .follows = {0, 0, W | M},
                              .completion = LARM_NET_RECEIVED,
                              .rkey_bits = 32},
    [SIM_SENT_ONLY] = {.name = "only a message proves a write",
                       .follows = {0, 0, W},
                       .rkey_bits = 64,
                       .addressing = LARM_NET_OFFSETS},
    [SIM_ORDERED_MESSAGES_ALONE] = {.name = "ordered messages alone", .follows = {0, 0, M}},
    [SIM_UNORDERED_MESSAGES_ALONE] = {.name = "unordered messages alone",
                                      .is_connectionless = true},
    [SIM_NOTHING_ORDERED_DELIVERED] = {.name = "nothing ordered, completion on delivery",
                                       .completion = LARM_NET_DELIVERED,
                                       .rkey_bits = 64,
                                       .addressing = LARM_NET_OFFSETS,
                                       .registration = LARM_NET_PER_ENDPOINT,
                                       .is_connectionless = true,
                                       .must_poll = true},
    [SIM_NOTHING_ORDERED_RECEIVED] = {.name = "nothing ordered, completion on receipt",
                                      .completion = LARM_NET_RECEIVED,
                                      .rkey_bits = 32},
    [SIM_NOTHING_ORDERED_SENT] = {.name = "nothing ordered or proved", .rkey_bits = 64},
    [SIM_ANY_TRAITS] = {.name = "random traits"},
    [SIM_DATAGRAMS] = {.name = "adaptive routing, with datagrams",
                       .follows = {0, 0, W | M},
                       .completion = LARM_NET_RECEIVED,
                       .rkey_bits = 32,
                       .has_datagrams = true}};

const struct sim_thread_costs sim_steady_threads = {.wake_up = 10 * LARM_MICROSECOND,
                                                    .shared_line = 100};

static const struct sim_fabric_costs steady_costs = {.latency = 1000,
                                                     .bandwidth = 25000,
                                                     .message_gap = 10,
                                                     .link_time = 500 * LARM_MICROSECOND,
                                                     .link_work = 200 * LARM_MICROSECOND,
                                                     .doorbell = 200,
                                                     .poll = 50,
                                                     .receipt = 300,
                                                     .copy_rate = 10000};

const char *sim_declaration_name(enum sim_declaration declaration)
{
    return declarations[declaration].name;
}

static struct declaration random_declaration(void)
{
    struct declaration drawn = {0};

    /* One draw a statement, since the order within an initialiser is the compiler's choice. */
    for (size_t later = 0; later < LARM_NET_OPERATIONS; later++)
        drawn.follows[later] = (unsigned)sim_below((W | R | M) + 1);
    drawn.completion = (enum larm_net_completion)sim_below(LARM_NET_DELIVERED + 1);
    drawn.rkey_bits = sim_one_in(2) ? 32 : 64;
    drawn.addressing = sim_one_in(2) ? LARM_NET_OFFSETS : LARM_NET_VIRTUAL_ADDRESSES;
    drawn.registration = sim_one_in(2) ? LARM_NET_PER_ENDPOINT : LARM_NET_PER_DEVICE;
    drawn.is_connectionless = sim_one_in(4);
    drawn.must_poll = sim_one_in(4);
    drawn.has_datagrams = !drawn.is_connectionless && sim_one_in(2);
    return drawn;
}

struct sim_fabric sim_steady_fabric(enum sim_declaration declaration)
{
    const struct declaration d =
        declaration == SIM_ANY_TRAITS ? random_declaration() : declarations[declaration];
    struct sim_fabric fabric = {.traits = {.completion = d.completion,
                                           .rkey_bits = d.rkey_bits,
                                           .addressing = d.addressing,
                                           .registration = d.registration,
                                           .is_connectionless = d.is_connectionless,
                                           .can_sleep = !d.must_poll,
                                           .max_message = LARM_NET_MIN_MESSAGE,
                                           .max_links = SIZE_MAX,
                                           .datagram_receives = d.has_datagrams ? 1512 : 0,
                                           .costs = {.send = LARM_MICROSECOND,
                                                     .shortest_rdma_row = 4 * LARM_KIB,
                                                     .most_short_rows = 16,
                                                     .largest_held_rdma = 4 * LARM_KIB,
                                                     .smallest_zero_copy = 8 * LARM_KIB,
                                                     .smallest_registration = 512 * LARM_KIB,
                                                     .largest_detour = 16 * LARM_KIB,
                                                     .fences_by_read = true,
                                                     .resend = 2 * LARM_MILLISECOND,
                                                     .link_price = 256,
                                                     .smallest_bulk = 64 * LARM_KIB,
                                                     .largest_unlinked = 8 * LARM_MIB}},
                                .costs = steady_costs,
                                .credits = 32,
                                .max_datagram = 4088,
                                .origin_receives = 96};

    if (d.rkey_bits > 0) {
        fabric.traits.costs.smallest_pull = 64 * LARM_KIB;
        fabric.traits.costs.pull_block = 256 * LARM_KIB;
    }
    for (size_t later = 0; later < LARM_NET_OPERATIONS; later++)
        for (size_t earlier = 0; earlier < LARM_NET_OPERATIONS; earlier++)
            fabric.traits.follows[later][earlier] = d.follows[later] >> earlier & 1;
    return fabric;
}

/* A power of two between those powers. */
static uint64_t magnitude(unsigned least, unsigned most)
{
    return UINT64_C(1) << (least + sim_below(most - least + 1));
}

static uint64_t odds_or_never(unsigned least, unsigned most)
{
    return sim_one_in(3) ? 0 : magnitude(least, most);
}

/* Links are few and cheap, so that connections keep moving between them and their lanes. */
static void unsettle_datagrams(struct sim_fabric *fabric)
{
    fabric->traits.max_links = 1 + sim_below(3);
    fabric->traits.datagram_receives = magnitude(2, 7);
    fabric->traits.costs.resend = magnitude(14, 18);
    fabric->traits.costs.link_price = magnitude(0, 4);
    fabric->traits.costs.smallest_bulk = magnitude(3, 9);
    fabric->traits.costs.largest_unlinked = magnitude(7, 14);
    fabric->granted_links = sim_one_in(4) ? 1 + sim_below(2) : 0;
    fabric->max_datagram = magnitude(8, 12);
    fabric->liberties.loss_odds = odds_or_never(3, 6);
}

struct sim_fabric sim_wayward_fabric(enum sim_declaration declaration)
{
    struct sim_fabric fabric = sim_steady_fabric(declaration);

    fabric.traits.costs.shortest_rdma_row = magnitude(3, 9);
    fabric.traits.costs.smallest_zero_copy = magnitude(2, 10);
    fabric.traits.costs.smallest_registration = magnitude(4, 12);
    fabric.traits.costs.largest_detour = magnitude(2, 14);
    fabric.traits.costs.most_short_rows = odds_or_never(1, 4);
    fabric.traits.costs.largest_held_rdma = odds_or_never(3, 12);
    fabric.traits.costs.fences_by_read = !sim_one_in(4);
    if (fabric.traits.rkey_bits > 0) {
        fabric.traits.costs.smallest_pull = odds_or_never(4, 11);
        fabric.traits.costs.pull_block = magnitude(8, 14);
    }
    fabric.costs.latency = magnitude(6, 11);
    fabric.costs.link_time = magnitude(12, 16);
    fabric.costs.link_work = magnitude(6, 12);
    fabric.costs.poll = magnitude(8, 11);
    fabric.liberties.longest_delay = magnitude(12, 19);
    fabric.liberties.split_odds = odds_or_never(1, 3);
    fabric.liberties.shortage_odds = odds_or_never(2, 6);
    fabric.liberties.refusal_odds = odds_or_never(2, 4);
    fabric.credits = magnitude(0, 6);
    if (fabric.traits.datagram_receives > 0)
        unsettle_datagrams(&fabric);
    return fabric;
}
