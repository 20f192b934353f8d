/* Which of a host's addresses a server listens on, and in which order an origin tries them. */
#ifndef LARM_NET_TCP_ADDRESS_H
#define LARM_NET_TCP_ADDRESS_H

#include <netinet/in.h>

#include "net/net.h"

/* As many as fit in a larm_net_address. */
#define LARM_TCP_MAX_PLACES 7

/* An address and port. IPv4 addresses are held in their IPv6-mapped form. */
struct larm_tcp_place {
    struct in6_addr ip;
    uint16_t port;
};

struct larm_tcp_places {
    struct larm_tcp_place at[LARM_TCP_MAX_PLACES];
    int count;
};

/* One address of an interface that is up. */
struct larm_tcp_interface {
    char name[16];
    struct in6_addr ip;
    int prefix; /* bits of ip that name its subnet */
    long speed; /* Mbit/s, or 0 if unknown */
    bool loopback;
};

struct larm_tcp_host {
    struct larm_tcp_interface *interfaces; /* release with free */
    int count;
};

union larm_tcp_sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Lists this host's addresses, fastest interface first. False, with why, if it cannot. */
bool larm_tcp_survey(struct larm_tcp_host *host, char *why, size_t capacity);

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
