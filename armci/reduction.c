/* Reductions and selections. */
#include "api.h"

/* group is NULL if the call names none. */
static void reduce(const char *call, const struct larm_group *group, int scope, void *x, int n,
                   const char *op, int type)
{
    const struct larm_party party = larm_abi_reducers(call, group, scope);

    larm_core_reduce(&party, x, n, op, larm_abi_operand(call, type));
}

void armci_msg_gop_scope(int scope, void *x, int n, const char *op, int type)
{
    reduce(__func__, NULL, scope, x, n, op, type);
}

void armci_msg_group_gop_scope(int scope, void *x, int n, const char *op, int type,
                               const ARMCI_Group *group)
{
    reduce(__func__, larm_own_group_of(__func__, "group", group), scope, x, n, op, type);
}

void armci_msg_reduce(void *x, int n, const char *op, int type)
{
    reduce(__func__, NULL, SCOPE_ALL, x, n, op, type);
}

void armci_msg_reduce_scope(int scope, void *x, int n, const char *op, int type)
{
    reduce(__func__, NULL, scope, x, n, op, type);
}

#define DEFINE_TYPED_CALLS(prefix, c_type, type)                                                   \
    void armci_msg_##prefix##gop(c_type x[], int n, const char *op)                                \
    {                                                                                              \
        reduce(__func__, NULL, SCOPE_ALL, x, n, op, type);                                         \
    }                                                                                              \
                                                                                                   \
    void armci_msg_clus_##prefix##gop(c_type x[], int n, const char *op)                           \
    {                                                                                              \
        reduce(__func__, NULL, SCOPE_NODE, x, n, op, type);                                        \
    }                                                                                              \
                                                                                                   \
    void armci_msg_group_##prefix##gop(c_type x[], int n, const char *op,                          \
                                       const ARMCI_Group *group)                                   \
    {                                                                                              \
        reduce(__func__, larm_own_group_of(__func__, "group", group), SCOPE_ALL, x, n, op, type);  \
    }

DEFINE_TYPED_CALLS(i, int, ARMCI_INT)
DEFINE_TYPED_CALLS(l, long, ARMCI_LONG)
DEFINE_TYPED_CALLS(ll, long long, ARMCI_LONG_LONG)
DEFINE_TYPED_CALLS(f, float, ARMCI_FLOAT)
DEFINE_TYPED_CALLS(d, double, ARMCI_DOUBLE)

static void select_record(const char *call, int scope, void *record, int bytes, const char *op,
                          int type, bool contributes)
{
    const struct larm_party party = larm_abi_reducers(call, NULL, scope);

    larm_core_select(&party, record, bytes, op, larm_abi_operand(call, type), contributes);
}

void armci_msg_sel(void *record, int bytes, const char *op, int type, int contribute)
{
    select_record(__func__, SCOPE_ALL, record, bytes, op, type, contribute != 0);
}

void armci_msg_sel_scope(int scope, void *record, int bytes, const char *op, int type,
                         int contribute)
{
    select_record(__func__, scope, record, bytes, op, type, contribute != 0);
}
