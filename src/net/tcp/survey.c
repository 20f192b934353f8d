#include "net/tcp/survey.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

#define PATH_BYTES 96
/* A route needs some port. Nothing is sent to it. */
#define ANY_SERVICE "9"

static struct in6_addr ip_of(const struct sockaddr *address, sa_family_t family)
{
    union larm_tcp_sockaddr copy = {0};

    memcpy(&copy, address, family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
    copy.any.sa_family = family;
    return larm_tcp_from_sockaddr(&copy).ip;
}

static int prefix_of(const struct ifaddrs *entry)
{
    sa_family_t family = entry->ifa_addr->sa_family;
    struct in6_addr mask = ip_of(entry->ifa_netmask, family);
    int first = family == AF_INET ? LARM_TCP_MAPPED_BYTES : 0;
    int bits = 8 * first;

    for (int i = first; i < (int)sizeof mask; i++)
        bits += __builtin_popcount(mask.s6_addr[i]);
    return bits;
}

/* An address may be labelled "eth0:1", and sysfs knows only what precedes the colon. */
static void sysfs_path(char path[static PATH_BYTES], const char *name, const char *file)
{
    snprintf(path, PATH_BYTES, "/sys/class/net/%.*s/%s", (int)strcspn(name, ":"), name, file);
}

static long speed_of(const char *name)
{
    char path[PATH_BYTES];
    char text[32];

    sysfs_path(path, name, "speed");
    long speed = larm_read_text(path, text, sizeof text) ? strtol(text, NULL, 10) : 0;
    return speed > 0 ? speed : 0;
}

static bool has_file(const char *name, const char *pattern)
{
    char path[PATH_BYTES];
    glob_t found;

    sysfs_path(path, name, pattern);
    const bool any = glob(path, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static enum larm_tcp_kind kind_of(const char *name)
{
    /* As deep as a bridge on a VLAN on a bond. */
    static const char *const devices[] = {"device", "lower_*/device", "lower_*/lower_*/device",
                                          "lower_*/lower_*/lower_*/device"};

    for (size_t i = 0; i < LARM_COUNT_OF(devices); i++)
        if (has_file(name, devices[i]))
            return LARM_TCP_HARDWARE;
    return has_file(name, "bridge") ? LARM_TCP_LOCAL_BRIDGE : LARM_TCP_VIRTUAL;
}

/* A link-local IPv6 address is of no use to a peer, which cannot know the interface to reach it. */
static bool is_usable(const struct ifaddrs *entry)
{
    const unsigned working = IFF_UP | IFF_RUNNING;

    if (!entry->ifa_addr || !entry->ifa_netmask || (entry->ifa_flags & working) != working)
        return false;
    if (entry->ifa_addr->sa_family != AF_INET6)
        return entry->ifa_addr->sa_family == AF_INET;
    struct in6_addr ip = ip_of(entry->ifa_addr, AF_INET6);
    return !IN6_IS_ADDR_LINKLOCAL(&ip);
}

static void add_interface(struct larm_tcp_host *host, const struct ifaddrs *entry)
{
    struct larm_tcp_interface interface = {.ip = ip_of(entry->ifa_addr, entry->ifa_addr->sa_family),
                                           .prefix = prefix_of(entry),
                                           .speed = speed_of(entry->ifa_name),
                                           .kind = kind_of(entry->ifa_name),
                                           .loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0};

    snprintf(interface.name, sizeof interface.name, "%s", entry->ifa_name);
    host->interfaces = larm_realloc(host->interfaces, (size_t)host->count + 1, sizeof interface);
    host->interfaces[host->count++] = interface;
}

bool larm_tcp_survey(struct larm_tcp_host *host, char *why, size_t capacity)
{
    struct ifaddrs *entries;

    *host = (struct larm_tcp_host){0};
    if (getifaddrs(&entries) != 0) {
        snprintf(why, capacity, "getifaddrs: %s", larm_strerror(errno));
        return false;
    }
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
        if (is_usable(entry))
            add_interface(host, entry);
    freeifaddrs(entries);
    larm_tcp_sort_interfaces(host);
    return true;
}

/* Connecting a datagram socket only asks the kernel for a route. */
static bool find_source(const struct addrinfo *destination, struct in6_addr *source)
{
    union larm_tcp_sockaddr local = {0};
    socklen_t length = sizeof local;
    int fd = socket(destination->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return false;
    const bool found = connect(fd, destination->ai_addr, destination->ai_addrlen) == 0 &&
                       getsockname(fd, &local.any, &length) == 0;
    larm_close(&fd);
    if (found)
        *source = larm_tcp_from_sockaddr(&local).ip;
    return found;
}

static const char *another_host(const struct larm_net_job *job)
{
    for (int rank = 0; rank < job->size; rank++)
        if (strcmp(job->host_of(rank), job->host_of(job->rank)) != 0)
            return job->host_of(rank);
    return NULL;
}

struct in6_addr larm_tcp_route_to_job(const struct larm_net_job *job)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV};
    const char *const peer = another_host(job);
    struct in6_addr source = in6addr_any;
    struct addrinfo *addresses;

    if (!peer)
        return source;
    const int error = getaddrinfo(peer, ANY_SERVICE, &wanted, &addresses);
    if (error != 0) {
        larm_debug("tcp: no address for %s: %s", peer, gai_strerror(error));
        return source;
    }
    for (const struct addrinfo *next = addresses; next && !find_source(next, &source);)
        next = next->ai_next;
    freeaddrinfo(addresses);
    return source;
}
