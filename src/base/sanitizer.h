/*
 * Shows ThreadSanitizer an order that exists but passes through another process, where it cannot
 * look. What a thread did before it hands a range of cache lines on comes before what another does
 * after it takes one of them over. Other builds get no code from this.
 */
#ifndef LARM_BASE_SANITIZER_H
#define LARM_BASE_SANITIZER_H

#include "base/util.h"

/* gcc says so in one way, and Clang in another. */
#if defined(__SANITIZE_THREAD__)
#define LARM_THREAD_SANITIZER 1
#elif defined(__has_feature)
#define LARM_THREAD_SANITIZER __has_feature(thread_sanitizer)
#else
#define LARM_THREAD_SANITIZER 0
#endif

#if LARM_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>

static inline void larm_lines_take_over(void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += LARM_CACHE_LINE)
        __tsan_acquire((char *)start + offset);
}

static inline void larm_lines_hand_on(void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += LARM_CACHE_LINE)
        __tsan_release((char *)start + offset);
}
#else
#define larm_lines_take_over(start, bytes) ((void)0)
#define larm_lines_hand_on(start, bytes) ((void)0)
#endif

#endif
