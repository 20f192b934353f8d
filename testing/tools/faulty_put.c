/* Linked into armci-info in place of the library's, so that its check has something to find. */
#include <armci.h>

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    /* From rank 0 to another node, one word goes missing. */
    const int skipped = armci_msg_me() == 0 && proc >= 2 ? (int)sizeof(long) : 0;

    return PARMCI_Put((char *)src + skipped, (char *)dst + skipped, bytes - skipped, proc);
}
