#include "net/host.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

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

static _Atomic uint64_t allocations;

uint64_t host_allocations(void)
{
    return allocations;
}

/* The linker's --wrap sends the library's calls here. */
void *counted_malloc(size_t bytes) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *counted_realloc(void *memory, size_t bytes) __asm__("__wrap_realloc");
void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t bytes) __asm__("__real_realloc");

void *counted_malloc(size_t bytes)
{
    allocations++;
    return real_malloc(bytes);
}

void *counted_calloc(size_t count, size_t size)
{
    allocations++;
    return real_calloc(count, size);
}

void *counted_realloc(void *memory, size_t bytes)
{
    allocations++;
    return real_realloc(memory, bytes);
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
