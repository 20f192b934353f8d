/* Which of a host's addresses a server listens on, and in which order an origin tries them. */
#ifndef LARM_NET_TCP_ADDRESS_H
#define LARM_NET_TCP_ADDRESS_H

#include <netinet/in.h>

#include "net/net.h"

/* As many as fit in a larm_net_address. */
#define LARM_TCP_MAX_PLACES 7
/* What precedes an IPv4 address in its mapped form. */
#define LARM_TCP_MAPPED_BYTES 12

/* An address and port. IPv4 addresses are held in their IPv6-mapped form. */
struct larm_tcp_place {
    struct in6_addr ip;
    uint16_t port;
};

struct larm_tcp_places {
    struct larm_tcp_place at[LARM_TCP_MAX_PLACES];
    int count;
    int left_out; /* for lack of room */
};

/* In the order of how likely such an address is to be the way to other hosts. */
enum larm_tcp_kind {
    LARM_TCP_HARDWARE, /* or a bond, VLAN or bridge on top of it */
    LARM_TCP_VIRTUAL,
    LARM_TCP_FURTHER_ADDRESS, /* of either, after its first in that family */
    LARM_TCP_LOCAL_BRIDGE     /* with no hardware under it, as container engines make */
};

/* One address of an interface that is up. */
struct larm_tcp_interface {
    char name[16];
    struct in6_addr ip;
    int prefix; /* bits of ip that name its subnet */
    long speed; /* Mbit/s, or 0 if unknown */
    enum larm_tcp_kind kind;
    bool loopback;
};

struct larm_tcp_host {
    struct larm_tcp_interface *interfaces; /* release with free */
    int count;
    struct in6_addr route_to_job; /* if known, an address that is never left out for lack of room */
};

union larm_tcp_sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* By kind, and then fastest first. Pure. */
void larm_tcp_sort_interfaces(struct larm_tcp_host *host);

/*
 * Picks the addresses to listen on, best first. selection is the text of ARMCI_TCP_INTERFACE.
 * False, with why, if it is malformed or leaves nothing. Pure.
 */
bool larm_tcp_choose(const struct larm_tcp_host *host, const char *selection, bool one_host,
                     struct larm_tcp_places *places, char *why, size_t capacity);

/*
 * Sorts a server's addresses for an origin on host: those on one of its subnets, then others, and
 * last its own, which a container bridge often gives to every host. Pure.
 */
void larm_tcp_order(const struct larm_tcp_host *host, struct larm_tcp_places *places);

void larm_tcp_pack(const struct larm_tcp_places *places, struct larm_net_address *address);
void larm_tcp_unpack(const struct larm_net_address *address, struct larm_tcp_places *places);

/* Reads "ADDRESS" or "ADDRESS/BITS" of either family. */
bool larm_tcp_parse_subnet(const char *text, struct in6_addr *ip, int *prefix);

socklen_t larm_tcp_to_sockaddr(const struct larm_tcp_place *place, union larm_tcp_sockaddr *out);
struct larm_tcp_place larm_tcp_from_sockaddr(const union larm_tcp_sockaddr *address);

/* Like "10.0.0.1:4000" or "[fd00::1]:4000". */
struct larm_tcp_place_text {
    char text[INET6_ADDRSTRLEN + 8];
};
struct larm_tcp_place_text larm_tcp_place_text(const struct larm_tcp_place *place);

#endif
