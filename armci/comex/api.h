/*
 * The ABI of the armci.h and message.h that Global Arrays installs with ComEx. Only programs that
 * have been built already use it, so there is no public header, and no function needs a prototype.
 */
#ifndef LARM_ARMCI_COMEX_API_H
#define LARM_ARMCI_COMEX_API_H

#include <mpi.h>
#include <stddef.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { ARMCI_MAX_STRIDE_LEVEL = 8, ARMCI_DOMAIN_SMP = 0 };
enum { ARMCI_SWAP = 10, ARMCI_SWAP_LONG, ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG };
enum {
    ARMCI_ACC_INT = 37,
    ARMCI_ACC_DBL,
    ARMCI_ACC_FLT,
    ARMCI_ACC_CPL,
    ARMCI_ACC_DCP,
    ARMCI_ACC_LNG
};
enum {
    ARMCI_INT = -99,
    ARMCI_LONG = -101,
    ARMCI_LONG_LONG = -102,
    ARMCI_FLOAT = -306,
    ARMCI_DOUBLE = -307
};
enum { SCOPE_ALL = 333, SCOPE_NODE = 337, SCOPE_MASTERS = 339 };

typedef long armci_size_t;
typedef int armci_domain_t;
/* Programs never set one: their ARMCI_INIT_HANDLE is an empty macro. */
typedef int armci_hdl_t;
/* The world is 0. */
typedef int ARMCI_Group;

typedef struct {
    const void **src_ptr_array;
    void **dst_ptr_array;
    int ptr_array_len;
    int bytes;
} armci_giov_t;

typedef struct {
    char *armci_addr;
    char *addr;
    size_t size;
    int cpid;
    long idlist[128];
} armci_meminfo_t;

typedef struct {
    char *base_ptr;
    int stride_levels;
    int stride_arr[ARMCI_MAX_STRIDE_LEVEL];
    int seg_count[ARMCI_MAX_STRIDE_LEVEL + 1];
    int size;
    int pos;
    int itr[ARMCI_MAX_STRIDE_LEVEL];
} stride_info_t;

/* After the types, which it uses. */
#include "armci/common.h"

_Static_assert(sizeof(armci_hdl_t) == LARM_SHORT_HANDLE_BYTES, "a handle is passed on as it is");

/* Also sets the variable in which programs can read it. */
void larm_comex_set_default_group(const char *call, const struct larm_group *group);

LARM_INLINE int larm_abi_addend(const char *call, int type)
{
    static const unsigned char elements[] = {
        [ARMCI_ACC_INT] = LARM_INT32,       [ARMCI_ACC_DBL] = LARM_DOUBLE,
        [ARMCI_ACC_FLT] = LARM_FLOAT,       [ARMCI_ACC_CPL] = LARM_FLOAT_PAIR,
        [ARMCI_ACC_DCP] = LARM_DOUBLE_PAIR, [ARMCI_ACC_LNG] = LARM_INT64};

    larm_check_range(call, "type", type, ARMCI_ACC_INT, ARMCI_ACC_LNG);
    return elements[type];
}

static inline enum larm_element larm_abi_operand(const char *call, int type)
{
    switch (type) {
    case ARMCI_INT:
        return LARM_INT32;
    case ARMCI_LONG:
    case ARMCI_LONG_LONG:
        return LARM_INT64;
    case ARMCI_FLOAT:
        return LARM_FLOAT;
    case ARMCI_DOUBLE:
        return LARM_DOUBLE;
    default:
        larm_fatal(call,
                   "type is %d, but must be ComEx's ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, "
                   "ARMCI_FLOAT or ARMCI_DOUBLE",
                   type);
    }
}

/* ComEx has every member take part in a call of the masters, and so its programs have all call. */
static inline enum larm_selector larm_abi_selector(const char *call, int scope)
{
    if (scope != SCOPE_ALL && scope != SCOPE_NODE && scope != SCOPE_MASTERS)
        larm_fatal(call, "scope is %d, but must be ComEx's SCOPE_ALL, SCOPE_NODE or SCOPE_MASTERS",
                   scope);
    return scope == SCOPE_NODE ? LARM_OWN_DOMAIN : LARM_EVERY_MEMBER;
}

static inline const struct larm_group *larm_abi_implied_group(const char *call)
{
    const struct larm_group *group = larm_core_default_group(call);

    if (group->rank < 0)
        larm_fatal(call, "the default group does not include this rank; only members may make "
                         "this call");
    return group;
}

/*
 * ComEx frees a block whichever group is the default by then. Global Arrays relies on that when it
 * destroys an array of the world's, or terminates, under another default.
 */
static inline const struct larm_group *larm_abi_group_to_free(const char *call, const void *ptr)
{
    const struct larm_group *group = larm_core_group_of_block(ptr);

    return group ? group : larm_abi_implied_group(call);
}

/* ComEx's reductions begin with a barrier. After a fence, the reduction itself is one. */
static inline struct larm_party larm_abi_reducers(const char *call, const struct larm_group *group,
                                                  int scope)
{
    if (!group)
        group = scope == SCOPE_NODE ? LARM_WORLD : larm_abi_implied_group(call);
    larm_core_fence_all(call);
    return larm_party_of(call, group, scope);
}

/* The root is a place in the domain or the default group, or a world rank if a group is named. */
static inline void larm_abi_broadcast(const char *call, const struct larm_group *group, int scope,
                                      void *buffer, int bytes, int root)
{
    struct larm_party party = larm_party_of(call, LARM_WORLD, scope);

    if (party.selector == LARM_OWN_DOMAIN) {
        larm_check_range(call, "root", root, 0, larm_core_domain_size(call) - 1);
        root += larm_core_tree(&party).root;
    } else {
        party.group = group ? group : larm_abi_implied_group(call);
        if (!group) {
            larm_check_range(call, "root", root, 0, party.group->size - 1);
            root = party.group->ranks[root];
        }
        /* Programs may count on ComEx's, to complete their puts. */
        larm_core_barrier(call, party.group);
    }
    larm_core_broadcast(&party, buffer, bytes, root);
}

/* The program has moved addr on if it wants an offset. */
static inline void *larm_abi_attached(const armci_meminfo_t *meminfo, char *block, long offset)
{
    (void)block;
    (void)offset;
    return meminfo->addr;
}

#endif
