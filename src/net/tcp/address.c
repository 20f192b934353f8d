#include "net/tcp/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "net/common/bytes.h"

#define IP_BYTES 16
#define IP_BITS 128
#define PACKED_PLACE (IP_BYTES + 2)
#define SEPARATORS ", \t"

_Static_assert(2 + LARM_TCP_MAX_PLACES * PACKED_PLACE <= sizeof(struct larm_net_address),
               "two counts and the places must fit an address");

static struct in6_addr map_v4(struct in_addr v4)
{
    struct in6_addr ip = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(&ip.s6_addr[LARM_TCP_MAPPED_BYTES], &v4, sizeof v4);
    return ip;
}

static bool is_v4(const struct in6_addr *ip)
{
    return IN6_IS_ADDR_V4MAPPED(ip);
}

static bool in_subnet(const struct in6_addr *ip, const struct in6_addr *subnet, int prefix)
{
    size_t whole = (size_t)prefix / 8;
    int rest = prefix % 8;

    if (is_v4(ip) != is_v4(subnet) || memcmp(ip, subnet, whole) != 0)
        return false;
    return rest == 0 || (ip->s6_addr[whole] ^ subnet->s6_addr[whole]) >> (8 - rest) == 0;
}

socklen_t larm_tcp_to_sockaddr(const struct larm_tcp_place *place, union larm_tcp_sockaddr *out)
{
    memset(out, 0, sizeof *out);
    if (is_v4(&place->ip)) {
        out->v4.sin_family = AF_INET;
        out->v4.sin_port = htons(place->port);
        memcpy(&out->v4.sin_addr, &place->ip.s6_addr[LARM_TCP_MAPPED_BYTES],
               sizeof out->v4.sin_addr);
        return sizeof out->v4;
    }
    out->v6.sin6_family = AF_INET6;
    out->v6.sin6_port = htons(place->port);
    out->v6.sin6_addr = place->ip;
    return sizeof out->v6;
}

struct larm_tcp_place larm_tcp_from_sockaddr(const union larm_tcp_sockaddr *address)
{
    if (address->any.sa_family == AF_INET)
        return (struct larm_tcp_place){map_v4(address->v4.sin_addr), ntohs(address->v4.sin_port)};
    return (struct larm_tcp_place){address->v6.sin6_addr, ntohs(address->v6.sin6_port)};
}

struct larm_tcp_place_text larm_tcp_place_text(const struct larm_tcp_place *place)
{
    struct larm_tcp_place_text result;
    char ip[INET6_ADDRSTRLEN] = "";

    if (is_v4(&place->ip)) {
        inet_ntop(AF_INET, &place->ip.s6_addr[LARM_TCP_MAPPED_BYTES], ip, sizeof ip);
        snprintf(result.text, sizeof result.text, "%s:%u", ip, place->port);
    } else {
        inet_ntop(AF_INET6, &place->ip, ip, sizeof ip);
        snprintf(result.text, sizeof result.text, "[%s]:%u", ip, place->port);
    }
    return result;
}

void larm_tcp_pack(const struct larm_tcp_places *places, struct larm_net_address *address)
{
    unsigned char *cursor = (unsigned char *)address;

    memset(address, 0, sizeof *address);
    *cursor++ = (unsigned char)places->count;
    *cursor++ = (unsigned char)larm_min((uint64_t)places->left_out, UINT8_MAX);
    for (int i = 0; i < places->count; i++, cursor += PACKED_PLACE) {
        memcpy(cursor, &places->at[i].ip, IP_BYTES);
        larm_net_store(cursor + IP_BYTES, 2, places->at[i].port);
    }
}

void larm_tcp_unpack(const struct larm_net_address *address, struct larm_tcp_places *places)
{
    const unsigned char *cursor = (const unsigned char *)address;

    places->count = (int)larm_min(*cursor++, LARM_TCP_MAX_PLACES);
    places->left_out = *cursor++;
    for (int i = 0; i < places->count; i++, cursor += PACKED_PLACE) {
        memcpy(&places->at[i].ip, cursor, IP_BYTES);
        places->at[i].port = (uint16_t)larm_net_load(cursor + IP_BYTES, 2);
    }
}

/* An interface's further addresses of one family must not crowd out another's first. */
static bool is_further_address(const struct larm_tcp_host *host, int index)
{
    const struct larm_tcp_interface *const interface = &host->interfaces[index];

    for (int i = 0; i < index; i++)
        if (strcmp(host->interfaces[i].name, interface->name) == 0 &&
            is_v4(&host->interfaces[i].ip) == is_v4(&interface->ip))
            return true;
    return false;
}

static bool is_likelier(const struct larm_tcp_interface *one,
                        const struct larm_tcp_interface *other)
{
    return one->kind != other->kind ? one->kind < other->kind : one->speed > other->speed;
}

void larm_tcp_sort_interfaces(struct larm_tcp_host *host)
{
    for (int i = 0; i < host->count; i++) {
        struct larm_tcp_interface interface = host->interfaces[i];
        int at = i;

        if (interface.kind < LARM_TCP_FURTHER_ADDRESS && is_further_address(host, i))
            interface.kind = LARM_TCP_FURTHER_ADDRESS;
        for (; at > 0 && is_likelier(&interface, &host->interfaces[at - 1]); at--)
            host->interfaces[at] = host->interfaces[at - 1];
        host->interfaces[at] = interface;
    }
}

bool larm_tcp_parse_subnet(const char *text, struct in6_addr *ip, int *prefix)
{
    char address[INET6_ADDRSTRLEN];
    size_t length = strcspn(text, "/");
    struct in_addr v4;
    int skipped = 0;

    if (length >= sizeof address)
        return false;
    memcpy(address, text, length);
    address[length] = '\0';
    if (inet_pton(AF_INET, address, &v4) == 1) {
        *ip = map_v4(v4);
        skipped = 8 * LARM_TCP_MAPPED_BYTES;
    } else if (inet_pton(AF_INET6, address, ip) != 1) {
        return false;
    }
    *prefix = IP_BITS;
    if (text[length] == '\0')
        return true;

    char *end;
    long bits = strtol(text + length + 1, &end, 10);
    if (!isdigit((unsigned char)text[length + 1]) || *end != '\0' || bits > IP_BITS - skipped)
        return false;
    *prefix = skipped + (int)bits;
    return true;
}

static void add_place(const struct larm_tcp_host *host, struct larm_tcp_places *places,
                      const struct in6_addr *ip)
{
    for (int i = 0; i < places->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&places->at[i].ip, ip))
            return;
    if (places->count < LARM_TCP_MAX_PLACES) {
        places->at[places->count++] = (struct larm_tcp_place){.ip = *ip};
        return;
    }
    places->left_out++;
    if (IN6_ARE_ADDR_EQUAL(ip, &host->route_to_job))
        places->at[places->count - 1].ip = *ip;
}

/* item is a subnet, an address or a pattern of names. False if it is a malformed subnet. */
static bool add_matches(const struct larm_tcp_host *host, const char *item, bool one_host,
                        struct larm_tcp_places *places)
{
    struct in6_addr subnet;
    int prefix;
    bool is_subnet = larm_tcp_parse_subnet(item, &subnet, &prefix);

    if (!is_subnet && strchr(item, '/'))
        return false;
    for (int i = 0; i < host->count; i++) {
        const struct larm_tcp_interface *interface = &host->interfaces[i];
        bool matches = is_subnet ? in_subnet(&interface->ip, &subnet, prefix)
                                 : fnmatch(item, interface->name, FNM_CASEFOLD) == 0;

        if (matches && (one_host || !interface->loopback))
            add_place(host, places, &interface->ip);
    }
    return true;
}

static void add_defaults(const struct larm_tcp_host *host, bool one_host,
                         struct larm_tcp_places *places)
{
    for (int i = 0; one_host && i < host->count && places->count == 0; i++)
        if (host->interfaces[i].loopback)
            add_place(host, places, &host->interfaces[i].ip);
    if (places->count == 0)
        add_matches(host, "*", false, places);
}

static void explain_no_match(const struct larm_tcp_host *host, const char *selection, bool one_host,
                             char *why, size_t capacity)
{
    char names[160] = "";
    size_t used = 0;

    for (int i = 0; i < host->count && used < sizeof names; i++) {
        const struct larm_tcp_interface *interface = &host->interfaces[i];
        int first = 0;

        while (strcmp(host->interfaces[first].name, interface->name) != 0)
            first++;
        if (first == i && (one_host || !interface->loopback))
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                                     interface->name);
    }
    if (used == 0)
        snprintf(why, capacity, "no interface%s is up and has an address that is not link-local",
                 one_host ? "" : " other than loopback");
    else
        snprintf(why, capacity, "ARMCI_TCP_INTERFACE=%s matches no usable interface%s; there is %s",
                 selection, one_host ? "" : " (loopback cannot reach other hosts)", names);
}

bool larm_tcp_choose(const struct larm_tcp_host *host, const char *selection, bool one_host,
                     struct larm_tcp_places *places, char *why, size_t capacity)
{
    char items[sizeof larm_settings.tcp_interface];
    char *rest;

    places->count = places->left_out = 0;
    snprintf(items, sizeof items, "%s", selection);
    const char *item = strtok_r(items, SEPARATORS, &rest);
    if (!item)
        add_defaults(host, one_host, places);
    for (; item; item = strtok_r(NULL, SEPARATORS, &rest)) {
        if (!add_matches(host, item, one_host, places)) {
            snprintf(why, capacity,
                     "ARMCI_TCP_INTERFACE: \"%s\" is no subnet; write names or subnets, such as "
                     "ib0,10.1.0.0/16,fd00::/64",
                     item);
            return false;
        }
    }
    if (places->count == 0)
        explain_no_match(host, selection, one_host, why, capacity);
    return places->count > 0;
}

enum distance { ON_OUR_SUBNET, ELSEWHERE, OUR_OWN };

static enum distance distance_to(const struct larm_tcp_host *host, const struct in6_addr *ip)
{
    enum distance distance = ELSEWHERE;

    for (int i = 0; i < host->count; i++) {
        const struct larm_tcp_interface *interface = &host->interfaces[i];

        if (IN6_ARE_ADDR_EQUAL(&interface->ip, ip))
            return OUR_OWN;
        if (in_subnet(ip, &interface->ip, interface->prefix))
            distance = ON_OUR_SUBNET;
    }
    return distance;
}

void larm_tcp_order(const struct larm_tcp_host *host, struct larm_tcp_places *places)
{
    for (int i = 1; i < places->count; i++) {
        struct larm_tcp_place place = places->at[i];
        enum distance distance = distance_to(host, &place.ip);
        int at = i;

        for (; at > 0 && distance_to(host, &places->at[at - 1].ip) > distance; at--)
            places->at[at] = places->at[at - 1];
        places->at[at] = place;
    }
}
