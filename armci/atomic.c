/* Read-modify-write operations on one word. */
#include "api.h"

/* Each ABI numbers the four in a row. */
enum { FIRST_OP = ARMCI_SWAP < ARMCI_FETCH_AND_ADD ? ARMCI_SWAP : ARMCI_FETCH_AND_ADD };

/* op and width are constants. *local need not be aligned. */
LARM_INLINE void read_modify_write(enum larm_op op, size_t width, void *local, void *remote,
                                   int increment, int proc)
{
    uint64_t value = (uint64_t)(int64_t)increment;

    /* The low bytes come first on every machine that the library builds for. */
    if (op == LARM_SWAP)
        memcpy(&value, local, width);
    value =
        larm_core_update("ARMCI_Rmw", remote, proc, (struct larm_word_update){op, width, value, 0});
    memcpy(local, &value, width);
}

int PARMCI_Rmw(int op, void *local, void *remote, int increment, int proc)
{
    larm_check_pointer("ARMCI_Rmw", "local", local);
    if (op == ARMCI_FETCH_AND_ADD_LONG)
        read_modify_write(LARM_FETCH_ADD, sizeof(long), local, remote, increment, proc);
    else if (op == ARMCI_FETCH_AND_ADD)
        read_modify_write(LARM_FETCH_ADD, sizeof(int), local, remote, increment, proc);
    else if (op == ARMCI_SWAP_LONG)
        read_modify_write(LARM_SWAP, sizeof(long), local, remote, increment, proc);
    else if (op == ARMCI_SWAP)
        read_modify_write(LARM_SWAP, sizeof(int), local, remote, increment, proc);
    else
        larm_check_range("ARMCI_Rmw", "op", op, FIRST_OP, FIRST_OP + 3);
    return 0;
}
LARM_PROFILED(ARMCI_Rmw);
