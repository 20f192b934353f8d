/*
 * The files of this folder are the entry points that both ABIs have, and are compiled once for
 * each. They include "api.h", which is native/'s or comex/'s. That defines the ABI's types and
 * constants, includes this file, and then has the bodies of the inline functions declared here.
 */
#ifndef LARM_ARMCI_COMMON_H
#define LARM_ARMCI_COMMON_H

#include "core/core.h"

/* Follows the definition of a profiling name, and makes the ordinary name its weak alias. */
#define LARM_WEAK_NAME(name, profiling_name)                                                       \
    extern __typeof__(profiling_name)(name) __attribute__((weak, alias(#profiling_name)))
#define LARM_PROFILED(name) LARM_WEAK_NAME(name, P##name)

_Static_assert(sizeof(long) == 8 && ARMCI_MAX_STRIDE_LEVEL == LARM_MAX_LEVELS,
               "longs and levels are passed on as they are");

/* ---- What each ABI supplies. Those that take call check their arguments. ---- */

#define LARM_NATIVE_ABI "the native ABI"
#define LARM_COMEX_ABI "ComEx's ABI"

extern LARM_HIDDEN const struct larm_abi larm_abi;

/* An accumulate's type, for struct larm_call. */
LARM_INLINE int larm_abi_addend(const char *call, int type);
/* A reduction's or a selection's. */
static inline enum larm_element larm_abi_operand(const char *call, int type);
static inline enum larm_selector larm_abi_selector(const char *call, int scope);

/* Also checks that the library runs. name is the argument's. */
const struct larm_group *larm_group_of(const char *call, const char *name,
                                       const ARMCI_Group *group);
ARMCI_Group larm_abi_name_group(const char *call, const struct larm_group *group);

/* The group of a barrier or an allocation that names none, and of such a free. */
static inline const struct larm_group *larm_abi_implied_group(const char *call);
static inline const struct larm_group *larm_abi_group_to_free(const char *call, const void *ptr);

/* In both, group is NULL if the call names none. The first begins a reduction or a selection. */
static inline struct larm_party larm_abi_reducers(const char *call, const struct larm_group *group,
                                                  int scope);
static inline void larm_abi_broadcast(const char *call, const struct larm_group *group, int scope,
                                      void *buffer, int bytes, int root);

/* What ARMCI_Memat returns for the block that meminfo describes. */
static inline void *larm_abi_attached(const armci_meminfo_t *meminfo, char *block, long offset);

/* ---- Built on those ---- */

/* Also checks that the caller is a member. */
static inline const struct larm_group *larm_own_group_of(const char *call, const char *name,
                                                         const ARMCI_Group *group)
{
    const struct larm_group *found = larm_group_of(call, name, group);

    if (found->rank < 0)
        larm_fatal(call, "%s does not include this rank; only members may make this call", name);
    return found;
}

static inline struct larm_party larm_party_of(const char *call, const struct larm_group *group,
                                              int scope)
{
    return (struct larm_party){call, group, larm_abi_selector(call, scope)};
}

LARM_INLINE struct larm_call larm_accumulate_call(const char *name, int proc, bool blocking,
                                                  armci_hdl_t *handle, int type, const void *scale)
{
    return (struct larm_call){name, LARM_ACC, proc, blocking, handle, larm_abi_addend(name, type),
                              scale};
}

#endif
