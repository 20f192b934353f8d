#include "ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tap.h"

/* Declares real_NAME and wrapped_NAME, by the names that the linker knows them by. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name)

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(aligned_alloc);
WRAP(free);
WRAP(mmap);
WRAP(munmap);
WRAP(pthread_create);
WRAP(pthread_join);
WRAP(pthread_timedjoin_np);
WRAP(pthread_detach);

enum { MOST_RANGES = 1 << 16 };

struct range {
    uintptr_t start;
    uintptr_t end;
};

struct ranges {
    struct range items[MOST_RANGES];
    long count;
};

/* A range is entered after the real call and removed before it, as another thread may reuse it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges blocks;
static struct ranges mappings;
static _Atomic long threads;

static void append(struct ranges *ranges, uintptr_t start, uintptr_t end)
{
    REQUIRE(ranges->count < MOST_RANGES);
    ranges->items[ranges->count++] = (struct range){start, end};
}

static void *enter_block(void *block, size_t bytes)
{
    pthread_mutex_lock(&lock);
    if (block)
        append(&blocks, (uintptr_t)block, (uintptr_t)block + bytes);
    pthread_mutex_unlock(&lock);
    return block;
}

/* Ignores a block that another library allocated. */
static void remove_block(const void *block)
{
    pthread_mutex_lock(&lock);
    for (long i = blocks.count - 1; i >= 0; i--) {
        if (blocks.items[i].start == (uintptr_t)block) {
            blocks.items[i] = blocks.items[--blocks.count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Records that these pages are now mapped, or are not, whatever they were part of before. */
static void set_pages(const void *address, size_t bytes, bool mapped)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t start = (uintptr_t)address;
    const uintptr_t end = start + (bytes + page - 1) / page * page;

    pthread_mutex_lock(&lock);
    for (long i = mappings.count - 1; i >= 0; i--) {
        const struct range old = mappings.items[i];

        if (old.end <= start || old.start >= end)
            continue;
        mappings.items[i] = mappings.items[--mappings.count];
        if (old.start < start)
            append(&mappings, old.start, start);
        if (old.end > end)
            append(&mappings, end, old.end);
    }
    if (mapped)
        append(&mappings, start, end);
    pthread_mutex_unlock(&lock);
}

static long bytes_of(const struct ranges *ranges)
{
    uintptr_t sum = 0;

    for (long i = 0; i < ranges->count; i++)
        sum += ranges->items[i].end - ranges->items[i].start;
    return (long)sum;
}

struct holdings ledger_holdings(void)
{
    pthread_mutex_lock(&lock);

    const struct holdings now = {blocks.count, bytes_of(&blocks), bytes_of(&mappings), threads};

    pthread_mutex_unlock(&lock);
    return now;
}

void *wrapped_malloc(size_t bytes)
{
    return enter_block(real_malloc(bytes), bytes);
}

void *wrapped_calloc(size_t count, size_t size)
{
    return enter_block(real_calloc(count, size), count * size);
}

void *wrapped_realloc(void *block, size_t bytes)
{
    remove_block(block);
    return enter_block(real_realloc(block, bytes), bytes);
}

void *wrapped_aligned_alloc(size_t alignment, size_t bytes)
{
    return enter_block(real_aligned_alloc(alignment, bytes), bytes);
}

void wrapped_free(void *block)
{
    remove_block(block);
    real_free(block);
}

void *wrapped_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    void *const mapped = real_mmap(address, bytes, protection, flags, fd, offset);

    if (mapped != MAP_FAILED)
        set_pages(mapped, bytes, true);
    return mapped;
}

int wrapped_munmap(void *address, size_t bytes)
{
    set_pages(address, bytes, false);
    return real_munmap(address, bytes);
}

int wrapped_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*body)(void *), void *argument)
{
    const int error = real_pthread_create(thread, attributes, body, argument);

    threads += !error;
    return error;
}

int wrapped_pthread_join(pthread_t thread, void **result)
{
    threads--;
    return real_pthread_join(thread, result);
}

int wrapped_pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *deadline)
{
    const int error = real_pthread_timedjoin_np(thread, result, deadline);

    threads -= !error;
    return error;
}

int wrapped_pthread_detach(pthread_t thread)
{
    threads--;
    return real_pthread_detach(thread);
}
