#include "net/verbs/port/address.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "net/verbs/wire.h"

#define PARTITION_MASK 0x7fffU
#define HOP_LIMIT 255
/* DSCP 26 with ECN, which is what switches are usually set to carry without loss. */
#define USUAL_ROCE_CLASS 106

const char *larm_verbs_network_name(enum larm_verbs_network network)
{
    static const char *const names[LARM_VERBS_NETWORK_COUNT] = {
        "InfiniBand", "RoCE v2, IPv4", "RoCE v2, IPv6", "RoCE v2, link-local", "RoCE v1"};

    return names[network];
}

static bool is_ethernet(const struct larm_verbs_port *port)
{
    return port->attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
}

enum larm_verbs_network larm_verbs_gid_network(const struct larm_verbs_port *port,
                                               const struct larm_verbs_gid *gid)
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};
    const uint8_t *const bytes = gid->value.raw;

    if (!is_ethernet(port))
        return LARM_VERBS_INFINIBAND;
    if (!gid->roce_v2)
        return LARM_VERBS_ROCE_V1;
    if (memcmp(bytes, ipv4_prefix, sizeof ipv4_prefix) == 0)
        return LARM_VERBS_ROCE_V2_IPV4;
    if (bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80)
        return LARM_VERBS_ROCE_V2_LINK_LOCAL;
    return LARM_VERBS_ROCE_V2_IPV6;
}

uint32_t larm_verbs_speed(const struct larm_verbs_port *port)
{
    /* By the bit that is set. The speeds are those of a lane's data, from SDR to NDR. */
    static const uint32_t lanes[] = {1, 4, 8, 12, 2};
    static const uint32_t speeds[] = {2000, 4000, 8000, 10000, 14000, 25000, 50000, 100000};
    const size_t width = (size_t)__builtin_ffs(port->attributes.active_width);
    const size_t speed = (size_t)__builtin_ffs(port->attributes.active_speed);

    if (width == 0 || width > LARM_COUNT_OF(lanes) || speed == 0)
        return 0;
    /* Ethernet's lanes of 10 Gbit/s are reported as QDR, whose code is less efficient. */
    return lanes[width - 1] * (is_ethernet(port) && speed == 3 ? 10000 : speeds[speed - 1]);
}

const char *larm_verbs_gid_problem(const struct larm_verbs_gid *gid,
                                   const struct larm_settings *settings)
{
    if (settings->verbs_gid_index != LARM_AUTO && settings->verbs_gid_index != gid->index)
        return "not the one that ARMCI_VERBS_GID_INDEX names";
    if (gid->unroutable)
        return "the device cannot make an address handle for it";
    return NULL;
}

LARM_PRINTF(2, 3) static bool reject(struct larm_verbs_choice *choice, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(choice->problem, sizeof choice->problem, format, arguments);
    va_end(arguments);
    return false;
}

/* list holds NAME or NAME:PORT, separated by commas or spaces. */
static bool is_listed(const char *list, const struct larm_verbs_port *port)
{
    char with_port[sizeof port->device + 16];

    snprintf(with_port, sizeof with_port, "%s:%d", port->device, port->number);
    while (*list) {
        const size_t length = strcspn(list, ", ");
        const bool whole = length == strlen(port->device) || length == strlen(with_port);

        if (whole && strncmp(list, with_port, length) == 0)
            return true;
        list += length + strspn(list + length, ", ");
    }
    return false;
}

static bool check_port(const struct larm_verbs_port *port, const struct larm_settings *settings,
                       struct larm_verbs_choice *choice)
{
    const struct ibv_port_attr *const attributes = &port->attributes;

    if (port->failed_call)
        return reject(choice, "%s failed: %s; check the driver and access to /dev/infiniband",
                      port->failed_call, larm_strerror(port->error));
    if (settings->verbs_device[0] && !is_listed(settings->verbs_device, port))
        return reject(choice, "not listed in ARMCI_VERBS_DEVICE");
    if (settings->verbs_port != LARM_AUTO && settings->verbs_port != port->number)
        return reject(choice, "not the port that ARMCI_VERBS_PORT names");
    if (port->foreign)
        return reject(choice, "neither InfiniBand nor RoCE, so it lacks RC or UD queue pairs");
    if (attributes->state != IBV_PORT_ACTIVE)
        return reject(choice, "the port is not active; check the cable and %s",
                      is_ethernet(port) ? "the network interface" : "the subnet manager");
    if (!is_ethernet(port) && attributes->lid == 0)
        return reject(choice, "the port has no LID; check the subnet manager");
    if (port->limits.max_qp_rd_atom < 1 || port->limits.max_qp_init_rd_atom < 1)
        return reject(choice, "the device has no RDMA read");
    if (attributes->max_msg_sz < LARM_VERBS_BUFFER_BYTES)
        return reject(choice, "its largest message is only %u bytes", attributes->max_msg_sz);
    return true;
}

static bool choose_gid(const struct larm_verbs_port *port, const struct larm_settings *settings,
                       struct larm_verbs_choice *choice)
{
    const struct larm_verbs_gid *best = NULL;

    for (size_t i = 0; i < port->gid_count; i++) {
        const struct larm_verbs_gid *const gid = &port->gids[i];

        if (!larm_verbs_gid_problem(gid, settings) &&
            (!best || larm_verbs_gid_network(port, gid) < larm_verbs_gid_network(port, best)))
            best = gid;
    }
    if (!best && settings->verbs_gid_index != LARM_AUTO)
        return reject(choice, "ARMCI_VERBS_GID_INDEX is %d, which is no usable GID of this port",
                      settings->verbs_gid_index);
    if (!best)
        return reject(choice, "the port has no usable GID; give its network interface an address");
    choice->gid_index = (uint8_t)best->index;
    choice->location.gid = best->value;
    choice->location.network = larm_verbs_gid_network(port, best);
    return true;
}

/* The first partition of which the port is a full member, else the first of any kind. */
static bool choose_pkey(const struct larm_verbs_port *port, const struct larm_settings *settings,
                        struct larm_verbs_choice *choice)
{
    const unsigned wanted = (unsigned)settings->verbs_pkey & PARTITION_MASK;
    uint16_t *const best = &choice->location.pkey;

    for (size_t i = 0; i < port->pkey_count && !(*best & LARM_VERBS_PKEY_FULL_MEMBER); i++) {
        const uint16_t pkey = port->pkeys[i];
        const unsigned partition = pkey & PARTITION_MASK;

        if (partition == 0 || (settings->verbs_pkey != LARM_AUTO && partition != wanted))
            continue;
        if (*best == 0 || (pkey & LARM_VERBS_PKEY_FULL_MEMBER)) {
            *best = pkey;
            choice->pkey_index = (uint16_t)i;
        }
    }
    if (*best != 0)
        return true;
    if (settings->verbs_pkey != LARM_AUTO)
        return reject(choice, "ARMCI_VERBS_PKEY is %#x, and the port is not in that partition",
                      (unsigned)settings->verbs_pkey);
    return reject(choice, "the port is in no partition; check the subnet manager");
}

static uint8_t choose_class(const struct larm_verbs_port *port,
                            const struct larm_settings *settings, enum larm_verbs_network network)
{
    if (settings->verbs_traffic_class != LARM_AUTO)
        return (uint8_t)settings->verbs_traffic_class;
    if (network == LARM_VERBS_INFINIBAND || network == LARM_VERBS_ROCE_V1)
        return 0;
    return port->traffic_class == LARM_AUTO ? USUAL_ROCE_CLASS : (uint8_t)port->traffic_class;
}

static void judge_alone(const struct larm_verbs_port *port, const struct larm_settings *settings,
                        struct larm_verbs_choice *choice)
{
    *choice = (struct larm_verbs_choice){
        .port = (uint8_t)port->number,
        .tier = LARM_VERBS_NO_TIER,
        .location.lid = port->attributes.lid,
        .location.needs_grh = is_ethernet(port) || (port->attributes.flags & IBV_QPF_GRH_REQUIRED),
    };
    if (check_port(port, settings, choice) && choose_gid(port, settings, choice) &&
        choose_pkey(port, settings, choice)) {
        choice->traffic_class = choose_class(port, settings, choice->location.network);
        choice->tier = 0;
    }
}

static bool same_subnet(const struct larm_verbs_location *a, const struct larm_verbs_location *b)
{
    return a->gid.global.subnet_prefix == b->gid.global.subnet_prefix;
}

static bool same_partition(const struct larm_verbs_location *a, const struct larm_verbs_location *b)
{
    return ((a->pkey ^ b->pkey) & PARTITION_MASK) == 0;
}

/*
 * InfiniBand goes before speed, so that a host whose link has trained badly still takes the fabric
 * that the others take.
 */
static bool is_better(const struct larm_verbs_port *ports, const struct larm_verbs_choice *choices,
                      size_t a, size_t b)
{
    if (ports[a].avoided != ports[b].avoided)
        return ports[b].avoided;
    if (is_ethernet(&ports[a]) != is_ethernet(&ports[b]))
        return is_ethernet(&ports[b]);
    if (larm_verbs_speed(&ports[a]) != larm_verbs_speed(&ports[b]))
        return larm_verbs_speed(&ports[a]) > larm_verbs_speed(&ports[b]);
    return choices[a].location.network < choices[b].location.network;
}

/*
 * Any rank may talk to any server, so a host's ports must all lead to the same places. Returns what
 * keeps a port from being used beside the best, or NULL.
 */
static const char *find_difference(const struct larm_verbs_port *ports,
                                   const struct larm_verbs_choice *choices, size_t index,
                                   size_t best)
{
    const struct larm_verbs_location *const own = &choices[index].location;
    const struct larm_verbs_location *const other = &choices[best].location;

    if (own->network != other->network)
        return "on another kind of network";
    if (own->network == LARM_VERBS_INFINIBAND && !same_subnet(own, other))
        return "on another subnet";
    if (!same_partition(own, other))
        return "on another partition";
    if (ports[index].avoided != ports[best].avoided)
        return "reaches fewer nodes";
    return is_better(ports, choices, best, index) ? "slower" : NULL;
}

/* Moves to the next tier whatever differs from the best of this one. False if nothing did. */
static bool thin_out(const struct larm_verbs_port *ports, size_t count, uint8_t tier,
                     struct larm_verbs_choice *choices)
{
    size_t best = count;
    bool has_moved = false;

    for (size_t i = 0; i < count; i++)
        if (choices[i].tier == tier && (best == count || is_better(ports, choices, i, best)))
            best = i;
    for (size_t i = 0; i < count; i++) {
        const char *const difference =
            choices[i].tier == tier ? find_difference(ports, choices, i, best) : NULL;

        if (!difference)
            continue;
        if (tier == 0)
            reject(&choices[i], "%s than %s, which is preferred; ARMCI_VERBS_DEVICE can choose",
                   difference, ports[best].device);
        choices[i].tier++;
        has_moved = true;
    }
    return has_moved;
}

void larm_verbs_judge(const struct larm_verbs_port *ports, size_t count,
                      const struct larm_settings *settings, struct larm_verbs_choice *choices)
{
    for (size_t i = 0; i < count; i++)
        judge_alone(&ports[i], settings, &choices[i]);
    for (uint8_t tier = 0; tier < LARM_VERBS_NO_TIER && thin_out(ports, count, tier, choices);)
        tier++;
}

int larm_verbs_spread(const struct larm_verbs_port *ports, const struct larm_verbs_choice *choices,
                      size_t count, int host_rank, int host_size)
{
    size_t usable = 0;
    size_t near = 0;

    for (size_t i = 0; i < count; i++) {
        usable += !choices[i].problem[0];
        near += !choices[i].problem[0] && ports[i].near;
    }
    if (usable == 0)
        return -1;

    /* In blocks, not in turn: servers lead equal slices of the ranks, and must spread too. */
    size_t skip = (size_t)host_rank * usable / (size_t)host_size % (near ? near : usable);

    for (size_t i = 0;; i++) {
        if (!choices[i].problem[0] && (ports[i].near || near == 0) && skip-- == 0)
            return (int)i;
    }
}

bool larm_verbs_can_reach(const struct larm_verbs_location *local,
                          const struct larm_verbs_location *peer, char *why, size_t capacity)
{
    if (local->network != peer->network)
        snprintf(why, capacity,
                 "its port is on %s and ours on %s; set ARMCI_VERBS_DEVICE or "
                 "ARMCI_VERBS_GID_INDEX, or ARMCI_TRANSPORT=tcp",
                 larm_verbs_network_name(peer->network), larm_verbs_network_name(local->network));
    else if (!same_partition(local, peer) ||
             !((local->pkey | peer->pkey) & LARM_VERBS_PKEY_FULL_MEMBER))
        snprintf(why, capacity,
                 "its pkey %#x and our %#x do not admit each other; set ARMCI_VERBS_PKEY to a "
                 "partition of which all nodes are full members",
                 peer->pkey, local->pkey);
    else
        return true;
    return false;
}

struct ibv_ah_attr larm_verbs_route(const struct larm_verbs_choice *local,
                                    const struct larm_verbs_location *peer,
                                    const struct larm_settings *settings)
{
    struct ibv_ah_attr route = {
        .dlid = peer->network == LARM_VERBS_INFINIBAND ? peer->lid : 0,
        .sl = (uint8_t)settings->verbs_service_level,
        .port_num = local->port,
    };

    if (local->location.needs_grh || peer->needs_grh || !same_subnet(&local->location, peer)) {
        route.is_global = 1;
        route.grh.dgid = peer->gid;
        route.grh.sgid_index = local->gid_index;
        route.grh.hop_limit = HOP_LIMIT;
        route.grh.traffic_class = local->traffic_class;
    }
    return route;
}
