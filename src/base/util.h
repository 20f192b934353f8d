/* Compiler hints and arithmetic that every layer uses. */
#ifndef LARM_BASE_UTIL_H
#define LARM_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LARM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LARM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Unoptimised, inlined code keeps branches that cannot be taken, and the compiler warns of them. */
#ifdef __OPTIMIZE__
#define LARM_INLINE static inline __attribute__((always_inline))
#else
#define LARM_INLINE static inline
#endif
#define LARM_NOINLINE __attribute__((noinline))
#define LARM_PRINTF(string, first) __attribute__((format(printf, string, first)))
/* On a variable's declaration: lets position-independent code reach it without indirection. */
#define LARM_HIDDEN __attribute__((visibility("hidden")))

#define LARM_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LARM_CONTAINER_OF(pointer, type, member)                                                   \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define LARM_CACHE_LINE 64
#define LARM_KIB ((size_t)1 << 10)
#define LARM_MIB ((size_t)1 << 20)
#define LARM_GIB ((size_t)1 << 30)

static inline uint64_t larm_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larm_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* unit is a power of two. */
static inline uint64_t larm_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t larm_round_down(uint64_t value, uint64_t unit)
{
    return value & ~(unit - 1);
}

/* Folds value into a running hash. Well mixed, but no defence against an adversary. */
static inline uint64_t larm_mix(uint64_t hash, uint64_t value)
{
    hash = (hash + 0x9e3779b97f4a7c15U) ^ value;
    hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ (hash >> 27)) * 0x94d049bb133111ebU;
    return hash ^ (hash >> 31);
}

#endif
