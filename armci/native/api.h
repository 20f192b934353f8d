/* The ABI of the headers in include/, which is ARMCI-MPI 0.3.1's. */
#ifndef LARM_ARMCI_NATIVE_API_H
#define LARM_ARMCI_NATIVE_API_H

/* The compiler then holds the library to what the headers promise. */
#define LONGARM_CONST 1

#include "armcix.h"

/* After the types, which it uses. */
#include "armci/common.h"

_Static_assert((int)ARMCI_ACC_LNG == (int)LARM_INT64 &&
                   (int)ARMCI_ACC_DCP == (int)LARM_DOUBLE_PAIR && ARMCIX_NO_ID == LARM_NO_ID,
               "the API's values are passed on as they are");
_Static_assert(sizeof(armci_hdl_t) == 8, "Global Arrays keeps its own data right behind a handle");
_Static_assert(sizeof(armci_hdl_t) == LARM_HANDLE_BYTES, "a handle is passed on as it is");

LARM_INLINE int larm_abi_addend(const char *call, int type)
{
    (void)call;
    return type;
}

static inline enum larm_element larm_abi_operand(const char *call, int type)
{
    static const enum larm_element elements[] = {[ARMCI_INT] = LARM_INT32,
                                                 [ARMCI_LONG] = LARM_INT64,
                                                 [ARMCI_LONG_LONG] = LARM_INT64,
                                                 [ARMCI_FLOAT] = LARM_FLOAT,
                                                 [ARMCI_DOUBLE] = LARM_DOUBLE};

    larm_check_range(call, "type", type, ARMCI_INT, ARMCI_DOUBLE);
    return elements[type];
}

static inline enum larm_selector larm_abi_selector(const char *call, int scope)
{
    static const enum larm_selector selectors[] = {[SCOPE_ALL] = LARM_EVERY_MEMBER,
                                                   [SCOPE_NODE] = LARM_OWN_DOMAIN,
                                                   [SCOPE_MASTERS] = LARM_FIRST_OF_EACH_DOMAIN};

    larm_check_range(call, "scope", scope, SCOPE_ALL, SCOPE_MASTERS);
    return selectors[scope];
}

static inline const struct larm_group *larm_abi_implied_group(const char *call)
{
    (void)call;
    return LARM_WORLD;
}

static inline const struct larm_group *larm_abi_group_to_free(const char *call, const void *ptr)
{
    (void)ptr;
    return larm_abi_implied_group(call);
}

/* Here and below, no group is LARM_WORLD. */
static inline struct larm_party larm_abi_reducers(const char *call, const struct larm_group *group,
                                                  int scope)
{
    return larm_party_of(call, group, scope);
}

static inline void larm_abi_broadcast(const char *call, const struct larm_group *group, int scope,
                                      void *buffer, int bytes, int root)
{
    const struct larm_party party = larm_party_of(call, group, scope);

    larm_core_broadcast(&party, buffer, bytes, root);
}

static inline void *larm_abi_attached(const armci_meminfo_t *meminfo, char *block, long offset)
{
    (void)meminfo;
    return block + offset;
}

static inline void larm_check_thread_level(const char *call, int level)
{
    larm_check_range(call, "level", level, 0, LARM_THREAD_MULTIPLE);
}

#endif
