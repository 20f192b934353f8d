/* The transport's share of the process's descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/select.h>

#include "base/system.h"
#include "net/tcp/tcp.h"

#define MAX_DESCRIPTORS (1 << 24)
#define MAX_ALLOWANCE 128
/*
 * Of the process's descriptors, an origin's links may take two eighths and a server's three. Probes
 * and callers take at most another, which leaves the program a quarter.
 */
#define ORIGIN_EIGHTHS 2
#define SERVER_EIGHTHS 3

static struct rlimit get_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        larm_fatal_errno("getrlimit");
    return limit;
}

void larm_tcp_raise_limit(int ranks)
{
    struct rlimit limit = get_limit();
    const rlim_t needed = (rlim_t)ranks * 8 / ORIGIN_EIGHTHS;

    if (limit.rlim_cur >= larm_min(needed, limit.rlim_max))
        return;
    limit.rlim_cur = larm_min(FD_SETSIZE + needed, limit.rlim_max);
    /* Links are then only made more often. */
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        larm_info("setrlimit: ulimit -n stays as it is: %s", larm_strerror(errno));
}

size_t larm_tcp_share_descriptors(struct larm_tcp_endpoint *endpoint, enum larm_net_role role)
{
    const uint64_t total = larm_min(get_limit().rlim_cur, MAX_DESCRIPTORS);
    const size_t sharers = role == LARM_NET_SERVER ? 1 : 1 + endpoint->device->job.further_origins;

    endpoint->allowance = (int)larm_min(larm_max(total / 32 / sharers, 1), MAX_ALLOWANCE);
    return larm_max(total * (role == LARM_NET_SERVER ? SERVER_EIGHTHS : ORIGIN_EIGHTHS) / 8, 1);
}

/* The program may pass its own to select, so ours leave it most of the numbers that that takes. */
int larm_tcp_move_up(int fd)
{
    if (fd < FD_SETSIZE / 4 || fd >= FD_SETSIZE)
        return fd;
    const int high = fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE);

    /* The limit leaves no room there. */
    if (high < 0)
        return fd;
    larm_close(&fd);
    return high;
}
