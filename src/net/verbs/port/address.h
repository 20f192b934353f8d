/* Which port, GID and partition to use, and how to reach a peer's. Pure: no device is touched. */
#ifndef LARM_NET_VERBS_PORT_ADDRESS_H
#define LARM_NET_VERBS_PORT_ADDRESS_H

#include <infiniband/verbs.h>

#include "base/settings.h"

#define LARM_VERBS_PKEY_FULL_MEMBER 0x8000U
#define LARM_VERBS_NO_TIER UINT8_MAX

/* Best first. Two ports can talk only if their GIDs are of one kind. Sent on the wire. */
enum larm_verbs_network {
    LARM_VERBS_INFINIBAND,
    LARM_VERBS_ROCE_V2_IPV4,
    LARM_VERBS_ROCE_V2_IPV6,
    LARM_VERBS_ROCE_V2_LINK_LOCAL,
    LARM_VERBS_ROCE_V1,
    LARM_VERBS_NETWORK_COUNT
};

struct larm_verbs_gid {
    int index;
    union ibv_gid value;
    bool roce_v2;
    bool unroutable; /* the device would not make an address handle from it to itself */
};

/* What a survey found out about one port. */
struct larm_verbs_port {
    char device[IBV_SYSFS_NAME_MAX];
    char path[IBV_SYSFS_PATH_MAX];
    int number;
    const char *failed_call; /* or NULL; if set, nothing below error is known */
    int error;
    bool foreign; /* iWARP, EFA and others that lack RC or UD queue pairs */
    bool near;
    bool avoided;      /* it is taken only if no other is usable */
    int traffic_class; /* what the system gives the port's RoCE packets, or LARM_AUTO */
    struct ibv_device_attr limits;
    struct ibv_port_attr attributes;
    struct larm_verbs_gid *gids; /* without the table's holes */
    size_t gid_count;
    uint16_t *pkeys; /* the whole table, in host order */
    size_t pkey_count;
};

/* What peers must know of a port. */
struct larm_verbs_location {
    union ibv_gid gid;
    enum larm_verbs_network network;
    uint16_t lid;
    uint16_t pkey;
    bool needs_grh;
};

/* A port as it would be used. */
struct larm_verbs_choice {
    struct larm_verbs_location location;
    uint8_t port;
    uint8_t gid_index;
    uint16_t pkey_index;
    uint8_t traffic_class;
    /* 0 if usable. Else the number of sets of ports that are preferred, or LARM_VERBS_NO_TIER. */
    uint8_t tier;
    char problem[192]; /* empty if the port is usable */
};

const char *larm_verbs_network_name(enum larm_verbs_network network);
enum larm_verbs_network larm_verbs_gid_network(const struct larm_verbs_port *port,
                                               const struct larm_verbs_gid *gid);
/* NULL if the GID is usable. */
const char *larm_verbs_gid_problem(const struct larm_verbs_gid *gid,
                                   const struct larm_settings *settings);

/* In Mbit/s; 0 if the device does not say. */
uint32_t larm_verbs_speed(const struct larm_verbs_port *port);

/* Fills one choice for each port. Those left usable are the fastest, and are all on one network. */
void larm_verbs_judge(const struct larm_verbs_port *ports, size_t count,
                      const struct larm_settings *settings, struct larm_verbs_choice *choices);

/* The index of the port for one of a host's ranks, or -1 if none is usable. */
int larm_verbs_spread(const struct larm_verbs_port *ports, const struct larm_verbs_choice *choices,
                      size_t count, int host_rank, int host_size);

/* False, with why, if no packet could pass between the two. */
bool larm_verbs_can_reach(const struct larm_verbs_location *local,
                          const struct larm_verbs_location *peer, char *why, size_t capacity);

struct ibv_ah_attr larm_verbs_route(const struct larm_verbs_choice *local,
                                    const struct larm_verbs_location *peer,
                                    const struct larm_settings *settings);

#endif
