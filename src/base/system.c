#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/standard_fds.h"

static void *require_memory(void *memory, const char *call)
{
    if (!memory) {
        errno = ENOMEM;
        larm_fatal_errno(call);
    }
    return memory;
}

void *larm_malloc(size_t bytes)
{
    return require_memory(malloc(larm_max(bytes, 1)), "malloc");
}

void *larm_calloc(size_t count, size_t size)
{
    return require_memory(calloc(larm_max(count, 1), larm_max(size, 1)), "calloc");
}

void *larm_realloc(void *memory, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        return require_memory(NULL, "realloc");
    return require_memory(realloc(memory, larm_max(bytes, 1)), "realloc");
}

void *larm_sparse_allocate(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        larm_fatal_errno("mmap");
    /* EINVAL: the kernel has no huge pages. */
    if (madvise(memory, bytes, MADV_NOHUGEPAGE) != 0 && errno != EINVAL)
        larm_fatal_errno("madvise");
    return memory;
}

void larm_sparse_free(void *memory, size_t bytes)
{
    if (munmap(memory, bytes) != 0)
        larm_fatal_errno("munmap");
}

void larm_check(const char *call, int error)
{
    if (LARM_UNLIKELY(error != 0)) {
        errno = error;
        larm_fatal_errno(call);
    }
}

void larm_lock(pthread_mutex_t *mutex)
{
    larm_check("pthread_mutex_lock", pthread_mutex_lock(mutex));
}

bool larm_trylock(pthread_mutex_t *mutex)
{
    const int error = pthread_mutex_trylock(mutex);

    if (error == EBUSY)
        return false;
    larm_check("pthread_mutex_trylock", error);
    return true;
}

void larm_unlock(pthread_mutex_t *mutex)
{
    larm_check("pthread_mutex_unlock", pthread_mutex_unlock(mutex));
}

void larm_close(int *fd)
{
    /* Linux has released the descriptor even when it reports EINTR. */
    if (*fd >= 0 && close(*fd) != 0 && errno != EINTR)
        larm_fatal_errno("close");
    *fd = -1;
}

int larm_event_open(void)
{
    const int fd = LARM_NEW_FD(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

    if (fd < 0)
        larm_fatal_errno("eventfd");
    return fd;
}

void larm_event_signal(int fd)
{
    if (eventfd_write(fd, 1) != 0 && errno != EAGAIN)
        larm_fatal_errno("eventfd_write");
}

void larm_event_clear(int fd)
{
    eventfd_t count;

    if (eventfd_read(fd, &count) != 0 && errno != EAGAIN)
        larm_fatal_errno("eventfd_read");
}

/* Returns the number of bytes read, or -1 with errno set. */
static ssize_t read_file(const char *path, char *buffer, size_t capacity)
{
    int fd = LARM_NEW_FD(open(path, O_RDONLY | O_CLOEXEC));
    size_t filled = 0;
    ssize_t got = 1;

    if (fd < 0)
        return -1;
    while (filled < capacity && (got > 0 || (got < 0 && errno == EINTR))) {
        got = read(fd, buffer + filled, capacity - filled);
        if (got > 0)
            filled += (size_t)got;
    }
    larm_close(&fd);
    return got < 0 ? -1 : (ssize_t)filled;
}

void larm_random(void *buffer, size_t bytes)
{
    if (read_file("/dev/urandom", buffer, bytes) != (ssize_t)bytes)
        larm_fatal_errno("reading /dev/urandom");
}

bool larm_read_text(const char *path, char *text, size_t capacity)
{
    const ssize_t length = read_file(path, text, capacity - 1);

    if (length < 0)
        return false;
    text[length] = '\0';
    return true;
}
