#include "base/standard_fds.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/log.h"

#define STANDARD_FDS 3

/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t holders;
static bool has_placeholder[STANDARD_FDS];

/* base/system.c has such helpers, but calls this file. */
static void check(const char *call, int error)
{
    if (error != 0) {
        errno = error;
        larm_fatal_errno(call);
    }
}

static void discard(int fd)
{
    /* EBADF: the program has closed it again. */
    if (close(fd) != 0 && errno != EINTR && errno != EBADF)
        larm_fatal_errno("close");
}

/* Takes the lowest free number. If none can be had, the caller's own opening will say why. */
static void add_placeholder(void)
{
    const int fd = open("/", O_PATH | O_CLOEXEC);

    if (fd >= STANDARD_FDS)
        discard(fd);
    else if (fd >= 0)
        has_placeholder[fd] = true;
}

static void remove_placeholder(int fd)
{
    const int flags = fcntl(fd, F_GETFL);

    /* The program may have put a file of its own there meanwhile. */
    if (flags >= 0 && (flags & O_PATH))
        discard(fd);
    has_placeholder[fd] = false;
}

void larm_standard_fds_hold(void)
{
    const int saved_errno = errno;

    check("pthread_mutex_lock", pthread_mutex_lock(&lock));
    holders++;
    for (int fd = 0; fd < STANDARD_FDS; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            add_placeholder();
    check("pthread_mutex_unlock", pthread_mutex_unlock(&lock));
    errno = saved_errno;
}

void larm_standard_fds_release(void)
{
    const int saved_errno = errno;

    check("pthread_mutex_lock", pthread_mutex_lock(&lock));
    if (--holders == 0)
        for (int fd = 0; fd < STANDARD_FDS; fd++)
            if (has_placeholder[fd])
                remove_placeholder(fd);
    check("pthread_mutex_unlock", pthread_mutex_unlock(&lock));
    errno = saved_errno;
}

int larm_standard_fds_release_with(int fd)
{
    if (fd >= 0 && fd < STANDARD_FDS) {
        const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS);
        const int error = errno;

        discard(fd);
        errno = error;
        fd = moved;
    }
    larm_standard_fds_release();
    return fd;
}
