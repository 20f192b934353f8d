/* Barriers, broadcasts and the exchange of addresses. */
#include "api.h"

void PARMCI_Barrier(void)
{
    larm_core_barrier("ARMCI_Barrier", larm_abi_implied_group("ARMCI_Barrier"));
}
LARM_PROFILED(ARMCI_Barrier);

void parmci_msg_barrier(void)
{
    larm_core_barrier("armci_msg_barrier", larm_abi_implied_group("armci_msg_barrier"));
}
LARM_WEAK_NAME(armci_msg_barrier, parmci_msg_barrier);

void parmci_msg_group_barrier(const ARMCI_Group *group)
{
    const char *call = "armci_msg_group_barrier";

    larm_core_barrier(call, larm_own_group_of(call, "group", group));
}
LARM_WEAK_NAME(armci_msg_group_barrier, parmci_msg_group_barrier);

void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
    const struct larm_party party = larm_party_of(__func__, LARM_WORLD, scope);
    const struct larm_tree tree = larm_core_tree(&party);

    larm_check_pointer(__func__, "root", root);
    larm_check_pointer(__func__, "up", up);
    larm_check_pointer(__func__, "left", left);
    larm_check_pointer(__func__, "right", right);
    *root = tree.root;
    *up = tree.up;
    *left = tree.left;
    *right = tree.right;
}

void armci_msg_bcast(void *buffer, int bytes, int root)
{
    larm_abi_broadcast(__func__, NULL, SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_brdcst(void *buffer, int bytes, int root)
{
    larm_abi_broadcast(__func__, NULL, SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root)
{
    larm_abi_broadcast(__func__, NULL, scope, buffer, bytes, root);
}

void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root,
                                 const ARMCI_Group *group)
{
    larm_abi_broadcast(__func__, larm_own_group_of(__func__, "group", group), scope, buffer, bytes,
                       root);
}

void armci_msg_clus_brdcst(void *buffer, int bytes)
{
    const struct larm_party party = larm_party_of(__func__, LARM_WORLD, SCOPE_NODE);

    larm_core_broadcast(&party, buffer, bytes, larm_core_tree(&party).root);
}

void armci_grp_clus_brdcst(void *buffer, int bytes, int first, int count, const ARMCI_Group *group)
{
    larm_core_broadcast_to_range(__func__, larm_own_group_of(__func__, "group", group), buffer,
                                 bytes, first, count);
}

void armci_exchange_address(void *table[], int n)
{
    larm_core_exchange_addresses(__func__, larm_abi_implied_group(__func__), table, n);
}

void armci_exchange_address_grp(void *table[], int n, const ARMCI_Group *group)
{
    larm_core_exchange_addresses(__func__, larm_own_group_of(__func__, "group", group), table, n);
}
