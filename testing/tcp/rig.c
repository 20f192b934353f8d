#include "tcp/rig.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/settings.h"
#include "net/tcp/ops.h"

static void begin(void)
{
    larm_settings = (struct larm_settings){.timeout = 20 * LARM_SECOND};
    larm_counters_reset();
}

const struct fixture tcp_fixture = {
    .ops = &larm_tcp_ops, HOST_FIXTURE, .begin = begin, .more_messages = 6000};

void rig_start(uint64_t timeout)
{
    rig_begin(&tcp_fixture);
    larm_settings.timeout = timeout;
}

static void enter_node(enum larm_net_role role)
{
    static const char *const nodes[] = {
        [LARM_NET_ORIGIN] = "/run/netns/node0", [LARM_NET_SERVER] = "/run/netns/node1"};
    static const char *current;

    if (nodes[role] == current)
        return;
    current = nodes[role];

    const int fd = open(current, O_RDONLY | O_CLOEXEC);

    REQUIRE(fd >= 0 && setns(fd, CLONE_NEWNET) == 0);
    close(fd);
}

void rig_start_in_lab(uint64_t timeout)
{
    static const struct fixture in_lab = {
        .ops = &larm_tcp_ops, HOST_FIXTURE, .begin = begin, .enter = enter_node};

    rig_begin(&in_lab);
    larm_settings.timeout = timeout;
    many_hosts = true;
}

struct larm_tcp_place rig_place(const struct side *server)
{
    struct larm_tcp_places places;

    larm_tcp_unpack(&server->address, &places);
    REQUIRE(places.count > 0);
    return places.at[0];
}
