/* Which addresses a server publishes, and the order in which an origin tries them. */
#include <stdio.h>
#include <string.h>

#include "net/tcp/address.h"
#include "tap.h"

#define MAX_INTERFACES 12

/* Hosts are written as "NAME=ADDRESS/BITS ...". */
static const char *const cluster = "lo=127.0.0.1/8 lo=::1/128 ib0=10.1.0.5/16 eth0=192.168.7.5/24 "
                                   "eth0=fd00::5/64 docker0=172.17.0.1/16";

static struct larm_tcp_host host_from(const char *description)
{
    static struct larm_tcp_interface interfaces[MAX_INTERFACES];
    struct larm_tcp_host host = {.interfaces = interfaces};
    char subnet[64];
    int used;

    for (;; description += used) {
        struct larm_tcp_interface *next = &interfaces[host.count];

        if (sscanf(description, " %15[^=]=%63s%n", next->name, subnet, &used) != 2)
            return host;
        REQUIRE(larm_tcp_parse_subnet(subnet, &next->ip, &next->prefix));
        next->loopback = strcmp(next->name, "lo") == 0;
        REQUIRE(++host.count < MAX_INTERFACES);
    }
}

/* The addresses without their ports. */
static const char *text_of(const struct larm_tcp_places *places)
{
    static char text[512];
    size_t used = 0;

    text[0] = '\0';
    for (int i = 0; i < places->count; i++) {
        struct larm_tcp_place_text place = larm_tcp_place_text(&places->at[i]);

        *strrchr(place.text, ':') = '\0';
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", i ? " " : "", place.text);
    }
    return text;
}

static void usable_choices(void)
{
    const struct {
        const char *host;
        const char *selection;
        bool one_host;
        const char *expected;
    } rows[] = {{cluster, "", true, "127.0.0.1"},
                {cluster, "", false, "10.1.0.5 192.168.7.5 [fd00::5] 172.17.0.1"},
                {cluster, "eth0", false, "192.168.7.5 [fd00::5]"},
                {cluster, "ib0", true, "10.1.0.5"},
                {cluster, "lo", true, "127.0.0.1 [::1]"},
                {cluster, "ETH0 , ib*", false, "192.168.7.5 [fd00::5] 10.1.0.5"},
                {cluster, "absent0,ib0,10.0.0.0/8", false, "10.1.0.5"},
                {cluster, "192.168.6.0/23", false, "192.168.7.5"},
                {cluster, "192.168.7.5", false, "192.168.7.5"},
                {cluster, "0.0.0.0/0", false, "10.1.0.5 192.168.7.5 172.17.0.1"},
                {cluster, "::/0", false, "[fd00::5]"},
                {"lo=::1/128 eth0=fd00::5/64", "", true, "[::1]"},
                {"lo=::1/128 eth0=fd00::5/64", "", false, "[fd00::5]"},
                {"eth0=10.0.0.1/8", "", true, "10.0.0.1"},
                {"a=::2/9 b=::3/9 c=::4/9 d=::5/9 e=::6/9 f=::7/9 g=::8/9 h=::9/9", "", false,
                 "[::2] [::3] [::4] [::5] [::6] [::7] [::8]"}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct larm_tcp_host host = host_from(rows[i].host);
        struct larm_tcp_places places;
        char why[256];

        CHECK(
            larm_tcp_choose(&host, rows[i].selection, rows[i].one_host, &places, why, sizeof why));
        CHECK_TEXT(text_of(&places), rows[i].expected);
    }
}

static void unusable_choices_are_explained(void)
{
    const char *const rows[][3] = {
        {cluster, "eth9", "ARMCI_TCP_INTERFACE=eth9 matches no usable interface"},
        {cluster, "192.168.6.0/24", "there is ib0, eth0, docker0"},
        {cluster, "lo", "loopback cannot reach other hosts"},
        {cluster, "ib0,10.0.0.0/33", "\"10.0.0.0/33\" is no subnet"},
        {cluster, "10.0.0/8", "is no subnet"},
        {cluster, "10.0.0.0/", "is no subnet"},
        {cluster, "10.0.0.0/-1", "is no subnet"},
        {cluster, "fd00::/129", "is no subnet"},
        {"lo=127.0.0.1/8", "", "no interface other than loopback"}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct larm_tcp_host host = host_from(rows[i][0]);
        struct larm_tcp_places places;
        char why[256] = "";

        CHECK(!larm_tcp_choose(&host, rows[i][1], false, &places, why, sizeof why));
        CHECK_THAT(strstr(why, rows[i][2]), "\"%s\" has \"%s\"", why, rows[i][2]);
    }
}

/* Interfaces whose names begin with e are hardware, and with b bridges. All but e are fast. */
static const char *best_of(const char *description, const char *route_to_job, int left_out)
{
    struct larm_tcp_host host = host_from(description);
    struct larm_tcp_places places;
    struct larm_net_address address;
    char why[256];
    int prefix;

    for (int i = 0; i < host.count; i++) {
        struct larm_tcp_interface *const interface = &host.interfaces[i];

        interface->speed = interface->name[0] == 'e' ? 1000 + interface->name[1] : 10000;
        interface->kind = interface->name[0] == 'e'   ? LARM_TCP_HARDWARE
                          : interface->name[0] == 'b' ? LARM_TCP_LOCAL_BRIDGE
                                                      : LARM_TCP_VIRTUAL;
    }
    REQUIRE(larm_tcp_parse_subnet(route_to_job, &host.route_to_job, &prefix));
    larm_tcp_sort_interfaces(&host);
    REQUIRE(larm_tcp_choose(&host, "", false, &places, why, sizeof why));
    larm_tcp_pack(&places, &address);
    larm_tcp_unpack(&address, &places);
    CHECK_EQ(places.left_out, left_out);
    return text_of(&places);
}

static void useless_addresses_do_not_crowd_out_good_ones(void)
{
    static const char tunnels[] = "t=::2 u=::3 v=::4 w=::5 x=::6 y=::7 z=::8 s=::9 r=::a";

    CHECK_TEXT(
        best_of("b1=::2 b2=::3 b3=::4 b4=::5 b5=::6 b6=::7 b7=::8 v=::9 e0=::a e1=::b", "::", 3),
        "[::b] [::a] [::9] [::2] [::3] [::4] [::5]");
    CHECK_TEXT(
        best_of("e1=::2 e1=::3 e1=::4 e1=::5 e1=::6 e1=::7 e1=::8 e1=1.1.1.1 e0=::a", "::", 2),
        "[::2] 1.1.1.1 [::a] [::3] [::4] [::5] [::6]");
    CHECK_TEXT(best_of(tunnels, "::9", 2), "[::2] [::3] [::4] [::5] [::6] [::7] [::9]");
    CHECK_TEXT(best_of(tunnels, "::3", 2), "[::2] [::3] [::4] [::5] [::6] [::7] [::8]");
}

static struct larm_tcp_places published_by(const char *description)
{
    const struct larm_tcp_host host = host_from(description);
    struct larm_tcp_places places;
    char why[256];

    REQUIRE(larm_tcp_choose(&host, "", false, &places, why, sizeof why));
    return places;
}

static void shared_subnets_come_first_and_our_own_addresses_last(void)
{
    struct larm_tcp_places places =
        published_by("a=172.17.0.1/16 b=10.9.0.6/16 c=fd00::6/64 d=10.1.0.6/16");
    const struct larm_tcp_host host = host_from(cluster);

    larm_tcp_order(&host, &places);
    CHECK_TEXT(text_of(&places), "[fd00::6] 10.1.0.6 10.9.0.6 172.17.0.1");
}

static void a_full_address_survives_packing(void)
{
    struct larm_tcp_places places =
        published_by("a=1.2.3.4/8 b=::3/9 c=::4/9 d=::5/9 e=::6/9 f=::7/9 g=ffff::ffff/9");
    struct larm_tcp_places copy;
    struct larm_net_address address;

    for (int i = 0; i < places.count; i++)
        places.at[i].port = (uint16_t)(65535 - i);
    larm_tcp_pack(&places, &address);
    larm_tcp_unpack(&address, &copy);
    CHECK_EQ(copy.count, LARM_TCP_MAX_PLACES);
    CHECK_TEXT(larm_tcp_place_text(&copy.at[0]).text, "1.2.3.4:65535");
    CHECK_TEXT(larm_tcp_place_text(&copy.at[6]).text, "[ffff::ffff]:65529");
}

int main(void)
{
    TAP_RUN(usable_choices);
    TAP_RUN(unusable_choices_are_explained);
    TAP_RUN(useless_addresses_do_not_crowd_out_good_ones);
    TAP_RUN(shared_subnets_come_first_and_our_own_addresses_last);
    TAP_RUN(a_full_address_survives_packing);
    return tap_done();
}
