/* What the files of this front end share. */
#ifndef LARM_ARMCI_API_H
#define LARM_ARMCI_API_H

/* The compiler then holds the library to what the headers promise. */
#define LONGARM_CONST 1
#include "armcix.h"
#include "core/core.h"

/* Follows the definition of a profiling name, and makes the ordinary name its weak alias. */
#define LARM_WEAK_NAME(name, profiling_name)                                                       \
    extern __typeof__(profiling_name)(name) __attribute__((weak, alias(#profiling_name)))
#define LARM_PROFILED(name) LARM_WEAK_NAME(name, P##name)

_Static_assert((int)ARMCI_ACC_LNG == (int)LARM_INT64 && sizeof(long) == 8 &&
                   (int)ARMCI_ACC_DCP == (int)LARM_DOUBLE_PAIR &&
                   ARMCI_MAX_STRIDE_LEVEL == LARM_MAX_LEVELS && ARMCIX_NO_ID == LARM_NO_ID,
               "the API's values are passed on as they are");
_Static_assert(sizeof(armci_hdl_t) == 8, "Global Arrays keeps its own data right behind a handle");
_Static_assert(sizeof(armci_hdl_t) == LARM_HANDLE_BYTES, "a handle is passed on as it is");

/* Both check that the library runs and that the argument called name is a live group. */
const struct larm_group *larm_group_of(const char *call, const char *name,
                                       const ARMCI_Group *group);
/* Also that the caller is a member. */
const struct larm_group *larm_own_group_of(const char *call, const char *name,
                                           const ARMCI_Group *group);

static inline struct larm_party larm_party_of(const char *call, const struct larm_group *group,
                                              int scope)
{
    static const enum larm_selector selectors[] = {[SCOPE_ALL] = LARM_EVERY_MEMBER,
                                                   [SCOPE_NODE] = LARM_OWN_DOMAIN,
                                                   [SCOPE_MASTERS] = LARM_FIRST_OF_EACH_DOMAIN};

    larm_check_range(call, "scope", scope, SCOPE_ALL, SCOPE_MASTERS);
    return (struct larm_party){call, group, selectors[scope]};
}

static inline void larm_check_thread_level(const char *call, int level)
{
    /* MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE, in Open MPI and MPICH alike. */
    larm_check_range(call, "level", level, 0, 3);
}

#endif
