/* Checks of arguments. Each ends the job with a message that names call and the argument. */
#ifndef LARM_CORE_CHECK_H
#define LARM_CORE_CHECK_H

#include "base/log.h"
#include "node/topology.h"

static inline bool larm_core_is_running(void)
{
    return larm_topology.size != 0;
}

static inline void larm_check_running(const char *call)
{
    if (LARM_UNLIKELY(!larm_core_is_running()))
        larm_fatal(call, "the library is not running; call ARMCI_Init first, and make no call "
                         "after the last ARMCI_Finalize");
}

static inline void larm_check_range(const char *call, const char *name, int64_t value,
                                    int64_t lowest, int64_t highest)
{
    if (LARM_UNLIKELY(value < lowest || value > highest))
        larm_fatal(call, "%s is %lld, but must be from %lld to %lld", name, (long long)value,
                   (long long)lowest, (long long)highest);
}

/* Also checks that the library runs. */
static inline void larm_check_rank(const char *call, const char *name, int rank)
{
    larm_check_running(call);
    larm_check_range(call, name, rank, 0, larm_topology.size - 1);
}

static inline void larm_check_pointer(const char *call, const char *name, const void *pointer)
{
    if (LARM_UNLIKELY(!pointer))
        larm_fatal(call, "%s is NULL, but must be a valid pointer", name);
}

/* Returns the value as a size. */
static inline size_t larm_check_count(const char *call, const char *name, int count)
{
    larm_check_range(call, name, count, 0, INT32_MAX);
    return (size_t)count;
}

/* A buffer may be NULL if it is empty. */
static inline void larm_check_buffer(const char *call, const char *name, const void *buffer,
                                     size_t bytes)
{
    if (bytes > 0)
        larm_check_pointer(call, name, buffer);
}

#endif
