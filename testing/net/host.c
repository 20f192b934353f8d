#include "net/host.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>

#include "net/rig.h"

bool host_await(const struct larm_transport *sleepers, size_t count, uint64_t deadline)
{
    struct pollfd watched[RIG_SIDES];
    const struct timespec wait = larm_timespec(deadline - larm_min(deadline, larm_now()));

    for (size_t i = 0; i < count; i++)
        watched[i] =
            (struct pollfd){.fd = sleepers[i].ops->fd(sleepers[i].endpoint), .events = POLLIN};

    const int ready = ppoll(watched, count, &wait, NULL);

    REQUIRE(ready >= 0 || errno == EINTR);
    return ready != 0;
}

int count_descriptors(void)
{
    DIR *const directory = opendir("/proc/self/fd");
    int count = 0;

    REQUIRE(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}
