/* The choice of port, GID, partition and route, on invented hosts. InfiniBand runs only here. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "net/verbs/port/address.h"
#include "tap.h"

#define MOST 4

struct gid_sketch {
    const char *address;
    int index;
    int roce; /* version */
    bool unroutable;
};

/* What is left out is as on a healthy port 1, of InfiniBand unless its first GID is RoCE. */
struct port_sketch {
    const char *device;
    int number;
    bool down, no_lid, foreign, closed, near, grh, avoided;
    uint8_t width, speed;
    int traffic_class; /* 0 if the system sets none */
    struct gid_sketch gids[MOST];
    uint16_t pkeys[MOST];
};

struct host {
    size_t count;
    struct larm_verbs_port ports[MOST];
    struct larm_verbs_gid gids[MOST][MOST];
    uint16_t pkeys[MOST][MOST];
    struct larm_verbs_choice choices[MOST];
};

/* Zero is auto. */
struct wishes {
    const char *device;
    int port, gid_index, pkey, traffic_class;
};

static void draw_port(struct larm_verbs_port *port, const struct port_sketch *sketch)
{
    static const struct gid_sketch usual[MOST] = {{.address = "fe80::2:c903:1:1"}};
    const struct gid_sketch *const gids = sketch->gids[0].address ? sketch->gids : usual;

    snprintf(port->device, sizeof port->device, "%s", sketch->device);
    port->number = sketch->number ? sketch->number : 1;
    port->failed_call = sketch->closed ? "ibv_open_device" : NULL;
    port->error = EACCES;
    port->foreign = sketch->foreign;
    port->near = sketch->near;
    port->avoided = sketch->avoided;
    port->traffic_class = sketch->traffic_class ? sketch->traffic_class : LARM_AUTO;
    port->limits.max_qp_rd_atom = port->limits.max_qp_init_rd_atom = 16;
    port->attributes = (struct ibv_port_attr){
        .state = sketch->down ? IBV_PORT_INIT : IBV_PORT_ACTIVE,
        .max_msg_sz = 1 << 30,
        .active_width = sketch->width,
        .active_speed = sketch->speed,
        .lid = gids[0].roce || sketch->no_lid ? 0 : 7,
        .link_layer = gids[0].roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = sketch->grh ? IBV_QPF_GRH_REQUIRED : 0};
    for (size_t i = 0; i < MOST && gids[i].address; i++, port->gid_count++) {
        port->gids[i] = (struct larm_verbs_gid){
            .index = gids[i].index, .roce_v2 = gids[i].roce == 2, .unroutable = gids[i].unroutable};
        REQUIRE(inet_pton(AF_INET6, gids[i].address, port->gids[i].value.raw) == 1);
    }
    port->pkey_count = MOST;
    memcpy(port->pkeys, sketch->pkeys, sizeof sketch->pkeys);
    if (!sketch->pkeys[0])
        port->pkeys[0] = 0xffff;
}

static void judge(struct host *host, const struct port_sketch sketches[MOST], struct wishes wishes)
{
    struct larm_settings settings = {
        .verbs_port = wishes.port ? wishes.port : LARM_AUTO,
        .verbs_gid_index = wishes.gid_index ? wishes.gid_index : LARM_AUTO,
        .verbs_pkey = wishes.pkey ? wishes.pkey : LARM_AUTO,
        .verbs_traffic_class = wishes.traffic_class ? wishes.traffic_class : LARM_AUTO};

    snprintf(settings.verbs_device, sizeof settings.verbs_device, "%s",
             wishes.device ? wishes.device : "");
    memset(host, 0, sizeof *host);
    for (size_t i = 0; i < MOST && sketches[i].device; i++, host->count++) {
        host->ports[i].gids = host->gids[i];
        host->ports[i].pkeys = host->pkeys[i];
        draw_port(&host->ports[i], &sketches[i]);
    }
    larm_verbs_judge(host->ports, host->count, &settings, host->choices);
}

/* clang-format off */
#define GID(at, text, version) {.address = (text), .index = (at), .roce = (version)}
#define ROCE(name) {.device = (name), .gids = {GID(0, "fe80::1", 1), GID(1, "fe80::1", 2), \
                                               GID(4, "::ffff:10.0.0.1", 1), \
                                               GID(7, "::ffff:10.0.0.1", 2)}}
#define ETHERNET(name, text, ...) {.device = (name), .gids = {GID(1, text, 2)}, __VA_ARGS__}
#define X1 .width = 1
#define X2 .width = 16
#define X4 .width = 2
#define QDR .speed = 4
#define FDR10 .speed = 8
#define EDR .speed = 32
#define HDR .speed = 64
#define IB(name, ...) {.device = (name), __VA_ARGS__}

/* For each port, "GID index/pkey index" or part of its problem. */
static const struct {
    const char *name;
    struct port_sketch ports[MOST];
    struct wishes wishes;
    const char *verdicts[MOST];
} hosts[] = {
    {"plain InfiniBand", {IB("a", .near = true)}, {0}, {"0/0"}},
    {"ports that cannot serve",
     {IB("a", .down = true), IB("b", .no_lid = true), IB("c", .foreign = true),
      IB("d", .closed = true)},
     {0}, {"subnet manager", "no LID", "neither", "Permission denied"}},
    {"IPv4 under v2, past holes", {ROCE("a")}, {0}, {"7/0"}},
    {"global IPv6 before link-local, and that before v1",
     {IB("a", .gids = {GID(0, "::ffff:10.0.0.1", 1), GID(1, "fe80::1", 2), GID(3, "fd00::1", 2)}),
      IB("b", .gids = {GID(0, "::ffff:10.0.0.1", 1), GID(1, "fe80::1", 2)})},
     {0}, {"3/0", "another kind of network than a"}},
    {"only v1", {IB("a", .gids = {GID(2, "fe80::1", 1)})}, {0}, {"2/0"}},
    {"an address that does not route",
     {IB("a", .gids = {GID(0, "fe80::1", 2), {"::ffff:10.0.0.1", 1, 2, true}}),
      IB("b", .gids = {{"::ffff:10.0.0.1", 1, 2, true}})},
     {0}, {"0/0", "no usable GID"}},
    {"mixed link layers", {ROCE("a"), IB("b", .number = 1)}, {0}, {"than b", "0/0"}},
    {"mixed, InfiniBand down", {ROCE("a"), IB("b", .down = true)}, {0}, {"7/0", "not active"}},
    {"mixed, RoCE asked for", {ROCE("a"), IB("b", .number = 1)}, {.device = "a"},
     {"7/0", "ARMCI_VERBS_DEVICE"}},
    {"two fabrics", {IB("a", .number = 1), IB("b", .gids = {GID(0, "fec0::5", 0)}),
                     IB("c", .pkeys = {0x8002})},
     {0}, {"0/0", "another subnet", "another partition"}},
    {"the fastest, however its lanes make that up",
     {IB("a", X4, QDR), IB("b", X4, EDR), IB("c", X2, HDR), IB("d", X1, HDR)},
     {0}, {"slower than b", "0/0", "0/0", "slower than b"}},
    {"two drivers' names for 40 Gbit/s",
     {ETHERNET("a", "fd00::1", X4, QDR), ETHERNET("b", "fd00::2", X4, FDR10)}, {0}, {"1/0", "1/0"}},
    {"a fast port before a management port's better address",
     {ETHERNET("a", "::ffff:10.0.0.1", X1, EDR), ETHERNET("b", "fd00::2", X4, HDR)},
     {0}, {"than b", "1/0"}},
    {"InfiniBand that has trained badly", {ETHERNET("a", "fd00::1", X1, EDR), IB("b", X1, QDR)},
     {0}, {"than b", "0/0"}},
    {"a fast port that leads nowhere", {IB("a", X4, HDR, .avoided = true), IB("b", X4, EDR)},
     {0}, {"reaches fewer nodes than b", "0/0"}},
    {"such a port, if there is no other", {IB("a", .avoided = true), IB("b", .number = 1)},
     {.device = "a"}, {"0/0", "not listed"}},
    {"a list of devices and ports",
     {IB("mlx5_1", .number = 1), IB("mlx5_10", .number = 1), IB("mlx5_2", .number = 1),
      IB("mlx5_2", .number = 2)},
     {.device = "mlx5_1, mlx5_2:2"}, {"0/0", "not listed", "not listed", "0/0"}},
    {"a chosen port", {IB("a", .number = 1), IB("a", .number = 2)}, {.port = 2},
     {"ARMCI_VERBS_PORT", "0/0"}},
    {"a chosen GID", {ROCE("a")}, {.gid_index = 4}, {"4/0"}},
    {"a chosen hole", {ROCE("a")}, {.gid_index = 2}, {"ARMCI_VERBS_GID_INDEX is 2"}},
    {"full membership first", {IB("a", .pkeys = {0x7fff, 0, 0x8005, 0x8006})}, {0}, {"0/2"}},
    {"else limited", {IB("a", .pkeys = {0x8000, 0x0005, 0x0006})}, {0}, {"0/1"}},
    {"no partition", {IB("a", .pkeys = {0x8000})}, {0}, {"in no partition"}},
    {"a chosen partition, at any index",
     {IB("a", .pkeys = {0xffff, 0x0006, 0x8006}), IB("b", .pkeys = {0x8006}), IB("c", .number = 1)},
     {.pkey = 6}, {"0/2", "0/0", "ARMCI_VERBS_PKEY is 0x6"}},
};

/* The port of each of eight ranks, or a dash. */
static const struct {
    struct port_sketch ports[MOST];
    const char *taken;
} spreads[] = {
    {{IB("a", .down = true)}, "--------"},
    {{IB("a", .near = true), IB("b", .near = true)}, "00001111"},
    {{IB("a", .near = false), IB("b", .near = false)}, "00001111"},
    {{IB("a", .near = false), IB("b", .near = true)}, "11111111"},
    {{IB("a", .near = false), IB("b", .near = true, .down = true)}, "00000000"},
    {{IB("a", .near = false), IB("b", .near = false), IB("c", .near = true), IB("d", .near = true)},
     "22332233"},
    {{IB("a", .number = 1), IB("a", .number = 2, .down = true), IB("b", .number = 1),
      IB("b", .number = 2)}, "00022233"},
};
/* clang-format on */

static void ports_are_judged(void)
{
    static struct host host;
    char text[sizeof host.choices[0].problem];

    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        judge(&host, hosts[i].ports, hosts[i].wishes);
        for (size_t j = 0; j < host.count; j++) {
            const struct larm_verbs_choice *const choice = &host.choices[j];

            snprintf(text, sizeof text, "%u/%u", choice->gid_index, choice->pkey_index);

            const char *const verdict = choice->problem[0] ? choice->problem : text;

            CHECK_THAT(strstr(verdict, hosts[i].verdicts[j]), "%s, port %zu: %s", hosts[i].name, j,
                       verdict);
        }
    }
}

static void ranks_spread_over_the_nearest_ports(void)
{
    static struct host host;

    for (size_t i = 0; i < COUNT_OF(spreads); i++) {
        char taken[9] = "";

        judge(&host, spreads[i].ports, (struct wishes){0});
        for (int rank = 0; rank < 8; rank++)
            taken[rank] =
                "-0123"[1 + larm_verbs_spread(host.ports, host.choices, host.count, rank, 8)];
        CHECK_TEXT(taken, spreads[i].taken);
    }
}

static void ports_that_are_left_out_wait_in_tiers(void)
{
    static struct host host;

    judge(&host,
          (struct port_sketch[MOST]){ROCE("a"), IB("b", X4, EDR), IB("c", .down = true),
                                     IB("d", X4, HDR)},
          (struct wishes){0});
    CHECK_EQ(host.choices[0].tier, 2);
    CHECK_EQ(host.choices[1].tier, 1);
    CHECK_EQ(host.choices[2].tier, LARM_VERBS_NO_TIER);
    CHECK_EQ(host.choices[3].tier, 0);
}

static int class_for(struct port_sketch sketch, int wish)
{
    static struct host host;

    judge(&host, (struct port_sketch[MOST]){sketch}, (struct wishes){.traffic_class = wish});
    return larm_verbs_route(host.choices, &(struct larm_verbs_location){.needs_grh = true},
                            &(struct larm_settings){0})
        .grh.traffic_class;
}

static void the_traffic_class_is_the_users_or_the_systems_or_the_usual_one(void)
{
    const struct port_sketch managed = ETHERNET("a", "fd00::1", .traffic_class = 162);

    CHECK_EQ(class_for(managed, 104), 104);
    CHECK_EQ(class_for(managed, 0), 162);
    CHECK_EQ(class_for((struct port_sketch)ROCE("a"), 0), 106);
    CHECK_EQ(class_for((struct port_sketch)IB("a", .number = 1), 0), 0);
    CHECK_EQ(class_for((struct port_sketch)IB("a", .number = 1), 104), 104);
}

static struct larm_verbs_choice choice_for(struct port_sketch sketch)
{
    static struct host host;

    judge(&host, (struct port_sketch[MOST]){sketch}, (struct wishes){0});
    REQUIRE(!host.choices[0].problem[0]);
    return host.choices[0];
}

static void infiniband_routes_by_lid_and_adds_a_header_when_it_must(void)
{
    const struct larm_settings settings = {.verbs_service_level = 3};
    const struct larm_verbs_choice plain = choice_for((struct port_sketch)IB("a", .number = 2));
    const struct larm_verbs_choice strict = choice_for((struct port_sketch)IB("a", .grh = true));
    const struct larm_verbs_choice distant =
        choice_for((struct port_sketch)IB("a", .gids = {GID(0, "fec0::5", 0)}));
    struct larm_verbs_location peer = plain.location;

    peer.lid = 42;

    struct ibv_ah_attr route = larm_verbs_route(&plain, &peer, &settings);

    CHECK(!route.is_global && route.dlid == 42 && route.sl == 3 && route.port_num == 2);
    CHECK(larm_verbs_route(&strict, &peer, &settings).is_global);
    CHECK(larm_verbs_route(&plain, &strict.location, &settings).is_global);
    route = larm_verbs_route(&plain, &distant.location, &settings);
    CHECK(route.is_global && route.dlid == 7);
    CHECK_BYTES(route.grh.dgid.raw, distant.location.gid.raw, 16);
}

static void roce_always_has_a_header(void)
{
    const struct larm_verbs_choice local = choice_for((struct port_sketch)ROCE("a"));
    const struct ibv_ah_attr route =
        larm_verbs_route(&local, &local.location, &(struct larm_settings){0});

    CHECK(route.is_global && route.dlid == 0);
    CHECK(route.grh.sgid_index == 7 && route.grh.hop_limit == 255);
}

static void peers_that_cannot_talk_are_told_why(void)
{
    const struct larm_verbs_location roce = choice_for((struct port_sketch)ROCE("a")).location;
    const struct larm_verbs_location full = {.pkey = 0x8005};
    const struct larm_verbs_location limited = {.pkey = 0x0005};
    const struct larm_verbs_location other = {.pkey = 0xffff};
    char why[256];

    CHECK(larm_verbs_can_reach(&limited, &full, why, sizeof why));
    CHECK(!larm_verbs_can_reach(&limited, &limited, why, sizeof why) && strstr(why, "pkey 0x5"));
    CHECK(!larm_verbs_can_reach(&full, &other, why, sizeof why) && strstr(why, "pkey 0xffff"));
    CHECK(!larm_verbs_can_reach(&other, &roce, why, sizeof why) &&
          strstr(why, "on RoCE v2, IPv4 and ours on InfiniBand"));
}

int main(void)
{
    TAP_RUN(ports_are_judged);
    TAP_RUN(ranks_spread_over_the_nearest_ports);
    TAP_RUN(ports_that_are_left_out_wait_in_tiers);
    TAP_RUN(the_traffic_class_is_the_users_or_the_systems_or_the_usual_one);
    TAP_RUN(infiniband_routes_by_lid_and_adds_a_header_when_it_must);
    TAP_RUN(roce_always_has_a_header);
    TAP_RUN(peers_that_cannot_talk_are_told_why);
    return tap_done();
}
